"""A candidate tree with its rows: its loss under all limits, and its best pruning to a size."""

cimport cython

from fasttree._core.common.cpu cimport prefetch
from fasttree._core.lookahead.objective cimport COUNT, N_BINS, WEIGHT

import numpy as np

cdef enum:
    ROWS_IN_STEP = 16

cdef double MIN_ALPHA = 1e-13  # of the node's weight, so that rounding alone earns no split


@cython.final
cdef class ScoredTree:
    """`feature` is negative at a leaf; `goes_left[node, bin]` is 0 or 1. Both are copied."""

    def __init__(self, Objective objective not None, feature, goes_left, rows, lower, upper):
        cdef Py_ssize_t node, left, right, n = len(feature)
        self.objective = objective
        self.feature, self.goes_left = np.array(feature, np.int32), np.array(goes_left, np.uint8)
        if self.goes_left.shape[0] != n or self.goes_left.shape[1] != N_BINS:
            raise ValueError("each node needs a side for each bin")
        self.children, self.state = np.empty((n, 2), np.int32), np.empty(n, np.uint8)
        self.end, self.height = np.zeros((2, n + 1), np.int32)
        self.sums, self.bounds = np.empty((n, objective.n_sums)), np.empty((n, 2))
        self.prediction, self.impurity, self.leaf_loss, self.subtree_loss = np.zeros((4, n))
        self.rows, self.leaves = np.array(rows, np.int32), np.zeros(len(rows), np.int32)
        self.bounds[0, 0], self.bounds[0, 1] = lower, upper
        for node in reversed(range(n)):
            left = right = node
            if self.feature[node] >= 0:
                left, right = node + 1, self.end[node + 1]
                if not left < right < n:
                    raise ValueError("a split lacks a child")
                self.height[node] = 1 + max(self.height[left], self.height[right])
            self.children[node, 0], self.children[node, 1] = right, left
            self.end[node] = node + 1 if right == node else self.end[right]
        with nogil:
            self.descend(self.leaves, 0, self.rows.shape[0], self.height[0])
            self.score(0, self.leaves, 0, self.rows.shape[0])

    @property
    def loss(self):
        return self.subtree_loss[0]

    cdef void descend(
        self, int32_t[::1] nodes, Py_ssize_t start, Py_ssize_t stop, int n_levels
    ) noexcept nogil:
        """Moves these positions down to leaves; many in step, so that no branch depends on one."""
        cdef const uint8_t[:, ::1] bins = self.objective.bins, goes_left = self.goes_left
        cdef const int32_t[:, ::1] children = self.children
        cdef const int32_t[::1] feature = self.feature, rows = self.rows
        cdef Py_ssize_t i, node
        while start < stop:
            for i in range(start + ROWS_IN_STEP, min(start + 2 * ROWS_IN_STEP, rows.shape[0])):
                prefetch(&bins[rows[i], 0])
                prefetch(&bins[rows[i], bins.shape[1] - 1])
            for _ in range(n_levels):
                for i in range(start, min(start + ROWS_IN_STEP, stop)):
                    node = nodes[i]
                    nodes[i] = children[node, goes_left[node, bins[rows[i], max(feature[node], 0)]]]
            start += ROWS_IN_STEP

    cdef double score(
        self, Py_ssize_t top, const int32_t[::1] leaves, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """The loss of the subtree at `top`, if these positions, its own, reach these leaves."""
        cdef double[:, ::1] sums = self.sums
        cdef Py_ssize_t i, k, node, right, end = self.end[top]
        for node in range(top, end):
            for k in range(sums.shape[1]):
                sums[node, k] = 0
        for i in range(start, stop):
            self.objective.add_row(sums, leaves[i], self.rows[i])
        for node in reversed(range(top, end)):
            if self.feature[node] >= 0:
                for k in range(sums.shape[1]):
                    sums[node, k] = sums[node + 1, k] + sums[self.children[node, 0], k]
            if sums[node, <int>COUNT]:
                self.impurity[node] = self.objective.impurity(sums, node)
        self.state[top] = LEAF
        for node in range(top, end):
            self.judge(node)
        for node in reversed(range(top, end)):
            right = self.children[node, 0]
            self.subtree_loss[node] = self.leaf_loss[node]
            if self.state[node] == SPLIT or self.state[node] == BYPASSED:
                self.subtree_loss[node] = self.subtree_loss[node + 1] + self.subtree_loss[right]
        return self.subtree_loss[top]

    cdef void judge(self, Py_ssize_t node) noexcept nogil:
        """Settles the node's state and prediction, and hands its children their bounds."""
        cdef Py_ssize_t child, side, left = node + 1, right = self.children[node, 0]
        cdef double lower = self.bounds[node, 0], upper = self.bounds[node, 1], middle
        cdef int direction = 0
        self.leaf_loss[node] = 0
        if self.state[node] != UNUSED:
            self.leaf_loss[node] = self.objective.impurity_share * self.impurity[node] + (
                self.objective.leaf_loss(self.sums, node, lower, upper, &self.prediction[node])
            )
        if self.feature[node] < 0:
            return
        if self.state[node] != UNUSED:
            direction = self.objective.monotonic_cst[self.feature[node]]
            if not self.goes_left[node, 0]:  # the high values go left
                direction = -direction
            if not (self.sums[left, <int>COUNT] and self.sums[right, <int>COUNT]):
                self.state[node] = BYPASSED
            elif self.allows_split(node, direction):
                self.state[node] = SPLIT
        for side in range(2):
            child = self.children[node, side]
            self.bounds[child, 0], self.bounds[child, 1] = lower, upper
            self.prediction[child], self.state[child] = self.prediction[node], UNUSED
            if self.sums[child, <int>COUNT] and self.state[node] in (SPLIT, BYPASSED):
                self.state[child] = LEAF
        if direction and self.state[node] == SPLIT:
            middle = self.objective.mean(self.sums, left) / 2
            middle += self.objective.mean(self.sums, right) / 2
            side = direction > 0
            self.bounds[left, side] = middle
            self.bounds[right, 1 - side] = middle

    cdef bint allows_split(self, Py_ssize_t node, int direction) noexcept nogil:
        cdef Py_ssize_t left = node + 1, right = self.children[node, 0]
        cdef double decrease = self.impurity[node] - self.impurity[left] - self.impurity[right]
        cdef double left_mean = self.objective.mean(self.sums, left)
        cdef double right_mean = self.objective.mean(self.sums, right)
        if direction and not (
            direction * (right_mean - left_mean) >= 0
            and self.bounds[node, 0] <= min(left_mean, right_mean)
            and max(left_mean, right_mean) <= self.bounds[node, 1]
        ):
            return False
        return (
            self.sums[node, <int>COUNT] >= self.objective.min_samples_split
            and self.objective.allows_leaf(self.sums, left)
            and self.objective.allows_leaf(self.sums, right)
            and (self.objective.min_decrease == 0 or decrease >= self.objective.min_decrease)
        )

    def child_bounds(self):
        """The (lower, upper) bounds on the means in the root's left and right subtrees."""
        return np.asarray(self.bounds)[[1, self.end[1]]].tolist()

    def pruned(self, Py_ssize_t max_leaves, double min_share=0):
        """The `feature`, `goes_left` and loss of the best allowed pruning to so many leaves.

        Each split adds to that loss `min_share` of what the whole tree gains over one leaf.
        """
        cdef Py_ssize_t n = self.feature.shape[0], node, left, right, a, b
        # Row `first[node] + k` holds the lowest loss with at most k + 1 leaves. Without a limit
        # that binds, one row is enough: the lowest with any number.
        cdef bint binds = 2 * max_leaves - 1 < n
        cdef Py_ssize_t[::1] first = np.zeros(n + 1, np.intp), allowed = np.full(n, -1, np.intp)
        for node in range(n):
            first[node + 1] = first[node] + (
                min((self.end[node] - node + 1) // 2, max_leaves) if binds else 1
            )
        cdef double[::1] lowest = np.empty(first[n])
        # Each child's k in that pruning, or -1 where the node is a leaf.
        cdef Py_ssize_t[:, ::1] division = np.full((first[n], 2), -1, np.intp)
        cdef Py_ssize_t row, extra
        cdef double loss, alpha, gain = max(self.leaf_loss[0] - self.subtree_loss[0], 0)
        for node in reversed(range(n)):
            lowest[first[node]:first[node + 1]] = self.leaf_loss[node]
            if self.state[node] in (LEAF, UNUSED):
                continue
            left, right = node + 1, self.children[node, 0]
            extra = binds and self.state[node] == SPLIT
            alpha = MIN_ALPHA * self.sums[node, <int>WEIGHT] + min_share * gain
            for a in range(first[left + 1] - first[left]):
                for b in range(first[right + 1] - first[right]):
                    row = first[node] + a + b + extra
                    loss = lowest[first[left] + a] + lowest[first[right] + b] + alpha
                    if row < first[node + 1] and loss < lowest[row]:
                        lowest[row], division[row, 0], division[row, 1] = loss, a, b
            for row in range(first[node] + 1, first[node + 1]):
                if lowest[row - 1] <= lowest[row]:
                    lowest[row], division[row, 0] = lowest[row - 1], division[row - 1, 0]
                    division[row, 1] = division[row - 1, 1]

        kept, features = [], []
        allowed[0] = first[1] - 1
        for node in range(n):
            if allowed[node] < 0 or self.state[node] == UNUSED:
                continue
            row = first[node] + allowed[node]
            if division[row, 0] >= 0:
                allowed[node + 1] = division[row, 0]
                allowed[self.children[node, 0]] = division[row, 1]
            if division[row, 0] < 0 or self.state[node] == SPLIT:
                kept.append(node)
                features.append(self.feature[node] if division[row, 0] >= 0 else -1)
        return np.array(features, np.int32), np.asarray(self.goes_left)[kept], lowest[first[1] - 1]
