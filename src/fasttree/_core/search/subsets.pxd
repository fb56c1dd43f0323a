cimport cython
from libc.stdint cimport int32_t, int64_t

from fasttree._core.search.best_split cimport Contest
from fasttree._core.common.memory cimport Scratch
from fasttree._core.search.screen cimport Screen
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport amount_t

cdef enum:
    MOST_LEVELS = 16


@cython.final
cdef class Subsets:
    cdef Contest contest
    cdef Tally tally
    cdef Scratch memory
    cdef Screen screen
    cdef const amount_t* sums  # the planes of one level after another
    cdef Py_ssize_t n_levels
    cdef amount_t* left
    cdef int64_t terms[MOST_LEVELS]  # one for each level
    cdef int64_t* table  # their sum for each mask

    cdef int enter(self, int32_t column, const amount_t* sums, Py_ssize_t n_levels) except -1 nogil
    cdef int enter_mask(self, int32_t column, int32_t mask) except -1 nogil
    cdef void bound_masks(self) noexcept nogil
    cdef int64_t pair_of(self, Py_ssize_t level, Py_ssize_t plane) noexcept nogil
    cdef void forbid_small_leaves(self) noexcept nogil
