"""A fitted tree's terms, checked, and the formulas of its leaves."""

cimport cython
from libc.stdint cimport int32_t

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


cdef int check_range(items, Py_ssize_t stop, str name) except -1:
    if len(items) and not (0 <= np.min(items) and np.max(items) < stop):
        raise ValueError(f"a {name} is out of range")
    return 0


@cython.final
cdef class NodeTerms:
    """The arrays of a `Terms`."""

    def __cinit__(self, terms, const double[::1] fills not None, Py_ssize_t n_nodes):
        self.offsets, self.feature, self.level = terms.offsets, terms.feature, terms.level
        self.weight, self.fills = terms.weight, fills
        if not len(self.feature) == len(self.level) == len(self.weight):
            raise ValueError("the terms' arrays differ in length")
        cdef Py_ssize_t i, n = len(self.feature)
        if len(self.offsets) != n_nodes + 1 or self.offsets[0] or self.offsets[n_nodes] != n:
            raise ValueError("the offsets do not span their items")
        for i in range(n_nodes):
            if self.offsets[i] > self.offsets[i + 1]:
                raise ValueError("the offsets do not span their items")
        for i in range(n):
            if not 0 <= self.feature[i] < fills.shape[0]:
                raise ValueError("a term's column is out of range")

    cdef double value(self, FeatureMatrix table, Py_ssize_t term, row_t row) noexcept nogil:
        cdef int32_t column = self.feature[term]
        return term_value(cell_of(table, column, row), self.level[term], self.fills[column])

    cdef int check(self, FeatureMatrix table, const row_t[::1] rows) except -1:
        if table.n_columns != len(self.fills):
            raise ValueError(f"the tree needs {len(self.fills)} columns, not {table.n_columns}")
        return check_range(rows, table.n_rows, "row")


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
