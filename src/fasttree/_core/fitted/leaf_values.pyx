"""Adds up the values of the leaves that rows reach, for a forest's prediction."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from fasttree._core.common.types cimport row_t

import numpy as np

cdef enum:
    NOT_A_LEAF = 0x7FFFFFFF


@cython.final
cdef class LeafValues:
    """One tree's values: dense for each node, or sparse class weights for each leaf."""

    cdef Py_ssize_t n_nodes, n_values
    cdef const double[:, ::1] dense
    # For each node, the complement of its class if it holds only one, or else its sparse row.
    cdef int32_t[::1] codes
    cdef const Py_ssize_t[::1] offsets
    cdef const uint16_t[::1] classes
    cdef const double[::1] weights, totals

    def __cinit__(
        self, const uint8_t[::1] is_split not None, const double[::1] totals not None, values
    ):
        self.n_nodes, self.totals, self.dense = is_split.shape[0], totals, None
        if isinstance(values, np.ndarray):
            self.dense, self.n_values = np.ascontiguousarray(values), values.shape[1]
            if self.dense.shape[0] != self.n_nodes:
                raise ValueError("there must be values for each node")
            return
        self.offsets, self.classes, self.weights, self.n_values = values
        cdef Py_ssize_t node, first, leaf = 0, n_leaves = self.n_nodes - np.count_nonzero(is_split)
        if not (
            totals.shape[0] == self.n_nodes and self.offsets.shape[0] == n_leaves + 1
            and self.offsets[0] == 0 and np.diff(values.offsets).min(initial=0) >= 0
            and self.offsets[n_leaves] == self.classes.shape[0] == self.weights.shape[0]
            and values.classes.max(initial=0) < self.n_values
        ):
            raise ValueError("the class weights do not fit the tree")
        self.codes = np.full(self.n_nodes, NOT_A_LEAF, np.int32)
        with nogil:
            for node in range(self.n_nodes):
                if not is_split[node]:
                    first, self.codes[node] = self.offsets[leaf], leaf
                    if self.offsets[leaf + 1] == first + 1 and self.weights[first] == totals[node]:
                        self.codes[node] = ~<int32_t>self.classes[first]
                    leaf += 1

    def add(
        self, const Py_ssize_t[::1] leaves not None, double[:, ::1] sums not None, double factor,
        const row_t[::1] rows=None,
    ):
        """Adds `factor` times the values of `leaves[i]` to `sums[i]`, or to `sums[rows[i]]`."""
        cdef Py_ssize_t i, k, row, node, code
        cdef bint has_rows = rows is not None, is_dense = self.dense is not None
        if leaves.shape[0] != (rows.shape[0] if has_rows else sums.shape[0]):
            raise ValueError("there must be one leaf for each row")
        if sums.shape[1] != self.n_values:
            raise ValueError("there must be one sum for each class")
        with nogil:
            for i in range(leaves.shape[0]):
                node, row = leaves[i], rows[i] if has_rows else i
                if not (0 <= node < self.n_nodes and 0 <= row < sums.shape[0]):
                    raise ValueError("a leaf or a row does not exist")
                if is_dense:
                    for k in range(self.n_values):
                        sums[row, k] += factor * self.dense[node, k]
                    continue
                code = self.codes[node]
                if code < 0:
                    sums[row, ~code] += factor
                elif code != NOT_A_LEAF:
                    for k in range(self.offsets[code], self.offsets[code + 1]):
                        sums[row, self.classes[k]] += factor * (self.weights[k] / self.totals[node])


def top_classes(const double[:, ::1] probabilities not None, double tie):
    """For each row, the first class whose probability is within `tie` of the highest."""
    cdef Py_ssize_t row, k, n_classes = probabilities.shape[1]
    cdef Py_ssize_t[::1] top = np.zeros(probabilities.shape[0], np.intp)
    cdef double highest
    with nogil:
        for row in range(probabilities.shape[0]):
            highest = 0
            for k in range(n_classes):
                highest = max(highest, probabilities[row, k])
            for k in range(n_classes):
                if probabilities[row, k] >= highest - tie:
                    top[row] = k
                    break
    return top.base
