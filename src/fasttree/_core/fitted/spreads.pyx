"""How uncertain a prediction is: by the scatter among a forest's trees, or in a tree's nodes."""

from libc.math cimport NAN, fabs, sqrt
from libc.stdint cimport uint8_t

import numpy as np

cdef enum:
    TILE_ROWS = 256


def means_and_spreads(const double[:, ::1] values not None, const uint8_t[:, ::1] counts=None):
    """Each column's mean, and the mean absolute deviation from it, as the two lines of an array.

    `values` has a line for each tree. With `counts`, only the cells that it marks with 1 count, and
    a column with fewer than two of them gets NaN, unless one is all that there can be. The trees
    are summed in order, so a column's answer does not depend on the other columns.
    """
    cdef Py_ssize_t n_trees = values.shape[0], n_rows = values.shape[1], start = 0, n, t, i
    if not n_trees or counts is not None and (
        counts.shape[0] != n_trees or counts.shape[1] != n_rows
    ):
        raise ValueError("there must be a tree, and a mark for each value")
    result = np.zeros((2, n_rows))
    cdef double[:, ::1] found = result
    cdef bint has_counts = counts is not None
    cdef uint8_t everyone[TILE_ROWS]
    cdef double sizes[TILE_ROWS]
    cdef double means[TILE_ROWS]
    cdef double spreads[TILE_ROWS]
    cdef const uint8_t* marks
    cdef const double* first
    cdef const double* line
    with nogil:
        while start < n_rows:
            n, first = min(TILE_ROWS, n_rows - start), &values[0, start]
            for i in range(n):
                everyone[i], sizes[i], means[i], spreads[i] = 1, 0, 0, 0
            for t in range(n_trees):
                line, marks = &values[t, start], &counts[t, start] if has_counts else &everyone[0]
                for i in range(n):
                    sizes[i] += marks[i]
                    # Differences, so that trees which agree give their value to the bit.
                    means[i] += marks[i] * (line[i] - first[i])
            for i in range(n):
                means[i] = first[i] + means[i] / sizes[i] if sizes[i] >= min(2, n_trees) else NAN
            for t in range(n_trees):
                line, marks = &values[t, start], &counts[t, start] if has_counts else &everyone[0]
                for i in range(n):
                    spreads[i] += marks[i] * fabs(line[i] - means[i])
            for i in range(n):
                found[0, start + i] = means[i]
                # A few values lie nearer to their own mean than to that of many.
                found[1, start + i] = spreads[i] / sqrt(max(sizes[i] * (sizes[i] - 1), 1))
            start += n
    return result


def node_spreads(
    const Py_ssize_t[::1] parents not None,
    const Py_ssize_t[::1] n_rows not None,
    const double[::1] impurity not None,
    double parent_rows,
):
    """The root of each node's impurity, once `parent_rows` rows like its parent's join it."""
    cdef Py_ssize_t n_nodes = parents.shape[0], node, parent
    if not n_nodes or n_rows.shape[0] != n_nodes or impurity.shape[0] != n_nodes:
        raise ValueError("The arrays must have one item for each node.")
    result = np.empty(n_nodes)
    cdef double[::1] spreads = result
    cdef double share
    with nogil:
        spreads[0] = impurity[0]
        for node in range(1, n_nodes):
            parent = parents[node]
            if not 0 <= parent < node:
                raise ValueError("The nodes do not form a tree: a parent is out of place.")
            share = parent_rows / (parent_rows + n_rows[node] - 1)  # one row shows no scatter
            spreads[node] = share * spreads[parent] + (1 - share) * impurity[node]
        for node in range(n_nodes):
            spreads[node] = sqrt(spreads[node])
    return result
