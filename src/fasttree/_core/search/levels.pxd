cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport sum_t
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport SplitInfo


@cython.final
cdef class Levels:
    # The levels of one categorical column at a node, in order, with missing last.
    cdef NodeStats stats
    cdef Py_ssize_t n
    cdef int32_t[::1] codes
    cdef sum_t[::1] sums  # the statistics of one level after another
    # For light levels, if `has_averages`: each class's share, or the mean in the units of SUM.
    cdef double[::1] averages
    cdef bint has_averages

    cdef int begin(self, Py_ssize_t max_levels) except -1 nogil
    cdef sum_t* add(self, int32_t code) noexcept nogil
    cdef sum_t weight_of(self, Py_ssize_t level) noexcept nogil
    cdef bint is_light(self, Py_ssize_t level) noexcept nogil
    cdef int32_t screened(self, Py_ssize_t level, Py_ssize_t stat) noexcept nogil
    cdef void finish_split(self, SplitInfo split) noexcept nogil
