cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.types cimport Criterion, Moments, Node, row_t


@cython.final
cdef class Sample:
    # Each node is a range of places in these, in order of class. Those not needed are NULL.
    cdef row_t* rows
    cdef int32_t* labels
    cdef double* targets
    cdef double* weights
    cdef object memory
    cdef readonly Py_ssize_t n_rows
    cdef Py_ssize_t n_table_rows, n_classes, min_leaf
    cdef Criterion criterion
    cdef bint is_weighted, is_regression
    cdef double split_tie, weight_tie
    cdef public double min_leaf_weight

    cdef int order_by_class(self, const int32_t[::1] labels, const row_t[::1] rows) except -1
    cdef int gather(self, const double[::1] by_row, double* by_place) except -1

    cdef inline int32_t class_at(self, Py_ssize_t place) noexcept nogil:
        return self.labels[place] if self.labels else 0

    cdef Py_ssize_t class_end(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef double weight_of(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef void describe(self, Node* node, Moments guess) noexcept nogil
    cdef void describe_classes(self, Node* node) noexcept nogil
    cdef void describe_targets(self, Node* node, Moments guess) noexcept nogil
