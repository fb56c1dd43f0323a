"""What the search minimises: the binned rows, the loss of a leaf, and the limits on a split."""

cimport cython
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class Objective:
    """Never changed once made, so threads share it. Weights and limits are in the same units.

    Losses and impurities are sums over rows, less terms that are the same for every tree.
    """

    def __init__(
        self, *, bins, n_bins, is_categorical, monotonic_cst, target, weights, n_classes, costs,
        Criterion criterion not None, min_samples_split, min_samples_leaf, min_leaf_weight,
        min_decrease, impurity_share,
    ):
        self.bins, self.n_bins, self.is_categorical = bins, n_bins, is_categorical
        self.monotonic_cst, self.weights = monotonic_cst, weights
        self.labels = target if n_classes else np.empty(0, np.int32)
        self.targets = np.empty(0) if n_classes else target
        self.n_classes, self.n_sums = n_classes, SUMS + max(n_classes, 1)
        self.has_costs = costs is not None
        self.costs = costs if self.has_costs else np.empty((0, 0))
        self.criterion = criterion
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_leaf_weight, self.min_decrease = min_leaf_weight, min_decrease
        self.impurity_share = impurity_share

    cdef double impurity(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil:
        cdef double result = 0
        cdef Py_ssize_t k
        for k in range(SUMS, self.n_sums):
            if sums[node, k] != 0:
                result += self.criterion.summed_impurity(sums[node, k], sums[node, <int>WEIGHT])
        return result

    cdef double leaf_loss(
        self, double[:, ::1] sums, Py_ssize_t node, double lower, double upper, double* prediction
    ) noexcept nogil:
        """Of the node's best prediction, a number or a class, once its mean is clipped."""
        cdef double weight = sums[node, <int>WEIGHT], total = sums[node, <int>SUMS]
        cdef double mean = self.mean(sums, node), clipped = min(max(mean, lower), upper)
        cdef double loss, lowest = INFINITY
        cdef Py_ssize_t predicted, actual
        prediction[0] = clipped
        if self.criterion.is_regression:
            return self.criterion.leaf_loss(total, weight, clipped)

        cdef Py_ssize_t first = 0, stop = self.n_classes
        if clipped != mean:  # two classes, and the clipped share picks one
            if self.has_costs:
                first = (1 - clipped) * (self.costs[0, 1] - self.costs[0, 0]) < clipped * (
                    self.costs[1, 0] - self.costs[1, 1]
                )
            else:
                first = clipped > 0.5
            stop = first + 1
        for predicted in range(first, stop):
            if self.has_costs:
                loss = 0
                for actual in range(self.n_classes):
                    loss += sums[node, SUMS + actual] * self.costs[actual, predicted]
            else:
                loss = weight - sums[node, SUMS + predicted]
            if loss < lowest:
                lowest, prediction[0] = loss, predicted
        return lowest

    cdef bint allows_leaf(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil:
        return (
            sums[node, <int>COUNT] >= self.min_samples_leaf
            and sums[node, <int>WEIGHT] >= self.min_leaf_weight
            and self.criterion.allows_leaf(sums[node, <int>SUMS])
        )
