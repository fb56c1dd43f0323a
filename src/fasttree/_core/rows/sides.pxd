from libc.stdint cimport uint8_t

from fasttree._core.common.types cimport bin_t, entry_t

cdef enum:
    NEIGHBOUR = 2  # in a bin next to the split or around it, so that the true value is needed


cdef struct BinSides:
    const bin_t* bins
    uint8_t* goes_left
    Py_ssize_t n
    bin_t last_left, neighbour, other_neighbour
    bin_t also_left  # the bin of missing values; or 0, which goes left anyway
    uint8_t has_neighbours


cdef struct RankSides:
    const entry_t* entries
    uint8_t* goes_left
    Py_ssize_t n
    entry_t cut  # lower entries go left
    entry_t also_left  # MISSING_RANK; or 0, which goes left anyway
    entry_t below, above, highest  # the answers


cdef struct ValueSides:
    const double* values
    uint8_t* goes_left
    Py_ssize_t n
    double threshold
    bint missing_left
    double below, above  # the answers; NaN for a side without a value
    bint saw_missing


cdef void bin_sides(int simd_level, BinSides* job) noexcept nogil
cdef void rank_sides(int simd_level, RankSides* job) noexcept nogil
cdef void value_sides(int simd_level, ValueSides* job) noexcept nogil
