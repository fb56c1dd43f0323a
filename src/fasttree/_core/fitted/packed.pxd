# A packed tree. `hot` holds what a prediction reads, and `cold` the rest, as a byte stream.
#
# Only splits are nodes. They lie from left to right, so split i stands between the leaves i and
# i + 1. A node has a jump to each child, which is 0 if that child is a leaf. So a row that has
# arrived stays where it is, and its leaf is the node's index plus the side that it takes.
#
#            1            node   jumps
#          /   \          0       0  0
#         0     2         1      -1 +1
#        / \   / \        2       0  0
#       0   1 2   3

cimport cython
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    # The low bits of a node's `column`.
    NAN_GOES_RIGHT = 1  # a split of numbers sends missing values right
    HAS_MASK = 2  # `test` has a bit for each level that goes right; the last is for all from there
    HAS_SET = 4  # `test` is the distance in bytes from the node to its `LevelSet`
    MISSING_GOES_RIGHT = 8
    SAW_MISSING = 16
    FLAG_BITS = 8

    LAST_MASK_BIT = 63
    FIRST_MIXED = 1 << 16  # a leaf's code is its only class, or this plus its place in `mixed`

    # In `cold`, a byte stands for the statistics of most nodes: rows, and weight beyond the rows.
    HAS_IMPURITY = 128
    ROWS_SHIFT = 3
    MAX_SHORT_ROWS = 15  # 0 says that the count follows
    WEIGHT_FOLLOWS = 7


cdef packed struct NarrowNode:
    uint32_t test[2]  # unless it splits levels, the threshold as a double
    uint32_t column
    int16_t jumps[2]

cdef packed struct WideNode:  # for a tree in which some jump is too far for the narrow kind
    uint32_t test[2]
    uint32_t column
    int32_t jumps[2]

ctypedef fused node_t:
    NarrowNode
    WideNode


# A level set has the levels that do not go with the missing values, in 16-bit words. The first is
# their number, and the codes follow in ascending order. Or it is 0, the second is the number of
# further words, and those are a bitset whose last word is empty.
ctypedef uint16_t LevelSet

# A leaf of several classes has these words in `mixed`, with two halves to a word:
#
#     (classes, total) (class, weight) (class, weight) ...      if all are small whole numbers
#     (classes, 0) total:2 class weight:2 class weight:2 ...    otherwise, with doubles


cdef struct Parts:
    const char* nodes
    const char* leaves  # for each, its code or `n_values` doubles; then `mixed`
    int32_t n_splits
    int32_t root
    uint8_t is_wide
    uint8_t is_dense


@cython.final
@cython.no_gc
cdef class PackedTree:
    cdef Parts parts
    cdef bytes hot, cold
    cdef Py_ssize_t n_level_codes, n_class_weights
    cdef readonly int32_t n_values
    cdef readonly bint keeps_inner


cdef inline Py_ssize_t node_size(const Parts* tree) noexcept nogil:
    return sizeof(WideNode) if tree.is_wide else sizeof(NarrowNode)


cdef inline const NarrowNode* node_at(const Parts* tree, Py_ssize_t index) noexcept nogil:
    """Of either kind, so not for its jumps."""
    return <const NarrowNode*>(tree.nodes + index * node_size(tree))


cdef inline Py_ssize_t jump_of(const Parts* tree, Py_ssize_t index, bint side) noexcept nogil:
    if tree.is_wide:
        return (<const WideNode*>tree.nodes)[index].jumps[side]
    return (<const NarrowNode*>tree.nodes)[index].jumps[side]


cdef inline uint64_t test_of(const void* node) noexcept nogil:
    cdef uint64_t test
    memcpy(&test, node, sizeof(test))
    return test


cdef inline const uint32_t* mixed_of(const Parts* tree, uint32_t code) noexcept nogil:
    return <const uint32_t*>tree.leaves + tree.n_splits + 1 + (code - FIRST_MIXED)


cdef inline double double_at(const void* address) noexcept nogil:
    cdef double number
    memcpy(&number, address, sizeof(number))
    return number


cdef inline double guess_above(double below, double threshold) noexcept nogil:
    """Right to the last bit or so, where the threshold is the middle."""
    cdef double guess = threshold + (threshold - below)
    return guess if guess == guess else 0
