"""For `leaf_columns`: fits a linear formula to each node of a grown tree."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.linear.algebra cimport padded, shortened
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.linear.sample cimport NodeSample, Regressor
from fasttree._core.linear.stepwise cimport Stepwise
from fasttree._core.linear.term cimport MAX_TERMS
from fasttree._core.rows.tree_rows cimport TreeRows

import numpy as np

cdef enum:
    SAMPLED_ROWS = 2048  # that choose the columns; all rows fit their weights
    COLUMNS_AT_ONCE = 8  # that all rows try, beside the chosen ones, if the sample misled

cdef double RIDGE = 2  # in rows, times the share of the variance that is left: 0 for an exact fit
cdef double PARENT_ROWS = 30  # the most that the parent's formula weighs
cdef double LEAST_SEEN = 0.5  # of the error on all rows; a sample with less missed rows that matter
cdef double ROUNDING = 0.1  # a weight's last digit may move the result by this share of its error,
cdef double FINEST = 1e-7  # or of the target's spread


@cython.final
cdef class FormulaFitter:
    cdef TreeRows rows
    cdef NodeSample sample
    cdef Stepwise stepwise
    cdef InterruptCheck interrupt
    cdef Py_ssize_t max_terms
    cdef int32_t[::1] columns
    cdef double[::1] target  # by sampled row
    cdef double[::1] inherited  # by position: what the formula of the row's latest node gave
    cdef double[:, ::1] nodes  # the intercept, the lowest and highest target, and the error
    cdef double[:, ::1] terms  # the column, level, weight, share, and lowest and highest value
    cdef Py_ssize_t n_terms

    def __cinit__(self, SumColumns columns not None, TreeRows rows not None, Py_ssize_t max_terms):
        if not (rows.is_regression and rows.n_rows and 1 <= max_terms <= MAX_TERMS):
            raise ValueError("formulas need rows of numbers, and a number of terms in range")
        self.rows, self.max_terms, self.sample = rows, max_terms, NodeSample(columns, rows)
        self.stepwise = Stepwise(self.sample)
        self.columns = np.arange(columns.matrix.n_columns, dtype=np.int32)
        self.target, self.inherited = np.zeros((2, padded(rows.n_rows)))

    def fit(
        self, const uint8_t[::1] is_split not None, const Py_ssize_t[::1] n_rows not None,
        const double[::1] means not None, checkpoint,
    ):
        """The rows are in order of leaf. Returns the terms' offsets, `nodes` and `terms`."""
        cdef Py_ssize_t node, start = 0, n_nodes = len(is_split)
        self.interrupt = InterruptCheck(checkpoint)
        if not n_nodes == len(n_rows) == len(means):
            raise ValueError("the arrays must have one item for each node")
        cdef Py_ssize_t[::1] offsets = np.zeros(n_nodes + 1, np.intp)
        self.nodes, self.terms = np.empty((n_nodes, 4)), np.empty((n_nodes * self.max_terms, 6))
        self.n_terms = 0
        with nogil:
            for node in range(n_nodes):
                if not 0 < n_rows[node] <= self.rows.n_rows - start:
                    raise ValueError("the tree was not grown from these rows")
                self.interrupt.count(8 * n_rows[node] * self.columns.shape[0])
                self.fit_node(node, start, n_rows[node], means[node])
                offsets[node + 1] = self.n_terms
                start += 0 if is_split[node] else n_rows[node]
        return np.asarray(offsets), np.asarray(self.nodes), np.asarray(self.terms)[:self.n_terms]

    cdef int fit_node(
        self, Py_ssize_t node, Py_ssize_t start, Py_ssize_t n, double mean
    ) except -1 nogil:
        cdef const double* actual = &self.rows.targets[start]
        cdef Py_ssize_t i, first, n_columns = self.columns.shape[0]
        cdef double pull = 0, own_error = 0, parent_error = 0, low = actual[0], high = actual[0]
        cdef Regressor target
        for i in range(n):
            low, high = min(low, actual[i]), max(high, actual[i])
        self.nodes[node, 1], self.nodes[node, 2] = low, high
        self.sample.draw(start, n, SAMPLED_ROWS)
        self.sample.read(&self.columns[0], n_columns)
        self.choose(0, &target)
        if n > SAMPLED_ROWS:
            own_error = max(self.stepwise.error, FINEST) * target.spread**2
            self.sample.draw(start, n, n)
            self.choose_again(0, 0, &target)
            if own_error < LEAST_SEEN * self.stepwise.error * target.spread**2:
                for i in range((n_columns - 1) // COLUMNS_AT_ONCE + 1):
                    first = i * COLUMNS_AT_ONCE
                    self.choose_again(first, min(first + COLUMNS_AT_ONCE, n_columns), &target)
        elif node:
            # As in Quinlan's M5, a small node leans on its parent; less so, the better it fits.
            for i in range(n):
                parent_error += self.sample.weights[i] * (actual[i] - self.inherited[start + i])**2
            own_error = n * self.stepwise.error * target.spread**2
            if own_error > 0 and parent_error > 0:
                pull = PARENT_ROWS * min(own_error / parent_error, 1)
                self.choose(pull / (n + pull), &target)
        self.write(node, start, &target, mean)
        return 0

    cdef int choose_again(
        self, Py_ssize_t first, Py_ssize_t stop, Regressor* described
    ) except -1 nogil:
        """Among the chosen columns, and those from `first` up to `stop`."""
        cdef int32_t columns[MAX_TERMS + COLUMNS_AT_ONCE]
        cdef Py_ssize_t k, size = self.stepwise.n_chosen
        for k in range(size):
            columns[k] = self.sample.regressors[self.stepwise.chosen[k]].column
        for k in range(first, stop):
            columns[size] = k
            size += 1
        self.interrupt.count(8 * self.sample.n * size)
        self.sample.read(columns, size)
        return self.choose(0, described)

    cdef int choose(self, double pull, Regressor* described) except -1 nogil:
        """For targets that are drawn by this share towards what they inherited."""
        cdef Py_ssize_t i, most
        cdef double actual
        for i in range(self.sample.n):
            actual = self.rows.targets[self.sample.positions[i]]
            self.target[i] = actual + pull * (self.inherited[self.sample.positions[i]] - actual)
        self.stepwise.n_chosen, self.stepwise.error = 0, 1
        if self.sample.standardise(&self.target[0], 0, described):
            most = min(self.max_terms, max(self.sample.n // 3 - 1, 0))  # a root may be that small
            self.stepwise.choose(&self.target[0], 0, most)
            if not self.stepwise.fit(&self.target[0], RIDGE * self.stepwise.error):
                self.stepwise.n_chosen = 0
        return 0

    cdef void write(
        self, Py_ssize_t node, Py_ssize_t start, const Regressor* target, double mean
    ) noexcept nogil:
        """Rounds the fit to the digits that its error leaves worth having."""
        cdef Py_ssize_t i, k, n = self.sample.n, first = self.n_terms
        cdef double* predicted = &self.inherited[start]
        cdef const double* values
        cdef const Regressor* own
        cdef double weight, slope, miss, total = 0, error = 0
        cdef double step = target.spread * max(ROUNDING * sqrt(self.stepwise.error), FINEST)
        cdef double intercept = target.mean if target.spread else mean, center = intercept
        for i in range(n):
            predicted[i] = 0
        for k in range(self.stepwise.n_chosen):
            own = &self.sample.regressors[self.stepwise.chosen[k]]
            slope, values = self.stepwise.slopes[k] * target.spread, self.stepwise.values_of(k)
            if 2 * fabs(slope) < step:
                continue
            weight = shortened(slope / own.spread, step / own.spread)
            slope = weight * own.spread
            for i in range(n):
                predicted[i] += slope * values[i]
            intercept, total = intercept - weight * own.mean, total + fabs(slope)
            self.terms[self.n_terms, 0], self.terms[self.n_terms, 1] = own.column, own.level
            self.terms[self.n_terms, 2], self.terms[self.n_terms, 3] = weight, fabs(slope)
            self.terms[self.n_terms, 4], self.terms[self.n_terms, 5] = own.low, own.high
            self.n_terms += 1
        for k in range(first, self.n_terms):
            self.terms[k, 3] /= total
        self.nodes[node, 0] = 0 if 8 * fabs(intercept) < step else shortened(intercept, step / 4)
        if self.n_terms == first:  # a constant keeps its digits, as in any tree
            self.nodes[node, 0] = min(max(intercept, self.nodes[node, 1]), self.nodes[node, 2])
        center += self.nodes[node, 0] - intercept
        for i in range(n):
            predicted[i] = min(max(center + predicted[i], self.nodes[node, 1]), self.nodes[node, 2])
            miss = self.rows.targets[start + i] - predicted[i]
            error += self.sample.weights[i] * miss * miss
        self.nodes[node, 3] = error / n
