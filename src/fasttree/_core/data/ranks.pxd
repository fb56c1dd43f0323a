cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.types cimport row_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.data.matrix cimport FeatureMatrix


@cython.final
cdef class Ranks:
    cdef FeatureMatrix matrix
    cdef Bins bins
    cdef int simd_level
    cdef object checkpoint
    # A row holds each cell's slot, in as few bytes as its column needs: its rank plus 1, or 0 if
    # it is missing.
    cdef uint8_t[:, ::1] by_row
    cdef int32_t[::1] offsets  # where each column starts in a row, and where the last one ends
    cdef int32_t[::1] n_ranks  # by column

    cdef inline uint32_t mask_of(self, Py_ssize_t column) noexcept nogil:
        """The column's own bits among those that `gather` gives."""
        return (1u << 8 * (self.offsets[column + 1] - self.offsets[column])) - 1

    cdef bint are_bins_ranks(self, Py_ssize_t column) noexcept nogil
    cdef void gather(
        self, const int32_t* columns, Py_ssize_t n_columns, const row_t* rows, Py_ssize_t n_rows,
        uint32_t* out, Py_ssize_t stride,
    ) noexcept nogil
