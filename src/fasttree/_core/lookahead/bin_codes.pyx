"""Finds the bins of the cells of ordered columns."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.lookahead.objective cimport MISSING_BIN

cdef enum:
    TILE = 256  # rows at a time, so that all their columns are read while they are in the cache
    IN_STEP = 8  # searches that advance together, which hides the latency of their loads


def find_bins(
    FeatureMatrix matrix not None, const int32_t[::1] columns, const double[:, ::1] edges,
    const int32_t[::1] rows, uint8_t[:, ::1] bins,
):
    """A value's bin is the number of its column's edges below it. `bins` has a row for each row.

    A column's 255 edges ascend. Those that it does not need, and always the last, are infinite.
    """
    cdef Py_ssize_t tile, batch, start, n, j, column, i, k, step, first_step
    cdef Py_ssize_t found[IN_STEP]
    cdef double values[TILE]
    if edges.shape[1] != MISSING_BIN or bins.shape[0] != rows.shape[0]:
        raise ValueError("each column needs 255 edges, and each row its bins")
    for i in range(TILE):
        values[i] = 0
    with nogil:
        for tile in range((rows.shape[0] + TILE - 1) // TILE):
            start = tile * TILE
            n = min(TILE, rows.shape[0] - start)
            for j in range(columns.shape[0]):
                column, first_step = columns[j], 128
                while first_step and edges[column, first_step - 1] == INFINITY:
                    first_step //= 2
                matrix.gather(column, &rows[start], n, values)
                for batch in range((n + IN_STEP - 1) // IN_STEP):
                    i = batch * IN_STEP
                    for k in range(IN_STEP):
                        found[k] = 0
                    step = first_step
                    while step:
                        for k in range(IN_STEP):
                            found[k] += step & -<Py_ssize_t>(
                                edges[column, found[k] + step - 1] < values[i + k]
                            )
                        step >>= 1
                    for k in range(min(IN_STEP, n - i)):
                        bins[start + i + k, column] = (
                            found[k] if values[i + k] == values[i + k] else MISSING_BIN
                        )
