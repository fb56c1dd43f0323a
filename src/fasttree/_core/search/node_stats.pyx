"""The totals of the node being searched, in fixed point.

Integer sums are exact. So a histogram minus one child's is exactly the other's, and no division
of the rows among threads or partitions changes a sum. The units come from the node's float weight
and moments, whose last bits do depend on the order of the rows; the tie tolerance absorbs that.
"""

cimport cython

from fasttree._core.common.buffers cimport new_array


@cython.final
cdef class NodeStats:
    """Fill in the node's description and `totals`, then call `set_units`."""

    def __cinit__(self, Py_ssize_t n_classes, bint is_weighted, Py_ssize_t min_samples_leaf):
        """`n_classes` is 0 in regression."""
        self.is_regression, self.is_weighted = n_classes == 0, is_weighted
        self.counts_rows = self.is_regression or is_weighted and min_samples_leaf > 1
        self.totals = new_array(max(n_classes + 1, REGRESSION_STATS), "i8")
        self.classes = new_array(n_classes + 1, "i4")
        self.stat_of_class = new_array(n_classes + 1, "i4")
        self.class_ends = new_array(n_classes + 1, "i4")

    cdef void set_units(self, FixedPointScale own) noexcept nogil:
        """`own` is the scale that the criterion gives this very node."""
        cdef sum_t weight = 0
        cdef Py_ssize_t stat
        cdef double spread
        for stat in range(self.n_weights):
            weight += self.totals[stat]
        self.weight_unit = 1.0 / weight
        if self.is_regression:
            spread = spread_in(&self.scale, own)
            self.sum_unit = 2.0**-60 * (self.scale.weight / self.weight) / spread
            self.squares_unit = self.sum_unit / spread
            # A center is either 0 or the mean, which the totals give more precisely.
            self.center_shift = 0
            if own.center != 0 or self.scale.center != 0:
                self.center_shift = -self.totals[<int>SUM] * self.sum_unit
