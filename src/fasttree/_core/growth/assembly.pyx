"""Turns grown nodes into the flat tree's arrays."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.growth.node_batch cimport Batch
from fasttree._core.common.cpu cimport prefetch
from fasttree._core.common.memory cimport Scratch, data_of
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.common.types cimport Node

import numpy as np

cdef object zeros = np.zeros
cdef object INDEX = np.dtype(np.intp), CODE = np.dtype(np.int32)
cdef object REAL = np.dtype(np.float64), FLAG = np.dtype(np.bool_)

cdef enum:
    LEAF = -1
    UNDEFINED = -2
    LOOKAHEAD = 12


cdef inline double threshold_between(double below, double above) noexcept nogil:
    cdef double middle = below / 2 + above / 2
    if above != above:
        return INFINITY  # only missing values go right
    return middle if below <= middle < above else below


cdef Py_ssize_t list_depth_first(Node* root, Node** order, Py_ssize_t n) noexcept nogil:
    """Returns how many levels the splits hold. The unfilled end of `order` serves as the stack."""
    cdef Py_ssize_t i, top = n - 1, n_levels = 0
    cdef Node* node
    order[top] = root
    for i in range(n):
        node, top = order[top], top + 1
        order[i] = node
        if node.children:
            order[top - 1], order[top - 2] = &node.children[1], &node.children[0]
            top -= 2
            prefetch(&node.children[1].children)
            n_levels += node.n_levels
    return n_levels


cdef void weigh_classes(Sample sample, const Node* leaf, double* weights) noexcept nogil:
    cdef Py_ssize_t start = leaf.start, stop = start + leaf.n_rows, end
    while start < stop:
        end = stop if leaf.is_pure else sample.class_end(start, stop)
        weights[sample.class_at(start)] = sample.weight_of(start, end)
        start = end


cdef void fill_shares(
    Sample sample, Node** order, const Py_ssize_t* rights, double* values, Py_ssize_t n
) noexcept nogil:
    """Class weights are summed upward, and become shares once the parent has them."""
    cdef Py_ssize_t i, c, n_classes = sample.n_classes
    cdef double* own
    cdef double* left
    cdef double* right
    for i in range(n - 1, -1, -1):
        own = values + i * n_classes
        if order[i].children == NULL:
            weigh_classes(sample, order[i], own)
        else:
            left, right = own + n_classes, values + rights[i] * n_classes
            for c in range(n_classes):
                own[c] = left[c] + right[c]
                left[c] /= order[i + 1].weight
                right[c] /= order[rights[i]].weight
    for c in range(n_classes):
        values[c] /= order[0].weight


cdef void* add_array(dict arrays, str name, shape, dtype) except? NULL:
    arrays[name] = zeros(shape, dtype)
    return data_of(arrays[name])


def assemble(Sample sample not None, list batches not None):
    """The arguments of `Tree`. The first batch is the root's."""
    cdef Py_ssize_t i, k, n = sum([(<Batch?>batch).n for batch in batches])
    cdef Scratch memory = Scratch()
    cdef Node** order = <Node**>memory.reserve(n * (sizeof(Node*) + sizeof(Py_ssize_t)))
    cdef Py_ssize_t* ends = <Py_ssize_t*>(order + n)  # of each node's subtree
    cdef Py_ssize_t n_levels = list_depth_first((<Batch>batches[0]).first, order, n)
    cdef dict arrays = {}
    lefts = <Py_ssize_t*>add_array(arrays, "children_left", n, INDEX)
    rights = <Py_ssize_t*>add_array(arrays, "children_right", n, INDEX)
    features = <Py_ssize_t*>add_array(arrays, "feature", n, INDEX)
    n_rows = <Py_ssize_t*>add_array(arrays, "n_node_samples", n, INDEX)
    thresholds = <double*>add_array(arrays, "threshold", n, REAL)
    belows = <double*>add_array(arrays, "value_below", n, REAL)
    aboves = <double*>add_array(arrays, "value_above", n, REAL)
    impurities = <double*>add_array(arrays, "impurity", n, REAL)
    weights = <double*>add_array(arrays, "weighted_n_node_samples", n, REAL)
    values = <double*>add_array(arrays, "value", (n, 1, sample.n_classes), REAL)
    missing_left = <uint8_t*>add_array(arrays, "missing_go_to_left", n, FLAG)
    saw_missing = <uint8_t*>add_array(arrays, "saw_missing", n, FLAG)
    is_categorical = <uint8_t*>add_array(arrays, "is_categorical", n, FLAG)
    level_offsets = <Py_ssize_t*>add_array(arrays, "level_offsets", n + 1, INDEX)
    level_codes = <int32_t*>add_array(arrays, "level_codes", n_levels, CODE)
    level_sides = <uint8_t*>add_array(arrays, "level_goes_left", n_levels, FLAG)

    cdef Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = order[max(i - LOOKAHEAD, 0)]
            prefetch(node)
            prefetch(&node.below)
            prefetch(&node.children)
            node = order[i]
            n_rows[i], impurities[i], weights[i] = node.n_rows, node.impurity, node.weight
            thresholds[i] = belows[i] = aboves[i] = UNDEFINED
            level_offsets[i + 1] = n_levels
            if sample.is_regression:
                values[i] = node.moments.mean / node.moments.scale
            if node.children == NULL:
                lefts[i], rights[i], features[i], ends[i] = LEAF, LEAF, UNDEFINED, i + 1
                continue
            lefts[i], rights[i], features[i] = i + 1, ends[i + 1], node.column
            ends[i] = ends[rights[i]]
            missing_left[i], saw_missing[i] = node.missing_left, node.saw_missing
            is_categorical[i] = node.levels != NULL
            if node.levels == NULL:
                belows[i], aboves[i] = node.below + 0.0, node.above + 0.0  # never -0.0
                thresholds[i] = threshold_between(belows[i], aboves[i])
            n_levels -= node.n_levels
            for k in range(node.n_levels):
                level_codes[n_levels + k] = node.levels[k] >> 1
                level_sides[n_levels + k] = node.levels[k] & 1
        if not sample.is_regression:
            fill_shares(sample, order, rights, values, n)
    return arrays
