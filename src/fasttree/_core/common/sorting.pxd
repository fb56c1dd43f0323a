cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.common.types cimport row_t

cdef enum:
    MAX_KEY_BITS = 22


@cython.final
cdef class Sorter:
    cdef int simd_level
    cdef Py_ssize_t capacity
    cdef double[::1] unsorted_values
    cdef int32_t[::1] unsorted_items
    cdef double[::1] values
    cdef int32_t[::1] items
    cdef uint32_t[::1] words
    cdef uint32_t[::1] spare_words

    cdef int make_room(self, Py_ssize_t n) except -1 nogil
    cdef int allocate(self, Py_ssize_t n) except -1
    cdef Py_ssize_t sort(self, Py_ssize_t n) noexcept nogil
    cdef Py_ssize_t sort_cells(
        self, FeatureMatrix matrix, Py_ssize_t column, const row_t* rows, Py_ssize_t n
    ) except -1 nogil
    cdef bint sort_roughly(self, Py_ssize_t n, uint32_t* words) noexcept nogil
    cdef int sort_keys(
        self, uint32_t* words, Py_ssize_t n, int shift, int key_bits
    ) except -1 nogil
    cdef Py_ssize_t set_missing_aside(self, Py_ssize_t n) noexcept nogil
    cdef void sort_range(
        self, Py_ssize_t start, Py_ssize_t n, int depth, double low, double high
    ) noexcept nogil
    cdef void sort_runs(self, Py_ssize_t start, Py_ssize_t n, int depth, int shift) noexcept nogil
