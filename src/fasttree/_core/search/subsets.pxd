cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport sum_t
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.screen cimport Screen

cdef enum:
    MAX_SUBSET_LEVELS = 16


@cython.final
cdef class SubsetSearch:
    cdef BestSplit best
    cdef NodeStats stats
    cdef Levels levels
    cdef Screen screen
    cdef sum_t[::1] left
    cdef int32_t terms[MAX_SUBSET_LEVELS]  # one for each level

    cdef int add(self, int32_t order) except -1 nogil
    cdef int add_mask(self, int32_t order, int32_t mask) except -1 nogil
    cdef void bound_masks(self) noexcept nogil
    cdef int32_t sum_by_mask(self, int32_t* sums) noexcept nogil
    cdef void forbid_small_leaves(self) noexcept nogil
