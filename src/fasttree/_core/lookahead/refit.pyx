"""Refits each split of a tree in turn, with the subtrees below it fixed.

Each row of a node would reach one leaf on the left and one on the right. Its *regret* is its loss
on the left less that on the right. The best split sends left the rows with the lowest sum of
regrets, so one histogram of regrets gives it, over all columns (Carreira-Perpiñán and Tavallali's
tree alternating optimization).
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.lookahead.objective cimport COUNT, MISSING_BIN, N_BINS, WEIGHT, Objective
from fasttree._core.lookahead.scored_tree cimport UNUSED, ScoredTree

import numpy as np

cdef double MIN_GAIN = 1e-12  # of the node's weight
cdef double[2] WHETHER = [0, 1]  # a look-up, where a compiler would branch

cdef enum:
    TILE_ROWS = 1024
    TILE_COLUMNS = 8


@cython.final
cdef class Refitter:
    """Changes `tree` in place. Its loss never rises."""

    cdef ScoredTree tree
    cdef Objective objective
    cdef float[:, ::1] histogram  # of regrets, by column and bin; it only proposes, so is coarse
    cdef float[::1] regrets
    cdef double[::1] offsets, slopes  # regression: each node's loss, as a line in the target
    cdef int32_t[::1] other_leaves  # what each position would reach on the other side
    cdef int32_t[::1] spare
    cdef Py_ssize_t[::1] starts
    cdef uint8_t[::1] sides

    def __init__(self, ScoredTree tree not None):
        n_rows, n_nodes = tree.rows.shape[0], tree.feature.shape[0]
        self.tree, self.objective = tree, tree.objective
        # The spare cells keep the columns out of each other's cache sets.
        self.histogram = np.empty((tree.objective.bins.shape[1], N_BINS + 16), np.float32)
        self.regrets = np.empty(TILE_ROWS, np.float32)
        self.offsets, self.slopes = np.empty((2, n_nodes))
        self.other_leaves, self.spare = np.empty((2, n_rows + 1), np.int32)
        self.starts, self.sides = np.zeros(n_nodes, np.intp), np.empty(N_BINS, np.uint8)

    def refit(self, checkpoint):
        """One pass from the root down."""
        cdef Py_ssize_t node, start, stop
        for node in range(self.tree.feature.shape[0]):
            if self.tree.feature[node] >= 0:
                PyErr_CheckSignals()
                checkpoint()
                with nogil:
                    start = self.starts[node]
                    stop = start + <Py_ssize_t>self.tree.sums[node, <int>COUNT]
                    if self.tree.state[node] != UNUSED:
                        self.refit_node(node, start, stop)
                    self.partition(node, start, stop)
        with nogil:
            self.tree.score(0, self.tree.leaves, 0, self.tree.rows.shape[0])

    cdef void refit_node(self, Py_ssize_t node, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef int32_t[::1] leaves = self.tree.leaves, others = self.other_leaves
        cdef int32_t left = node + 1, right = self.tree.children[node, 0], goes_left
        cdef Py_ssize_t i, column, best_column = -1
        for i in range(start, stop):
            others[i] = right if leaves[i] < right else left
        cdef double tolerance = MIN_GAIN * self.tree.sums[node, <int>WEIGHT]
        cdef double lowest = self.count_regrets(node, start, stop) - tolerance, regret
        for column in range(self.histogram.shape[0]):
            regret = self.lowest_regret(column)
            if regret < lowest:
                lowest, best_column = regret, column
        if best_column < 0:
            return

        self.choose_sides(node, best_column)
        for i in range(start, stop):
            goes_left = self.sides[self.objective.bins[self.tree.rows[i], best_column]]
            others[i] += (leaves[i] - others[i]) * (goes_left == (leaves[i] < right))
        # The new split may break a limit further down, so only its true loss can accept it.
        cdef double before = self.tree.subtree_loss[node]
        best_column = self.exchange_split(node, best_column)
        if self.tree.score(node, others, start, stop) < before - tolerance:
            for i in range(start, stop):
                leaves[i] = others[i]
        else:
            self.exchange_split(node, best_column)
            self.tree.score(node, leaves, start, stop)

    cdef Py_ssize_t exchange_split(self, Py_ssize_t node, Py_ssize_t column) noexcept nogil:
        """Swaps the node's split with `column` and `sides`. Returns the column that it had."""
        cdef Py_ssize_t b, previous = self.tree.feature[node]
        cdef uint8_t side
        for b in range(N_BINS):
            side = self.sides[b]
            self.sides[b], self.tree.goes_left[node, b] = self.tree.goes_left[node, b], side
        self.tree.feature[node] = column
        return previous

    cdef Py_ssize_t list_regrets(
        self, Py_ssize_t start, Py_ssize_t stop, double* going_left
    ) noexcept nogil:
        """Lists the rows whose side matters, with their regrets, and returns their number."""
        cdef const double[::1] prediction = self.tree.prediction, weights = self.objective.weights
        cdef const int32_t[::1] rows = self.tree.rows, leaves = self.tree.leaves
        cdef Py_ssize_t i, row, left, right, label, n = 0
        cdef double regret, total = 0
        for i in range(start, stop):
            row = rows[i]
            left, right = min(leaves[i], self.other_leaves[i]), max(leaves[i], self.other_leaves[i])
            if self.objective.n_classes:
                label = self.objective.labels[row]
                if self.objective.has_costs:
                    regret = self.objective.costs[label, <Py_ssize_t>prediction[left]]
                    regret -= self.objective.costs[label, <Py_ssize_t>prediction[right]]
                else:
                    regret = <int>(label == <Py_ssize_t>prediction[right]) - <int>(
                        label == <Py_ssize_t>prediction[left]
                    )
            else:
                regret = self.offsets[left] - self.offsets[right]
                regret += self.objective.targets[row] * (self.slopes[left] - self.slopes[right])
            regret *= weights[row]
            total += regret * WHETHER[<int>(leaves[i] == left)]
            self.spare[n], self.regrets[n] = row, regret
            n += fabs(regret) > 0
        going_left[0] += total
        return n

    cdef double count_regrets(
        self, Py_ssize_t node, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Fills the histogram, and returns the sum of the regrets that go left now."""
        cdef Py_ssize_t i, column, end
        cdef double going_left = 0
        if self.objective.criterion.is_regression:
            for i in range(node, self.tree.end[node]):
                self.offsets[i] = self.objective.criterion.leaf_loss(0, 1, self.tree.prediction[i])
                self.slopes[i] = self.objective.criterion.leaf_loss(1, 0, self.tree.prediction[i])
        for column in range(self.histogram.shape[0]):
            for i in range(self.objective.n_bins[column]):
                self.histogram[column, i] = 0
            self.histogram[column, <int>MISSING_BIN] = 0
        while start < stop:
            end = min(start + TILE_ROWS, stop)
            self.tree.descend(self.other_leaves, start, end, self.tree.height[node] - 1)
            self.add_listed(self.list_regrets(start, end, &going_left))
            start = end
        return going_left

    cdef void add_listed(self, Py_ssize_t n) noexcept nogil:
        """A few columns at a time, so that their part of the histogram stays in the cache."""
        cdef const uint8_t[:, ::1] bins = self.objective.bins
        cdef float[:, ::1] histogram = self.histogram
        cdef Py_ssize_t i, column, row, first = 0, n_columns = histogram.shape[0]
        cdef float regret
        while first < n_columns:
            for i in range(n):
                row, regret = self.spare[i], self.regrets[i]
                if first + TILE_COLUMNS <= n_columns:
                    for column in range(TILE_COLUMNS):
                        histogram[first + column, bins[row, first + column]] += regret
                else:
                    for column in range(first, n_columns):
                        histogram[column, bins[row, column]] += regret
            first += TILE_COLUMNS

    cdef double lowest_regret(self, Py_ssize_t column) noexcept nogil:
        cdef double running = 0, lowest = 0, highest = 0
        cdef Py_ssize_t b
        if self.objective.is_categorical[column]:
            for b in range(self.objective.n_bins[column]):
                lowest += min(self.histogram[column, b], 0)
        else:
            for b in range(self.objective.n_bins[column]):
                running += self.histogram[column, b]
                lowest, highest = min(lowest, running), max(highest, running)
            lowest = min(lowest, running - highest)  # the high values may be those that go left
        return lowest + min(self.histogram[column, <int>MISSING_BIN], 0)

    cdef void choose_sides(self, Py_ssize_t node, Py_ssize_t column) noexcept nogil:
        """The split of `lowest_regret`. Bins that make no difference stay, or join the majority."""
        cdef Py_ssize_t b, n_bins = self.objective.n_bins[column], first = 0, last = 0
        cdef double weight = self.tree.sums[node, <int>WEIGHT]
        cdef bint majority = 2 * self.tree.sums[node + 1, <int>WEIGHT] > weight
        cdef bint low_goes_left = True
        cdef double total = 0, running = 0, lowest = 0, regret
        for b in range(N_BINS):
            if (b < n_bins or b == MISSING_BIN) and self.histogram[column, b] != 0:
                self.sides[b] = self.histogram[column, b] < 0
            elif column == self.tree.feature[node]:
                self.sides[b] = self.tree.goes_left[node, b]
            else:
                self.sides[b] = majority
        if self.objective.is_categorical[column]:
            return
        for b in range(n_bins):
            total += self.histogram[column, b]
        # Cuts after `first` to `last` bins are equally good, and the middle one is safest.
        for b in range(1, n_bins + 1):
            running += self.histogram[column, b - 1]
            regret = min(running, total - running)
            if regret < lowest:
                lowest, first, last, low_goes_left = regret, b, b, regret == running
            elif last == b - 1 and self.histogram[column, b - 1] == 0:
                last = b
        if first == 0:
            first = last = n_bins
            low_goes_left = False
        for b in range(MISSING_BIN):
            self.sides[b] = (b < (first + last) // 2) == low_goes_left

    cdef void partition(self, Py_ssize_t node, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Puts the left child's positions first, keeping their order."""
        cdef int32_t[::1] rows = self.tree.rows, leaves = self.tree.leaves
        cdef Py_ssize_t i, middle = start, right = self.tree.children[node, 0]
        cdef int32_t row, leaf
        for i in range(start, stop):
            row, leaf = rows[i], leaves[i]
            rows[middle], leaves[middle] = row, leaf
            self.spare[i - middle], self.other_leaves[i - middle] = row, leaf
            middle += leaf < right
        for i in range(middle, stop):
            rows[i], leaves[i] = self.spare[i - middle], self.other_leaves[i - middle]
        self.starts[node + 1], self.starts[right] = start, middle
