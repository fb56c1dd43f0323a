"""Passes over a tree's nodes. In depth-first order, `is_split` alone gives the tree's shape."""

from libc.stdint cimport int32_t, uint8_t, uint16_t

import numpy as np

cdef enum:
    NONE = -1

ctypedef fused amount_t:
    size_t
    double


def right_children(const uint8_t[::1] is_split not None):
    """Each node's right child, or -1. Raises ValueError unless the nodes make one whole tree."""
    cdef Py_ssize_t node, n_subtrees = 0, n_nodes = is_split.shape[0]
    result = np.empty(n_nodes, np.intp)
    cdef Py_ssize_t[::1] right = result
    cdef Py_ssize_t[::1] roots = np.empty(n_nodes + 2, np.intp)  # a stack, from index 2 up
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            right[node] = roots[n_subtrees] if is_split[node] else NONE
            n_subtrees += -1 if is_split[node] else 1
            if n_subtrees < 1:
                break
            roots[n_subtrees + 1] = node
    if n_subtrees != 1:
        raise ValueError("the splits and leaves do not make one tree")
    return result


def parents_and_depths(const uint8_t[::1] is_split not None):
    """Each node's parent (-1 at the root), and its distance from the root."""
    cdef const Py_ssize_t[::1] right = right_children(is_split)
    cdef Py_ssize_t node, n_nodes = is_split.shape[0]
    result = np.full(n_nodes, NONE, np.intp), np.zeros(n_nodes, np.intp)
    cdef Py_ssize_t[::1] parents = result[0], depths = result[1]
    with nogil:
        for node in range(n_nodes):
            if is_split[node]:
                parents[node + 1] = parents[right[node]] = node
                depths[node + 1] = depths[right[node]] = depths[node] + 1
    return result


def paths_to(const uint8_t[::1] is_split not None, const Py_ssize_t[::1] ends not None):
    """The nodes from the root to each of `ends`, as the offsets and indices of a CSR matrix."""
    cdef const Py_ssize_t[::1] parents, depths
    parents, depths = parents_and_depths(is_split)
    cdef Py_ssize_t row, position, node, n_rows = ends.shape[0]
    cdef Py_ssize_t[::1] offsets = np.zeros(n_rows + 1, np.intp)
    for row in range(n_rows):
        if not 0 <= ends[row] < parents.shape[0]:
            raise ValueError(f"the tree has no node {ends[row]}")
        offsets[row + 1] = offsets[row] + depths[ends[row]] + 1
    cdef int32_t[::1] nodes = np.empty(offsets[n_rows], np.int32)
    with nogil:
        for row in range(n_rows):
            node = ends[row]
            for position in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
                nodes[position], node = node, parents[node]
    return offsets.base, nodes.base


def sum_up(const Py_ssize_t[::1] right not None, amount_t[::1] amounts not None):
    """Gives each split the sum of its children's amounts. `right` is from `right_children`."""
    cdef Py_ssize_t node
    check_children(right, amounts.shape[0])
    with nogil:
        for node in range(right.shape[0] - 1, -1, -1):
            if right[node] != NONE:
                amounts[node] = amounts[node + 1] + amounts[right[node]]


def average_up(
    const Py_ssize_t[::1] right not None, const double[::1] shares not None,
    double[::1] values not None,
):
    """Adds to each split's value the mean of its children's, by their `shares` of its weight."""
    cdef Py_ssize_t node
    cdef double first, second, mean
    check_children(right, values.shape[0])
    check_children(right, shares.shape[0])
    with nogil:
        for node in range(right.shape[0] - 1, -1, -1):
            if right[node] != NONE:
                first, second = values[node + 1], values[right[node]]
                mean = shares[node + 1] * first + shares[right[node]] * second
                # Rounding may carry it past both, and 0 times infinity makes it NaN.
                mean = mean if mean < max(first, second) else max(first, second)
                values[node] += max(mean, min(first, second))


cdef int check_children(const Py_ssize_t[::1] right, Py_ssize_t n_nodes) except -1:
    cdef Py_ssize_t node
    cdef bint is_valid = right.shape[0] == n_nodes
    for node in range(right.shape[0]):
        is_valid &= (right[node] == NONE) | (node + 1 < right[node]) & (right[node] < n_nodes)
    if not is_valid:
        raise ValueError("the splits and leaves do not make one tree")
    return 0


cdef int check_offsets(const Py_ssize_t[::1] offsets, Py_ssize_t n_rows, Py_ssize_t n) except -1:
    cdef Py_ssize_t row
    cdef bint is_valid = offsets.shape[0] == n_rows + 1 and offsets[0] == 0 and offsets[n_rows] == n
    for row in range(n_rows if is_valid else 0):
        is_valid &= offsets[row] <= offsets[row + 1]
    if not is_valid:
        raise ValueError("the offsets do not span the class weights")
    return 0


def sum_class_weights(
    const uint8_t[::1] is_split not None,
    const Py_ssize_t[::1] leaf_offsets not None,
    const uint16_t[::1] leaf_classes not None,
    const double[::1] leaf_weights not None,
):
    """From sparse rows for the leaves, sparse rows for all nodes: a split's is its children's sum.

    Children come after their parent, so the rows are written from the last entry backwards.
    """
    cdef const Py_ssize_t[::1] right = right_children(is_split)
    cdef Py_ssize_t node, n_nodes = is_split.shape[0], leaf = (n_nodes + 1) // 2
    check_offsets(leaf_offsets, leaf, leaf_classes.shape[0])
    check_offsets(leaf_offsets, leaf, leaf_weights.shape[0])
    # The entries of a node and of all later ones: its row starts so far before the buffers' end.
    cdef Py_ssize_t[::1] n_written = np.zeros(n_nodes + 1, np.intp)
    cdef Py_ssize_t size = 4 * leaf_classes.shape[0], i, i_first, j, j_first, out = size
    cdef uint16_t[::1] classes = np.empty(size, np.uint16)
    cdef double[::1] weights = np.empty(size)
    cdef int left_class, right_class
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            if out < leaf_classes.shape[0]:  # no row is longer than all the leaves' together
                with gil:
                    classes = np.concatenate((np.empty(size, np.uint16), classes))
                    weights = np.concatenate((np.empty(size), weights))
                out, size = out + size, 2 * size
            if is_split[node]:
                i_first, i = size - n_written[node + 1], size - n_written[node + 2] - 1
                j_first, j = size - n_written[right[node]], size - n_written[right[node] + 1] - 1
                while i >= i_first or j >= j_first:
                    left_class = <int>classes[i] if i >= i_first else -1
                    right_class = <int>classes[j] if j >= j_first else -1
                    out -= 1
                    classes[out] = max(left_class, right_class)
                    weights[out] = (
                        (weights[i] if left_class >= right_class else 0.0)
                        + (weights[j] if right_class >= left_class else 0.0)
                    )
                    i -= left_class >= right_class
                    j -= right_class >= left_class
            else:
                leaf -= 1
                for i in range(leaf_offsets[leaf + 1] - 1, leaf_offsets[leaf] - 1, -1):
                    out -= 1
                    classes[out], weights[out] = leaf_classes[i], leaf_weights[i]
            n_written[node] = size - out
    return (size - out) - n_written.base, classes.base[out:], weights.base[out:]


def majority_classes(
    const Py_ssize_t[::1] offsets not None,
    const uint16_t[::1] classes not None,
    const double[::1] weights not None,
    const double[::1] totals not None,
    double tie,
):
    """For each sparse row, the first class whose share of the total is within `tie` of the most."""
    cdef Py_ssize_t row, k, n_rows = totals.shape[0]
    check_offsets(offsets, n_rows, classes.shape[0])
    check_offsets(offsets, n_rows, weights.shape[0])
    cdef Py_ssize_t[::1] majority = np.zeros(n_rows, np.intp)
    cdef double most
    with nogil:
        for row in range(n_rows):
            most = 0
            for k in range(offsets[row], offsets[row + 1]):
                most = max(most, weights[k])
            most = most / totals[row] - tie
            for k in range(offsets[row], offsets[row + 1]):
                if weights[k] / totals[row] >= most:
                    majority[row] = classes[k]
                    break
    return majority.base


def look_up(
    const Py_ssize_t[::1] offsets not None,
    const uint16_t[::1] classes not None,
    const double[::1] weights not None,
    const Py_ssize_t[::1] rows not None,
    const Py_ssize_t[::1] wanted not None,
):
    """For each `i`, the weight of the class `wanted[i]` in the sparse row `rows[i]`."""
    cdef Py_ssize_t i, low, high, middle, n_rows = max(offsets.shape[0] - 1, 0)
    check_offsets(offsets, n_rows, classes.shape[0])
    check_offsets(offsets, n_rows, weights.shape[0])
    if wanted.shape[0] != rows.shape[0]:
        raise ValueError("there must be one class for each node")
    cdef double[::1] found = np.zeros(rows.shape[0])
    with nogil:
        for i in range(rows.shape[0]):
            if not 0 <= rows[i] < n_rows:
                raise ValueError(f"the tree has no node {rows[i]}")
            low, high = offsets[rows[i]], offsets[rows[i] + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if classes[middle] <= wanted[i] else (low, middle)
            if low < high and classes[low] == wanted[i]:
                found[i] = weights[low]
    return found.base
