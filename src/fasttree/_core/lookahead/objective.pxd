cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t

from fasttree._core.criteria.base cimport Criterion

cdef enum:
    MISSING_BIN = 255
    N_BINS = 256

cdef enum:
    # A node's sums. The class weights, or the one weighted sum of the targets, start at SUMS.
    COUNT
    WEIGHT
    SUMS


@cython.final
cdef class Objective:
    cdef const uint8_t[:, ::1] bins
    cdef const uint8_t[::1] n_bins
    cdef const uint8_t[::1] is_categorical
    cdef const int8_t[::1] monotonic_cst
    cdef const int32_t[::1] labels
    cdef const double[::1] targets
    cdef const double[::1] weights
    cdef const double[:, ::1] costs
    cdef bint has_costs
    cdef Criterion criterion
    cdef Py_ssize_t n_classes, n_sums
    cdef double min_samples_split, min_samples_leaf, min_leaf_weight, min_decrease
    cdef double impurity_share

    cdef inline void add_row(
        self, double[:, ::1] sums, Py_ssize_t node, Py_ssize_t row
    ) noexcept nogil:
        sums[node, <int>COUNT] += 1
        sums[node, <int>WEIGHT] += self.weights[row]
        if self.n_classes:
            sums[node, SUMS + self.labels[row]] += self.weights[row]
        else:
            sums[node, <int>SUMS] += self.weights[row] * self.targets[row]

    cdef inline double mean(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil:
        """What a monotonic constraint limits: the mean target, or the last class's share."""
        return sums[node, self.n_sums - 1] / sums[node, <int>WEIGHT]

    cdef double impurity(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil
    cdef double leaf_loss(
        self, double[:, ::1] sums, Py_ssize_t node, double lower, double upper, double* prediction
    ) noexcept nogil
    cdef bint allows_leaf(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil
