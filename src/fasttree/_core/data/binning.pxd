cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.types cimport bin_t, row_t
from fasttree._core.data.edges cimport BinEdges
from fasttree._core.data.matrix cimport FeatureMatrix


@cython.final
cdef class Bins:
    cdef FeatureMatrix matrix
    cdef BinEdges edges
    cdef int simd_level
    cdef bin_t[:, ::1] by_row
    cdef bin_t[:, ::1] by_column
    cdef int32_t[::1] offsets  # where each column's bins start in a histogram
    cdef uint8_t[::1] is_sparse  # whether one bin holds nearly all of the column's rows
    cdef bin_t[::1] usual_bins  # that bin
    cdef readonly Py_ssize_t n_bins

    cdef void gather(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, Py_ssize_t node_rows, bin_t* out
    ) noexcept nogil
    cdef bint has_too_many_levels(self, Py_ssize_t column) noexcept nogil
    cdef void prefetch_tile(self, Py_ssize_t start, Py_ssize_t column) noexcept nogil
    cdef int bin_columns(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil
    cdef void bin_column(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil
    cdef void bin_keys(
        self, Py_ssize_t column, Py_ssize_t start, int n, const float* keys, const double* values
    ) noexcept nogil
    cdef void copy_to_rows(self, Py_ssize_t column, Py_ssize_t start) noexcept nogil
