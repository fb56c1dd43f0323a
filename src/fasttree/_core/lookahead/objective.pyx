"""What the search minimises: the binned rows, the loss of a leaf, and the limits on a split."""

cimport cython
from libc.math cimport INFINITY, log, log2

import numpy as np

IMPURITIES = {"entropy": ENTROPY, "gini": GINI, "squared_error": SQUARED_ERROR, "poisson": POISSON}


@cython.final
cdef class Objective:
    """Never changed once made, so threads share it. Weights and limits are in the same units.

    Losses and impurities are sums over rows, less terms that are the same for every tree.
    """

    def __init__(
        self, *, bins, n_bins, is_categorical, monotonic_cst, target, weights, n_classes, costs,
        criterion, min_samples_split, min_samples_leaf, min_leaf_weight, min_decrease,
        impurity_share,
    ):
        self.bins, self.n_bins, self.is_categorical = bins, n_bins, is_categorical
        self.monotonic_cst, self.weights = monotonic_cst, weights
        self.labels = target if n_classes else np.empty(0, np.int32)
        self.targets = np.empty(0) if n_classes else target
        self.n_classes, self.n_sums = n_classes, SUMS + max(n_classes, 1)
        self.has_costs = costs is not None
        self.costs = costs if self.has_costs else np.empty((0, 0))
        self.kind = IMPURITIES[criterion]
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_leaf_weight, self.min_decrease = min_leaf_weight, min_decrease
        self.impurity_share = impurity_share

    cdef double impurity(self, double[:, ::1] sums, Py_ssize_t node) noexcept nogil:
        cdef double weight = sums[node, <int>WEIGHT], total = sums[node, <int>SUMS], result = 0
        cdef Py_ssize_t k
        if self.kind == SQUARED_ERROR:
            return -total * total / weight
        if self.kind == POISSON:
            return -total * log(total / weight) if total > 0 else 0
        for k in range(SUMS, self.n_sums):
            if sums[node, k] > 0:
                if self.kind == GINI:
                    result += sums[node, k] * (1 - sums[node, k] / weight)
                else:
                    result -= sums[node, k] * log2(sums[node, k] / weight)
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
        if self.kind == SQUARED_ERROR:
            return clipped * (clipped * weight - 2 * total)
        if self.kind == POISSON:
            return clipped * weight - (total * log(clipped) if total > 0 else 0)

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
            and (self.kind != POISSON or sums[node, <int>SUMS] > 0)
        )
