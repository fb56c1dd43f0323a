# The side that a level takes at a packed node: 0 for left, and 1 for right.

from libc.stdint cimport int32_t, uint16_t

from fasttree._core.fitted.keys cimport CODE_SHIFT
from fasttree._core.fitted.packed cimport (
    HAS_TAIL, MISSING_GOES_LEFT, LevelSet, NarrowNode, tail_of, test_of,
)


cdef inline bint is_in_set(const LevelSet* words, uint16_t code) noexcept nogil:
    cdef Py_ssize_t half, size = words[0]
    if size == 0:
        return words[2 + min(code // 16, words[1] - 1)] >> code % 16 & 1
    words += 1
    while size > 1:
        half = size >> 1
        words += half * (words[half] <= code)
        size -= half
    return words[0] == code


cdef inline size_t side_of_level(const NarrowNode* node, int32_t key) noexcept nogil:
    if not node.column & HAS_TAIL:
        return test_of(node) >> (key & 63) & 1
    return is_in_set(<const LevelSet*>tail_of(node), key >> CODE_SHIFT) == (
        node.column & MISSING_GOES_LEFT != 0
    )
