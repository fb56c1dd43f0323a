"""A table's columns as the terms of weighted sums."""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.cpu cimport PORTABLE
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.linear.term cimport MAX_TERMS as MOST, NO_LEVEL, term_value

import numpy as np

cdef enum:
    ROWS_AT_ONCE = 512

MAX_TERMS = MOST


def medians(FeatureMatrix matrix not None, const row_t[::1] rows not None):
    """Of each column's finite values in these rows, the lower middle one; 0 if there is none."""
    cdef Sorter sorter = Sorter(PORTABLE)
    cdef Py_ssize_t column, start, stop, n = len(rows)
    if not (n and 0 <= np.min(rows) and np.max(rows) < matrix.n_rows):
        raise ValueError("there are no rows, or one is outside the table")
    result = np.zeros(matrix.n_columns)
    cdef double[::1] middle = result
    with nogil:
        for column in range(matrix.n_columns):
            start, stop = 0, sorter.sort_cells(matrix, column, &rows[0], n)
            while start < stop and sorter.values[start] == -INFINITY:
                start += 1
            while start < stop and sorter.values[stop - 1] == INFINITY:
                stop -= 1
            if start < stop:
                middle[column] = sorter.values[(start + stop - 1) // 2] + 0.0
    return result


@cython.final
cdef class SumColumns:
    def __cinit__(
        self, FeatureMatrix matrix not None, const double[::1] fills not None,
        const int32_t[::1] n_levels not None,
    ):
        if not len(fills) == len(n_levels) == matrix.n_columns:
            raise ValueError("there must be one fill and one count of levels for each column")
        self.matrix, self.fills, self.n_levels = matrix, fills, n_levels

    cdef void add_up(
        self, const Term* terms, Py_ssize_t n_terms, const row_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil:
        """From the first term to the last, as prediction does. A NaN becomes infinite."""
        cdef double cells[ROWS_AT_ONCE]
        cdef Py_ssize_t i, k, size
        cdef double fill
        cdef Term term
        while n > 0:
            size = min(n, ROWS_AT_ONCE)
            for i in range(size):
                out[i] = 0
            for k in range(n_terms):
                term, fill = terms[k], self.fills[terms[k].column]
                self.matrix.gather(term.column, rows, size, cells)
                if term.level == NO_LEVEL:
                    for i in range(size):
                        out[i] += term.weight * term_value(cells[i], NO_LEVEL, fill)
                else:
                    for i in range(size):
                        out[i] += term.weight * term_value(cells[i], term.level, 0)
            for i in range(size):
                out[i] = out[i] if out[i] == out[i] else INFINITY
            rows, out, n = rows + size, out + size, n - size
