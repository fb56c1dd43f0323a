cimport cython
from libc.stdint cimport int32_t

from fasttree._core.data.binning cimport Bins
from fasttree._core.search.best_split cimport Contest, Cut, Scored
from fasttree._core.rows.histogram cimport Counter, Histogram
from fasttree._core.search.categories cimport LevelSearch
from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.rows.slices cimport Slices
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport Node, amount_t


@cython.final
cdef class BinSearch:
    cdef Bins bins
    cdef Counter counter
    cdef Tally tally
    cdef Contest contest
    cdef LevelSearch levels
    cdef Sorter sorter
    cdef Slices slices
    cdef InterruptCheck interrupt
    cdef Scratch sum_memory
    cdef Histogram* histogram
    cdef amount_t* steps  # what the counter read last
    cdef amount_t* left
    cdef amount_t* missing
    cdef amount_t* prefix  # the sums of one column's first bins
    cdef int32_t prefix_column, prefix_stop

    cdef int search(self, Node* node) except -1 nogil
    cdef amount_t sum_bins(self, int32_t column, int first, int stop, amount_t* sums) noexcept nogil
    cdef void sum_left(self, const Cut* cut) noexcept nogil
    cdef bint enter_column(self, int32_t column) except -1 nogil
    cdef bint enter_bins(self, Cut first, int stop, int step, bint has_missing) except -1 nogil
    cdef int open_doubtful_groups(self) except -1 nogil
    cdef int refine_doubtful_bins(self) except -1 nogil
    cdef Py_ssize_t refine_column(self, Py_ssize_t first) except -1 nogil
    cdef int enter_slices(self, Cut cut) except -1 nogil
    cdef int enter_rows(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil
    cdef int load_levels(self, int32_t column) except -1 nogil
    cdef bint load_binned_levels(self, int32_t column) except -1 nogil
    cdef void record(self, const Cut* cut) noexcept nogil
