cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix


@cython.final
cdef class NodeTerms:
    cdef const Py_ssize_t[::1] offsets
    cdef const int32_t[::1] feature, level
    cdef const double[::1] weight, fills

    cdef double value(self, FeatureMatrix table, Py_ssize_t term, row_t row) noexcept nogil
    cdef int check(self, FeatureMatrix table, const row_t[::1] rows) except -1
