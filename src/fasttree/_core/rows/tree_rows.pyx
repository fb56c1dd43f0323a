"""One tree's training rows, and the weight, impurity and mean of a range of them."""

cimport cython
from libc.math cimport fabs, ilogb, ldexp, sqrt

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport best_simd_level
from fasttree._core.rows.moments cimport Powers, sum_powers, sum_whole
from fasttree._core.search.tally cimport MAX_TALLY_WEIGHT

import numpy as np

cdef enum:
    STREAMS = 4  # stretches of rows counted in turn, so that no count waits for the last
    FEW_ROWS = 24  # up to here, plain loops beat vector code
    SUM_BLOCK = 512  # sums of sums stay accurate over millions of rows


@cython.final
cdef class TreeRows:
    """`fill` it for one tree after another. `n_classes` is 0 in regression."""

    def __cinit__(self, Criterion criterion not None, Py_ssize_t n_classes, int simd_level):
        if not 0 <= simd_level <= best_simd_level():
            raise ValueError("the CPU lacks the SIMD level")
        self.criterion, self.n_classes, self.simd_level = criterion, n_classes, simd_level
        self.is_regression = criterion.is_regression
        if n_classes < 0 or self.is_regression != (n_classes == 0):
            raise ValueError("the criterion does not suit the target")
        self.chosen = self.indices = self.labels = new_array(0, "i4")
        self.targets = self.weights = new_array(0, "f8")

    def fill(self, target, const double[::1] weights, const row_t[::1] rows):
        """Takes the `rows` that have a positive weight. They may repeat; None stands for all.

        The caller has checked that targets and weights are finite.
        """
        cdef const double[::1] targets = target if self.is_regression else None
        self.n_rows, self.n_table_rows, self.is_weighted = 0, len(target), weights is not None
        if self.is_weighted and len(weights) != self.n_table_rows:
            raise ValueError("there must be one weight for each row")
        self.choose(rows, weights)
        size = self.n_rows + self.n_rows // 16  # the next sample may be a little larger
        if self.is_weighted and self.n_rows > len(self.weights):
            self.weights = new_array(size, "f8")
        if self.is_regression:
            self.indices = self.chosen
            if self.n_rows > len(self.targets):
                self.targets = new_array(size, "f8")
        else:
            if self.n_rows > len(self.labels):
                self.indices, self.labels = new_array(size, "i4"), new_array(size, "i4")
            self.order_by_class(target)
        with nogil:
            if self.is_regression:
                self.gather(targets, self.targets)
            if self.is_weighted:
                self.gather(weights, self.weights)
            self.is_whole = not self.is_weighted or self.has_whole_weights()

    cdef int choose(self, const row_t[::1] rows, const double[::1] weights) except -1:
        cdef bint takes_all = rows is None
        cdef Py_ssize_t i, row, n = 0, n_given = self.n_table_rows if takes_all else len(rows)
        if max(n_given, self.n_table_rows) >= 2**31:
            raise ValueError("a tree cannot take so many rows")
        if n_given > len(self.chosen):
            self.chosen = new_array(n_given, "i4")
        with nogil:
            for i in range(n_given):
                row = self.chosen[n] = i if takes_all else rows[i]
                if not 0 <= row < self.n_table_rows:
                    raise ValueError("a training row is outside the table")
                n += not self.is_weighted or weights[row] > 0
        self.n_rows = n
        return 0

    cdef int order_by_class(self, const int32_t[::1] labels) except -1:
        """Partitions are stable, so every node's rows will be in order of class too."""
        cdef row_t[::1] starts = np.zeros(self.n_classes * STREAMS, np.int32), rows = self.chosen
        cdef Py_ssize_t i, k, label, position = 0, n = self.n_rows, n_classes = self.n_classes
        cdef Py_ssize_t length = (n + STREAMS - 1) // STREAMS
        with nogil:
            for i in range(length):
                for k in range(STREAMS):
                    if k * length + i < n:
                        label = labels[rows[k * length + i]]
                        if not 0 <= label < n_classes:
                            self.n_rows = 0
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

    cdef void gather(self, const double[::1] by_row, double[::1] by_position) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            by_position[i] = by_row[self.indices[i]]

    cdef bint has_whole_weights(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef int has_fraction = 0
        self.is_whole = False
        if not self.weight_of(0, self.n_rows) < 2.0**31:
            return False
        for i in range(self.n_rows):
            has_fraction |= <int32_t>self.weights[i] != self.weights[i]
        return not has_fraction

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
        if self.is_whole and stop - start > FEW_ROWS:
            return sum_whole(self.simd_level, &self.weights[start], stop - start)
        while stop - start > FEW_ROWS:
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
        cdef bint is_few = node.n_rows <= FEW_ROWS and self.is_whole
        node.moments, node.is_whole, node.n_classes = Moments(1, 0, 1), self.is_whole, 0
        if self.is_regression:
            if not (is_few and self.describe_few_targets(node)):
                self.describe_targets(node, guess)
        elif not (is_few and self.describe_few_classes(node)):
            self.describe_classes(node)

    cdef bint describe_few_classes(self, Node* node) noexcept nogil:
        """By the criterion's tables. False if it has none, or if the rows are too heavy."""
        cdef const int32_t* labels = &self.labels[node.start]
        cdef const double* weights = self.weights_from(node.start)
        cdef Py_ssize_t ends[FEW_ROWS]  # the weight up to the end of each class
        cdef Py_ssize_t i, stat = 0, weight = 0
        cdef int32_t label = labels[0]
        for i in range(node.n_rows):
            stat, label = stat + (labels[i] != label), labels[i]
            weight += <Py_ssize_t>weights[i] if weights else 1
            ends[stat] = weight
        node.weight, node.is_pure, node.impurity = weight, stat == 0, 0
        if stat and not (self.criterion.scores_tallies and weight <= MAX_TALLY_WEIGHT):
            return False
        if stat:
            node.n_classes, node.impurity = stat + 1, self.criterion.whole_impurity(ends, stat + 1)
        return True

    cdef bint describe_few_targets(self, Node* node) noexcept nogil:
        """One pass around the first target. False if that is not accurate, as for huge targets."""
        cdef const double* targets = &self.targets[node.start]
        cdef const double* weights = self.weights_from(node.start)
        cdef double offset, own, first = 0, second = 0, weight = weights[0] if weights else 1
        cdef Py_ssize_t i
        for i in range(1, node.n_rows):
            offset, own = targets[i] - targets[0], weights[i] if weights else 1
            weight, first = weight + own, first + own * offset
            second += own * offset * offset
        node.weight, node.is_pure, node.impurity = weight, node.n_rows == 1, 0
        node.moments = Moments(1, targets[0], 0)
        if node.is_pure:
            return True
        first, second = first / weight, second / weight
        cdef double variance = second - first * first
        if not (1e-60 < variance < 1e60 and first * first <= 64 * variance):
            return False
        node.moments = Moments(1, targets[0] + first, sqrt(variance))
        node.impurity = self.criterion.impurity_of(node, variance, targets, weights)
        return True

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
        cdef Powers job
        cdef Py_ssize_t i, _attempt, n_equal = 1
        while n_equal < node.n_rows and targets[n_equal] == targets[0]:
            n_equal += 1
        node.is_pure, node.weight = n_equal == node.n_rows, weight
        if node.is_pure:
            node.moments, node.impurity = Moments(1, targets[0], 0), 0
            return
        for _attempt in range(20):  # each gains 16 digits of the mean, and weights may ask for 200
            job = Powers(targets, weights, node.n_rows, weight, self.is_whole, guess, 0, 0)
            sum_powers(self.simd_level, &job)
            first, second = job.first, job.second
            # With whole weights, sums of an ordinary size show that no target is extreme.
            if not (self.is_whole and 1e-50 < second < 1e50 and fabs(guess.mean) < 1e25):
                largest = 0
                for i in range(node.n_rows):
                    largest = max(largest, fabs(targets[i]))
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
