"""Forward selection: adds the regressor that lowers the squared error most, again and again."""

cimport cython
from libc.math cimport sqrt

from fasttree._core.common.buffers cimport new_array
from fasttree._core.linear.algebra cimport dot, solve, triangle

cdef double MIN_NEW_VARIANCE = 1e-4  # a regressor with less beside the chosen ones repeats them
cdef double TIE = 1e-9  # of the target's variance. The first of equal regressors is chosen


@cython.final
cdef class Stepwise:
    """Targets are standardised as the sample's regressors are."""

    def __cinit__(self, NodeSample sample not None):
        self.sample = sample
        self.values = self.work = new_array(0, "f8")

    cdef int choose(self, const double* target, Py_ssize_t fewest, Py_ssize_t most) except -1 nogil:
        """Beyond the `fewest`, each must be worth its charge."""
        cdef Py_ssize_t j, k, best, n = self.sample.n, size = self.sample.n_regressors
        cdef double gain, best_gain, pivot, step
        self.n_chosen, self.error = 0, 1
        if size < 2 or not most:
            return 0
        if (most + 2) * size > self.work.shape[0]:
            with gil:
                self.work = new_array(2 * (most + 2) * size, "f8")
        if most * self.sample.n_padded > self.values.shape[0]:
            with gil:
                self.values = new_array(most * self.sample.n_padded, "f8")
        # Of each regressor, less what the chosen ones explain of it: its products with the target,
        # its squares, and its products with each chosen one in turn (a Cholesky factor).
        cdef double* products = &self.work[0]
        cdef double* squares = products + size
        cdef double* factor = squares + size
        cdef double* latest = factor
        self.sample.correlate(target, products)
        for j in range(size):
            squares[j] = n if self.sample.regressors[j].spread else 0
        while True:
            best = 0
            best_gain = 0 if self.n_chosen < fewest else TERM_CHARGE * self.error
            for j in range(1, size):
                if squares[j] > MIN_NEW_VARIANCE * n:
                    gain = products[j] * products[j] / squares[j]
                    if gain > best_gain + TIE * n or not best and self.n_chosen < fewest:
                        best, best_gain = j, gain
            if not best:
                return 0
            self.sample.values_of(best, self.values_of(self.n_chosen))
            self.chosen[self.n_chosen], self.error = best, max(self.error - best_gain / n, 0)
            self.n_chosen += 1
            if self.n_chosen == most:
                return 0
            self.sample.correlate(self.values_of(self.n_chosen - 1), latest)
            for k in range(self.n_chosen - 1):
                for j in range(size):
                    latest[j] -= factor[k * size + j] * factor[k * size + best]
            pivot = 1 / sqrt(squares[best])
            step = products[best] * pivot
            for j in range(size):
                latest[j] *= pivot
                products[j] -= latest[j] * step
                squares[j] -= latest[j] * latest[j]
            latest += size

    cdef bint fit(self, const double* target, double ridge) noexcept nogil:
        """Sets `slopes`. `ridge` is in rows."""
        cdef double lower[MAX_PAIRS]
        cdef double* weighted = &self.sample.spare[0]
        cdef const double* values
        cdef Py_ssize_t i, j, k, n = self.sample.n_padded
        for k in range(self.n_chosen):
            values = self.values_of(k)
            for i in range(n):
                weighted[i] = values[i] * self.sample.weights[i]
            for j in range(k):
                lower[triangle(k) + j] = dot(weighted, self.values_of(j), n)
            lower[triangle(k) + k], self.slopes[k] = self.sample.n + ridge, dot(weighted, target, n)
        return solve(lower, self.slopes, self.n_chosen)
