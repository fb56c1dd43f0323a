"""One tree's training rows, and the weight, impurity and mean of a range of them."""

cimport cython
from libc.math cimport fabs, ilogb, ldexp, sqrt

from fasttree._core.common.buffers cimport new_array

import numpy as np

cdef enum:
    STREAMS = 4  # stretches of rows counted in turn, so that no count waits for the last
    SUM_BLOCK = 512  # sums of sums stay accurate over millions of rows


cdef inline double sum_powers(
    const Node* node, const double* targets, const double* weights, Moments around,
    double* first, double* second,
) noexcept nogil:
    """The mean offset and mean squared offset of scaled targets. Returns the largest magnitude."""
    cdef double firsts[STREAMS]
    cdef double seconds[STREAMS]
    cdef double largest[STREAMS]
    cdef Py_ssize_t i, k, n = node.n_rows
    for k in range(STREAMS):
        firsts[k] = seconds[k] = largest[k] = 0
    for i in range(n // STREAMS):
        for k in range(STREAMS):
            add_powers(node, targets, weights, i * STREAMS + k, around, firsts, seconds, largest, k)
    for i in range(n - n % STREAMS, n):
        add_powers(node, targets, weights, i, around, firsts, seconds, largest, 0)
    first[0] = ((firsts[0] + firsts[1]) + (firsts[2] + firsts[3])) / (1 if weights else n)
    second[0] = ((seconds[0] + seconds[1]) + (seconds[2] + seconds[3])) / (1 if weights else n)
    return max(max(largest[0], largest[1]), max(largest[2], largest[3]))


cdef inline void add_powers(
    const Node* node, const double* targets, const double* weights, Py_ssize_t i, Moments around,
    double* firsts, double* seconds, double* largest, Py_ssize_t k,
) noexcept nogil:
    cdef double offset = targets[i] * around.scale - around.mean
    cdef double term = weights[i] / node.weight * offset if weights else offset
    firsts[k] += term
    seconds[k] += term * offset
    largest[k] = max(largest[k], fabs(targets[i]))


@cython.final
cdef class TreeRows:
    """The caller has checked that targets are finite, and that the rows' weights are positive.

    `rows` may repeat; None stands for all. `n_classes` is 0 in regression.
    """

    def __cinit__(
        self, target, weights, const row_t[::1] rows, Criterion criterion not None,
        Py_ssize_t n_classes,
    ):
        cdef Py_ssize_t i
        cdef row_t lowest = 0, highest = 0
        self.criterion, self.n_classes = criterion, n_classes
        self.is_regression, self.is_weighted = criterion.is_regression, weights is not None
        self.n_table_rows = len(target)
        self.n_rows = self.n_table_rows if rows is None else len(rows)
        if not 0 < self.n_rows < 2**31 or n_classes < 0 or self.is_regression != (n_classes == 0):
            raise ValueError("a tree needs rows, and a criterion that suits its target")
        if rows is None:
            rows = np.arange(self.n_rows, dtype=np.int32)
        for i in range(self.n_rows):
            lowest, highest = min(lowest, rows[i]), max(highest, rows[i])
        if lowest < 0 or highest >= self.n_table_rows:
            raise ValueError("a training row is outside the table")

        if self.is_regression:
            self.indices = np.array(rows)
            self.targets = self.by_position(target)
        else:
            self.indices, self.labels = new_array(self.n_rows, "i4"), new_array(self.n_rows, "i4")
            self.order_by_class(target, rows)
        if self.is_weighted:
            self.weights = self.by_position(weights)

    cdef int order_by_class(self, const int32_t[::1] labels, const row_t[::1] rows) except -1:
        """Partitions are stable, so every node's rows will be in order of class too."""
        cdef row_t[::1] starts = np.zeros(self.n_classes * STREAMS, np.int32)
        cdef Py_ssize_t i, k, label, position = 0, n = self.n_rows, n_classes = self.n_classes
        cdef Py_ssize_t length = (n + STREAMS - 1) // STREAMS
        with nogil:
            for i in range(length):
                for k in range(STREAMS):
                    if k * length + i < n:
                        label = labels[rows[k * length + i]]
                        if not 0 <= label < n_classes:
                            raise ValueError("a class is out of range")
                        starts[label * STREAMS + k] += 1
            for k in range(n_classes * STREAMS):
                starts[k], position = position, position + starts[k]
                for i in range(starts[k], position):
                    self.labels[i] = k // STREAMS
            for i in range(length):
                for k in range(STREAMS):
                    if k * length + i < n:
                        label = labels[rows[k * length + i]]
                        self.indices[starts[label * STREAMS + k]] = rows[k * length + i]
                        starts[label * STREAMS + k] += 1
        return 0

    cdef object by_position(self, const double[::1] by_row):
        cdef Py_ssize_t i
        if len(by_row) != self.n_table_rows:
            raise ValueError("there must be one weight for each row")
        array = new_array(self.n_rows, "f8")
        cdef double[::1] gathered = array
        with nogil:
            for i in range(self.n_rows):
                gathered[i] = by_row[self.indices[i]]
        return array

    cdef Py_ssize_t class_end(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Where the class of the row at `start` ends. In regression all rows are one class."""
        if self.is_regression:
            return stop
        cdef int32_t label = self.labels[start]
        cdef Py_ssize_t n = stop - start, half
        if self.labels[stop - 1] == label:
            return stop
        while n > 1:
            half = n // 2
            start += half * (self.labels[start + half] == label)
            n -= half
        return start + 1

    cdef double weight_of(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef double total = 0
        cdef double parts[STREAMS]
        cdef Py_ssize_t i, k, n
        if not self.is_weighted:
            return stop - start
        while stop - start >= STREAMS:
            n = min(stop - start, SUM_BLOCK) // STREAMS
            parts[:] = [0, 0, 0, 0]
            for i in range(n):
                for k in range(STREAMS):
                    parts[k] += self.weights[start + i * STREAMS + k]
            total += (parts[0] + parts[1]) + (parts[2] + parts[3])
            start += n * STREAMS
        for i in range(start, stop):
            total += self.weights[i]
        return total

    cdef void describe(self, Node* node, Moments guess) noexcept nogil:
        """Sets the node's weight, impurity, purity and moments; the parent's are the guess."""
        node.moments = Moments(1, 0, 1)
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
            node.impurity = self.criterion.add_class(node.impurity, old, new)

    cdef void describe_targets(self, Node* node, Moments guess) noexcept nogil:
        """One pass around the guess; more only if that was too far off to be accurate."""
        cdef const double* targets = &self.targets[node.start]
        cdef const double* weights = self.weights_from(node.start)
        cdef double weight = self.weight_of(node.start, node.start + node.n_rows)
        cdef double first, second, variance = 0, largest
        cdef Py_ssize_t _attempt, n_equal = 1
        while n_equal < node.n_rows and targets[n_equal] == targets[0]:
            n_equal += 1
        node.is_pure, node.weight = n_equal == node.n_rows, weight
        if node.is_pure:
            node.moments, node.impurity = Moments(1, targets[0], 0), 0
            return
        for _attempt in range(20):  # each gains 16 digits of the mean, and weights may ask for 200
            if weights:  # apart, so that each case gets a loop without a branch
                largest = sum_powers(node, targets, weights, guess, &first, &second)
            else:
                largest = sum_powers(node, targets, NULL, guess, &first, &second)
            if not 1e-30 < largest * guess.scale < 1e30:
                guess = Moments(ldexp(1, max(min(-ilogb(largest), 1000), -1000)), 0, 0)
                continue
            variance = second - first * first
            guess.mean += first
            if first * first <= 64 * variance:
                break
        variance = max(variance, 0)
        guess.deviation = max(sqrt(variance), 1e-150)
        node.moments = guess
        node.impurity = self.criterion.impurity_of(node, variance, targets, weights)

    cdef double value_of(self, const Node* node) noexcept nogil:
        """What a monotonic constraint orders: the mean, or the share of the second class."""
        if self.is_regression:
            return node.moments.mean / node.moments.scale
        cdef Py_ssize_t start = node.start, stop = start + node.n_rows
        if self.labels[start] == 0:
            start = self.class_end(start, stop)
        return self.weight_of(start, stop) / node.weight

    cdef double effective_rows(self, const Node* node) noexcept nogil:
        """How many rows of equal weight, at most its own, would give as precise a mean or shares.

        It is the sum of w d^2 over that of w^2 d^2, where w is a row's share of the weight, and d
        its distance from the mean. A class counts as a vector with one 1 among zeros.
        """
        cdef Py_ssize_t i, end, start = node.start, stop = start + node.n_rows
        cdef double share, term, squares, spread = 0, noise = 0
        cdef double shares = 0, purity = 0, all_squares = 0, crossed = 0  # of the classes so far
        if not self.is_weighted:
            return node.n_rows
        if self.is_regression:
            for i in range(start, stop):
                share = self.weights[i] / node.weight
                term = self.targets[i] * node.moments.scale - node.moments.mean
                term *= term * share
                spread, noise = spread + term, noise + term * share
        # For a class, d^2 is the others' share squared, plus their squared shares. It is built up
        # a class at a time, since subtracting from 1 would lose a light class.
        while start < stop and not self.is_regression:
            end, share, squares = self.class_end(start, stop), 0, 0
            for i in range(start, end):
                term = self.weights[i] / node.weight
                share, squares = share + term, squares + term * term
            spread += 2 * share * shares
            noise += 2 * share * (crossed + share * all_squares) + squares * (shares**2 + purity)
            crossed += share * all_squares + squares * shares
            shares, purity, all_squares = shares + share, purity + share**2, all_squares + squares
            start = end
        return spread / noise if spread < noise * node.n_rows else node.n_rows
