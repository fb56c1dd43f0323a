"""The bins of one node's rows, side by side, so that the fetch and the partition share one read."""

cimport cython

import numpy as np


@cython.final
cdef class NodeBins:
    def __cinit__(self, Bins bins not None, TreeRows rows not None):
        self.bins, self.rows = bins, rows
        self.kept = np.empty((KEPT_COLUMNS, 0), np.uint8)

    cdef int load(self, const Node* node) except -1 nogil:
        self.start, self.n_rows, self.n_read = node.start, node.n_rows, 0
        if node.n_rows > self.kept.shape[1]:
            with gil:
                self.kept = np.empty((KEPT_COLUMNS, max(node.n_rows, 4096)), np.uint8)
        return 0

    cdef const bin_t* of_column(self, int32_t column) noexcept nogil:
        """Valid until the next call. The first columns are the likeliest winners, so they stay."""
        cdef Py_ssize_t k
        for k in range(min(self.n_read, KEPT_COLUMNS)):
            if self.kept_columns[k] == column:
                return &self.kept[k, 0]
        k = min(self.n_read, KEPT_COLUMNS - 1)
        self.bins.gather(
            column, &self.rows.indices[self.start], self.n_rows, self.n_rows, &self.kept[k, 0]
        )
        self.kept_columns[k] = column
        self.n_read += 1
        return &self.kept[k, 0]
