cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.sorting cimport Sorter
from fasttree._core.linear.sample cimport NodeSample
from fasttree._core.linear.stepwise cimport MAX_PAIRS, Stepwise


cdef struct Cut:
    double error  # of the two formulas, as a share of the sample's variance
    double threshold  # of the column's values; for levels, of their `keys`
    int32_t column  # -1 if no cut beats the given sides
    bint missing_left
    Py_ssize_t index  # how many sampled rows that have a value go left


@cython.final
cdef class FormulaCuts:
    cdef NodeSample sample
    cdef Stepwise stepwise
    cdef Sorter sorter
    cdef Py_ssize_t max_terms, min_rows, n_regressors, width
    cdef double[::1] products  # `width` of them for each sampled row
    cdef double[::1] target, residuals
    cdef double[::1] keys  # by level; NaN for one that the sample lacks
    cdef double[::1] level_weights
    cdef double totals[MAX_PAIRS + 8]
    cdef double whole_error, given_error  # of one formula, and of two on the given sides
    cdef Cut best

    cdef int propose(
        self, Py_ssize_t start, Py_ssize_t n_rows, const int32_t* columns, Py_ssize_t n_columns,
        const uint8_t* goes_left, Py_ssize_t min_samples_leaf,
    ) except -1 nogil
    cdef int multiply_out(self) except -1 nogil
    cdef Py_ssize_t sort(self, int32_t column) except -1 nogil
    cdef void order_levels(self, int32_t column, double* cells) noexcept nogil
