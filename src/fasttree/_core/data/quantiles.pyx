"""A summary of each column of some rows: a few quantiles, and how many rows lie below each."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from fasttree._core.common.cpu cimport best_simd_level
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix

import numpy as np


def column_quantiles(
    FeatureMatrix matrix not None, const row_t[::1] rows not None,
    const double[::1] levels not None, int simd_level,
):
    """Each column's values at the ascending `levels`; NaN if it has none.

    Also its counts of rows: below and up to each of those in turn, then all that have a value, and
    last those that are alone in their category.
    """
    cdef Py_ssize_t column, i, k, n, low, high, n_levels = len(levels)
    if not (len(rows) and 0 <= simd_level <= best_simd_level()):
        raise ValueError("there are no rows, or the CPU lacks the SIMD level")
    for i in range(len(rows)):
        if not 0 <= rows[i] < matrix.n_rows:
            raise ValueError("a row is outside the table")
    for k in range(n_levels):
        if not 0 <= levels[k] <= 1:
            raise ValueError("a quantile is out of range")
    found = (
        np.empty((matrix.n_columns, n_levels)),
        np.zeros((matrix.n_columns, 2 * n_levels + 2), np.int32),
    )
    cdef double[:, ::1] values = found[0]
    cdef int32_t[:, ::1] counts = found[1]
    cdef Sorter sorter = Sorter(simd_level)
    cdef const double* cells
    with nogil:
        for column in range(matrix.n_columns):
            n = sorter.sort_cells(matrix, column, &rows[0], rows.shape[0])
            cells, low, high = &sorter.values[0], 0, 0
            for k in range(n_levels):
                i = <Py_ssize_t>(levels[k] * (n - 1) + 0.5)
                if n and i >= high:
                    low, high = i, i + 1
                    while low and cells[low - 1] == cells[i]:
                        low -= 1
                    while high < n and cells[high] == cells[i]:
                        high += 1
                values[column, k] = cells[i] + 0.0 if n else NAN
                counts[column, 2 * k], counts[column, 2 * k + 1] = low, high
            counts[column, 2 * n_levels] = n
            for i in range(n if matrix.columns[column].n_levels else 0):
                counts[column, 2 * n_levels + 1] += (
                    (i == 0 or cells[i - 1] != cells[i])
                    and (i == n - 1 or cells[i + 1] != cells[i])
                )
    return found
