cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport sum_t
from fasttree._core.criteria.base cimport LANES, Criterion, Lanes
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules


cdef struct Candidate:
    sum_t missing_size  # of the missing values on the left; 0 if they go right
    double below  # inside a bin: the highest value on the left
    int32_t order  # of its column in the request
    int32_t variant  # sets of levels: the mask, or the ordering
    int32_t index  # what follows the split: a range, an entry of a sorted column, or a level
    int32_t bin  # the bin that the split lies inside, or -1


cdef struct Scored:
    Candidate candidate
    double gain  # for an unresolved range, the bound
    sum_t size  # of the left side, less missing values: it grows with the threshold


@cython.final
cdef class BestSplit:
    cdef NodeStats stats
    cdef Criterion criterion
    cdef SplitRules rules
    cdef SearchRequest request
    cdef Lanes lanes
    cdef Candidate candidates[LANES]
    cdef Scored[::1] finalists  # the splits that may yet win a tie
    cdef Py_ssize_t n_finalists
    cdef double best_gain, max_gain, tie, min_share

    cdef int begin(self) except -1 nogil
    cdef int add(self, const sum_t* left, Candidate candidate) except -1 nogil
    cdef int score(self) except -1 nogil
    cdef bint has_room(self, Py_ssize_t lowest, Py_ssize_t highest) noexcept nogil
    cdef bint is_allowed(self, Py_ssize_t lane) noexcept nogil
    cdef bint is_monotonic(self, Py_ssize_t lane) noexcept nogil
    cdef int admit(self, Scored entrant) except -1 nogil
    cdef bint is_won_above(self, int32_t order) noexcept nogil
    cdef double gain_to_beat(self) noexcept nogil
    cdef int decide(self, SplitInfo split, Candidate* winner) except -1 nogil
