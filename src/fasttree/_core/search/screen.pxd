from libc.stdint cimport int32_t, int64_t

from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport Criterion

cdef enum:
    WHOLE = 1 << 29  # the node's weight, in the units of a pair
    GAIN_STEPS = 1 << 24  # in a gain of 1, in the units of a bound
    WINDOW = GAIN_STEPS // 4096  # below the top bound; the winner nearly always lies within it
    SCREEN_BLOCK = 32  # arrays have room for whole blocks
    SCREEN_BYTES = 28  # for each split


cdef struct Screen:
    # Splits are given two planes at a time: two classes' masses, or mass and sum of targets.
    Criterion criterion
    Py_ssize_t n
    const int32_t* pairs  # what lies on the left of each split
    int32_t totals[2]
    Py_ssize_t n_masses
    bint is_first_pair
    bint is_last_pair
    int32_t total_mass  # of the pairs so far
    float ceiling  # classes: the impurity, and a margin for single precision
    float rounding  # regression: how far the rounding of the terms can move a sum, as a share
    int32_t* masses
    float* left_terms
    float* right_terms
    int32_t* bounds  # after the last pair: no split gains more
    int32_t top

    int32_t lowest  # `shortlist` lists the splits with lowest <= bound < highest
    int32_t highest
    int32_t* shortlist
    Py_ssize_t n_listed


cdef inline int64_t pack(int32_t first, int32_t second) noexcept nogil:
    """`first` is never negative, so sums of packed pairs carry nothing across."""
    return first + second * (<int64_t>1 << 32)


cdef inline int32_t steps_of(double floor) noexcept nogil:
    return <int32_t>(max(floor, 0.0) * GAIN_STEPS)


cdef void lay_out_screen(Screen* screen, int64_t* pairs, Py_ssize_t room) noexcept nogil
cdef void begin_screen(Screen* screen, Tally tally, Py_ssize_t n_terms) noexcept nogil
cdef void add_pair(Screen* screen, Py_ssize_t plane, int path) noexcept nogil
cdef void shortlist(Screen* screen, int path) noexcept nogil
