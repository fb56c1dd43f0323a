cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.growth.median_splits cimport MedianSearch
from fasttree._core.growth.tally_nodes cimport TallySearch
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.sorted_sums cimport SortedSums
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.request cimport SplitInfo


cdef struct Draw:
    # A node's cells in one column, and their random split. It is the argument of the inner loops.
    const double* values
    Py_ssize_t n
    double lowest, highest
    bint has_missing
    double threshold
    bint missing_left
    const sum_t* amounts  # by position; NULL for 1 each
    sum_t left  # their sum on the left side


@cython.final
cdef class RandomSearch:
    cdef FeatureMatrix matrix
    cdef SortedSums sums
    cdef TallySearch tally  # may be None
    cdef MedianSearch medians  # None unless the criterion is the absolute error
    cdef BestSplit best
    cdef Partition partition
    cdef Levels levels
    cdef InterruptCheck interrupt
    cdef bint is_tallied, is_pair  # the node
    cdef double[::1] values, sides
    cdef double[::1] thresholds  # by order
    cdef uint8_t[::1] missing_left  # likewise
    cdef uint64_t[::1] is_held  # a bit for each level; zeros between calls
    cdef uint8_t[::1] goes_right  # by level
    cdef sum_t[::1] left

    cdef int begin(self, const Node* node) except -1 nogil
    cdef double* values_of(self, const Node* node, Py_ssize_t order) noexcept nogil
    cdef bint add_column(self, const Node* node, int32_t column, int32_t order) except -1 nogil
    cdef int draw_levels(self, const Draw* draw, int32_t column, uint64_t seed) except -1 nogil
    cdef void sum_left(self, Draw draw) noexcept nogil
    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
