cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from fasttree._core.data.binning cimport Bins
from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport MAX_BINS, amount_t, row_t


cdef struct Slice:
    double lowest
    double highest
    row_t top  # the place of the row that holds the highest value
    row_t n_rows
    row_t start  # in the sorter


@cython.final
cdef class Slices:
    cdef Bins bins
    cdef Tally tally
    cdef Sorter sorter
    cdef Scratch row_memory, slice_memory
    cdef Py_ssize_t per_bin, n_slices, n_rows
    cdef uint16_t first_of_bin[MAX_BINS]
    cdef Slice* slices
    cdef amount_t* sums  # of a slice and those before it in its bin; only if there are several
    cdef uint8_t* is_wanted
    cdef row_t* places
    cdef double* values
    cdef uint16_t* slice_of

    cdef int load(self, int32_t column, const uint8_t* is_doubtful) except -1 nogil
    cdef void cut_by_value(self) noexcept nogil
    cdef void sum_up(self) noexcept nogil
    cdef int sort_wanted(self) except -1 nogil
