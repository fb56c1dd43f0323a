cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.linear.term cimport Term


@cython.final
cdef class SumColumns:
    cdef FeatureMatrix matrix
    cdef const double[::1] fills  # NaN if the column is no number that a sum may take
    cdef const int32_t[::1] n_levels  # above 0 if a sum may take its levels

    cdef void add_up(
        self, const Term* terms, Py_ssize_t n_terms, const row_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil
