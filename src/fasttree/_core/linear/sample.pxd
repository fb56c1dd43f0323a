cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.types cimport row_t
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.rows.tree_rows cimport TreeRows


cdef struct Regressor:
    # A column of numbers, or one level of a column as 1 or 0.
    double mean
    double spread  # the standard deviation; 0 if it cannot be used
    double low
    double high
    int32_t column
    int32_t level
    int32_t n_rows  # of a level
    Py_ssize_t at  # where its column starts in `cells`


@cython.final
cdef class NodeSample:
    cdef SumColumns columns
    cdef TreeRows rows
    cdef Py_ssize_t n, n_padded, n_regressors
    # By sampled row:
    cdef row_t[::1] positions  # in `rows`
    cdef row_t[::1] indices  # in the table
    cdef double[::1] weights  # they add up to `n`
    # One column after another: standardised numbers, or for levels the index of each regressor.
    cdef double[::1] cells
    cdef Regressor[::1] regressors  # the first stands for missing levels
    cdef int32_t[::1] regressor_of  # by level, while a column is read
    cdef double[::1] spare

    cdef int check(self, const int32_t[::1] columns, const uint8_t[::1] goes_left) except -1
    cdef int draw(self, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t most) except -1 nogil
    cdef int read(self, const int32_t* columns, Py_ssize_t n_columns) except -1 nogil
    cdef void read_levels(self, Regressor first) noexcept nogil
    cdef bint standardise(self, double* values, double fill, Regressor* found) noexcept nogil
    cdef void values_of(self, Py_ssize_t regressor, double* out) noexcept nogil
    cdef void correlate(self, const double* values, double* out) noexcept nogil
