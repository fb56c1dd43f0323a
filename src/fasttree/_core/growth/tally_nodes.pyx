"""The exact best split of a small node whose sums fit a tally, as search/tally.pxd describes.

A split then costs so little to score that all are listed and scored, with no screen before it.
"""

cimport cython
from libc.math cimport ceil
from libc.stdint cimport uint64_t

from fasttree._core.common.draws cimport is_drawn_left, split_seed
from fasttree._core.common.types cimport entry_t
from fasttree._core.rows.cuts cimport INDEX_SHIFT, ORDER_SHIFT, VARIANT_SHIFT
from fasttree._core.rows.entries cimport Span, rank_of
from fasttree._core.search.best_split cimport Candidate
from fasttree._core.search.categories cimport DRAWN, has_few_sets
from fasttree._core.search.request cimport NO_ROW
from fasttree._core.search.tally cimport TALLY_BLOCK, TalliedSplits, tally_t

cdef enum:
    MAX_CELLS = 1 << 15  # in the request; it bounds the lists
    SPLITS_AT_ONCE = 48  # before a look for a perfect one, which only classes often have
    # With more splits than these, screening them first is faster.
    SPLITS_PER_NODE = 512
    SPLITS_PER_COLUMN = 56


cdef struct Choice:
    double* gains
    const int64_t* ids
    Py_ssize_t n
    double least
    int64_t winner


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_choose)
    """
    void choose_on "ft_choose_on"(int simd_level, Choice* choice)


cdef inline void choose "ft_choose"(void* pointer) noexcept nogil:
    """Finds the highest id among the gains that tie for the top."""
    cdef Choice choice = (<Choice*>pointer)[0]
    cdef Py_ssize_t j
    cdef int64_t rival
    for j in range(TALLY_BLOCK):
        choice.gains[choice.n + j] = -1
    for j in range((choice.n + TALLY_BLOCK - 1) & -<Py_ssize_t>TALLY_BLOCK):
        rival = choice.ids[j] | -<int64_t>(choice.gains[j] < choice.least)
        choice.winner = max(choice.winner, rival)
    (<Choice*>pointer).winner = choice.winner


@cython.final
cdef class TallySearch:
    def __cinit__(
        self, NodeColumns columns not None, CategoricalSearch categories not None,
        Partition partition not None,
    ):
        self.columns, self.categories, self.partition = columns, categories, partition
        self.tallies = Tallies(columns.rows, partition.simd_level)
        self.request = categories.best.request
        self.cuts = Cuts(columns, self.tallies)

    cdef bint is_fine_enough(self, const Node* node) noexcept nogil:
        """For the request. A tally's rounding may change the order of levels with equal means.

        That matters only under a limit on leaves: without one, no best split parts such levels.
        """
        cdef Py_ssize_t order, most = self.categories.rules.exhaustive_levels
        if self.tallies.rows.is_regression and node.n_rows > most and (
            self.categories.rules.min_samples_leaf > 1 or self.categories.rules.min_weight_leaf > 0
        ):
            for order in range(self.request.n_columns):
                if self.columns.matrix.columns[self.request.columns[order]].n_levels + 1 > most:
                    return False
        return True

    cdef bint is_faster(self, const Node* node) noexcept nogil:
        """Than the screen, for the request's fetched columns."""
        cdef Py_ssize_t order, n_splits = 0, n_cells = node.n_rows * self.request.n_columns
        cdef Py_ssize_t most = SPLITS_PER_NODE + SPLITS_PER_COLUMN * self.request.n_columns
        if n_cells > MAX_CELLS:
            return False
        if n_cells > most:
            for order in range(self.request.n_columns):
                n_splits += most_splits(self, node, self.request.columns[order])
        return n_splits <= most

    cdef bint load(self, const Node* node) noexcept nogil:
        """Starts on a node. False if its sums do not fit."""
        cdef double min_weight = self.categories.rules.min_weight_leaf
        cdef Py_ssize_t least = self.categories.rules.min_samples_leaf
        if min_weight > 0:
            min_weight = ceil(min_weight - self.categories.rules.weight_tie * node.weight)
            least = max(least, <Py_ssize_t>min_weight)
        self.cuts.n, self.n_scored, self.tallies.splits.top = 0, 0, -1
        self.level_column, self.is_described, self.tallies.splits.min_weight = -1, False, least
        return self.tallies.load(node)

    cdef void decide_pair(self, const Node* node, SplitInfo split) noexcept nogil:
        """Any split of two rows is perfect, so the last column wins."""
        split.column, split.n_levels = self.request.columns[self.request.n_columns - 1], 0
        split.gain, split.missing_left = self.tallies.rows.criterion.max_gain(node.impurity), False

    cdef int split_pair(self, const Node* node, SplitInfo split) except -1 nogil:
        """As `find_split`, but it needs no `load`."""
        cdef entry_t entries[2]
        self.decide_pair(node, split)
        cdef const entry_t* fetched = self.columns.entries_of(split.column)
        entries[0], entries[1] = min(fetched[0], fetched[1]), max(fetched[0], fetched[1])
        self.partition.sides_from_sorted(node, split, entries, 0)
        if self.columns.matrix.columns[split.column].n_levels:
            split.levels[0], split.levels[1] = 2 * rank_of(entries[0]) + 1, 2 * rank_of(entries[1])
            split.n_levels, split.row_below = 2 - split.saw_missing, NO_ROW
        return 0

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """The request's columns are fetched, and vary. Also gives the partition each row's side."""
        cdef double perfect = self.tallies.rows.criterion.max_gain(node.impurity)
        cdef int32_t column, order = self.request.n_columns
        cdef Py_ssize_t n_at_once = MAX_CELLS if self.tallies.rows.is_regression else SPLITS_AT_ONCE
        perfect -= self.tallies.rows.criterion.tie / 64
        while order and self.tallies.splits.top < perfect:  # from the last, which wins a tie
            if self.columns.matrix.columns[self.request.columns[order - 1]].n_levels:
                order -= 1
                self.add_level_sets(node, order)
            else:
                order = self.cuts.add_thresholds(
                    node, &self.request.columns[0], order, self.n_scored + n_at_once
                )
            if order == 0 or self.cuts.n >= self.n_scored + n_at_once:
                self.score()
        self.columns.interrupt.count(node.n_rows * self.request.n_columns + self.cuts.n)
        cdef int64_t winner = self.decide(split)
        if winner < 0:
            return 0
        cdef int32_t index = (winner & (1 << VARIANT_SHIFT) - 1) >> INDEX_SHIFT
        cdef Candidate candidate = Candidate(
            0, 0, 0, (<int32_t>winner >> VARIANT_SHIFT) - 1, index, -1
        )
        column = split.column
        if self.columns.matrix.columns[column].n_levels:
            self.read_levels(node, column)
            if candidate.variant != DRAWN and not self.categories.is_exhaustive():
                self.spread_levels(node)
            self.categories.describe(&candidate, split)
            return self.partition.sides_from_levels(node, split, self.columns.entries_of(column))
        if self.columns.is_sorted(column):
            return self.partition.sides_from_sorted(
                node, split, self.columns.entries_of(column), index
            )
        return self.partition.sides_from_ranks(node, split, self.columns.entries_of(column), index)

    cdef int read_levels(self, const Node* node, int32_t column) except -1 nogil:
        if column != self.level_column:
            self.tallies.lay_out(self.categories.stats)
            self.cuts.read_levels(node, column, self.categories.levels)
        self.level_column = column
        return 0

    cdef void spread_levels(self, const Node* node) noexcept nogil:
        """Gives the search the sums of the levels that were read, and the node's own."""
        cdef Py_ssize_t i, n_stats = self.categories.stats.n_stats
        if not self.is_described:
            self.tallies.describe(node, self.categories.stats)
            self.is_described, self.categories.effective_rows = True, 0  # it is found at need
        for i in range(self.categories.levels.n):
            self.tallies.spread(self.cuts.by_level[i], &self.categories.levels.sums[i * n_stats])

    cdef bint is_drawn(self, const Node* node) noexcept nogil:
        """Whether the levels that were read get one random split. If not, they may be ordered."""
        cdef Py_ssize_t n_levels = self.categories.levels.n
        if n_levels == 2:  # they have only one split
            return True
        if not self.categories.tests_levels or has_few_sets(n_levels, node.n_rows):
            if not self.categories.is_exhaustive():
                self.spread_levels(node)
            return False
        # Most fail the test even if all rows count in full, and most of those whatever they hold.
        cdef double needed = self.categories.needed_share(node.n_rows)
        if needed >= 1:
            return True
        self.spread_levels(node)
        if self.categories.explained_share() <= needed:
            return True
        if not self.categories.effective_rows:
            self.categories.effective_rows = self.tallies.rows.effective_rows(node)
        return not self.categories.is_worth_searching()

    cdef int add_level_sets(self, const Node* node, int32_t order) except -1 nogil:
        """Lists the splits that `CategoricalSearch.add` would."""
        self.read_levels(node, self.request.columns[order])
        cdef Py_ssize_t i, level, variant, n_levels = self.categories.levels.n, start = self.cuts.n
        cdef const tally_t* by_level = &self.cuts.by_level[0]
        cdef int64_t split_id = <int64_t>order << ORDER_SHIFT
        cdef uint64_t seed
        cdef tally_t left = 0
        if self.is_drawn(node):
            seed = split_seed(node.seed, self.request.columns[order])
            for level in range(n_levels):
                left += by_level[level] * is_drawn_left(seed, level, n_levels)
            return self.cuts.add(left, split_id)
        if self.categories.is_exhaustive():  # each level doubles the sets, as in `SubsetSearch`
            self.cuts.add(by_level[0], split_id + (1 << VARIANT_SHIFT))
            for level in range(1, n_levels):
                for i in range(start, self.cuts.n):
                    variant = self.cuts.n - start
                    left = self.cuts.lefts[i] + by_level[level]
                    self.cuts.add(left, split_id + (variant + 1 << VARIANT_SHIFT))
            self.cuts.n -= 1  # the set of all levels is no split
            return 0
        for variant in range(self.categories.choose_orderings()):
            self.categories.order_levels(self.categories.ordering_stats[variant])
            left, split_id = 0, split_id + (1 << VARIANT_SHIFT)
            for i in range(1, n_levels):
                left += by_level[self.categories.sorter.items[i - 1]]
                self.cuts.add(left, split_id + (i << INDEX_SHIFT))
        return 0

    cdef void score(self) noexcept nogil:
        """Scores the splits that were listed since the last call."""
        cdef TalliedSplits* splits = &self.tallies.splits
        cdef Py_ssize_t j
        for j in range(TALLY_BLOCK):
            self.cuts.lefts[self.cuts.n + j] = 0
        splits.sums = &self.cuts.lefts[self.n_scored]
        splits.gains = &self.cuts.gains[self.n_scored]
        splits.n, self.n_scored = self.cuts.n - self.n_scored, self.cuts.n
        self.tallies.rows.criterion.score_tallies(splits)

    cdef int64_t decide(self, SplitInfo split) noexcept nogil:
        """Writes the best split's gain, column and side for missing values. Its id, or -1."""
        cdef double tie = self.tallies.rows.criterion.tie, top = self.tallies.splits.top
        cdef Choice choice = Choice(
            &self.cuts.gains[0], &self.cuts.ids[0], self.cuts.n, top - tie, -1
        )
        split.gain, split.n_levels = -1, 0
        if top < -0.5:
            return -1
        choose_on(self.tallies.splits.simd_level, &choice)
        split.gain = top if top > tie else 0
        split.column = self.request.columns[choice.winner >> ORDER_SHIFT]
        split.missing_left = not choice.winner & 1
        return choice.winner


cdef inline Py_ssize_t most_splits(
    TallySearch self, const Node* node, int32_t column
) noexcept nogil:
    cdef Span span = self.columns.spans[column]
    if self.columns.matrix.columns[column].n_levels:
        return 0
    if span.stop:
        return min(span.stop - span.start, node.n_rows)
    return node.n_rows
