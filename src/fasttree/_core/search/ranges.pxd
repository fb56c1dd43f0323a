cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.types cimport sum_t
from fasttree._core.criteria.base cimport LANES
from fasttree._core.search.best_split cimport BestSplit, Candidate
from fasttree._core.search.node_stats cimport NodeStats

cdef enum:
    MAX_RANGES = 264  # room for each bin of a column
    RANGES_AT_ONCE = LANES - 1


@cython.final
cdef class Ranges:
    # Neighbouring ranges of one column's values, in order: groups of bins, bins, slices of a bin,
    # or single values.
    cdef Py_ssize_t n
    cdef sum_t[:, ::1] sums  # by statistic and range
    cdef uint8_t is_mixed[MAX_RANGES]  # whether it may hold several values, and so a split
    cdef double highest[MAX_RANGES]  # only inside a bin

    cdef int reserve(self, Py_ssize_t n_stats) except -1 nogil


cdef inline Candidate before_range(int32_t order, int32_t index, sum_t missing_size) noexcept nogil:
    """The split just below a range that lies inside no bin."""
    return Candidate(
        missing_size=missing_size, below=0, order=order, variant=0, index=index, bin=-1
    )


cdef struct Unresolved:
    Candidate before  # the split just below the range
    double bound
    Py_ssize_t step  # how many bins it spans; 1 inside a bin


@cython.final
cdef class RangeSearch:
    cdef NodeStats stats
    cdef BestSplit best
    cdef sum_t[::1] left  # of the rows below the ranges that come next
    cdef int32_t steps[LANES]  # of the range after each lane; 0 if it holds no split
    cdef Unresolved[::1] unresolved  # ranges whose bound reached the best gain of the time
    cdef sum_t[::1] unresolved_left  # the statistics below one after another
    cdef Py_ssize_t n_unresolved

    cdef int begin(self) except -1 nogil
    cdef void start_column(self, const sum_t* missing) noexcept nogil
    cdef void start_inside(self, Py_ssize_t unresolved) noexcept nogil
    cdef int add(self, Ranges ranges, Candidate before, int step) except -1 nogil
    cdef int bound(self) except -1 nogil
    cdef int reserve(self, Py_ssize_t n) except -1 nogil
