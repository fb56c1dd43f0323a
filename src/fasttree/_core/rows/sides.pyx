"""The inner loops that give each row of a node its side, from its bin, its rank or its value."""

from libc.math cimport NAN
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from fasttree._core.common.cpu cimport bits_of, from_bits, in_order
from fasttree._core.common.types cimport POSITION_BITS

cdef enum:
    FEW_VALUES = 8  # up to here, a plain loop beats vector code


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_bin_sides)
    FT_FOR_EACH_SIMD_LEVEL(ft_rank_sides)
    FT_FOR_EACH_SIMD_LEVEL(ft_value_sides)
    """
    void rank_sides_on "ft_rank_sides_on"(int simd_level, RankSides* job)
    void value_sides_on "ft_value_sides_on"(int simd_level, ValueSides* job)
    void bin_sides_on "ft_bin_sides_on"(int simd_level, BinSides* job)


cdef inline void bin_sides_job "ft_bin_sides"(void* pointer) noexcept nogil:
    cdef BinSides job = (<BinSides*>pointer)[0]
    cdef Py_ssize_t i
    cdef bin_t number
    cdef uint8_t is_left, is_neighbour
    for i in range(job.n):
        number = job.bins[i]
        is_left = (number <= job.last_left) | (number == job.also_left)
        is_neighbour = (number == job.neighbour) | (number == job.other_neighbour)
        job.goes_left[i] = NEIGHBOUR if is_neighbour & job.has_neighbours else is_left


cdef inline void rank_sides_job "ft_rank_sides"(void* pointer) noexcept nogil:
    cdef RankSides* answers = <RankSides*>pointer
    cdef RankSides job = answers[0]
    cdef entry_t entry, distance, nearest = <entry_t>-1, farthest = 0, highest = 0
    cdef Py_ssize_t i
    for i in range(job.n):
        entry = job.entries[i]
        job.goes_left[i] = (entry < job.cut) | (entry >> POSITION_BITS == job.also_left)
        distance = entry - job.cut  # it wraps around, so the entry just below is the farthest
        nearest, farthest = min(nearest, distance), max(farthest, distance)
        highest = max(highest, entry)
    answers.below, answers.above, answers.highest = job.cut + farthest, job.cut + nearest, highest


cdef inline void value_sides_job "ft_value_sides"(void* pointer) noexcept nogil:
    cdef ValueSides* answers = <ValueSides*>pointer
    cdef ValueSides job = answers[0]
    cdef int64_t key, is_below, is_above, below = INT64_MIN, above = INT64_MAX, has_value = -1
    cdef int64_t missing_left = job.missing_left
    cdef Py_ssize_t i
    for i in range(job.n):
        key = in_order(bits_of(job.values[i]))
        is_below = -<int64_t>(job.values[i] <= job.threshold)
        is_above = -<int64_t>(job.values[i] > job.threshold)
        job.goes_left[i] = is_below & 1 | missing_left & ~is_above
        below = max(below, key & is_below | INT64_MIN & ~is_below)
        above = min(above, key & is_above | INT64_MAX & ~is_above)
        has_value &= is_below | is_above
    answers.below, answers.above = from_bits(in_order(below)), from_bits(in_order(above))
    answers.saw_missing = not has_value


cdef inline void few_value_sides(ValueSides* job) noexcept nogil:
    """The side picks which end a value may move, so that no branch depends on it."""
    cdef double ends[2]  # the lowest value on the right, and minus the highest on the left
    cdef double value, sign
    cdef Py_ssize_t i, is_left
    ends[0] = ends[1] = NAN
    for i in range(job.n):
        value = job.values[i]
        if value != value:
            job.goes_left[i], job.saw_missing = job.missing_left, True
            continue
        job.goes_left[i] = is_left = value <= job.threshold
        sign = 1 - 2 * is_left
        ends[is_left] = ends[is_left] if ends[is_left] < sign * value else sign * value
    job.below, job.above = -ends[1], ends[0]


cdef void bin_sides(int simd_level, BinSides* job) noexcept nogil:
    bin_sides_on(simd_level, job)


cdef void rank_sides(int simd_level, RankSides* job) noexcept nogil:
    rank_sides_on(simd_level, job)


cdef void value_sides(int simd_level, ValueSides* job) noexcept nogil:
    if job.n <= FEW_VALUES:
        few_value_sides(job)
    else:
        value_sides_on(simd_level, job)
