"""For `leaf_columns`: judges a node's split by the linear formulas of its two sides."""

cimport cython
from libc.math cimport NAN

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.search.request cimport NO_ROW


@cython.final
cdef class FormulaSearch:
    """`settings` is a `LinearSettings`."""

    def __cinit__(
        self, RowSums row_sums not None, SplitRules rules not None, Partition partition not None,
        InterruptCheck interrupt not None, settings,
    ):
        columns = SumColumns(row_sums.matrix, settings.fills, settings.n_levels)
        self.cuts = FormulaCuts(columns, row_sums.rows, settings.leaf_columns)
        self.row_sums, self.rules, self.partition = row_sums, rules, partition
        self.interrupt, self.levels = interrupt, Levels(row_sums.stats)
        self.values = new_array(0, "f8")

    cdef int improve(
        self, const Node* node, SearchRequest request, SplitInfo split
    ) except -1 nogil:
        """Replaces the best split for means if a cut suits formulas better, and sets its gain."""
        self.interrupt.count(node.n_rows * request.n_columns * 32)
        self.cuts.propose(
            node.start, node.n_rows, &request.columns[0], request.n_columns,
            &self.partition.goes_left[0], self.rules.min_samples_leaf,
        )
        if self.cuts.whole_error <= self.row_sums.rows.criterion.tie:
            split.gain = -1  # one formula fits
            return 0
        split.gain = self.cuts.whole_error - self.cuts.given_error
        if self.cuts.best.column >= 0 and self.is_allowed(node):
            split.gain = self.cuts.whole_error - self.cuts.best.error
            self.take_cut(node, split)
        split.gain = min(max(split.gain, 0), 1)
        return 0

    cdef bint goes_left(self, double value) noexcept nogil:
        """A level that the sample lacks goes with the missing values."""
        if self.row_sums.matrix.columns[self.cuts.best.column].n_levels and value == value:
            value = self.cuts.keys[<Py_ssize_t>value]
        return value <= self.cuts.best.threshold if value == value else self.cuts.best.missing_left

    cdef bint is_allowed(self, const Node* node) except -1 nogil:
        """Whether all rows, and not only the sample, keep the limits on leaves. Sets `values`."""
        cdef const double* weights = self.row_sums.rows.weights_from(node.start)
        cdef Py_ssize_t i, n_left = 0, n = node.n_rows
        cdef double left = 0
        if n > self.values.shape[0]:
            with gil:
                self.values = new_array(n, "f8")
        self.row_sums.matrix.gather(
            self.cuts.best.column, &self.row_sums.rows.indices[node.start], n, &self.values[0]
        )
        for i in range(n):
            if self.goes_left(self.values[i]):
                n_left, left = n_left + 1, left + (weights[i] if weights else 1)
        return min(n_left, n - n_left) >= self.rules.min_samples_leaf and (
            min(left, node.weight - left)
            >= self.rules.min_weight_leaf - self.rules.weight_tie * node.weight
        )

    cdef int take_cut(self, const Node* node, SplitInfo split) except -1 nogil:
        cdef Py_ssize_t i
        split.column, split.missing_left = self.cuts.best.column, self.cuts.best.missing_left
        split.n_levels, split.n_terms, split.row_below = 0, 0, NO_ROW
        if self.row_sums.matrix.columns[split.column].n_levels:
            self.row_sums.load(node, self.row_sums.rows.criterion.scale_of(node))
            self.row_sums.read_levels(self.levels, split.column)
            split.reserve_levels(self.levels.n)
            for i in range(self.levels.n):
                split.levels[i] = self.goes_left(
                    NAN if self.levels.codes[i] == MISSING_RANK else self.levels.codes[i]
                )
            self.levels.finish_split(split)
        return self.partition.sides_from_values(
            node, split, self.cuts.best.threshold, &self.values[0]
        )
