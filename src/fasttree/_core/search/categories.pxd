cimport cython
from libc.stdint cimport int32_t

from fasttree._core.search.best_split cimport Contest, Cut
from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.search.subsets cimport Subsets
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport amount_t, row_t


@cython.final
cdef class LevelSearch:
    cdef Tally tally
    cdef Contest contest
    cdef Sorter sorter
    cdef Subsets subsets
    cdef Scratch sum_memory, code_memory, left_memory, ranking_memory, average_memory
    cdef Py_ssize_t n_levels, exhaustive_levels, ordering_classes
    cdef double share_steps, mean_steps
    cdef amount_t* sums  # the planes of one level after another
    cdef double* averages  # of the light levels only
    cdef int32_t* codes
    cdef int32_t* ranking  # the mass planes that give an ordering

    cdef amount_t* add_level(self, int32_t code) except NULL nogil
    cdef int add_sorted_levels(
        self, const double* codes, const row_t* places, Py_ssize_t n
    ) except -1 nogil
    cdef bint is_light(self, Py_ssize_t level) noexcept nogil
    cdef amount_t mass_of_level(self, Py_ssize_t level) noexcept nogil
    cdef int average_light_level(self, const row_t* places, Py_ssize_t n) except -1 nogil
    cdef int enter(self, int32_t column) except -1 nogil
    cdef int record(self, const Cut* cut) except -1 nogil
    cdef bint is_exhaustive(self) noexcept nogil
    cdef Py_ssize_t rank_classes(self) except -1 nogil
    cdef int order_levels(self, Py_ssize_t plane) except -1 nogil
