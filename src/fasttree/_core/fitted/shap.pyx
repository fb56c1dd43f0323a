"""Exact SHAP values of one tree (Lundberg and others, 2020), by quadrature.

Where a split's column is unknown, a row goes down both sides in the shares of the training weight.
For one leaf and one column on its path, let `share` be the product of those shares over the
column's splits, and `follows` be 1 if the row itself takes all of them and 0 if not. With

    factor(t) = share * (1 - t) + follows * t

the leaf adds to the column's Shapley value

    value * (follows - share) * (integral from 0 to 1 of the other columns' factors, multiplied)

The integrand is a polynomial whose degree is below the number of columns on the path, so
Gauss-Legendre quadrature with half as many points is exact. The product of all factors is carried
down the tree at those points, and each column's own factor is divided out at the leaf.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

import numpy as np

cdef enum:
    NONE = -1


cdef struct Edge:
    # The way into the path's node at some depth. `share` and `follows` are its column's so far.
    double share
    int32_t column
    int32_t previous  # the depth of the column's edge before this one
    int32_t n_columns  # distinct ones on the path so far
    uint8_t follows
    uint8_t row_goes_left  # at the node itself, if it is a split


@cython.final
cdef class TreeExplainer:
    """`values` are the leaves' sparse rows. Calls leave no state, so threads can share it."""

    cdef const uint8_t[::1] is_split, missing_left, level_goes_left
    cdef const Py_ssize_t[::1] feature, parents, depths, level_offsets, value_offsets
    cdef const int32_t[::1] level_codes
    cdef const uint16_t[::1] classes
    cdef const double[::1] threshold, shares, values, points, point_weights
    cdef Py_ssize_t max_depth, n_values, last_column
    cdef readonly object base  # the expected value when no column is known

    def __cinit__(self, tree, values):
        self.parents, self.depths = tree.parents, tree.depths  # these check the tree's shape
        self.is_split, self.feature, self.threshold = tree.is_split, tree.feature, tree.threshold
        self.missing_left, self.level_goes_left = tree.missing_go_to_left, tree.level_goes_left
        self.level_offsets, self.level_codes = tree.level_offsets, tree.level_codes
        self.value_offsets, self.classes, self.values, self.n_values = values
        columns, weights = tree.stored["feature"], tree.weighted_n_node_samples
        if not (
            len(weights) == tree.node_count and len(values.offsets) == tree.n_leaves + 1
            and values.offsets[0] == 0 and np.diff(values.offsets).min() >= 0
            and values.offsets[tree.n_leaves] == len(self.classes) == len(self.values)
            and values.classes.max(initial=0) < self.n_values and columns.min(initial=0) >= 0
            and tree.level_offsets.max() == len(self.level_codes) == len(self.level_goes_left)
        ):
            raise ValueError("the tree's arrays do not fit each other")
        self.max_depth, self.last_column = tree.depths.max(), columns.max(initial=-1)
        self.shares = weights / np.where(weights > 0, weights, np.inf)[tree.parents]
        leaf_shares = np.repeat(weights[tree.leaf_nodes] / weights[0], np.diff(values.offsets))
        self.base = np.bincount(values.classes, leaf_shares * values.weights, self.n_values)

        n_on_path = min(self.max_depth, np.count_nonzero(np.bincount(columns)))
        points, point_weights = np.polynomial.legendre.leggauss(n_on_path // 2 + 1)
        self.points, self.point_weights = (points + 1) / 2, point_weights / 2

    def add(self, const double[:, ::1] X not None, double[:, :, ::1] sums not None, double factor):
        """Adds `factor` times the SHAP values of the rows to `sums[row, column, class]`."""
        if self.last_column >= X.shape[1] or not (
            sums.shape[0] == X.shape[0] and sums.shape[1] == X.shape[1]
            and sums.shape[2] == self.n_values
        ):
            raise ValueError("the rows, the sums and the tree do not fit each other")
        cdef Path path = Path(self.max_depth, X.shape[1], self.points, self.point_weights)
        cdef Py_ssize_t row, node, depth, parent, leaf
        with nogil:
            for row in range(X.shape[0]):
                leaf = 0
                for node in range(self.is_split.shape[0]):
                    depth, parent = self.depths[node], self.parents[node]
                    path.shorten_to(max(depth - 1, 0))
                    if node:
                        path.extend(
                            self.feature[parent], self.shares[node],
                            path.edges[depth - 1].row_goes_left == (node == parent + 1),
                        )
                    if self.is_split[node]:
                        path.edges[depth].row_goes_left = self.goes_left(
                            node, X[row, self.feature[node]]
                        )
                    else:
                        self.add_leaf(path, leaf, sums, row, factor)
                        leaf += 1

    cdef inline bint goes_left(self, Py_ssize_t node, double cell) noexcept nogil:
        cdef Py_ssize_t middle, low = self.level_offsets[node], high = self.level_offsets[node + 1]
        if low == high and cell == cell:
            return cell <= self.threshold[node]
        while low < high:
            middle = (low + high) // 2
            if self.level_codes[middle] == cell:
                return self.level_goes_left[middle] != 0
            low, high = (middle + 1, high) if self.level_codes[middle] < cell else (low, middle)
        return self.missing_left[node] != 0

    cdef inline void add_leaf(
        self, Path path, Py_ssize_t leaf, double[:, :, ::1] sums, Py_ssize_t row, double factor
    ) noexcept nogil:
        cdef Py_ssize_t i, k, column, depth
        # Where the row does not follow, the share cancels: one integral serves all such columns.
        cdef double effect, not_followed = path.integral(0)
        for i in range(path.edges[path.depth].n_columns):
            column = path.columns[i]
            depth = path.last_edges[column]
            effect = path.integral(depth) if path.edges[depth].follows else not_followed
            for k in range(self.value_offsets[leaf], self.value_offsets[leaf + 1]):
                sums[row, column, self.classes[k]] += factor * effect * self.values[k]


@cython.final
cdef class Path:
    """The edges from the root to the current node. The rows of each array are depths."""

    cdef Py_ssize_t depth
    cdef Edge[::1] edges
    cdef int32_t[::1] columns  # distinct, in the order in which they were met
    cdef int32_t[::1] last_edges  # by column
    cdef const double[::1] points, point_weights
    cdef double[:, ::1] products  # of all the columns' factors, at each point
    cdef double[:, ::1] inverses  # of the factor of the edge's column, if the row follows it
    # (follows - share) / factor, times the quadrature's weights. Row 0 is for `follows` of 0.
    cdef double[:, ::1] integrands

    def __cinit__(self, Py_ssize_t max_depth, Py_ssize_t n_columns, points, point_weights):
        fields = [("share", "f8"), ("column", "i4"), ("previous", "i4"), ("n_columns", "i4")]
        fields += [("follows", "u1"), ("row_goes_left", "u1")]
        self.edges = np.zeros(max_depth + 1, np.dtype(fields, align=True))
        self.columns = np.empty(max_depth + 1, np.int32)
        self.last_edges = np.full(n_columns, NONE, np.int32)
        self.points, self.point_weights = points, point_weights
        self.products, self.inverses, self.integrands = np.ones((3, max_depth + 1, len(points)))
        np.asarray(self.integrands)[0] = np.asarray(point_weights) / (np.asarray(points) - 1)

    cdef inline void shorten_to(self, Py_ssize_t depth) noexcept nogil:
        while self.depth > depth:
            self.last_edges[self.edges[self.depth].column] = self.edges[self.depth].previous
            self.depth -= 1

    cdef inline void extend(self, int32_t column, double share, bint follows) noexcept nogil:
        cdef Py_ssize_t k, depth = self.depth + 1, n_points = self.points.shape[0]
        cdef int32_t previous = self.last_edges[column], n_columns = self.edges[depth - 1].n_columns
        cdef bint followed = previous == NONE or self.edges[previous].follows
        cdef double factor, so_far = share
        if previous == NONE:
            self.columns[n_columns] = column
            n_columns += 1
        else:
            so_far *= self.edges[previous].share
        self.edges[depth] = Edge(so_far, column, previous, n_columns, followed and follows, False)
        self.last_edges[column], self.depth = depth, depth
        previous = max(previous, 0)  # the root's inverses are all 1
        if not followed:
            for k in range(n_points):
                self.products[depth, k] = self.products[depth - 1, k] * share
            return
        for k in range(n_points):
            factor = so_far * (1 - self.points[k]) + follows * self.points[k]
            self.products[depth, k] = (
                self.products[depth - 1, k] * self.inverses[previous, k] * factor
            )
            if follows:
                self.inverses[depth, k] = 1 / factor
                self.integrands[depth, k] = (1 - so_far) * self.point_weights[k] * (1 / factor)

    cdef inline double integral(self, Py_ssize_t depth) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self.points.shape[0]):
            total += self.products[self.depth, k] * self.integrands[depth, k]
        return total
