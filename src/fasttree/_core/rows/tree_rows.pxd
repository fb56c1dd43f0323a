cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Moments, Node
from fasttree._core.common.types cimport row_t
from fasttree._core.criteria.base cimport Criterion


@cython.final
cdef class TreeRows:
    # All by position. A node is a range of positions, and its rows are in order of class.
    cdef row_t[::1] indices  # into the feature matrix
    cdef int32_t[::1] labels  # only for classes
    cdef double[::1] targets  # only in regression
    cdef double[::1] weights  # only if weighted
    cdef readonly Py_ssize_t n_rows, n_table_rows, n_classes
    cdef Criterion criterion
    cdef readonly bint is_weighted, is_regression
    # All weights are whole numbers, as a bootstrap's are, and their sum fits 31 bits.
    cdef readonly bint is_whole
    cdef row_t[::1] chosen
    cdef int simd_level

    cdef inline int32_t class_at(self, Py_ssize_t position) noexcept nogil:
        return 0 if self.is_regression else self.labels[position]

    cdef inline double* targets_from(self, Py_ssize_t position) noexcept nogil:
        return &self.targets[position] if self.is_regression else NULL

    cdef inline double* weights_from(self, Py_ssize_t position) noexcept nogil:
        return &self.weights[position] if self.is_weighted else NULL

    cdef int choose(self, const row_t[::1] rows, const double[::1] weights) except -1
    cdef int order_by_class(self, const int32_t[::1] labels) except -1
    cdef void gather(self, const double[::1] by_row, double[::1] by_position) noexcept nogil
    cdef bint has_whole_weights(self) noexcept nogil
    cdef Py_ssize_t class_end(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef double weight_of(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef void describe(self, Node* node, Moments guess) noexcept nogil
    cdef bint describe_few_classes(self, Node* node) noexcept nogil
    cdef bint describe_few_targets(self, Node* node) noexcept nogil
    cdef void describe_classes(self, Node* node) noexcept nogil
    cdef void describe_targets(self, Node* node, Moments guess) noexcept nogil
    cdef double effective_rows(self, const Node* node) noexcept nogil
    cdef double value_of(self, const Node* node) noexcept nogil
