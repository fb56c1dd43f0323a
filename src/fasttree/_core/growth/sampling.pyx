"""Draws the columns that a node may search, for `max_features`."""

cimport cython

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.draws cimport FIRST_DRAW, random_below, random_bits
from fasttree._core.common.node cimport NO_HISTOGRAM

import numpy as np

cdef enum:
    CONSTANT
    UNDRAWN
    DRAWN

cdef enum:
    MAX_CHECKED_AT_ONCE = 256


@cython.final
cdef class ColumnSampler:
    def __cinit__(self, NodeColumns columns not None, Py_ssize_t max_features):
        cdef Py_ssize_t n_columns = columns.matrix.n_columns
        if max_features < 1:
            raise ValueError("a node must search at least one column")
        self.columns, self.max_features = columns, max_features
        self.permutation = np.arange(n_columns, dtype=np.int32)
        self.swaps, self.states = new_array(n_columns, "i4"), np.zeros(n_columns, np.uint8)
        self.ascending = SearchRequest(n_columns)

    cdef void draw(
        self, const Node* node, bint checks_rows, Histograms histograms, SearchRequest request
    ) noexcept nogil:
        """Shuffles the table's columns until `max_features` have come up that vary in the node.

        With `checks_rows`, a column that is not known to be constant may still be so.
        """
        cdef Py_ssize_t j, other, n_steps = 0, n_drawn = 0, n_columns = self.permutation.shape[0]
        cdef Py_ssize_t n_varying = self.columns.varying.n_columns, n_left = n_varying
        cdef int32_t column
        for j in range(n_varying):
            self.states[self.columns.varying.columns[j]] = UNDRAWN
        while n_drawn < self.max_features and n_left:
            other = self.swaps[n_steps] = n_steps + random_below(
                random_bits(node.seed, FIRST_DRAW + n_steps), n_columns - n_steps
            )
            column, self.permutation[other] = self.permutation[other], self.permutation[n_steps]
            n_steps += 1
            if self.states[column] == CONSTANT:
                continue
            n_left -= 1
            if checks_rows and not self.varies(node, histograms, column):
                self.columns.is_constant[column] = True
            else:
                request.columns[n_drawn], self.states[column] = column, DRAWN
                n_drawn += 1
        request.n_columns = n_drawn
        for j in range(n_steps):
            self.permutation[self.swaps[j]] = self.swaps[j]
        n_drawn = 0
        for j in range(n_varying):
            column = self.ascending.columns[n_drawn] = self.columns.varying.columns[j]
            n_drawn += self.states[column] == DRAWN
            self.states[column] = CONSTANT
        self.ascending.n_columns = n_drawn

    cdef bint varies(self, const Node* node, Histograms histograms, int32_t column) noexcept nogil:
        """Asks the histogram, or else reads ever more rows, since the first few mostly differ."""
        cdef double values[MAX_CHECKED_AT_ONCE]
        cdef double first = 0
        cdef Py_ssize_t i, start = 0, n = 2
        cdef int number
        if node.histogram != NO_HISTOGRAM and not histograms.bins.has_too_many_levels(column):
            number = histograms.bins.by_row[self.columns.rows.indices[node.start], column]
            if histograms.has_other_bins(node.histogram, column, number):
                return True
            if number == histograms.bins.edges.n_bins[column] or not (
                histograms.bins.edges.is_mixed[column, number]
            ):
                return False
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
