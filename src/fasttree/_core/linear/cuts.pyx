"""Where to cut a node so that a small linear formula on each side fits best.

A side's formula follows from its sums of products of 1, a few regressors and the target. So running
sums along a sorted column score a dozen cuts of it, and then each cut near the best one.
"""

cimport cython
from libc.math cimport INFINITY, NAN, sqrt

from fasttree._core.common.buffers cimport new_array
from fasttree._core.linear.algebra cimport padded, triangle
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.linear.sample cimport Regressor
from fasttree._core.linear.stepwise cimport MAX_CHOSEN, TERM_CHARGE
from fasttree._core.linear.term cimport MAX_TERMS
from fasttree._core.rows.tree_rows cimport TreeRows

import numpy as np

cdef enum:
    SAMPLED_ROWS = 2048
    STRETCHES = 13  # of a column, between which it is cut
    MIN_REGRESSORS = 8  # from which each side chooses its terms

cdef double TIE = 1e-9
cdef double LEAST_SEEN = 0.5  # of a node's variance; a sample with less has missed rows that matter


cdef struct Scan:
    void* cuts
    int32_t column
    Py_ssize_t n_present, first, last, step  # the rows after which to cut
    bint missing_left


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_scan_cuts)
    """
    void scan_on "ft_scan_cuts_on"(int simd_level, Scan* job)


cdef inline double error_of(FormulaCuts self, const double* sums, Py_ssize_t n_rows) noexcept nogil:
    """The squared error that forward selection leaves, raised to what new rows would show."""
    cdef double means[MAX_CHOSEN + 2]
    cdef double squares[MAX_CHOSEN + 2]
    cdef double floors[MAX_CHOSEN + 2]
    cdef double products[MAX_CHOSEN + 2]
    cdef double factor[MAX_TERMS][MAX_CHOSEN + 2]
    cdef Py_ssize_t j, k, best, n_terms = 0, last = self.n_regressors + 1  # the target's index
    cdef const double* of_target = sums + triangle(last)
    cdef double pivot, step, gain, best_gain
    if not sums[0] > 1e-9:
        return 0
    cdef double inverse = 1 / sums[0], error = of_target[last] - of_target[0]**2 * inverse
    for j in range(1, last):
        means[j] = sums[triangle(j)] * inverse
        squares[j] = sums[triangle(j) + j] - sums[triangle(j)] * means[j]
        floors[j] = 1e-4 * squares[j] + 1e-9 * self.sample.n
        products[j] = of_target[j] - of_target[0] * means[j]
    while True:
        best, best_gain = 0, TERM_CHARGE * error / n_rows
        for j in range(1, last):
            gain = products[j] * products[j]
            if squares[j] > floors[j] and gain > best_gain * squares[j]:
                best, best_gain = j, gain / squares[j]
        if not best:
            break
        error, n_terms = error - best_gain, n_terms + 1
        if n_terms == self.max_terms:
            break
        pivot = 1 / sqrt(squares[best])
        step = products[best] * pivot
        for j in range(1, last):
            gain = sums[triangle(max(j, best)) + min(j, best)] - sums[triangle(best)] * means[j]
            for k in range(n_terms - 1):
                gain -= factor[k][j] * factor[k][best]
            gain = factor[n_terms - 1][j] = gain * pivot
            products[j] -= gain * step
            squares[j] -= gain * gain
    return max(error, 0) * (1 + 2.0 * (n_terms + 1) / max(n_rows - n_terms - 1, 1))


cdef inline double error_of_sides(
    FormulaCuts self, const double* left, Py_ssize_t n_left
) noexcept nogil:
    cdef double right[MAX_PAIRS + 8]
    cdef Py_ssize_t k, n = self.sample.n
    for k in range(self.width):
        right[k] = self.totals[k] - left[k]
    return (error_of(self, left, n_left) + error_of(self, right, n - n_left)) / n


cdef double error_of_means(
    TreeRows rows, Py_ssize_t start, Py_ssize_t n_rows, const uint8_t* goes_left, double centre,
    double* variance,
) noexcept nogil:
    """On all of a node's rows: the share of its `variance` that the means of two sides leave."""
    cdef const double* weights = rows.weights_from(start)
    cdef double sides[2]
    cdef double sums[2]
    cdef double weight, target, squares = 0, largest = 0
    cdef Py_ssize_t i
    sides[:], sums[:] = [0, 0], [0, 0]
    for i in range(n_rows if weights else 0):
        largest = max(largest, weights[i])
    for i in range(n_rows):
        weight, target = weights[i] / largest if weights else 1, rows.targets[start + i] - centre
        sides[goes_left[i] != 0] += weight
        sums[goes_left[i] != 0] += weight * target
        squares += weight * target * target
    cdef double whole = squares - (sums[0] + sums[1])**2 / (sides[0] + sides[1])
    variance[0] = whole / (sides[0] + sides[1])
    for i in range(2):
        squares -= sums[i]**2 / sides[i] if sides[i] else 0
    return squares / whole


cdef inline void add_row(FormulaCuts self, double* sums, Py_ssize_t row) noexcept nogil:
    cdef const double* products = &self.products[row * self.width]
    cdef Py_ssize_t k
    for k in range(self.width):
        sums[k] += products[k]


cdef inline void scan(FormulaCuts self, Scan job) noexcept nogil:
    cdef const double* values = &self.sorter.values[0]
    cdef const int32_t* items = &self.sorter.items[0]
    cdef Py_ssize_t i, n_left, n = self.sample.n, due = job.first
    cdef double left[MAX_PAIRS + 8]
    cdef double error
    for i in range(self.width):
        left[i] = 0
    for i in range(job.n_present, n if job.missing_left else 0):
        add_row(self, left, items[i])
    for i in range(1, min(job.last, job.n_present - job.missing_left) + 1):
        add_row(self, left, items[i - 1])
        n_left = i + job.missing_left * (n - job.n_present)
        if min(n_left, n - n_left) < self.min_rows or i < job.n_present and (
            i < due or values[i] == values[i - 1]
        ):
            continue
        due, error = i + job.step, error_of_sides(self, left, n_left)
        if error < self.best.error - TIE:
            self.best = Cut(error, values[i - 1], job.column, job.missing_left, i)
            if i == job.n_present:
                self.best.threshold = INFINITY


cdef inline void scan_job "ft_scan_cuts"(void* job) noexcept nogil:
    scan(<FormulaCuts>(<Scan*>job).cuts, (<Scan*>job)[0])


@cython.final
cdef class FormulaCuts:
    def __cinit__(self, SumColumns columns not None, TreeRows rows not None, Py_ssize_t max_terms):
        if not (rows.is_regression and 1 <= max_terms <= MAX_TERMS):
            raise ValueError("formulas need rows of numbers, and a number of terms in range")
        self.sample, self.max_terms = NodeSample(columns, rows), max_terms
        self.stepwise, self.sorter = Stepwise(self.sample), Sorter(rows.simd_level)
        self.target, self.residuals = np.zeros((2, SAMPLED_ROWS))
        matrix = columns.matrix
        n_levels = max([column.n_levels for column in matrix.columns[:matrix.n_columns]])
        self.keys, self.level_weights = np.zeros((2, n_levels + 1))
        self.products = new_array(0, "f8")

    def of_all_rows(
        self, const int32_t[::1] columns not None, const uint8_t[::1] goes_left not None,
        Py_ssize_t min_samples_leaf,
    ):
        """For the reference: `whole_error`, `given_error`, `best` as a dict, and the `keys`."""
        self.sample.check(columns, goes_left)
        self.propose(0, len(goes_left), &columns[0], len(columns), &goes_left[0], min_samples_leaf)
        return self.whole_error, self.given_error, self.best, list(self.keys)

    cdef int propose(
        self, Py_ssize_t start, Py_ssize_t n_rows, const int32_t* columns, Py_ssize_t n_columns,
        const uint8_t* goes_left, Py_ssize_t min_samples_leaf,
    ) except -1 nogil:
        """Sets `best` and the two errors. `goes_left` has the sides of the best split for means."""
        cdef Py_ssize_t i, j, n, n_left = 0
        cdef double left[MAX_PAIRS + 8]
        cdef double error, variance
        cdef Regressor described
        cdef Scan job
        self.sample.draw(start, n_rows, SAMPLED_ROWS)
        n = self.sample.n
        self.whole_error, self.given_error, self.best = 1, 1, Cut(1, 0, -1, False, 0)
        for i in range(n):
            self.target[i] = self.sample.rows.targets[self.sample.positions[i]]
        self.sample.standardise(&self.target[0], 0, &described)
        if n < n_rows:
            error = error_of_means(
                self.sample.rows, start, n_rows, goes_left, described.mean, &variance
            )
            if described.spread**2 < LEAST_SEEN * variance:  # the given split stands
                self.given_error = error
                return 0
        if not described.spread:
            return 0
        self.sample.read(columns, n_columns)
        self.multiply_out()
        self.min_rows = max((min_samples_leaf * n + n_rows - 1) // n_rows, 3 * (self.max_terms + 1))
        for i in range(self.width):
            left[i] = self.totals[i] = 0
        for i in range(n):
            add_row(self, self.totals, i)
            if goes_left[self.sample.positions[i] - start]:
                add_row(self, left, i)
                n_left += 1
        self.whole_error = error_of(self, self.totals, n) / n
        self.best.error = self.given_error = error_of_sides(self, left, n_left)

        job.cuts = <void*>self
        for j in range(n_columns):
            job.column, job.n_present = columns[j], self.sort(columns[j])
            job.step = max(job.n_present // STRETCHES, 1)
            job.first, job.last = job.step, job.n_present
            for i in range(1 + (job.n_present < n)):
                job.missing_left = i
                scan_on(self.sorter.simd_level, &job)
        if self.best.column >= 0:
            job.column, job.missing_left = self.best.column, self.best.missing_left
            job.n_present = self.sort(job.column)
            i = job.n_present // STRETCHES
            job.first, job.last, job.step = self.best.index - i, self.best.index + i, 1
            scan_on(self.sorter.simd_level, &job)
        return 0

    cdef int multiply_out(self) except -1 nogil:
        """Chooses the regressors, and sets `products` and the `residuals` of a fit on them all."""
        cdef Py_ssize_t i, j, k, size = max(MIN_REGRESSORS, self.max_terms + 2)
        cdef double row[MAX_CHOSEN + 2]
        cdef double* products
        self.stepwise.choose(&self.target[0], size, size)
        if not self.stepwise.fit(&self.target[0], 1):
            self.stepwise.n_chosen = 0
        size = self.n_regressors = self.stepwise.n_chosen
        self.width = padded(triangle(size + 2))
        if self.sample.n * self.width > self.products.shape[0]:
            with gil:
                self.products = new_array(self.sample.n * self.width, "f8")
        for i in range(self.sample.n):
            row[0], row[size + 1], self.residuals[i] = 1, self.target[i], self.target[i]
            for k in range(size):
                row[k + 1] = self.stepwise.values_of(k)[i]
                self.residuals[i] -= self.stepwise.slopes[k] * row[k + 1] * (k < self.max_terms)
            products = &self.products[i * self.width]
            for j in range(size + 2):
                for k in range(j + 1):
                    products[triangle(j) + k] = row[j] * self.sample.weights[i] * row[k]
            for k in range(triangle(size + 2), self.width):
                products[k] = 0
        return 0

    cdef Py_ssize_t sort(self, int32_t column) except -1 nogil:
        """Puts the sampled rows in the column's order, and returns how many have a value."""
        cdef Py_ssize_t i, n = self.sample.n
        self.sorter.make_room(n)
        cdef double* cells = &self.sorter.unsorted_values[0]
        self.sample.columns.matrix.gather(column, &self.sample.indices[0], n, cells)
        if self.sample.columns.matrix.columns[column].n_levels:
            self.order_levels(column, cells)
        for i in range(n):
            self.sorter.unsorted_items[i] = i
        return self.sorter.sort(n)

    cdef void order_levels(self, int32_t column, double* cells) noexcept nogil:
        """Replaces each level by its key: its mean residual."""
        cdef Py_ssize_t i, level, n_levels = self.sample.columns.matrix.columns[column].n_levels
        self.keys[:n_levels], self.level_weights[:n_levels] = 0, 0
        for i in range(self.sample.n):
            if cells[i] == cells[i]:
                self.keys[<Py_ssize_t>cells[i]] += self.sample.weights[i] * self.residuals[i]
                self.level_weights[<Py_ssize_t>cells[i]] += self.sample.weights[i]
        for level in range(n_levels):
            self.keys[level] = (
                self.keys[level] / self.level_weights[level] if self.level_weights[level] else NAN
            )
        for i in range(self.sample.n):
            if cells[i] == cells[i]:
                cells[i] = self.keys[<Py_ssize_t>cells[i]]
