"""The exact best split of a small node: screens every split, and scores the few that could win."""

cimport cython
from libc.stdint cimport INT32_MAX, uint32_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.types cimport POSITION_BITS, POSITION_MASK
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.rows.sorted_scan cimport COLUMN_SHIFT, MISSING_LEFT, count_missing
from fasttree._core.search.best_split cimport Candidate
from fasttree._core.search.screen cimport GAIN_STEPS, WINDOW, steps_below

cdef enum:
    ENTRIES_AT_ONCE = 2048  # their sums and bounds fit the first-level cache
    COLUMNS_AT_ONCE = 128


@cython.final
cdef class SmallNodeSearch:
    def __cinit__(
        self, RowSums row_sums not None, NodeColumns columns not None,
        CategoricalSearch categories not None, Partition partition not None,
    ):
        self.columns, self.sums, self.partition = columns, SortedSums(row_sums), partition
        self.categories, self.best, self.stats = categories, categories.best, categories.stats
        self.request = self.best.request
        self.scan = SortedScan(self.sums, columns, self.request, self.best.rules)
        self.screen, self.left = self.scan.screen, new_array(self.stats.totals.shape[0], "i8")
        for column in range(columns.matrix.n_columns):
            self.has_categories |= columns.matrix.columns[column].n_levels > 0

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """The request's columns are fetched, and vary. Also gives the partition each row's side."""
        cdef Py_ssize_t first, last = self.request.n_columns - 1
        cdef Py_ssize_t n_at_once = min(ENTRIES_AT_ONCE // node.n_rows + 1, COLUMNS_AT_ONCE)
        cdef Candidate winner
        for first in range(self.request.n_columns):
            self.columns.sort(node, self.request.columns[first])
        self.sums.load(node)
        self.best.begin()
        while last >= 0:  # from the last column, which wins ties, so that a perfect split ends it
            first = max(last + 1 - n_at_once, 0)
            if self.add_columns(first, last):
                break
            last = first - 1
        if not self.best.decide(split, &winner):
            return 0
        cdef const entry_t* entries = self.columns.entries_of(split.column)
        if self.columns.matrix.columns[split.column].n_levels:
            self.sums.read_levels(self.categories.levels, split.column, entries)
            self.categories.describe(&winner, split)
            return self.partition.sides_from_levels(node, split, entries)
        return self.partition.sides_from_sorted(node, split, entries, winner.index - 1)

    cdef bint add_columns(self, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        """Adds the splits that could win in this part of the request. True if one is perfect."""
        cdef Py_ssize_t order
        cdef int32_t column, near_top, to_beat
        self.columns.interrupt.count((last + 1 - first) * self.sums.n_rows * self.stats.n_stats)
        self.scan.bound(first, last)
        # With many classes an exact score is dear, so the window is narrow.
        near_top = self.screen.top - WINDOW // (1 + self.stats.n_weights // 8)
        near_top = max(near_top, steps_below(self.best.gain_to_beat()))
        self.add_shortlist(near_top, INT32_MAX)
        to_beat = steps_below(self.best.gain_to_beat())
        if to_beat < near_top:  # seldom: the winner's gain fell well short of its bound
            self.add_shortlist(to_beat, near_top)
        if self.has_categories:
            for order in range(last, first - 1, -1):
                column = self.request.columns[order]
                if self.columns.matrix.columns[column].n_levels:
                    if self.best.is_won_above(order):
                        return True
                    self.sums.read_levels(
                        self.categories.levels, column, self.columns.entries_of(column)
                    )
                    self.categories.add(order)
            self.best.score()
        return first > 0 and self.best.is_won_above(first - 1)

    cdef int add_shortlist(self, int32_t lowest, int32_t highest) except -1 nogil:
        """Scores the screened splits with these bounds. Stops below a perfect one."""
        self.screen.list_between(lowest, highest)
        cdef Py_ssize_t k = 0, n_rows = self.sums.n_rows, n_listed = self.screen.n_listed
        cdef Py_ssize_t n_missing, n_added, n_first, size = self.stats.n_stats - 1
        cdef bint may_be_perfect = self.screen.top > self.best.max_gain * GAIN_STEPS
        cdef uint32_t split_id
        cdef const entry_t* entries
        cdef Candidate candidate = Candidate(0, 0, -1, 0, 0, -1)
        cdef int32_t order
        while k < n_listed:
            split_id = self.screen.ids[self.screen.shortlist[k]]
            order = self.scan.last_order - (split_id >> COLUMN_SHIFT)
            if order < candidate.order and may_be_perfect:
                self.best.score()
                if self.best.is_won_above(order):
                    return 0
            entries = self.columns.entries_of(self.request.columns[order])
            n_first = (split_id & POSITION_MASK) + 1
            n_missing = count_missing(entries, n_rows) if split_id & MISSING_LEFT else 0
            candidate.order, candidate.missing_size = order, 0
            if n_missing:
                self.sum_left(entries, 0, n_missing)
                candidate.missing_size = self.left[size]
            self.sum_left(entries, n_first, n_missing)
            while True:  # the further splits of this column, with missing values on this side
                candidate.index = n_added = n_first
                self.best.add(&self.left[0], candidate)
                k += 1
                if k == n_listed or (
                    self.screen.ids[self.screen.shortlist[k]] >> POSITION_BITS
                    != split_id >> POSITION_BITS
                ):
                    break
                n_first = (self.screen.ids[self.screen.shortlist[k]] & POSITION_MASK) + 1
                self.sums.add(&self.left[0], entries + n_added, n_first - n_added)
        return self.best.score()

    cdef void sum_left(
        self, const entry_t* entries, Py_ssize_t n_first, Py_ssize_t n_missing
    ) noexcept nogil:
        """Sets `left` to the first and the last entries, by summing the smaller side."""
        cdef Py_ssize_t stat, n = self.sums.n_rows
        for stat in range(self.stats.n_stats):
            self.left[stat] = 0
        if 2 * (n_first + n_missing) <= n:
            self.sums.add(&self.left[0], entries, n_first)
            if n_missing:
                self.sums.add(&self.left[0], entries + n - n_missing, n_missing)
            return
        self.sums.add(&self.left[0], entries + n_first, n - n_missing - n_first)
        for stat in range(self.stats.n_stats):
            self.left[stat] = self.stats.totals[stat] - self.left[stat]
