cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from fasttree._core.data.edges cimport Edges
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.common.types cimport bin_t, row_t


@cython.final
cdef class Bins:
    cdef FeatureMatrix table
    cdef int path, max_bins
    cdef Edges* edges
    cdef bin_t[:, ::1] by_row
    cdef bin_t[:, ::1] by_column
    cdef int32_t[::1] offsets  # where each column's bins start in a histogram
    cdef bin_t[::1] usual_bins  # of the columns where one bin holds nearly all rows
    cdef readonly Py_ssize_t n_bins

    cdef const bin_t* cheaper_copy(
        self, Py_ssize_t column, Py_ssize_t n, Py_ssize_t* stride
    ) noexcept nogil
    cdef void translate(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, const uint8_t* by_bin,
        uint8_t* out,
    ) noexcept nogil
    cdef Py_ssize_t select(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, const uint8_t* is_wanted,
        row_t* places, row_t* chosen_rows, uint16_t* bins,
    ) noexcept nogil
    cdef bint has_too_many_levels(self, Py_ssize_t column) noexcept nogil
    cdef void code_column(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil
    cdef void copy_to_rows(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil
