from libc.stdint cimport int32_t

from fasttree._core.types cimport Criterion

cdef enum:
    WHOLE = 1 << 29  # the node's weight, in the units of a pair
    GAIN_STEPS = 1 << 24  # in a gain of 1, in the units of a bound
    SCREEN_BLOCK = 32  # arrays have room for whole blocks


cdef struct Screen:
    # Splits are given two planes at a time: two classes' masses, or mass and sum of targets.
    Criterion criterion
    Py_ssize_t n
    const int32_t* pairs  # what lies on the left of each split
    int32_t totals[2]
    bint is_first_pair
    bint is_last_pair
    int32_t total_mass  # of the pairs so far
    float impurity
    float rounding  # regression: how far the rounding of the rows can move a sum, as a share
    int32_t* masses
    float* left_terms
    float* right_terms
    int32_t* bounds  # after the last pair: no split gains more
    int32_t top

    int32_t lowest  # `shortlist` lists the splits with lowest <= bound < highest
    int32_t highest
    int32_t* shortlist
    Py_ssize_t n_listed


cdef void add_pair(Screen* screen, int path) noexcept nogil
cdef void shortlist(Screen* screen, int path) noexcept nogil
