"""The few weighted sums that are worth searching at a node, from fits on a sample of its rows."""

cimport cython
from libc.math cimport fabs, sqrt

from fasttree._core.common.buffers cimport new_array
from fasttree._core.linear.algebra cimport dot, shortened, solve, triangle
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.linear.sample cimport Regressor
from fasttree._core.linear.stepwise cimport MAX_PAIRS
from fasttree._core.linear.term cimport NO_LEVEL
from fasttree._core.rows.tree_rows cimport TreeRows

cdef enum:
    SAMPLED_ROWS = 512
    NEWTON_STEPS = 4

cdef double RIDGE = 1  # in rows
cdef double ROUNDING = 0.1  # a weight's last digit may move the sum by this share of its spread


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_fit_logistic)
    """
    void fit_logistic_on "ft_fit_logistic_on"(int simd_level, void* directions)


cdef inline void fit_logistic_job "ft_fit_logistic"(void* directions) noexcept nogil:
    fit_logistic(<Directions>directions)


cdef inline double logistic(double score) noexcept nogil:
    """With the first terms of the exponential's series: close enough, and it vectorises."""
    cdef double size = fabs(score)
    cdef double tail = 1 / (2 + size * (1 + size * (0.5 + size * (1 / 6.0 + size * (1 / 24.0)))))
    return 1 - tail if score > 0 else tail


cdef inline void fit_logistic(Directions self) noexcept nogil:
    """Sets the slopes by Newton's method. Least squares would let easy rows tilt the boundary."""
    cdef Py_ssize_t i, j, k, _step, n = self.sample.n_padded, size = self.stepwise.n_chosen
    cdef const double* weights = &self.sample.weights[0]
    cdef const double* goal = &self.goal[0]
    cdef const double* values = &self.stepwise.values[0]
    cdef double* slopes = self.stepwise.slopes
    cdef double* scores = &self.scores[0]
    cdef double* curvatures = &self.curvatures[0]
    cdef double* weighted = &self.sample.spare[0]
    cdef double* ones = &self.target[0]
    cdef double lower[MAX_PAIRS]
    cdef double steps[MAX_TERMS + 1]
    cdef double chance, slope
    for i in range(n):
        ones[i] = 1
    for k in range(size + 1):  # the last is the intercept
        slopes[k] = 0
    for _step in range(NEWTON_STEPS):
        for i in range(n):
            scores[i] = slopes[size]
        for k in range(size):
            slope = slopes[k]
            for i in range(n):
                scores[i] += slope * values[k * n + i]
        for i in range(n):
            chance = logistic(scores[i])
            curvatures[i] = weights[i] * chance * (1 - chance)
            scores[i] = weights[i] * (goal[i] - chance)
        for k in range(size):
            for i in range(n):
                weighted[i] = curvatures[i] * values[k * n + i]
            for j in range(k + 1):
                lower[triangle(k) + j] = dot(weighted, values + j * n, n)
            lower[triangle(k) + k] += RIDGE
            lower[triangle(size) + k] = dot(weighted, ones, n)
            steps[k] = dot(scores, values + k * n, n) - RIDGE * slopes[k]
        lower[triangle(size) + size], steps[size] = dot(curvatures, ones, n), dot(scores, ones, n)
        if not solve(lower, steps, size + 1):
            return
        for k in range(size + 1):
            slopes[k] += steps[k]


@cython.final
cdef class Directions:
    def __cinit__(self, SumColumns columns not None, TreeRows rows not None, Py_ssize_t max_terms):
        if not 2 <= max_terms <= MAX_TERMS:
            raise ValueError("the number of terms is out of range")
        self.sample, self.max_terms = NodeSample(columns, rows), max_terms
        self.stepwise, self.goal = Stepwise(self.sample), new_array(0, "f8")

    def of_all_rows(
        self, const int32_t[::1] columns not None, const uint8_t[::1] goes_left not None
    ):
        """For the reference: each direction's (column, level, weight, share) terms, and its size.

        `goes_left` is by position in the rows, which are in order of class.
        """
        self.sample.check(columns, goes_left)
        self.propose(0, len(goes_left), &columns[0], len(columns), &goes_left[0])
        return [
            ([(t.column, t.level, t.weight, t.share) for t in each.terms[:each.n_terms]], each.size)
            for each in self.found[:self.n_found]
        ]

    cdef int propose(
        self, Py_ssize_t start, Py_ssize_t n_rows, const int32_t* columns, Py_ssize_t n_columns,
        const uint8_t* goes_left,
    ) except -1 nogil:
        """Sets `found`. `goes_left` has the sides of the node's best split of one column."""
        cdef Py_ssize_t i
        self.n_found = 0
        self.sample.draw(start, n_rows, SAMPLED_ROWS)
        self.sample.read(columns, n_columns)
        cdef Py_ssize_t size = self.sample.n_padded
        if size > self.goal.shape[0]:
            with gil:
                self.target, self.scores = new_array(size, "f8"), new_array(size, "f8")
                self.curvatures, self.goal = new_array(size, "f8"), new_array(size, "f8")
        for i in range(self.sample.n, size):
            self.goal[i] = 0
        if not self.sample.rows.is_regression:
            return self.add_for_classes(start, goes_left)
        for i in range(self.sample.n):
            self.goal[i] = self.sample.rows.targets[self.sample.positions[i]]
        return self.add()

    cdef int add_for_classes(self, Py_ssize_t start, const uint8_t* goes_left) except -1 nogil:
        """For the classes as the best column divides them, and for each large one alone."""
        cdef const int32_t* labels = &self.sample.rows.labels[0]
        cdef const int32_t* positions = &self.sample.positions[0]
        cdef Py_ssize_t i, k, stop, first = 0, n = self.sample.n, n_classes = 0, n_left = 0
        cdef int32_t largest[LARGE_CLASSES + 1]
        cdef double largest_weights[LARGE_CLASSES + 1]
        cdef int32_t some[2]  # a class of each side
        cdef double weight, left, all_left = 0
        cdef bint is_left
        for i in range(n):
            all_left += self.sample.weights[i] * goes_left[positions[i] - start]
        while first < n:
            stop, weight, left = first, 0, 0
            while stop < n and labels[positions[stop]] == labels[positions[first]]:
                weight += self.sample.weights[stop]
                left += self.sample.weights[stop] * goes_left[positions[stop] - start]
                stop += 1
            is_left = left * n > all_left * weight
            for i in range(first, stop):
                self.goal[i] = is_left
            k = min(n_classes, LARGE_CLASSES)
            while k and largest_weights[k - 1] < weight:
                largest[k], largest_weights[k], k = largest[k - 1], largest_weights[k - 1], k - 1
            largest[k] = some[is_left] = labels[positions[first]]
            largest_weights[k], first = weight, stop
            n_classes, n_left = n_classes + 1, n_left + is_left
        if n_classes > 2:
            self.add()
        for k in range(1 if n_classes == 2 else min(LARGE_CLASSES, n_classes)):
            if n_classes > 2 and (
                n_left == 1 and largest[k] == some[1]
                or n_left == n_classes - 1 and largest[k] == some[0]
            ):
                continue  # it stood alone there too
            for i in range(n):
                self.goal[i] = labels[positions[i]] == largest[k]
            self.add()
        return 0

    cdef int add(self) except -1 nogil:
        """The direction that best predicts `goal`, if it takes two terms or more."""
        cdef Regressor described
        cdef Py_ssize_t i
        for i in range(self.sample.n):
            self.target[i] = self.goal[i]
        if not self.sample.standardise(&self.target[0], 0, &described):
            return 0
        self.stepwise.choose(&self.target[0], 2, self.max_terms)
        if self.stepwise.n_chosen < 2:
            return 0
        if not self.sample.rows.is_regression:
            fit_logistic_on(self.sample.rows.simd_level, <void*>self)
        elif not self.stepwise.fit(&self.target[0], RIDGE):
            return 0
        self.round_terms()
        return 0

    cdef void round_terms(self) noexcept nogil:
        """In the columns' own units. The first term is the strongest number, with a weight of 1."""
        cdef Direction* direction = &self.found[self.n_found]
        cdef const double* slopes = self.stepwise.slopes
        cdef const double* values
        cdef const Regressor* own
        cdef Py_ssize_t i, k, first = 0, n = self.sample.n_padded
        cdef double unit, weight, strength, spread, top = 0, total = 0
        for i in range(n):
            self.scores[i] = 0
        for k in range(self.stepwise.n_chosen):
            own = &self.sample.regressors[self.stepwise.chosen[k]]
            values = self.stepwise.values_of(k)
            strength = fabs(slopes[k]) * (1 if own.level == NO_LEVEL else 0.1)
            if strength > top:
                first, top = k, strength
            for i in range(n):
                self.scores[i] += slopes[k] * values[i]
        for i in range(n):
            self.curvatures[i] = self.scores[i] * self.sample.weights[i]
        spread = sqrt(dot(&self.scores[0], &self.curvatures[0], n) / self.sample.n)
        if not 1e-9 < spread < 1e9:
            return
        unit = self.sample.regressors[self.stepwise.chosen[first]].spread / slopes[first]
        direction.n_terms, direction.size = 0, 0
        for i in range(self.stepwise.n_chosen):
            k = first if i == 0 else i - (i <= first)
            own = &self.sample.regressors[self.stepwise.chosen[k]]
            if 2 * fabs(slopes[k]) < ROUNDING * spread and i:
                continue
            weight = 1 if i == 0 else shortened(
                slopes[k] * unit / own.spread, ROUNDING * spread * fabs(unit) / own.spread
            )
            strength = fabs(slopes[k])
            direction.terms[direction.n_terms] = Term(weight, own.column, own.level, strength)
            direction.n_terms += 1
            direction.size += fabs(weight) * max(-own.low, own.high)
            total += strength
        for k in range(direction.n_terms):
            direction.terms[k].share /= total
        self.n_found += direction.n_terms > 1
