cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport MAX_BINS, row_t, sum_t
from fasttree._core.rows.node_bins cimport NodeBins
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.ranges cimport Ranges


@cython.final
cdef class Slices:
    cdef NodeBins node_bins
    cdef RowSums row_sums
    cdef NodeStats stats
    cdef Sorter sorter
    cdef Py_ssize_t per_bin, n_slices
    cdef uint16_t first_of_bin[MAX_BINS]
    # By fetched row:
    cdef Py_ssize_t n_rows
    cdef row_t[::1] positions, indices
    cdef double[::1] values
    cdef uint16_t[::1] slice_of
    # By slice. Only the sizes are known if a bin is one slice.
    cdef row_t[::1] sizes, sorted_starts, sorted_ends
    cdef double[::1] lowest, highest
    cdef uint8_t[::1] is_wanted
    cdef sum_t[::1] sums  # the statistics of one slice after another
    cdef sum_t[::1] value_sums

    cdef int fetch(self, int32_t column, const uint8_t* is_unresolved) except -1 nogil
    cdef int reserve_slices(self) except -1 nogil
    cdef void cut_by_value(self, int n_bins, const uint8_t* is_unresolved) noexcept nogil
    cdef void read_slices(self, int number, Ranges ranges) noexcept nogil
    cdef int sort_wanted(self) except -1 nogil
    cdef Py_ssize_t read_values(
        self, Py_ssize_t start, Py_ssize_t stop, const double* bounds, double min_bound,
        Ranges ranges,
    ) noexcept nogil
