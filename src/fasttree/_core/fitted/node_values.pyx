"""What nodes predict: shrinkage and monotonic bounds, which run from the root down; top classes."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, uint16_t

import numpy as np

cdef enum:
    NONE = -1


def shrunk_values(
    const Py_ssize_t[::1] parents not None,
    const Py_ssize_t[::1] depths not None,
    const double[::1] weights not None,
    const Py_ssize_t[::1] offsets not None,
    const uint16_t[::1] columns not None,
    const double[::1] values not None,
    Py_ssize_t n_columns,
    double strength,
    const Py_ssize_t[::1] nodes not None,
):
    """The shrunk values of `nodes`, from a `Tree`'s arrays and its raw values as sparse rows.

    Each split keeps the fraction `1 / (1 + strength / weight)` of its children's difference from
    it. Written out, a node's value is a mean of the raw values on its path: the node itself counts
    by its parent's fraction, and an ancestor by how far the fraction falls at it. The ancestors'
    part is kept for the last path, so ascending `nodes` visit each ancestor once.
    """
    cdef Py_ssize_t n_nodes = parents.shape[0], row, node, depth, level, entry, column
    cdef Py_ssize_t max_depth = 0, n_known = 0
    cdef double share
    if {len(depths), len(weights), len(offsets) - 1} != {n_nodes}:
        raise ValueError("The arrays must have one item for each node.")
    for row in range(nodes.shape[0]):
        if not 0 <= nodes[row] < n_nodes:
            raise IndexError(f"the tree has no node {nodes[row]}")
        max_depth = max(max_depth, depths[nodes[row]])
    result = np.empty((nodes.shape[0], n_columns))
    cdef double[:, ::1] shrunk = result
    # By depth: the path's node (the first `n_known` are set), and for the nodes that hang from the
    # path at that depth, their own fraction and their ancestors' part.
    cdef Py_ssize_t[::1] path = np.empty(max_depth + 1, np.intp)
    cdef double[::1] kept = np.ones(max_depth + 1)
    cdef double[:, ::1] inherited = np.zeros((max_depth + 1, n_columns))
    with nogil:
        for row in range(nodes.shape[0]):
            node = parents[nodes[row]]
            depth = level = depths[nodes[row]]
            while node != NONE and (level > n_known or path[level - 1] != node):
                level -= 1
                path[level], node = node, parents[node]
            if level < depth:
                n_known = depth
            while level < depth:
                node = path[level]
                kept[level + 1] = min(weights[node] / (weights[node] + strength), kept[level])
                share = kept[level] - kept[level + 1]
                for column in range(n_columns):
                    inherited[level + 1, column] = inherited[level, column]
                for entry in range(offsets[node], offsets[node + 1]):
                    inherited[level + 1, columns[entry]] += share * values[entry]
                level += 1
            node = nodes[row]
            for column in range(n_columns):
                shrunk[row, column] = inherited[depth, column]
            for entry in range(offsets[node], offsets[node + 1]):
                shrunk[row, columns[entry]] += kept[depth] * values[entry]
    return result


def clip_monotonic(
    const Py_ssize_t[::1] right not None,
    const int8_t[::1] directions not None,
    const double[::1] values not None,
):
    """`values`, clipped so that no leaf on the low side of a constrained split tops its high side.

    `directions[node]` is 1 where the right child must not be lower, -1 where it must not be higher,
    and otherwise 0. As in scikit-learn, the mean of the two children bounds all below them.
    """
    cdef Py_ssize_t n_nodes = right.shape[0], node, low_side, high_side
    cdef double middle
    if {len(directions), len(values)} != {n_nodes}:
        raise ValueError("The arrays must have one item for each node.")
    result = np.array(values)
    cdef double[::1] clipped = result
    cdef double[::1] lower = np.full(n_nodes, -INFINITY), upper = np.full(n_nodes, INFINITY)
    with nogil:
        for node in range(n_nodes):
            clipped[node] = _clip(values[node], lower[node], upper[node])
            if right[node] == NONE:
                continue
            if not node + 1 < right[node] < n_nodes:
                raise ValueError("The nodes do not form a tree: a child is out of place.")
            low_side, high_side = node + 1, right[node]
            if directions[node] < 0:
                low_side, high_side = high_side, low_side
            lower[low_side] = lower[high_side] = lower[node]
            upper[low_side] = upper[high_side] = upper[node]
            if directions[node]:
                middle = values[low_side] / 2 + values[high_side] / 2
                upper[low_side] = lower[high_side] = _clip(middle, lower[node], upper[node])
    return result


cdef inline double _clip(double value, double lower, double upper) noexcept nogil:
    return min(max(value, lower), upper)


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
