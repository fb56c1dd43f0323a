"""Each node's median, and its rows' mean distance from that."""

from libc.stdint cimport int32_t

from fasttree._core.common.median cimport Spread, spread_of

import numpy as np


def node_medians(
    const Py_ssize_t[::1] right not None, const Py_ssize_t[::1] leaves not None,
    const double[::1] targets not None, const double[::1] weights, double tie,
):
    """The two, as the lines of an array. The rows are in order of target, and reach every leaf."""
    cdef Py_ssize_t i, node, n_left, n_right, start = 0, n_nodes = len(right), n = len(leaves)
    cdef Spread own
    if len(targets) != n or weights is not None and len(weights) != n or not 0 < n < 2**31:
        raise ValueError("there must be rows, each with a leaf, a target and a weight")
    result = np.empty((2, n_nodes))
    cdef double[:, ::1] found = result
    cdef int32_t[::1] positions = np.arange(n, dtype=np.int32), spare = np.empty(n, np.int32)
    cdef Py_ssize_t[::1] sizes = np.zeros(n_nodes, np.intp)
    cdef const double* by_row = NULL
    if weights is not None:
        by_row = &weights[0]
    sizes[:1] = n
    with nogil:
        for node in range(n_nodes):
            if not 0 < sizes[node] <= n - start or not (
                right[node] < 0 or node + 1 < right[node] < n_nodes
            ):
                raise ValueError("a node has no rows, or the nodes do not form a tree")
            own = spread_of(&targets[0], by_row, &positions[start], sizes[node], tie)
            found[0, node], found[1, node] = own.median, own.error
            if right[node] < 0:
                start += sizes[node]
                continue
            n_left = n_right = 0
            for i in range(start, start + sizes[node]):
                spare[n_right] = positions[start + n_left] = positions[i]
                n_right += leaves[spare[n_right]] >= right[node]
                n_left = i + 1 - start - n_right
            for i in range(n_right):
                positions[start + n_left + i] = spare[i]
            sizes[node + 1], sizes[right[node]] = n_left, n_right
    return result
