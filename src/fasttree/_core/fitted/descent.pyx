"""Sends many rows down packed trees at once, so that none waits for memory.

No step branches on where a row goes. A pass moves each lane a few steps, and lists the lanes that
have not arrived for the next pass; so a deep path does not hold up the shallow ones.
"""

from cython cimport floating
from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.cpu cimport bits_of, from_bits, prefetch
from fasttree._core.data.matrix cimport load
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, HAS_MASK, HAS_SET, LAST_MASK_BIT, MISSING_GOES_RIGHT, NAN_GOES_RIGHT, LevelSet,
    NarrowNode, WideNode, double_at, node_t, test_of,
)

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define ft_seldom(condition) __builtin_expect_with_probability(condition, 0, 0.9999)
    #else
    #define ft_seldom(condition) (condition)
    #endif
    """
    bint seldom "ft_seldom"(bint condition)
    bint is_greater "isgreater"(double a, double b)
    bint is_unordered "isunordered"(double a, double b)

cdef enum:
    STEPS_PER_PASS = 3
    NO_LEVEL = 0xFFFF
    CODE_SHIFT = 8


cdef void make_level_cells(double* cells, Py_ssize_t n) noexcept nogil:
    """Turns codes into NaNs. They pass no threshold, and hold the code and its mask bit."""
    cdef Py_ssize_t i
    cdef uint64_t code
    for i in range(n):
        code = <int32_t>(cells[i] if (cells[i] >= 0) & (cells[i] < NO_LEVEL) else <double>NO_LEVEL)
        code = code << CODE_SHIFT | min(code, <uint64_t>LAST_MASK_BIT)
        cells[i] = from_bits(0x7FF8ULL << 48 | code)


cdef bint is_in_set(const LevelSet* words, uint16_t code) noexcept nogil:
    cdef Py_ssize_t half, size = words[0]
    if size == 0:
        return words[2 + min(code // 16, words[1] - 1)] >> code % 16 & 1
    words += 1
    while size > 1:
        half = size >> 1
        words += half * (words[half] <= code)
        size -= half
    return words[0] == code


cdef inline size_t side_of(
    const node_t* node, const floating* row, Py_ssize_t column_stride, Mode mode
) noexcept nogil:
    cdef size_t column = node.column
    row = <const floating*>(<const char*>row + <Py_ssize_t>(column >> FLAG_BITS) * column_stride)
    cdef double cell = load(row), threshold = double_at(node)
    cdef size_t side = is_greater(cell, threshold)
    if mode == FEW_MISSING:
        return column & NAN_GOES_RIGHT if seldom(is_unordered(cell, threshold)) else side
    side |= is_unordered(cell, threshold) & column
    if mode == MANY_MISSING:
        return side
    if seldom(column & HAS_SET != 0):
        return (column & MISSING_GOES_RIGHT != 0) != is_in_set(
            <const LevelSet*>(<const char*>node + test_of(node)), bits_of(cell) >> CODE_SHIFT
        )
    return side | test_of(node) >> (test_of(row) & 63) & column // HAS_MASK & 1


cdef inline void descend_all(
    Lanes* lanes, const node_t* _kind, const floating* _cell, Py_ssize_t column_stride, Mode mode
) noexcept nogil:
    cdef uint16_t moving[MAX_LANES + GROUP_LANES]
    cdef const node_t* at[GROUP_LANES]
    cdef const floating* rows[GROUP_LANES]
    cdef Py_ssize_t group, k, _step, lane, jump, n_left, n = lanes.n
    cdef size_t side
    cdef const char* coming = lanes.coming
    cdef const uint16_t* own
    for k in range(MAX_LANES):
        moving[k] = k
    # A spare lane fills the last group. It starts where the first lane does.
    lanes.nodes[MAX_LANES], lanes.rows[MAX_LANES] = lanes.nodes[0], lanes.rows[0]
    while n:
        for k in range(GROUP_LANES):
            moving[n + k] = MAX_LANES
        n_left = 0
        for group in range((n + GROUP_LANES - 1) // GROUP_LANES):
            own = moving + group * GROUP_LANES
            if coming < lanes.coming_end:
                for k in range(GROUP_LANES):
                    prefetch(coming + 64 * k)
                coming += 64 * GROUP_LANES
            for k in range(GROUP_LANES):
                at[k] = <const node_t*>lanes.nodes[own[k]]
                rows[k] = <const floating*>lanes.rows[own[k]]
            for _step in range(STEPS_PER_PASS - 1):
                for k in range(GROUP_LANES):
                    at[k] += at[k].jumps[side_of(at[k], rows[k], column_stride, mode)]
            for k in range(GROUP_LANES):
                side = side_of(at[k], rows[k], column_stride, mode)
                lane, jump = own[k], at[k].jumps[side]
                lanes.nodes[lane], lanes.sides[lane] = <const char*>(at[k] + jump), side
                moving[n_left] = lane
                n_left += jump != 0
        n = n_left
        while n and moving[n - 1] == MAX_LANES:
            n -= 1


cdef inline void descend_cells(
    Lanes* lanes, const node_t* kind, const floating* cell
) noexcept nogil:
    if lanes.mode == MANY_MISSING:
        descend_all(lanes, kind, cell, lanes.column_stride, MANY_MISSING)
    elif lanes.column_stride == sizeof(floating):
        descend_all(lanes, kind, cell, sizeof(floating), FEW_MISSING)
    else:
        descend_all(lanes, kind, cell, lanes.column_stride, FEW_MISSING)


cdef inline void descend_nodes(Lanes* lanes, const node_t* kind) noexcept nogil:
    if lanes.mode == LEVELS:
        descend_all(lanes, kind, <const double*>NULL, lanes.column_stride, LEVELS)
    elif lanes.is_float32:
        descend_cells(lanes, kind, <const float*>NULL)
    else:
        descend_cells(lanes, kind, <const double*>NULL)


cdef void descend(Lanes* lanes) noexcept nogil:
    """Each case gets a loop of its own, in which its arguments are constant."""
    if lanes.is_wide:
        descend_nodes(lanes, <const WideNode*>NULL)
    else:
        descend_nodes(lanes, <const NarrowNode*>NULL)
