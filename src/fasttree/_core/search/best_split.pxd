cimport cython
from libc.stdint cimport int16_t, int32_t

from fasttree._core.search.criteria cimport LANES, Lanes
from fasttree._core.common.memory cimport Scratch
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport amount_t, row_t


cdef struct Cut:
    int32_t column
    int32_t variant  # of a level search: the mask or the ordering
    amount_t missing_size  # of the missing values on the left; 0 if they go right
    row_t last  # on the left: a place inside a bin (-1 at its edge), an entry of a list, a level
    int16_t next_bin  # bins before this one are on the left
    # 0 unless the splits up to the next lane need bounding; then how many bins that is, or, inside
    # a bin, one more than the slice's number.
    int16_t span


cdef struct Scored:
    Cut cut
    double gain  # for a doubt, the bound
    amount_t position  # size on the left, less missing values: it grows with the threshold


@cython.final
cdef class Contest:
    cdef Tally tally
    cdef int path
    cdef Lanes lanes
    cdef Cut cuts[LANES]
    cdef Scratch lane_memory, finalist_memory, doubt_memory
    cdef Py_ssize_t n_finalists, n_doubts
    cdef Scored* finalists
    cdef Scored* doubts  # stretches of bins that may hide a better split
    cdef double best, perfect, tie, least_share

    cdef int begin(self) except -1 nogil
    cdef Py_ssize_t claim(self, int n) except -1 nogil
    cdef int enter(self, const amount_t* left, Cut cut) except -1 nogil
    cdef int judge(self) except -1 nogil
    cdef bint is_allowed(self, Py_ssize_t lowest, Py_ssize_t highest) noexcept nogil
    cdef int admit(self, Scored entrant) except -1 nogil
    cdef bint is_won_by_perfect_split(self, int32_t column) noexcept nogil
    cdef double floor(self) noexcept nogil
    cdef const Scored* winner(self) noexcept nogil
