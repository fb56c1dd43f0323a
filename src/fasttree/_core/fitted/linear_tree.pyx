"""Predicts with a tree that holds weighted sums of columns, in its splits or its leaves."""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, ColumnBuffer, FeatureMatrix, load
from fasttree._core.linear.term cimport term_value

import numpy as np


cdef inline double cell_of(FeatureMatrix table, int32_t column, row_t row) noexcept nogil:
    cdef const ColumnBuffer* cells = &table.columns[column]
    cdef double cell
    if cells.cell_type == FLOAT64:
        return load(<const double*>(cells.data + row * cells.stride))
    if cells.cell_type == FLOAT32:
        return load(<const float*>(cells.data + row * cells.stride))
    table.gather(column, &row, 1, &cell)
    return cell


cdef int check_offsets(offsets, Py_ssize_t n_nodes, Py_ssize_t n_items) except -1:
    if len(offsets) != n_nodes + 1 or offsets[0] or offsets[n_nodes] != n_items or (
        np.diff(offsets) < 0
    ).any():
        raise ValueError("the offsets do not span their items")
    return 0


cdef int check_range(items, Py_ssize_t stop, str name) except -1:
    if len(items) and not (0 <= np.min(items) and np.max(items) < stop):
        raise ValueError(f"a {name} is out of range")
    return 0


@cython.final
cdef class NodeTerms:
    """The arrays of a `Terms`."""

    cdef const Py_ssize_t[::1] offsets
    cdef const int32_t[::1] feature, level
    cdef const double[::1] weight, fills

    def __cinit__(self, terms, const double[::1] fills not None, Py_ssize_t n_nodes):
        self.offsets, self.feature, self.level = terms.offsets, terms.feature, terms.level
        self.weight, self.fills = terms.weight, fills
        if not len(self.feature) == len(self.level) == len(self.weight):
            raise ValueError("the terms' arrays differ in length")
        check_offsets(terms.offsets, n_nodes, len(self.feature))
        check_range(self.feature, len(fills), "term's column")

    cdef inline double value(self, FeatureMatrix table, Py_ssize_t term, row_t row) noexcept nogil:
        cdef int32_t column = self.feature[term]
        return term_value(cell_of(table, column, row), self.level[term], self.fills[column])

    cdef int check(self, FeatureMatrix table, const row_t[::1] rows) except -1:
        if table.n_columns != len(self.fills):
            raise ValueError(f"the tree needs {len(self.fills)} columns, not {table.n_columns}")
        return check_range(rows, table.n_rows, "row")


@cython.final
cdef class SumRouter:
    """Sends rows down a `Tree` that has `sums`."""

    cdef NodeTerms terms
    cdef const Py_ssize_t[::1] right, feature, level_offsets
    cdef const double[::1] threshold
    cdef const int32_t[::1] level_codes
    cdef const uint8_t[::1] missing_left, level_goes_left

    def __cinit__(self, tree):
        self.terms = NodeTerms(tree.sums, tree.fills, tree.node_count)
        self.right, self.feature, self.threshold = tree.children_right, tree.feature, tree.threshold
        self.level_offsets, self.level_codes = tree.level_offsets, tree.level_codes
        self.missing_left, self.level_goes_left = tree.missing_go_to_left, tree.level_goes_left
        check_offsets(tree.level_offsets, tree.node_count, len(self.level_codes))
        check_offsets(tree.level_offsets, tree.node_count, len(self.level_goes_left))
        check_range(tree.stored["feature"], len(tree.fills) + 1, "split's column")

    def apply(
        self, FeatureMatrix table not None, const row_t[::1] rows not None, Py_ssize_t[::1] leaves,
        checkpoint,
    ):
        cdef InterruptCheck interrupt = InterruptCheck(checkpoint)
        cdef Py_ssize_t i, node, n_steps
        self.terms.check(table, rows)
        if leaves is None or len(leaves) != len(rows):
            raise ValueError("there must be one leaf for each row")
        with nogil:
            for i in range(rows.shape[0]):
                node = n_steps = 0
                while self.right[node] >= 0:
                    node = node + 1 if self.goes_left(table, node, rows[i]) else self.right[node]
                    n_steps += 1
                leaves[i] = node
                interrupt.count(n_steps)

    cdef bint goes_left(self, FeatureMatrix table, Py_ssize_t node, row_t row) noexcept nogil:
        cdef Py_ssize_t term, middle
        cdef double value = 0
        if self.feature[node] == table.n_columns:
            for term in range(self.terms.offsets[node], self.terms.offsets[node + 1]):
                value += self.terms.weight[term] * self.terms.value(table, term, row)
            return value <= self.threshold[node]
        value = cell_of(table, self.feature[node], row)
        cdef Py_ssize_t low = self.level_offsets[node], high = self.level_offsets[node + 1]
        if low == high and value == value:
            return value <= self.threshold[node]
        while low < high:
            middle = (low + high) // 2
            if self.level_codes[middle] == value:
                return self.level_goes_left[middle]
            low, high = (middle + 1, high) if self.level_codes[middle] < value else (low, middle)
        return self.missing_left[node]


@cython.final
cdef class FormulaEvaluator:
    """Works out the `Formulas` of a tree."""

    cdef NodeTerms terms
    cdef const double[::1] intercept, lowest, highest, low, high

    def __cinit__(self, formulas, fills):
        self.intercept, self.lowest = formulas.intercept, formulas.lowest
        self.highest, self.low, self.high = formulas.highest, formulas.low, formulas.high
        self.terms = NodeTerms(formulas.terms, fills, len(self.intercept))
        if not (
            len(self.intercept) == len(self.lowest) == len(self.highest)
            and len(self.terms.weight) == len(self.low) == len(self.high)
        ):
            raise ValueError("the formulas' arrays differ in length")

    def evaluate(
        self, FeatureMatrix table not None, const row_t[::1] rows not None,
        const Py_ssize_t[::1] nodes not None,
    ):
        """The formula of each of `nodes`, for the row beside it."""
        cdef Py_ssize_t i, node, term
        cdef double value
        self.terms.check(table, rows)
        check_range(nodes, len(self.intercept), "node")
        if len(nodes) != len(rows):
            raise ValueError("there must be one node for each row")
        result = np.empty(len(rows))
        cdef double[::1] out = result
        with nogil:
            for i in range(rows.shape[0]):
                node = nodes[i]
                value = self.intercept[node]
                for term in range(self.terms.offsets[node], self.terms.offsets[node + 1]):
                    value += self.terms.weight[term] * min(
                        max(self.terms.value(table, term, rows[i]), self.low[term]), self.high[term]
                    )
                out[i] = min(max(value, self.lowest[node]), self.highest[node])
        return result
