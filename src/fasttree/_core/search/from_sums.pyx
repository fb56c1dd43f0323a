"""The split search for a caller in Python that has sums over rows, but not the rows."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.cpu cimport best_simd_level
from fasttree._core.common.node cimport FixedPointScale, Moments, Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport MISSING_RANK, sum_t
from fasttree._core.criteria.base cimport Criterion
from fasttree._core.search.best_split cimport BestSplit, Candidate
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.node_stats cimport REGRESSION_STATS, NodeStats
from fasttree._core.search.ranges cimport RANGES_AT_ONCE, Ranges, RangeSearch, before_range
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules

import numpy as np


def scale_of(Criterion criterion not None, double weight, moments=(1, 0, 1)):
    """The (weight, scale, center, spread) in which to sum a node's rows.

    `moments` are the (scale, mean, deviation) of its targets times that scale.
    """
    cdef Node node
    node.weight, node.moments = weight, Moments(moments[0], moments[1], moments[2])
    node.is_whole = False
    cdef FixedPointScale scale = criterion.scale_of(&node)
    return scale.weight, scale.scale, scale.center, scale.spread


@cython.final
cdef class SumSearch:
    """Call `begin`, add each column in ascending order, then `unresolved` and `decide`.

    The answer is exact once nothing is unresolved. Until then, begin again with finer ranges.
    """

    cdef NodeStats stats
    cdef BestSplit best
    cdef RangeSearch search
    cdef Ranges ranges
    cdef CategoricalSearch categories
    cdef dict level_sums
    cdef bint has_begun

    def __cinit__(
        self, Criterion criterion not None, SplitRules rules not None, Py_ssize_t n_classes,
        Py_ssize_t n_columns, bint is_weighted, simd_level=None,
    ):
        simd_level = best_simd_level() if simd_level is None else simd_level
        if not 0 <= simd_level <= best_simd_level():
            raise ValueError("this CPU lacks the SIMD level")
        if rules.is_monotonic and rules.monotonic_cst.shape[0] != n_columns:
            raise ValueError("there must be one monotonic constraint for each column")
        self.stats = NodeStats(n_classes, is_weighted, rules.min_samples_leaf)
        self.best = BestSplit(self.stats, criterion, rules, SearchRequest(n_columns), simd_level)
        self.search, self.ranges = RangeSearch(self.best), Ranges()
        self.categories = CategoricalSearch(self.best, Sorter(simd_level))

    @property
    def counts_rows(self):
        """Whether the last statistic is the number of rows; otherwise it is their weight."""
        return self.stats.counts_rows

    def begin(
        self, const sum_t[::1] totals not None, double weight, double impurity, moments=(1, 0, 1),
        scale=None, value_limits=(-INFINITY, INFINITY),
    ):
        """`totals` leave out the classes that the node lacks. `scale` may be an ancestor's."""
        cdef NodeStats stats = self.stats
        cdef Py_ssize_t n = totals.shape[0]
        if not (n == REGRESSION_STATS if stats.is_regression else 2 < n <= stats.totals.shape[0]):
            raise ValueError("the totals are not those of an impure node")
        own = scale_of(self.best.criterion, weight, moments)
        scale = scale or own
        stats.weight, stats.impurity = weight, impurity
        stats.moments = Moments(moments[0], moments[1], moments[2])
        stats.scale = FixedPointScale(scale[0], scale[1], scale[2], scale[3], False)
        stats.n_stats, stats.n_weights = n, 1 if stats.is_regression else n - 1
        stats.totals[:n] = totals
        stats.set_units(FixedPointScale(own[0], own[1], own[2], own[3], False))
        self.best.request.n_columns = 0
        self.best.request.min_value, self.best.request.max_value = value_limits
        self.ranges.reserve(n)
        self.search.begin()
        self.level_sums, self.has_begun = {}, True

    cdef int32_t order_of(self, int32_t column, Py_ssize_t n_stats) except -1:
        cdef SearchRequest request = self.best.request
        if not self.has_begun or n_stats != self.stats.n_stats:
            raise ValueError("the sums do not match the node's totals")
        if not (request.columns[request.n_columns - 1] if request.n_columns else -1) < column < (
            request.columns.shape[0] - 1
        ):
            raise ValueError("the columns must be the table's, in ascending order")
        request.columns[request.n_columns] = column
        request.n_columns += 1
        return request.n_columns - 1

    def add_ranges(
        self, int32_t column, const sum_t[:, :] sums not None,
        const uint8_t[:] is_mixed not None, const sum_t[::1] missing=None,
    ):
        """An ordered column: `sums[i]` is of its i-th range of values, which may be empty."""
        cdef int32_t order = self.order_of(column, sums.shape[1])
        cdef Py_ssize_t first, i, stat, n_stats = sums.shape[1], n = sums.shape[0]
        if is_mixed.shape[0] != n or missing is not None and missing.shape[0] != n_stats:
            raise ValueError("the ranges, their flags and the missing values do not match")
        cdef sum_t missing_size = 0 if missing is None else missing[n_stats - 1]
        while True:
            self.search.start_column(&missing[0] if missing_size else NULL)
            for first in range(0, n, RANGES_AT_ONCE):
                self.ranges.n = min(n - first, RANGES_AT_ONCE)
                for i in range(self.ranges.n):
                    self.ranges.is_mixed[i] = is_mixed[first + i] != 0
                    for stat in range(n_stats):
                        self.ranges.sums[stat, i] = sums[first + i, stat]
                self.search.add(self.ranges, before_range(order, first, missing_size), 1)
            if not missing_size:
                return
            missing_size = 0

    def add_levels(self, int32_t column, codes, const sum_t[:, :] sums not None):
        """A categorical column: its levels that hold rows, ascending, and last -1 for missing."""
        cdef int32_t order = self.order_of(column, sums.shape[1])
        self.level_sums[column] = np.asarray(codes, np.int32), sums
        self.search.bound()
        self.load_levels(column)
        self.categories.add(order)
        self.best.score()

    cdef int load_levels(self, int32_t column) except -1:
        cdef const int32_t[:] codes
        cdef const sum_t[:, :] sums
        cdef sum_t* level
        cdef Py_ssize_t i, stat
        codes, sums = self.level_sums[column]
        if codes.shape[0] != sums.shape[0]:
            raise ValueError("there must be one row of sums for each level")
        self.categories.levels.begin(codes.shape[0])
        for i in range(codes.shape[0]):
            level = self.categories.levels.add(MISSING_RANK if codes[i] < 0 else codes[i])
            for stat in range(sums.shape[1]):
                level[stat] = sums[i, stat]
        return 0

    def unresolved(self):
        """The columns, range indexes and bounds of the ranges that may hide a better split.

        A range is listed once for each side that missing values may take.
        """
        self.search.bound()
        cdef double to_beat = self.best.gain_to_beat()
        cdef Py_ssize_t k
        cdef list listed = [
            k for k in range(self.search.n_unresolved) if self.search.unresolved[k].bound >= to_beat
        ]
        found = np.asarray(self.search.unresolved.base)[listed]
        columns = np.asarray(self.best.request.columns)[found["before"]["order"]]
        return columns, found["before"]["index"], found["bound"]

    def decide(self):
        """(gain, column, missing_go_to_left, rule), or None if no split is allowed.

        The rule of an ordered column is the index of a range: those before it go left. That of a
        categorical column is whether each level goes left, without the missing one.
        """
        cdef SplitInfo split = SplitInfo()
        cdef Candidate winner
        self.search.bound()
        if not (self.has_begun and self.best.decide(split, &winner)):
            return None
        rule = winner.index
        if split.column in self.level_sums:
            self.load_levels(split.column)
            self.categories.describe(&winner, split)
            rule = np.asarray(split.levels)[:split.n_levels] & 1 == 1
        return split.gain, split.column, split.missing_left, rule
