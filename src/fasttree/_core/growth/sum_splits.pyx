"""For `split_columns`: searches each of a node's weighted sums as one more column, exactly."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.search.best_split cimport Candidate
from fasttree._core.search.ranges cimport RANGES_AT_ONCE, before_range
from fasttree._core.search.request cimport NO_ROW, SplitRules

cdef enum:
    FINER = 8  # an unresolved range is cut into so many


@cython.final
cdef class SumSearch:
    """`settings` is a `LinearSettings`."""

    def __cinit__(
        self, RowSums row_sums not None, SplitRules rules not None, Partition partition not None,
        InterruptCheck interrupt not None, settings,
    ):
        rows, matrix = row_sums.rows, row_sums.matrix
        columns = SumColumns(matrix, settings.fills, settings.n_levels)
        self.directions = Directions(columns, rows, settings.split_columns)
        self.row_sums, self.partition, self.interrupt = row_sums, partition, interrupt
        request = SearchRequest(1)
        request.columns[0], request.n_columns = matrix.n_columns, 1
        self.best = BestSplit(row_sums.stats, rows.criterion, rules, request, rows.simd_level)
        self.search, self.ranges, self.own = RangeSearch(self.best), Ranges(), SplitInfo()
        self.values, self.left = new_array(0, "f8"), new_array(len(row_sums.stats.totals), "i8")
        self.min_rows, self.charge = settings.MIN_SUM_ROWS, settings.TERM_CHARGE
        self.rounding = settings.SUM_ROUNDING

    cdef int improve(
        self, const Node* node, SearchRequest request, SplitInfo split
    ) except -1 nogil:
        """Replaces the best split of one column, and its sides, if a sum is worth its terms."""
        cdef double most = self.best.criterion.max_gain(node.impurity), to_beat = split.gain
        cdef double threshold, charge = self.charge
        cdef const Direction* direction
        cdef Py_ssize_t i, k
        if node.n_rows < self.min_rows:
            return 0
        if not isfinite(most):
            most = node.impurity / self.best.criterion.gain_unit(node, 1)
        if self.row_sums.stats.is_regression:
            charge *= most - split.gain
        charge = charge / self.row_sums.rows.effective_rows(node) + self.best.tie
        if not to_beat + charge < most:
            return 0
        self.interrupt.count(node.n_rows * (request.n_columns + 32))
        self.directions.propose(
            node.start, node.n_rows, &request.columns[0], request.n_columns,
            &self.partition.goes_left[0],
        )
        if self.directions.n_found:
            self.row_sums.sum_node(node)
        for k in range(self.directions.n_found):
            direction = &self.directions.found[k]
            threshold = self.search_sum(node, direction)
            if not self.own.gain - charge * (direction.n_terms - 1) > to_beat:
                continue
            to_beat = self.own.gain - charge * (direction.n_terms - 1) + self.best.tie
            split.gain, split.column, split.n_levels = self.own.gain, self.own.column, 0
            split.missing_left, split.row_below, split.n_terms = False, NO_ROW, direction.n_terms
            for i in range(direction.n_terms):
                split.terms[i] = direction.terms[i]
            self.partition.sides_from_values(node, split, threshold, &self.values[0])
        return 0

    cdef double search_sum(self, const Node* node, const Direction* direction) except? -1 nogil:
        """Sets `values` and `own`, and returns the highest value that goes left."""
        cdef Py_ssize_t i, k = 0, n = node.n_rows, step = 1
        cdef double shift = direction.size * self.rounding, highest = -INFINITY
        cdef Candidate winner
        if n > self.values.shape[0]:
            with gil:
                self.values = new_array(n, "f8")
        self.directions.sample.columns.add_up(
            direction.terms, direction.n_terms, &self.row_sums.rows.indices[node.start], n,
            &self.values[0],
        )
        self.row_sums.sorter.make_room(n)
        cdef double* keys = &self.row_sums.sorter.unsorted_values[0]
        cdef int32_t* items = &self.row_sums.sorter.unsorted_items[0]
        for i in range(n):  # the shift drops the last bits, so that 0.1 + 0.2 and 0.3 are one value
            keys[i], items[i] = self.values[i] + shift, i
        self.row_sums.sorter.sort(n)

        self.ranges.reserve(self.row_sums.stats.n_stats)
        self.search.begin()
        self.search.start_column(NULL)
        while step * RANGES_AT_ONCE < 2 * n:
            step *= FINER
        self.add_ranges(0, n, step)
        self.search.bound()
        while k < self.search.n_unresolved:
            if self.search.unresolved[k].bound >= self.best.gain_to_beat():
                i, step = self.search.unresolved[k].before.index, self.search.unresolved[k].step
                self.search.start_inside(k)
                self.add_ranges(i, min(i + step, n), step // FINER)
            k += 1
            if k == self.search.n_unresolved:
                self.search.bound()
        if self.best.decide(self.own, &winner):
            for i in range(self.value_end(winner.index, n)):
                highest = max(highest, self.values[self.row_sums.sorter.items[i]])
        return highest

    cdef int add_ranges(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t step) except -1 nogil:
        """Ranges of `step` sorted rows each, but for that equal values stay in the earlier one."""
        cdef const double* keys = &self.row_sums.sorter.values[0]
        cdef Py_ssize_t i, end, stat, n = self.row_sums.n_rows, first = self.value_end(start, n)
        self.ranges.n = (stop - start + step - 1) // step
        for i in range(self.ranges.n):
            end = start + (i + 1) * step
            end = self.value_end(end, n) if end > first else first
            self.left[:self.row_sums.stats.n_stats] = 0
            if end > first:
                self.row_sums.add(&self.left[0], &self.row_sums.sorter.items[first], end - first)
            for stat in range(self.row_sums.stats.n_stats):
                self.ranges.sums[stat, i] = self.left[stat]
            self.ranges.is_mixed[i], first = end > first and keys[first] < keys[end - 1], end
        return self.search.add(self.ranges, before_range(0, start, 0), step)

    cdef Py_ssize_t value_end(self, Py_ssize_t index, Py_ssize_t n) noexcept nogil:
        """The first place from `index` on at which a new value starts, or `n`."""
        cdef const double* keys = &self.row_sums.sorter.values[0]
        while 0 < index < n and keys[index] == keys[index - 1]:
            index += 1
        return min(index, n)
