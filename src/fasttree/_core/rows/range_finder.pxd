cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.common.types cimport MAX_BINS, row_t, sum_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.part_rows cimport PartRows

cdef enum:
    TILE = 1024


@cython.final
cdef class RangeFinder:
    cdef FeatureMatrix matrix
    cdef const double[:, ::1] ranges  # each one's lowest value, highest value and bin
    cdef int32_t firsts[MAX_BINS]  # of each bin's ranges
    cdef int32_t counts[MAX_BINS]
    # The rows that were found, with the range or the slice of each.
    cdef Py_ssize_t n
    cdef row_t rows[TILE]
    cdef double values[TILE]
    cdef int32_t found[TILE]

    cdef int begin(self, Py_ssize_t first, Py_ssize_t stop) except -1
    cdef void find(
        self, Py_ssize_t column, const uint8_t* bins, const row_t* rows, Py_ssize_t n_rows
    ) noexcept nogil
    cdef void slice(self, Py_ssize_t first, Py_ssize_t n_slices, double* ends) noexcept nogil
    cdef void add_to(
        self, sum_t* sums, Py_ssize_t n_sums, PartRows rows, const FixedPointScale* scale
    ) noexcept nogil
