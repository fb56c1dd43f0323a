"""Gives back the stored arrays of a packed tree."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from fasttree._core.common.cpu cimport lowest_bit
from fasttree._core.fitted.byte_stream cimport read_count, read_double, read_number
from fasttree._core.fitted.packed cimport (
    FIRST_MIXED, FLAG_BITS, HAS_IMPURITY, HAS_TAIL, MAX_SHORT_ROWS, MISSING_GOES_LEFT, ROWS_SHIFT,
    SAW_MISSING, SPLITS_LEVELS, WEIGHT_FOLLOWS, LevelSet, NarrowNode, PackedTree, Parts, double_at,
    guess_above, jump_of, mixed_of, node_at, tail_of, test_of, threshold_of,
)

import numpy as np

cdef enum:
    UNDEFINED = -2
    LEAF = -1


def unpack(PackedTree tree not None):
    """`Tree.stored`, and the dense values or the three arrays of the class weights.

    What the tree has dropped is 0.
    """
    if tree.cold is None:
        raise ValueError("the tree was packed without its values")
    cdef const uint8_t* cold = <const uint8_t*><const char*>tree.cold
    stored = {}
    unpack_splits(tree, stored, &cold)
    dense = unpack_statistics(tree, stored, &cold)
    return stored, dense if tree.parts.is_dense else unpack_class_weights(tree, stored)


cdef object add(dict stored, str name, Py_ssize_t n, dtype):
    array = stored[name] = np.zeros(n, dtype)
    return array


cdef int unpack_splits(PackedTree tree, dict stored, const uint8_t** cold) except -1:
    cdef const Parts* parts = &tree.parts
    cdef Py_ssize_t index, at, jump, side, split = 0, level = 0, top = 0, n = parts.n_splits
    cdef uint8_t[::1] is_split = add(stored, "is_split", 2 * n + 1, "?")
    cdef int32_t[::1] feature = add(stored, "feature", n, "i4")
    cdef double[::1] threshold = add(stored, "threshold", n, "f8")
    cdef double[::1] below = add(stored, "value_below", n, "f8")
    cdef double[::1] above = add(stored, "value_above", n, "f8")
    cdef uint8_t[::1] missing_left = add(stored, "missing_go_to_left", n, "?")
    cdef uint8_t[::1] saw_missing = add(stored, "saw_missing", n, "?")
    cdef uint16_t[::1] n_levels = add(stored, "n_levels", n, "u2")
    cdef uint16_t[::1] codes = add(stored, "level_codes", tree.n_level_codes, "u2")
    cdef uint8_t[::1] goes_left = add(stored, "level_goes_left", tree.n_level_codes, "?")
    cdef int32_t[::1] waiting = np.empty(n + 2, np.int32)  # a stack of the nodes to visit
    cdef const NarrowNode* node
    waiting[0] = parts.root if n else LEAF
    with nogil:
        for index in range(2 * n + 1):
            at, top = waiting[top], top - 1
            if at == LEAF:
                continue
            for side in range(1, -1, -1):
                jump, top = jump_of(parts, at, side), top + 1
                waiting[top] = at + jump if jump else LEAF
            node, is_split[index] = node_at(parts, at), True
            feature[split] = node.column >> FLAG_BITS
            missing_left[split] = node.column & MISSING_GOES_LEFT
            saw_missing[split] = node.column & SAW_MISSING != 0
            if node.column & SPLITS_LEVELS:
                threshold[split] = below[split] = above[split] = UNDEFINED
                n_levels[split] = unpack_levels(node, cold, &codes[level], &goes_left[level])
                level += n_levels[split]
            else:
                threshold[split] = threshold_of(node)
                below[split] = read_number(cold, threshold[split])
                above[split] = read_number(cold, guess_above(below[split], threshold[split]))
            split += 1
    return 0


cdef Py_ssize_t unpack_levels(
    const NarrowNode* node, const uint8_t** cold, uint16_t* codes, uint8_t* goes_left
) noexcept nogil:
    """Merges the levels that go with the missing values and those that do not. Returns how many."""
    cdef Py_ssize_t _k, n_with = read_count(cold), out = 0, against = n_with, code = 0
    cdef Py_ssize_t n = n_with + list_against(node, codes + n_with)
    cdef bint missing_left = node.column & MISSING_GOES_LEFT
    for _k in range(n_with):
        code += read_count(cold)
        while against < n and codes[against] < code:
            codes[out], goes_left[out] = codes[against], not missing_left
            out, against = out + 1, against + 1
        codes[out], goes_left[out] = code, missing_left
        out += 1
    for against in range(out, n):
        goes_left[against] = not missing_left
    return n


cdef Py_ssize_t list_against(const NarrowNode* node, uint16_t* codes) noexcept nogil:
    cdef uint64_t test = test_of(node)
    if not node.column & HAS_TAIL:
        return list_bits(test if node.column & MISSING_GOES_LEFT else ~test, 0, codes)
    cdef const LevelSet* words = <const LevelSet*>tail_of(node)
    cdef Py_ssize_t k, n = words[0]
    for k in range(n):
        codes[k] = words[1 + k]
    for k in range(0 if words[0] else words[1]):
        n += list_bits(words[2 + k], 16 * k, codes + n)
    return n


cdef Py_ssize_t list_bits(uint64_t bits, Py_ssize_t first, uint16_t* codes) noexcept nogil:
    cdef Py_ssize_t n = 0
    while bits:
        codes[n] = first + lowest_bit(bits)
        bits, n = bits & (bits - 1), n + 1
    return n


cdef object unpack_statistics(PackedTree tree, dict stored, const uint8_t** cold):
    """Returns the dense values."""
    cdef const uint8_t[::1] is_split = stored["is_split"]
    cdef Py_ssize_t node, k, n = is_split.shape[0], width = tree.n_values * tree.parts.is_dense
    cdef Py_ssize_t[::1] n_rows = add(stored, "n_node_samples", n, np.intp)
    cdef double[::1] weight = add(stored, "weighted_n_node_samples", n, "f8")
    cdef double[::1] impurity = add(stored, "impurity", n, "f8")
    cdef double[:, ::1] dense = np.zeros((n, width))
    cdef const uint8_t* leaves = <const uint8_t*>tree.parts.leaves
    cdef uint8_t head
    with nogil:
        for node in range(n):
            if is_split[node] and not tree.keeps_inner:
                continue
            head, cold[0] = cold[0][0], cold[0] + 1
            n_rows[node] = head >> ROWS_SHIFT & MAX_SHORT_ROWS
            if n_rows[node] == 0:
                n_rows[node] = read_count(cold)
            if head & WEIGHT_FOLLOWS == WEIGHT_FOLLOWS:
                weight[node] = read_number(cold, n_rows[node])
            else:
                weight[node] = n_rows[node] + (head & WEIGHT_FOLLOWS)
            if head & HAS_IMPURITY:
                impurity[node] = read_double(cold)
            for k in range(width):
                dense[node, k] = read_double(cold if is_split[node] else &leaves)
    return dense.base


cdef tuple unpack_class_weights(PackedTree tree, dict stored):
    cdef const double[::1] totals = stored["weighted_n_node_samples"][~stored["is_split"]]
    cdef Py_ssize_t[::1] offsets = np.zeros(totals.shape[0] + 1, np.intp)
    cdef uint16_t[::1] classes = np.empty(tree.n_class_weights, np.uint16)
    cdef double[::1] weights = np.empty(tree.n_class_weights)
    cdef const uint32_t* codes = <const uint32_t*>tree.parts.leaves
    cdef const uint32_t* mixed
    cdef uint32_t room[3]
    cdef Py_ssize_t leaf, k, n = 0
    with nogil:
        for leaf in range(totals.shape[0]):
            if codes[leaf] < FIRST_MIXED:
                classes[n], weights[n] = codes[leaf], totals[leaf]
                n += 1
            else:
                mixed = mixed_of(&tree.parts, codes[leaf], room)
                for k in range(mixed[0] & 0xFFFF):
                    if mixed[0] >> 16:
                        classes[n], weights[n] = mixed[1 + k] & 0xFFFF, mixed[1 + k] >> 16
                    else:
                        classes[n], weights[n] = mixed[3 + 3 * k], double_at(mixed + 4 + 3 * k)
                    n += 1
            offsets[leaf + 1] = n
    return offsets.base, classes.base, weights.base
