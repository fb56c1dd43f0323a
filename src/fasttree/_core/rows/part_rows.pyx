"""One tree's rows in one partition, and what the rows of its nodes weigh and predict."""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.node cimport Moments, Node
from fasttree._core.criteria.base cimport Criterion

import numpy as np

cdef enum:
    SUM_BLOCK = 256  # sums of sums stay accurate over millions of rows

cdef enum:
    # Of a node's targets. Their mean is ORIGIN + OFFSET, which keeps its digits far from zero.
    LOWEST
    HIGHEST
    ORIGIN
    OFFSET
    VARIANCE
    IMPURITY
    N_MOMENTS


@cython.final
cdef class PartRows:
    """`target` has 16-bit classes, or floats if `n_classes` is 0. Weights are bytes or floats."""

    def __cinit__(self, rows, bounds, target, weights, Py_ssize_t n_classes):
        self.rows, self.bounds, self.size, self.n_classes = rows, bounds, len(target), n_classes
        self.is_regression = n_classes == 0
        self.has_counts = weights is not None and weights.dtype == np.uint8
        self.has_weights = weights is not None and not self.has_counts
        if self.is_regression:
            self.targets = target
        else:
            self.labels = target
        if self.has_counts:
            self.counts = weights
        elif self.has_weights:
            self.weights = weights
        if rows.view(np.uint32).max(initial=0) >= self.size or (
            weights is not None and len(weights) != self.size
            or n_classes and target.max(initial=0) >= n_classes
        ):
            raise ValueError("the rows, the target and the weights do not match")

    cdef int check_nodes(self, const int64_t[:] numbers) except -1:
        cdef Py_ssize_t i
        for i in range(numbers.shape[0]):
            if not (0 <= numbers[i] < self.bounds.shape[0] and self.bounds.shape[1] == 2) or not (
                0 <= self.bounds[numbers[i], 0] <= self.bounds[numbers[i], 1] <= self.rows.shape[0]
            ):
                raise ValueError("a node is outside the rows")
        return 0

    def class_weights(self, const int64_t[::1] numbers not None, bint wants_squares):
        """By node and class: the weight, and if wanted the sum of its rows' squared shares."""
        self.check_nodes(numbers)
        shape = numbers.shape[0], self.n_classes
        cdef double[:, ::1] totals = np.zeros(shape), squares = np.zeros(shape)
        cdef double[::1] errors = np.zeros(self.n_classes)
        cdef int64_t[::1] counts = np.zeros(self.n_classes, np.int64)
        cdef Py_ssize_t node, i, row, label, start, stop
        cdef double term, total
        with nogil:
            for node in range(numbers.shape[0] * (not self.is_regression)):
                start, stop = self.bounds[numbers[node], 0], self.bounds[numbers[node], 1]
                if self.has_weights:  # Kahan's sum
                    errors[:] = 0
                    for i in range(start, stop):
                        label = self.labels[self.rows[i]]
                        term = self.weights[self.rows[i]] - errors[label]
                        total = totals[node, label] + term
                        errors[label] = (total - totals[node, label]) - term
                        totals[node, label] = total
                else:
                    counts[:] = 0
                    for i in range(start, stop):
                        row = self.rows[i]
                        counts[self.labels[row]] += self.counts[row] if self.has_counts else 1
                    for label in range(self.n_classes):
                        totals[node, label] = counts[label]
                if wants_squares:
                    total = 0
                    for label in range(self.n_classes):
                        total += totals[node, label]
                    for i in range(start, stop):
                        term = self.weight_at(self.rows[i]) / total
                        squares[node, self.labels[self.rows[i]]] += term * term
        return totals.base, squares.base

    def moments(self, const int64_t[::1] numbers not None, Criterion criterion not None):
        """By node: the weight, the moments above, and the rows' squared shares times the powers
        0, 1 and 2 of their distance from the mean.
        """
        self.check_nodes(numbers)
        cdef Py_ssize_t node, i, start, n, n_nodes = numbers.shape[0]
        cdef double[::1] totals = np.zeros(n_nodes)
        cdef double[:, ::1] moments = np.zeros((n_nodes, N_MOMENTS))
        cdef double[:, ::1] squares = np.zeros((n_nodes, 3))
        cdef double[::1] targets = np.empty(self.rows.shape[0]), weights = np.empty_like(targets)
        with nogil:
            for node in range(n_nodes * self.is_regression):
                start = self.bounds[numbers[node], 0]
                n = self.bounds[numbers[node], 1] - start
                moments[node, <int>LOWEST], moments[node, <int>HIGHEST] = INFINITY, -INFINITY
                for i in range(n):
                    targets[i] = self.targets[self.rows[start + i]]
                    weights[i] = self.weight_at(self.rows[start + i])
                if n:
                    totals[node] = describe(
                        &targets[0], &weights[0], n, criterion, &moments[node, 0], &squares[node, 0]
                    )
        return totals.base, moments.base, squares.base


cdef double describe(
    const double* targets, const double* weights, Py_ssize_t n, Criterion criterion,
    double* moments, double* squares,
) noexcept nogil:
    """Fills in one node's items of `PartRows.moments`, and returns its weight."""
    cdef double part, share, distance, weight = 0, origin = 0, offset = 0, variance = 0
    cdef double lowest = INFINITY, highest = -INFINITY, first = 0, second = 0, third = 0
    cdef Py_ssize_t i, block
    for block in range((n + SUM_BLOCK - 1) // SUM_BLOCK):
        part = 0
        for i in range(block * SUM_BLOCK, min((block + 1) * SUM_BLOCK, n)):
            part += weights[i]
            lowest, highest = min(lowest, targets[i]), max(highest, targets[i])
        weight += part
    cdef double unit = 1 / weight
    if lowest == highest:
        origin = lowest
    else:
        origin = mean_of(targets, weights, n, unit, 0)
        offset = mean_of(targets, weights, n, unit, origin)
    for block in range((n + SUM_BLOCK - 1) // SUM_BLOCK):
        part = 0
        for i in range(block * SUM_BLOCK, min((block + 1) * SUM_BLOCK, n)):
            share, distance = weights[i] * unit, (targets[i] - origin) - offset
            part += share * distance * distance
            share *= share
            first, second = first + share, second + share * distance
            third += share * distance * distance
        variance += part
    cdef Node node
    node.n_rows, node.weight, node.moments = n, weight, Moments(1, origin + offset, 0)
    moments[<int>LOWEST], moments[<int>HIGHEST], moments[<int>ORIGIN] = lowest, highest, origin
    moments[<int>OFFSET], moments[<int>VARIANCE] = offset, variance
    if lowest < highest:
        moments[<int>IMPURITY] = criterion.impurity_of(&node, variance, targets, weights)
    squares[0], squares[1], squares[2] = first, second, third
    return weight


cdef inline double mean_of(
    const double* targets, const double* weights, Py_ssize_t n, double unit, double origin
) noexcept nogil:
    cdef double part, total = 0
    cdef Py_ssize_t i, block
    for block in range((n + SUM_BLOCK - 1) // SUM_BLOCK):
        part = 0
        for i in range(block * SUM_BLOCK, min((block + 1) * SUM_BLOCK, n)):
            part += (targets[i] - origin) * (weights[i] * unit)
        total += part
    return total
