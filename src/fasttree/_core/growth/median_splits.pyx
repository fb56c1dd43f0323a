"""The exact best split of a node by absolute error. reference/splits.py has the rules.

Candidates are offered in rising order of preference, so the last of those that tie wins. Medians
often stay where they are, and then no split gains: the most even one wins, since the last would
peel off one row after another.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from fasttree._core.common.buffers cimport dtype_of, new_array
from fasttree._core.common.draws cimport is_drawn_left, split_seed
from fasttree._core.common.median cimport spread_of
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.search.categories cimport has_few_sets

import numpy as np

cdef Side probe
cdef object SIDE = dtype_of(<Side[:1]>&probe)


@cython.final
cdef class MedianSearch:
    """For each node: `begin`; then `find_split`, or else `offer_threshold`s and `decide`."""

    def __cinit__(
        self, RowSums row_sums not None, NodeColumns columns not None,
        CategoricalSearch categories not None, Partition partition not None,
    ):
        self.row_sums, self.columns, self.partition = row_sums, columns, partition
        self.categories, self.rules, self.sorter = categories, categories.rules, row_sums.sorter
        self.request, self.tie = categories.best.request, categories.best.tie
        self.losses = AbsoluteLosses(row_sums.rows, self.rules.weight_tie, self.rules.is_monotonic)
        self.levels, self.positions = Levels(row_sums.stats), new_array(0, "i4")
        self.index_of_code = np.zeros(MISSING_RANK + 1, np.int32)

    cdef int begin(self, const Node* node) except -1 nogil:
        cdef Py_ssize_t n = node.n_rows
        if n > self.positions.shape[0]:
            with gil:
                self.sides, self.level_of = np.empty((4, n), SIDE), new_array(n, "i4")
                self.level_starts, self.positions = new_array(n + 2, "i4"), new_array(n, "i4")
        self.losses.load(node)
        self.highest_gain, self.order, self.smaller_side = -INFINITY, -1, 0
        self.min_share = self.rules.min_weight_leaf / node.weight - self.rules.weight_tie
        self.value_tie = (
            self.rules.value_tie * node.moments.deviation
            + self.rules.value_rounding * fabs(node.moments.mean)
        ) / node.moments.scale
        return 0

    cdef bint offer(self, int32_t order, const Side* left, const Side* right) noexcept nogil:
        """Whether the split is allowed, and now leads."""
        cdef double gain = 1 - left.loss - right.loss if self.losses.unit else 0
        cdef Py_ssize_t smaller_side = min(left.n_rows, right.n_rows)
        cdef int direction
        if not gain >= self.highest_gain - self.tie or (
            gain <= self.tie and smaller_side < self.smaller_side
            or smaller_side < self.rules.min_samples_leaf
            or min(left.weight, right.weight) < self.min_share
        ):
            return False
        if self.rules.is_monotonic:
            direction = self.rules.monotonic_cst[self.request.columns[order]]
            if direction and not (
                (right.median - left.median) * direction >= -self.value_tie
                and min(left.median, right.median) >= self.request.min_value - self.value_tie
                and max(left.median, right.median) <= self.request.max_value + self.value_tie
            ):
                return False
        self.highest_gain, self.gain, self.order = max(self.highest_gain, gain), gain, order
        self.smaller_side = smaller_side
        return True

    cdef void offer_threshold(
        self, int32_t order, const double* values, double threshold, bint missing_left
    ) noexcept nogil:
        """`values` are by position, and some go to each side."""
        cdef Py_ssize_t i, n_left = 0, n_right = 0, n = self.losses.n
        cdef row_t* lefts = &self.positions[0]
        cdef row_t* rights = &self.level_starts[0]
        cdef bint is_left
        for i in range(n):
            is_left = not values[i] > threshold if missing_left else values[i] <= threshold
            lefts[n_left] = rights[n_right] = i
            n_left, n_right = n_left + is_left, n_right + (not is_left)
        cdef Side left = self.losses.side_of(lefts, n_left)
        cdef Side right = self.losses.side_of(rights, n_right)
        self.offer(order, &left, &right)

    cdef int32_t decide(self, SplitInfo split) noexcept nogil:
        """Writes the leader's gain and column, and returns its order."""
        split.gain = -1
        if self.order >= 0:
            split.gain = self.gain if self.gain > self.tie else 0
            split.column = self.request.columns[self.order]
        return self.order

    cdef bint varies(self, const Node* node, int32_t column) except -1 nogil:
        cdef Py_ssize_t i
        self.sorter.make_room(node.n_rows)
        cdef double* values = &self.sorter.unsorted_values[0]
        self.columns.matrix.gather(
            column, &self.row_sums.rows.indices[node.start], node.n_rows, values
        )
        for i in range(1, node.n_rows):
            if values[i] != values[0] and (values[i] == values[i] or values[0] == values[0]):
                return True
        return False

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """Also gives the partition each row's side, and marks the columns found constant."""
        cdef int32_t order, column
        split.reserve_levels(min(node.n_rows, MISSING_RANK + 1))  # now, before it holds a leader's
        for order in range(self.request.n_columns):
            column = self.request.columns[order]
            self.columns.interrupt.count(32 * node.n_rows)
            if not self.varies(node, column):
                self.columns.mark_constant(column)
            elif self.columns.matrix.columns[column].n_levels:
                self.add_level_sets(node, order, split)
            else:
                self.add_thresholds(node, order, split)
        if self.decide(split) < 0:
            return 0
        return self.partition.sides_from_values(node, split, self.threshold, NULL)

    cdef void sweep_both_ways(self, const row_t* order, Py_ssize_t first) noexcept nogil:
        self.losses.sweep(order, 1, &self.sides[first, 0])
        self.losses.sweep(order + self.losses.n - 1, -1, &self.sides[first + 1, 0])

    cdef int add_thresholds(self, const Node* node, int32_t order, SplitInfo split) except -1 nogil:
        """`varies` has left the column's values in the sorter."""
        cdef Py_ssize_t i, n = node.n_rows
        for i in range(n):
            self.sorter.unsorted_items[i] = i
        cdef Py_ssize_t n_present = self.sorter.sort(n), n_missing = n - n_present
        cdef const double* values = &self.sorter.values[0]
        self.sweep_both_ways(&self.sorter.items[0], 0)
        if n_missing:
            for i in range(n):
                self.positions[i] = self.sorter.items[(i + n_present) % n]
            self.sweep_both_ways(&self.positions[0], 2)
        for i in range(n_present - (not n_missing)):
            if i + 1 < n_present and values[i] == values[i + 1]:
                continue
            if n_missing and i + 1 < n_present and self.offer(
                order, &self.sides[2, i + n_missing], &self.sides[3, n_present - i - 2]
            ):
                self.threshold, split.missing_left, split.n_levels = values[i], True, 0
            if self.offer(order, &self.sides[0, i], &self.sides[1, n - i - 2]):
                self.threshold, split.missing_left, split.n_levels = values[i], False, 0
        return 0

    cdef int read_levels(self, const Node* node) except -1 nogil:
        """Sets `levels`, `level_of`, and each level's ascending `positions`."""
        cdef Py_ssize_t i, n_levels = 0, n = node.n_rows
        cdef double* cells = &self.sorter.unsorted_values[0]  # as `varies` left them
        cdef int32_t code
        for i in range(n):
            code = self.level_of[i] = <int32_t>cells[i] if cells[i] == cells[i] else MISSING_RANK
            if not self.index_of_code[code]:
                self.index_of_code[code] = 1
                cells[n_levels], self.sorter.unsorted_items[n_levels] = code, code
                n_levels += 1
        self.sorter.sort(n_levels)
        self.levels.begin(n_levels)
        self.levels.n, self.level_starts[:n_levels + 2] = n_levels, 0
        for i in range(n_levels):
            self.levels.codes[i] = self.sorter.items[i]
            self.index_of_code[self.sorter.items[i]] = i
        for i in range(n):
            self.level_of[i] = self.index_of_code[self.level_of[i]]
            self.level_starts[self.level_of[i] + 2] += 1
        for i in range(n_levels):
            self.index_of_code[self.levels.codes[i]] = 0
            self.level_starts[i + 2] += self.level_starts[i + 1]
        for i in range(n):  # this moves each level's start one place down
            self.positions[self.level_starts[self.level_of[i] + 1]] = i
            self.level_starts[self.level_of[i] + 1] += 1
        return 0

    cdef int add_level_sets(self, const Node* node, int32_t order, SplitInfo split) except -1 nogil:
        cdef int32_t column = self.request.columns[order]
        self.read_levels(node)
        cdef Py_ssize_t i, n_levels = self.levels.n
        cdef unsigned int mask, every
        cdef Side left, right
        if self.categories.tests_levels and not has_few_sets(n_levels, node.n_rows):
            self.row_sums.sum_node(node)
            self.row_sums.read_levels(self.categories.levels, column)
            if not self.categories.is_worth_searching():
                return self.add_drawn_levels(node, order, split)
        if n_levels > self.rules.exhaustive_levels:
            return self.add_ordered_levels(order, split)
        self.losses.load_groups(&self.level_of[0], n_levels)
        every = (1u << n_levels) - 1
        for mask in range(1, every, 2):
            left, right = self.losses.side_of_groups(mask), self.losses.side_of_groups(every ^ mask)
            for i in range(n_levels):
                left.n_rows += (mask >> i & 1) * (self.level_starts[i + 1] - self.level_starts[i])
            right.n_rows = node.n_rows - left.n_rows
            if self.offer(order, &left, &right):
                for i in range(n_levels):
                    split.levels[i] = mask >> i & 1
                self.levels.finish_split(split)
        return 0

    cdef int add_drawn_levels(
        self, const Node* node, int32_t order, SplitInfo split
    ) except -1 nogil:
        """The one split that `splitter="random"` would try."""
        cdef Py_ssize_t i, n_levels = self.levels.n
        cdef double* sides = &self.sorter.unsorted_values[0]
        cdef uint64_t seed = split_seed(node.seed, self.request.columns[order])
        for i in range(node.n_rows):
            sides[i] = not is_drawn_left(seed, self.level_of[i], n_levels)
        self.offer_threshold(order, sides, 0, False)
        if self.order == order:
            for i in range(n_levels):
                split.levels[i] = is_drawn_left(seed, i, n_levels)
            self.levels.finish_split(split)
        return 0

    cdef int add_ordered_levels(self, int32_t order, SplitInfo split) except -1 nogil:
        """Cuts the levels in order of their medians."""
        cdef Py_ssize_t i, k, n_left = 0, best = 0, n_levels = self.levels.n
        cdef const row_t* starts = &self.level_starts[0]
        for k in range(n_levels):
            self.sorter.unsorted_items[k] = k
            self.sorter.unsorted_values[k] = self.losses.side_of(
                &self.positions[starts[k]], starts[k + 1] - starts[k]
            ).median
        self.sorter.sort(n_levels)
        cdef const int32_t* ranked = &self.sorter.items[0]
        for k in range(n_levels):  # `level_of` has served, and takes the rows in their new order
            for i in range(starts[ranked[k]], starts[ranked[k] + 1]):
                self.level_of[n_left], n_left = self.positions[i], n_left + 1
        self.sweep_both_ways(&self.level_of[0], 0)
        n_left = 0
        for k in range(n_levels - 1):
            n_left += starts[ranked[k] + 1] - starts[ranked[k]]
            if self.offer(
                order, &self.sides[0, n_left - 1], &self.sides[1, self.losses.n - n_left - 1]
            ):
                best = k + 1
        if best:
            for k in range(n_levels):
                split.levels[ranked[k]] = k < best
            self.levels.finish_split(split)
        return 0

    cdef double median_of(self, const Node* node) noexcept nogil:
        cdef const double* targets = self.row_sums.rows.targets_from(node.start)
        cdef const double* weights = self.row_sums.rows.weights_from(node.start)
        return spread_of(targets, weights, NULL, node.n_rows, self.rules.weight_tie).median
