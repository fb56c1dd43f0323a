"""Gives each level of a column a key, the mean target of its rows, so that a threshold parts them.

The best set of many thin levels always looks good on the rows that chose it. So while candidates
are compared, a row at an even position gets its level's key from the odd ones, and the reverse.
"""

cimport cython

import numpy as np

cdef enum:
    ROWS_AT_ONCE = 256


@cython.final
cdef class LevelKeys:
    """`count` a column; then ask the `key_of` some of its cells, or `list_sides`."""

    def __cinit__(self, TreeRows rows not None, FeatureMatrix matrix not None):
        cdef Py_ssize_t column, most = 0
        for column in range(matrix.n_columns):
            most = max(most, matrix.columns[column].n_levels)
        self.rows, self.matrix, self.sums = rows, matrix, np.empty((most + 1, 4))

    cdef void count(
        self, const Node* node, int32_t column, int32_t label, Py_ssize_t most, double* cells
    ) noexcept nogil:
        """Reads about `most` rows, into `cells`. Of classes, the target is being `label`."""
        cdef row_t positions[ROWS_AT_ONCE]
        cdef row_t indices[ROWS_AT_ONCE]
        cdef Py_ssize_t step = node.n_rows // most | 1  # odd, so that both halves get rows
        cdef Py_ssize_t i, at, n, done = 0
        cdef Py_ssize_t n_read = (node.n_rows + step - 1) // step
        cdef double target, weight = 1, total = 0, total_weight = 0
        cdef double unit = node.n_rows / node.weight, spread = 1 / node.moments.deviation
        cdef double* own
        self.n_levels = self.matrix.columns[column].n_levels
        for i in range(self.n_levels + 1):
            self.sums[i, 0] = self.sums[i, 1] = self.sums[i, 2] = self.sums[i, 3] = 0
        while done < n_read:
            n = min(n_read - done, ROWS_AT_ONCE)
            for i in range(n):
                positions[i] = node.start + (done + i) * step
                indices[i] = self.rows.indices[positions[i]]
            self.matrix.gather(column, indices, n, cells + done)
            for i in range(n):
                at = positions[i]
                if self.rows.is_regression:
                    target = self.rows.targets[at] * node.moments.scale - node.moments.mean
                    target *= spread
                else:
                    target = self.rows.labels[at] == label
                if self.rows.is_weighted:
                    weight = max(self.rows.weights[at] * unit, 1e-100)
                own = &self.sums[level_of(cells[done + i], self.n_levels), 2 * (at & 1)]
                own[0], own[1] = own[0] + weight * target, own[1] + weight
                total, total_weight = total + weight * target, total_weight + weight
            done += n
        total /= total_weight
        for i in range(self.n_levels + 1):
            self.sums[i, 0] -= total * self.sums[i, 1]
            self.sums[i, 2] -= total * self.sums[i, 3]

    cdef int list_sides(self, double threshold, SplitInfo split) except -1 nogil:
        """After all rows were counted. The first level's set goes left, as in any tree."""
        cdef Py_ssize_t level, n = 0
        cdef bint is_low, is_first_low = False
        cdef double weight
        split.reserve_levels(self.n_levels)
        split.missing_left = False
        for level in range(self.n_levels + 1):
            weight = self.sums[level, 1] + self.sums[level, 3]
            if not weight > 0:
                continue
            is_low = self.sums[level, 0] + self.sums[level, 2] <= threshold * (weight + PRIOR_ROWS)
            is_first_low = is_first_low if n else is_low
            if level < self.n_levels:
                split.levels[n] = 2 * level + (is_low == is_first_low)
                n += 1
            else:
                split.missing_left = is_low == is_first_low
        split.n_levels = n
        return 0
