"""With many classes: bounds the splits between a large node's sorted rows, in one step a row.

An exact gain takes a step for each class. But a row that changes sides changes only the terms of
its own class, so a running sum of terms shows which few splits need an exact gain.
"""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.buffers cimport new_array
from fasttree._core.search.node_stats cimport fixed_weight

cdef enum:
    MIN_CLASSES = 32

cdef double STEP_ERROR = 1e-14  # the most that rounding moves a sum of terms in one step


@cython.final
cdef class ValueBounds:
    def __cinit__(self, RowSums row_sums not None):
        self.row_sums, self.stats = row_sums, row_sums.stats
        self.criterion = row_sums.rows.criterion
        if row_sums.rows.n_classes >= MIN_CLASSES:
            self.left, self.bounds = new_array(row_sums.rows.n_classes, "i8"), new_array(0, "f8")
            self.left_terms = new_array(row_sums.rows.n_classes, "f8")
            self.right_terms = new_array(row_sums.rows.n_classes, "f8")

    cdef bint is_worthwhile(self) noexcept nogil:
        return self.stats.n_weights >= MIN_CLASSES

    cdef int compute(self, const sum_t* left, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        """For these rows of the sorter; `left` sums the rows below them. Sets `top` too."""
        cdef Py_ssize_t i, stat, position
        cdef double unit = self.stats.weight_unit, left_sum = 0, right_sum = 0, term
        cdef double error = STEP_ERROR * (stop - start + self.stats.n_weights)
        cdef sum_t weight = 1, left_weight = 0, right_weight = 0
        if stop > self.bounds.shape[0]:
            with gil:
                self.bounds = new_array(2 * stop, "f8")
        for stat in range(self.stats.n_weights):
            self.left[stat] = left[stat]
            self.left_terms[stat] = self.criterion.class_term(left[stat] * unit)
            self.right_terms[stat] = self.criterion.class_term(
                (self.stats.totals[stat] - left[stat]) * unit
            )
            left_sum += self.left_terms[stat]
            right_sum += self.right_terms[stat]
            left_weight += left[stat]
            right_weight += self.stats.totals[stat] - left[stat]

        self.top = -INFINITY
        for i in range(start, stop - 1):
            position = self.row_sums.start + self.row_sums.sorter.items[i]
            stat = self.stats.stat_of_class[self.row_sums.rows.labels[position]]
            if self.stats.is_weighted:
                weight = fixed_weight(&self.stats.scale, self.row_sums.rows.weights[position])
            self.left[stat] += weight
            left_weight, right_weight = left_weight + weight, right_weight - weight
            term = self.criterion.class_term(self.left[stat] * unit)
            left_sum, self.left_terms[stat] = left_sum + (term - self.left_terms[stat]), term
            term = self.criterion.class_term((self.stats.totals[stat] - self.left[stat]) * unit)
            right_sum, self.right_terms[stat] = right_sum + (term - self.right_terms[stat]), term
            self.bounds[i] = -INFINITY
            if self.row_sums.sorter.values[i] < self.row_sums.sorter.values[i + 1]:
                self.bounds[i] = self.stats.impurity - (
                    self.criterion.side_cost(left_weight * unit, left_sum + error)
                    + self.criterion.side_cost(right_weight * unit, right_sum + error)
                )
                self.top = max(self.top, self.bounds[i])
        return 0
