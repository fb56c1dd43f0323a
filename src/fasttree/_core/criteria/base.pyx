"""What the kernels need to know of a criterion.

Take a range whose rows weigh `k`, with the rows `L` on its left and `R` on its right. A split
inside it sends some of its rows to each side. The *cost* of a side is its weight times its
impurity, and a lower bound on the two costs is an upper bound on the gain.
"""

cimport cython
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class Lanes:
    def __cinit__(self, NodeStats stats not None, int simd_level):
        self.stats, self.simd_level = stats, simd_level
        self.left = np.zeros((min(stats.totals.shape[0], 64), LANE_STRIDE), np.int64)

    cdef int reserve(self) except -1 nogil:
        """Makes room for the statistics of the present node."""
        if self.stats.n_stats > self.left.shape[0]:
            with gil:
                self.left = np.zeros((self.stats.n_stats, LANE_STRIDE), np.int64)
        return 0


cdef class Criterion:
    """A subclass gives the impurity and `score`. The other defaults suit a criterion of classes."""

    def __cinit__(self, double tie):
        self.tie = tie

    def class_impurities(self, const double[:] shares):
        """What a class with each of these shares of a node adds to its impurity."""
        cdef double[::1] terms = np.empty(shares.shape[0])
        for i in range(shares.shape[0]):
            terms[i] = self.summed_impurity(shares[i], 1)
        return terms.base

    def mean_loss(self, double mean, double prediction):
        return self.leaf_loss(mean, 1, prediction)

    cdef double add_class(self, double impurity, double old, double new) noexcept nogil:
        """Classes: the impurity once a further class joins. `old` and `new` are shares of 1."""
        return 0

    cdef double class_term(self, double share) noexcept nogil:
        """Classes: what one class with this share of the node adds to its side's `terms`."""
        return 0

    cdef double side_cost(self, double share, double terms) noexcept nogil:
        """Classes: a side's share of the node times its impurity. Less is valid, only slow."""
        return 0

    cdef double impurity_of(
        self, const Node* node, double variance, const double* targets, const double* weights
    ) noexcept nogil:
        """Regression: the impurity of a node whose moments are set. `weights` may be NULL."""
        return 0

    cdef FixedPointScale scale_of(self, const Node* node) noexcept nogil:
        """The units in which the node's rows are summed."""
        return FixedPointScale(node.weight, 1, 0, 1, node.is_whole)

    cdef double gain_unit(self, const Node* node, double scale) noexcept nogil:
        """The impurity that a gain of 1 stands for, if the targets were multiplied by `scale`."""
        return 1

    cdef double max_gain(self, double impurity) noexcept nogil:
        """The gain of a split into two pure children; INFINITY if it is not known."""
        return impurity

    cdef double summed_impurity(self, double total, double weight) noexcept nogil:
        """What the rows of a leaf add to a tree's impurity, less what no tree changes.

        `total` is their weighted sum of targets, or the weight of one class, for that class's part.
        """
        return 0

    cdef double leaf_loss(self, double total, double weight, double prediction) noexcept nogil:
        """Regression: likewise, their loss under any prediction. It is linear in the two sums."""
        return 0

    cdef bint allows_leaf(self, double total) noexcept nogil:
        return True

    cdef void score(self, Lanes lanes) noexcept nogil:
        """Sets the gains, -1 for a forbidden split, and the bounds if they are wanted.

        INFINITY is a valid bound, only slow.
        """
        cdef Py_ssize_t j
        for j in range(lanes.n):
            lanes.gains[j], lanes.bounds[j] = -1, INFINITY

    cdef void screen(self, Screen screen) noexcept nogil:
        """Takes the screen's step. By default every split passes, which is valid but slow."""
        screen.pass_all()

    cdef double whole_impurity(self, const Py_ssize_t* ends, Py_ssize_t n) noexcept nogil:
        """Classes, if `scores_tallies`: from the whole weight up to the end of each of `n`."""
        return 0

    cdef void score_tallies(self, TalliedSplits* splits) noexcept nogil:
        """Sets their gains, if `scores_tallies`. That only adds speed."""
