"""The mean distance from the median. No sums decide it, so growth/median_splits searches for it.

A tree's rows must be in ascending order of target. Partitions are stable, so each node's are too.
"""

from fasttree._core.common.median cimport spread_of
from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.criteria.base cimport Criterion


cdef class AbsoluteError(Criterion):
    def __cinit__(self, double tie):
        self.is_regression, self.target_power = True, 1

    cdef double impurity_of(
        self, const Node* node, double variance, const double* targets, const double* weights
    ) noexcept nogil:
        return spread_of(targets, weights, NULL, node.n_rows, 0).error

    cdef FixedPointScale scale_of(self, const Node* node) noexcept nogil:
        """A forest tests levels by their means, whatever the criterion."""
        return FixedPointScale(
            node.weight, node.moments.scale, node.moments.mean, node.moments.deviation,
            node.is_whole,
        )

    cdef double gain_unit(self, const Node* node, double scale) noexcept nogil:
        return node.impurity * scale

    cdef double max_gain(self, double impurity) noexcept nogil:
        return 1
