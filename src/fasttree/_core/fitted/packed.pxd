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

from fasttree._core.common.cpu cimport from_bits
from fasttree._core.fitted.keys cimport flipped, number_of, order_of

cdef enum:
    # The low bits of a node's `column`.
    MISSING_GOES_LEFT = 1
    SPLITS_LEVELS = 2
    HAS_TAIL = 4  # the test is too large for the node, and lies `rest` bytes after it
    SAW_MISSING = 8
    IS_BUSY = 16  # many of the training rows passed it
    IS_VERY_BUSY = 32
    FLAG_BITS = 8

    # A leaf's code is its only class, or FIRST_MIXED plus its place in `mixed`. From FIRST_PAIR on,
    # each half holds a class and its whole weight.
    FIRST_MIXED = 1 << 16
    FIRST_PAIR = 1 << 30
    PAIR_CLASSES = 64
    PAIR_WEIGHTS = 256

    # In `cold`, a byte stands for the statistics of most nodes: rows, and weight beyond the rows.
    HAS_IMPURITY = 128
    ROWS_SHIFT = 3
    MAX_SHORT_ROWS = 15  # 0 says that the count follows
    WEIGHT_FOLLOWS = 7


# A threshold is `rest` doubles above the number of `key - 1`; its tail is the double itself. For
# levels, the two words are a mask of those that go right; the tail is a `LevelSet`.
cdef struct NarrowNode:
    int32_t key
    uint32_t rest
    uint32_t column
    int16_t jumps[2]

cdef struct WideNode:  # for a tree in which some jump is too far for the narrow kind
    int32_t key
    uint32_t rest
    uint32_t column
    int32_t jumps[2]

ctypedef fused node_t:
    NarrowNode
    WideNode


# A level set has the levels that do not go with the missing values, in 16-bit words. The first is
# their number, and the codes follow in ascending order. Or it is 0, the second is the number of
# further words, and those are a bitset whose last word is empty.
ctypedef uint16_t LevelSet

# Any other leaf of several classes has these words in `mixed`, with two halves to a word:
#
#     (classes, total) (class, weight) (class, weight) ...      if all are small whole numbers
#     (classes, 0) total:2 class weight:2 class weight:2 ...    otherwise, with doubles


cdef struct Parts:
    const char* nodes
    const char* end
    const char* leaves  # for each, its code or `n_values` doubles; then `mixed`
    int32_t n_splits
    int32_t root
    float mean_depth  # of the training rows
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


cdef inline const uint32_t* mixed_of(
    const Parts* tree, uint32_t code, uint32_t* room
) noexcept nogil:
    """A pair's three words are written to `room`."""
    if code < FIRST_PAIR:
        return <const uint32_t*>tree.leaves + tree.n_splits + 1 + (code - FIRST_MIXED)
    cdef uint32_t first = code & 255, second = code >> 16 & 255
    room[0] = 2 | first + second << 16
    room[1], room[2] = code >> 8 & 63 | first << 16, code >> 24 & 63 | second << 16
    return room


cdef inline double double_at(const void* address) noexcept nogil:
    cdef double number
    memcpy(&number, address, sizeof(number))
    return number


cdef inline const char* tail_of(const NarrowNode* node) noexcept nogil:
    return <const char*>node + node.rest


cdef inline double threshold_of(const NarrowNode* node) noexcept nogil:
    if node.column & HAS_TAIL:
        return double_at(tail_of(node))
    return from_bits(flipped(order_of(number_of(node.key - 1)) + node.rest))


cdef inline double guess_above(double below, double threshold) noexcept nogil:
    """Right to the last bit or so, where the threshold is the middle."""
    cdef double guess = threshold + (threshold - below)
    return guess if guess == guess else 0
