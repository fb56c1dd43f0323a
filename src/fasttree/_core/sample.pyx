"""One tree's training rows, and what a range of them weighs and predicts."""

cimport cython
from libc.math cimport INFINITY, fabs, ilogb, ldexp, log2, sqrt

from fasttree._core.types cimport ENTROPY, GINI, SQUARED_ERROR

import numpy as np

cdef dict CRITERIA = {"entropy": ENTROPY, "gini": GINI, "squared_error": SQUARED_ERROR}

cdef enum:
    SUM_BLOCK = 512  # sums of sums stay accurate over millions of rows


@cython.final
cdef class Sample:
    """The caller has checked that targets are finite, and that the rows' weights are positive."""

    def __cinit__(
        self, target, weights, const row_t[::1] rows not None, str criterion,
        Py_ssize_t n_classes, Py_ssize_t min_leaf, double split_tie, double weight_tie,
    ):
        cdef Py_ssize_t i
        cdef bint out_of_range = False
        self.criterion = CRITERIA[criterion]
        self.is_regression = self.criterion == SQUARED_ERROR
        self.is_weighted = weights is not None
        self.n_rows, self.n_table_rows = len(rows), len(target)
        self.n_classes, self.min_leaf = 1 if self.is_regression else n_classes, min_leaf
        self.split_tie, self.weight_tie = split_tie, weight_tie
        if not 0 < self.n_rows < 2**31 or min_leaf < 1 or self.n_classes < 1:
            raise ValueError("a tree needs rows and classes, and at least one row in a leaf")
        for i in range(self.n_rows):
            out_of_range |= (rows[i] < 0) | (rows[i] >= self.n_table_rows)
        if out_of_range:
            raise ValueError("a training row is outside the table")
        if self.is_weighted:
            self.weights = weights
            if len(weights) != len(target):
                raise ValueError("there must be one weight for each row")
        if self.is_regression:
            self.targets = target
            self.rows = np.array(rows)
        else:
            self.labels = target
            self.order_by_class(rows)

    cdef int order_by_class(self, const row_t[::1] rows) except -1:
        """Partitions are stable, so every node's rows will be in order of class too."""
        cdef Py_ssize_t[::1] ends = np.zeros(self.n_classes + 1, np.intp)
        cdef Py_ssize_t i, label
        self.rows = np.empty(self.n_rows, np.int32)
        with nogil:
            for i in range(self.n_rows):
                label = self.labels[rows[i]]
                if not 0 <= label < self.n_classes:
                    with gil:
                        raise ValueError(f"class {label} is out of range")
                ends[label + 1] += 1
            for label in range(self.n_classes):
                ends[label + 1] += ends[label]
            for i in range(self.n_rows):
                label = self.labels[rows[i]]
                self.rows[ends[label]] = rows[i]
                ends[label] += 1
        return 0

    cdef Py_ssize_t class_end(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Where the class of the row at `start` ends. In regression all rows are one class."""
        if self.is_regression:
            return stop
        cdef int32_t label = self.labels[self.rows[start]]
        cdef Py_ssize_t n = stop - start, half
        if self.labels[self.rows[stop - 1]] == label:
            return stop
        while n > 1:
            half = n // 2
            start += half * (self.labels[self.rows[start + half]] == label)
            n -= half
        return start + 1

    cdef double weight_of(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef double total = 0, block
        cdef Py_ssize_t i
        if not self.is_weighted:
            return stop - start
        while start < stop:
            block = 0
            for i in range(start, min(start + SUM_BLOCK, stop)):
                block += self.weights[self.rows[i]]
            total += block
            start += SUM_BLOCK
        return total

    cdef void describe(self, Node* node, Moments guess) noexcept nogil:
        """Sets the node's weight, impurity, purity and moments; the parent's are the guess."""
        node.gain, node.moments = -1, Moments(1, 0, 1)
        if self.is_regression:
            self.describe_targets(node, guess)
        else:
            self.describe_classes(node)

    cdef void describe_classes(self, Node* node) noexcept nogil:
        """Merges the classes in one at a time, so that the rows are weighed only once."""
        cdef Py_ssize_t start = node.start, stop = start + node.n_rows
        cdef Py_ssize_t end = self.class_end(start, stop)
        cdef double weight, old, new
        node.is_pure, node.weight, node.impurity = end == stop, self.weight_of(start, end), 0
        while end < stop:
            start, end = end, self.class_end(end, stop)
            weight = self.weight_of(start, end)
            old, new = node.weight / (node.weight + weight), weight / (node.weight + weight)
            node.weight += weight
            if self.criterion == GINI:
                node.impurity = old * (old * node.impurity + 2 * new)
            elif old > 0 and new > 0:
                node.impurity = old * (node.impurity - log2(old)) - new * log2(new)
            else:
                node.impurity *= old

    cdef void describe_targets(self, Node* node, Moments guess) noexcept nogil:
        """One pass around the guess; more only if that was too far off to be accurate."""
        cdef const row_t* rows = &self.rows[node.start]
        cdef const double* targets = &self.targets[0]
        cdef const double* weights = self.weights_or_null()
        cdef double weight = self.weight_of(node.start, node.start + node.n_rows)
        cdef double low, high, target, offset, term, first, second, variance = 0, largest
        cdef Py_ssize_t i, _attempt
        for _attempt in range(5):
            low, high, first, second = INFINITY, -INFINITY, 0, 0
            for i in range(node.n_rows):
                target = targets[rows[i]]
                low, high = min(low, target), max(high, target)
                offset = target * guess.scale - guess.mean
                term = offset if weights == NULL else weights[rows[i]] / weight * offset
                first += term
                second += term * offset
            if low == high:
                guess, variance = Moments(1, low, 0), 0
                break
            largest = max(fabs(low), fabs(high))
            if not 1e-30 < largest * guess.scale < 1e30:
                guess = Moments(ldexp(1, max(min(-ilogb(largest), 1000), -1000)), 0, 0)
                continue
            if weights == NULL:
                first, second = first / weight, second / weight
            variance = second - first * first
            guess.mean += first
            if first * first <= 64 * variance:
                break
        variance = max(variance, 0)
        guess.deviation = max(sqrt(variance), 1e-150)
        node.is_pure, node.weight, node.moments = low == high, weight, guess
        node.impurity = variance / guess.scale / guess.scale
