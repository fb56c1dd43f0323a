"""Draws the columns that a node may search, for `max_features`."""

cimport cython

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.draws cimport drawn_place
from fasttree._core.common.node cimport NO_HISTOGRAM
from fasttree._core.common.types cimport bin_t, row_t

import numpy as np

cdef enum:
    MAX_CHECKED_AT_ONCE = 256


@cython.final
cdef class ColumnSampler:
    """`top_up` a node's request as often as needed, then `reset`.

    If `max_features` is None, it takes all columns in the table's order.
    """

    def __cinit__(self, NodeColumns columns not None, max_features):
        cdef Py_ssize_t n_columns = columns.matrix.n_columns
        self.columns, self.shuffles = columns, max_features is not None
        self.max_features = min(max_features, n_columns) if self.shuffles else n_columns
        if self.max_features < 1:
            raise ValueError("a node must search at least one column")
        self.permutation = np.arange(n_columns, dtype=np.int32)
        self.swaps, self.is_drawn = new_array(n_columns, "i4"), np.zeros(n_columns, np.uint8)
        self.ascending = SearchRequest(n_columns)

    cdef bint top_up(self, const Node* node, SearchRequest request) noexcept nogil:
        """Goes on shuffling until the request is full of columns that may vary. True if it grew."""
        cdef Py_ssize_t other, step = self.n_steps, n_columns = self.permutation.shape[0]
        cdef Py_ssize_t n_before = request.n_columns, n = n_before
        cdef int32_t column
        while (n < self.max_features) & (step < n_columns):
            other = drawn_place(node.seed, step, n_columns) if self.shuffles else step
            self.swaps[step] = other
            column, self.permutation[other] = self.permutation[other], self.permutation[step]
            request.columns[n] = column
            n, step = n + self.columns.may_vary(column), step + 1
        request.n_columns, self.n_steps = n, step
        return n > n_before

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t step
        for step in range(self.n_steps):
            self.permutation[self.swaps[step]] = self.swaps[step]
        self.n_steps = 0

    cdef void sort(self, SearchRequest request) noexcept nogil:
        """Lists the drawn columns as `ascending`. The node's varying columns must be listed."""
        cdef Py_ssize_t j, n = 0
        cdef int32_t column
        for j in range(request.n_columns):
            self.is_drawn[request.columns[j]] = True
        for j in range(self.columns.varying.n_columns):
            column = self.ascending.columns[n] = self.columns.varying.columns[j]
            n += self.is_drawn[column]
            self.is_drawn[column] = False
        self.ascending.n_columns = n

    cdef bint varies(self, const Node* node, Histograms histograms, int32_t column) noexcept nogil:
        """Asks the histogram, or else reads ever more rows, since the first few mostly differ."""
        cdef double values[MAX_CHECKED_AT_ONCE]
        cdef double first = 0
        cdef Py_ssize_t i, start = 0, n = 2
        cdef int number, state
        if node.histogram != NO_HISTOGRAM and not histograms.bins.has_too_many_levels(column):
            number = histograms.bins.by_row[self.columns.rows.indices[node.start], column]
            if histograms.has_other_bins(node.histogram, column, number):
                return True
            if number == histograms.bins.edges.n_bins[column] or not (
                histograms.bins.edges.is_mixed[column, number]
            ):
                return False
        elif not histograms.bins.has_too_many_levels(column):
            state = self.varies_by_bins(node, histograms.bins, column)
            if state >= 0:
                return state
        while start < node.n_rows:
            n = min(n, node.n_rows - start)
            self.columns.matrix.gather(
                column, &self.columns.rows.indices[node.start + start], n, values
            )
            if start == 0:
                first = values[0]
            for i in range(n):
                if values[i] != first and (values[i] == values[i] or first == first):
                    return True
            start, n = start + n, min(4 * n, MAX_CHECKED_AT_ONCE)
        return False

    cdef int varies_by_bins(self, const Node* node, Bins bins, int32_t column) noexcept nogil:
        """-1 if all rows lie in one bin, which may hold several values."""
        cdef const row_t* rows = &self.columns.rows.indices[node.start]
        cdef bin_t numbers[MAX_CHECKED_AT_ONCE]
        cdef bin_t differences = 0, first = bins.by_row[rows[0], column]
        cdef Py_ssize_t i, start = 0, n = 4
        while start < node.n_rows:
            n = min(n, node.n_rows - start)
            bins.gather(column, rows + start, n, node.n_rows, numbers)
            for i in range(n):
                differences |= numbers[i] ^ first
            if differences:
                return True
            start, n = start + n, min(4 * n, MAX_CHECKED_AT_ONCE)
        if first != bins.edges.n_bins[column] and bins.edges.is_mixed[column, first]:
            return -1
        return False
