"""The split search for a caller in Python that has sums over rows, but not the rows.

The sums come as lines, one for each range of values or level. A line has the four statistics of
regression, or the weight of every class, which a count of the rows may follow. A *histogram* is a
column's lines, of which the last is for missing values.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport best_simd_level
from fasttree._core.common.node cimport FixedPointScale, Moments, Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport MISSING_RANK, sum_t
from fasttree._core.criteria.base cimport Criterion
from fasttree._core.search.best_split cimport BestSplit, Candidate
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.inheritance cimport are_fine_enough
from fasttree._core.search.node_stats cimport REGRESSION_STATS, NodeStats
from fasttree._core.search.ranges cimport RANGES_AT_ONCE, Ranges, RangeSearch, before_range
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules

from bisect import bisect_right

import numpy as np


cdef Node node_of(double weight, moments, bint is_whole):
    cdef Node node
    node.weight, node.is_whole = weight, is_whole
    node.moments = Moments(moments[0], moments[1], moments[2])
    return node


def scale_of(Criterion criterion not None, double weight, moments, bint is_whole, inherited=None):
    """The fields of the `FixedPointScale` in which to sum a node's rows.

    `moments` are the (scale, mean, deviation) of its targets times that scale. An `inherited` scale
    is returned itself, if it is still fine enough.
    """
    cdef Node node = node_of(weight, moments, is_whole)
    cdef FixedPointScale scale
    if inherited is not None:
        scale = FixedPointScale(inherited[0], inherited[1], inherited[2], inherited[3], is_whole)
        if are_fine_enough(&scale, &node, criterion):
            return inherited
    scale = criterion.scale_of(&node)
    return scale.weight, scale.scale, scale.center, scale.spread, is_whole


def class_impurities(Criterion criterion not None, const double[:, ::1] weights not None):
    """Of nodes with these weights of their classes, rounded as `TreeRows` does."""
    cdef double[::1] impurities = np.zeros(weights.shape[0])
    cdef Py_ssize_t node, label
    cdef double old, new
    for node in range(weights.shape[0]):
        old = 0
        for label in range(weights.shape[1]):
            new = weights[node, label]
            if old and new:
                impurities[node] = criterion.add_class(
                    impurities[node], old / (old + new), new / (old + new)
                )
            old += new
    return impurities.base


def held_lines(const sum_t[:, ::1] sums not None):
    """The indexes of the lines that hold rows."""
    cdef int32_t[::1] held = new_array(sums.shape[0] + 1, "i4")
    cdef Py_ssize_t i, stat, n = 0
    cdef sum_t bits
    for i in range(sums.shape[0]):
        bits = 0
        for stat in range(sums.shape[1]):
            bits |= sums[i, stat]
        held[n], n = i, n + (bits != 0)
    return held.base[:n]


@cython.final
cdef class SumSearch:
    """Call `begin`, and add the columns; of equal splits, the last column's wins.

    Then `add_finer` ranges for as long as any are `unresolved`, and `decide`.
    """

    cdef NodeStats stats
    cdef BestSplit best
    cdef RangeSearch search
    cdef Ranges ranges
    cdef CategoricalSearch categories
    cdef dict level_sums
    cdef sum_t[::1] line  # the statistics of the line that was last read
    # Each range gets a number as it is added. These are the runs of them that were last added: the
    # first one's number; and its line, the sums, the ends, the column, and the bin that holds the
    # run or -1 for a run of bins.
    cdef list firsts, runs
    cdef Py_ssize_t n_ranges, n_sums, first_open

    def __cinit__(
        self, Criterion criterion not None, SplitRules rules not None, Py_ssize_t n_classes,
        Py_ssize_t n_columns, bint is_weighted, bint tests_levels=False, simd_level=None,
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
        self.categories.tests_levels = tests_levels
        self.line = new_array(self.stats.totals.shape[0], "i8")

    def begin(
        self, const sum_t[:, ::1] histogram not None, double weight, double impurity, moments,
        scale, value_limits=(-INFINITY, INFINITY), uint64_t seed=0, Py_ssize_t n_rows=0,
        double effective_rows=0,
    ):
        """`histogram` is any of the node's. Its `scale` may be an ancestor's."""
        cdef NodeStats stats = self.stats
        cdef Py_ssize_t i, stat, n = 0, n_classes = stats.classes.shape[0] - 1
        self.n_sums = 0
        if histogram.shape[1] != REGRESSION_STATS if stats.is_regression else not (
            stats.counts_rows <= histogram.shape[1] - n_classes <= 1
        ):
            raise ValueError("the sums do not suit the target")
        for stat in range(n_classes):
            for i in range(histogram.shape[0]):
                if histogram[i, stat]:
                    stats.classes[n], n = stat, n + 1
                    break
        if not stats.is_regression and n < 2:
            raise ValueError("the sums are not those of an impure node")
        self.n_sums, stats.n_weights = histogram.shape[1], 1 if stats.is_regression else n
        stats.n_stats = REGRESSION_STATS if stats.is_regression else n + 1
        stats.totals[:] = 0
        for i in range(histogram.shape[0]):
            self.read(&histogram[i, 0])
            for stat in range(stats.n_stats):
                stats.totals[stat] += self.line[stat]
        cdef Node node = node_of(weight, moments, scale[4])
        stats.weight, stats.impurity, stats.moments = weight, impurity, node.moments
        stats.scale = FixedPointScale(scale[0], scale[1], scale[2], scale[3], scale[4])
        stats.set_units(self.best.criterion.scale_of(&node))
        self.categories.seed, self.categories.n_rows = seed, n_rows
        self.categories.effective_rows = effective_rows
        self.best.request.n_columns = self.n_ranges = self.first_open = 0
        self.best.request.min_value, self.best.request.max_value = value_limits
        self.ranges.reserve(stats.n_stats)
        self.search.begin()
        self.level_sums, self.firsts, self.runs = {}, [], []

    cdef sum_t read(self, const sum_t* sums) noexcept:
        """Sets `line`, without the classes that the node lacks. Returns its rows, or more."""
        cdef Py_ssize_t stat, n = self.stats.n_weights
        cdef sum_t weight = 0
        if self.stats.is_regression:
            for stat in range(<int>REGRESSION_STATS):
                self.line[stat] = sums[stat]
            return sums[REGRESSION_STATS - 1]
        for stat in range(n):
            self.line[stat] = sums[self.stats.classes[stat]]
            weight += self.line[stat]
        self.line[n] = sums[self.n_sums - 1] if self.stats.counts_rows else weight
        return sums[self.n_sums - 1] if self.n_sums == self.stats.classes.shape[0] else weight

    cdef int32_t order_of(self, int32_t column, Py_ssize_t n_sums) except -1:
        cdef SearchRequest request = self.best.request
        cdef Py_ssize_t n_columns = request.columns.shape[0] - 1
        if not n_sums == self.n_sums > 0:
            raise ValueError("the sums do not match the node's")
        if not 0 <= column < n_columns or request.n_columns == n_columns:
            raise ValueError("the columns must be the table's")
        request.columns[request.n_columns] = column
        request.n_columns += 1
        return request.n_columns - 1

    cdef int add_lines(
        self, const sum_t[:, ::1] sums, const double[:, ::1] ends, Py_ssize_t start,
        Py_ssize_t stop, Py_ssize_t number, Candidate before,
    ) except -1:
        """Neighbouring ranges, of which the first gets this number."""
        cdef Py_ssize_t i, stat
        cdef double below = before.below
        cdef sum_t size
        while start < stop:
            self.ranges.n = min(stop - start, RANGES_AT_ONCE)
            before.index, before.below = number, below
            for i in range(self.ranges.n):
                size = self.read(&sums[start, 0])
                for stat in range(self.stats.n_stats):
                    self.ranges.sums[stat, i] = self.line[stat]
                self.ranges.is_mixed[i] = ends[start, 0] < ends[start, 1] and size > 1
                self.ranges.highest[i] = ends[start, 1]
                below = ends[start, 1] if size else below
                start, number = start + 1, number + 1
            self.search.add(self.ranges, before, 1)
        return 0

    def add_bins(self, int32_t column, sums, bin_ends):
        """An ordered column's histogram. The ends bound each bin's values, from below and above."""
        cdef const sum_t[:, ::1] histogram = sums
        cdef const double[:, ::1] ends = bin_ends
        cdef int32_t order = self.order_of(column, sums.shape[1])
        cdef Py_ssize_t n = len(bin_ends), first = self.n_ranges
        if histogram.shape[0] != n + 1 or ends.shape[1] != 2:
            raise ValueError("each bin needs its two ends")
        self.firsts.append(first)
        self.runs.append((0, sums, bin_ends, column, -1))
        self.n_ranges += n
        if self.read(&histogram[n, 0]):
            self.search.start_column(&self.line[0])
            before = before_range(order, 0, self.line[self.stats.n_stats - 1])
            self.add_lines(histogram, ends, 0, n, first, before)
        self.search.start_column(NULL)
        self.add_lines(histogram, ends, 0, n, first, before_range(order, 0, 0))

    def add_split(self, int32_t column, const sum_t[::1] left not None):
        """One split of an ordered column, by the line of the rows that it sends left."""
        cdef int32_t order = self.order_of(column, left.shape[0])
        self.search.bound()
        self.read(&left[0])
        self.best.add(&self.line[0], Candidate(0, 0, order, 0, 0, -1))
        self.best.score()

    def add_levels(self, int32_t column, const sum_t[:, ::1] histogram not None, bint is_drawn):
        """A categorical column: its best split, or with `is_drawn` a random one."""
        cdef int32_t order = self.order_of(column, histogram.shape[1])
        self.level_sums[column] = np.array(histogram)
        self.search.bound()
        self.load_levels(column)
        if not is_drawn:
            self.categories.add(order)
        elif self.categories.levels.n > 1:
            self.categories.add_drawn(order)
        self.best.score()

    cdef int load_levels(self, int32_t column) except -1:
        cdef const sum_t[:, ::1] histogram = self.level_sums[column]
        cdef Py_ssize_t code, stat, n = histogram.shape[0]
        cdef sum_t* level
        self.categories.levels.begin(n)
        for code in range(n):
            if self.read(&histogram[code, 0]):
                level = self.categories.levels.add(MISSING_RANK if code == n - 1 else code)
                for stat in range(self.stats.n_stats):
                    level[stat] = self.line[stat]
        return 0

    def open_bounds(self):
        """The numbers of the ranges that may hide a better split, and their bounds.

        A range is listed once for each side that missing values may take.
        """
        cdef Py_ssize_t k
        self.search.bound()
        cdef double to_beat = self.best.gain_to_beat()
        return [
            (self.search.unresolved[k].before.index, self.search.unresolved[k].bound)
            for k in range(self.first_open, self.search.n_unresolved)
            if self.search.unresolved[k].bound >= to_beat
        ]

    def unresolved(self):
        """Those ranges' ascending numbers; and for each its two ends, bin, column and rows or more.

        It is None if there are none.
        """
        runs, self.runs = self.runs, None  # they are parts of large arrays
        if not (numbers := sorted({number for number, _ in self.open_bounds()})):
            return None
        cdef double[:, ::1] found = np.empty((len(numbers), 5))
        cdef const sum_t[:, ::1] sums
        cdef const double[:, ::1] ends
        cdef Py_ssize_t i, line, start = 0, column = 0, holder = 0, run = -1
        for i, number in enumerate(numbers):
            if (at := bisect_right(self.firsts, number) - 1) != run:
                run = at
                start, sums, ends, column, holder = runs[at]
            line = start + number - self.firsts[run]
            found[i, 0], found[i, 1] = ends[line, 0], ends[line, 1]
            found[i, 2], found[i, 3] = line if holder < 0 else holder, column
            found[i, 4] = self.read(&sums[line, 0])
        return numbers, found.base

    def add_finer(
        self, list numbers not None, ranges, list starts not None, finer_sums, finer_ends
    ):
        """The parts of all that were `unresolved`. Those of the i-th start at line `starts[i]`."""
        cdef const sum_t[:, ::1] sums = finer_sums
        cdef const double[:, ::1] ends = finer_ends
        cdef Py_ssize_t i, k, n_listed = self.search.n_unresolved
        cdef Py_ssize_t shift = self.n_ranges - starts[0]
        if not (
            len(starts) == len(numbers) + 1 and starts == sorted(starts) and starts[0] >= 0
            and max(starts) <= len(finer_sums) == len(finer_ends)
            and sums.shape[1] == self.n_sums and ends.shape[1] == 2
        ):
            raise ValueError("the parts do not match the ranges")
        self.firsts, self.n_ranges = [start + shift for start in starts], max(starts) + shift
        self.runs = [
            (start, finer_sums, finer_ends, column, holder)
            for start, (holder, column) in zip(starts, ranges[:, 2:4].astype(int).tolist())
        ]
        places = {number: place for place, number in enumerate(numbers)}
        for k in range(self.first_open, n_listed):
            if self.search.unresolved[k].bound >= self.best.gain_to_beat():
                i = places[self.search.unresolved[k].before.index]
                self.search.start_inside(k)
                self.add_lines(
                    sums, ends, starts[i], starts[i + 1], self.firsts[i],
                    self.search.unresolved[k].before,
                )
        self.first_open = n_listed

    def decide(self):
        """(gain, column, missing_go_to_left, rule), or None if no split is allowed.

        The rule of an ordered column is a value up to which rows go left. That of a categorical
        column is twice each level that the node holds, plus one if it goes left.
        """
        cdef SplitInfo split = SplitInfo()
        cdef Candidate winner
        self.search.bound()
        if not (self.n_sums and self.best.decide(split, &winner)):
            return None
        rule = winner.below
        if split.column in self.level_sums:
            self.load_levels(split.column)
            self.categories.describe(&winner, split)
            rule = np.array(split.levels[:split.n_levels])
        return split.gain, split.column, split.missing_left, rule

    def decrease(self, double gain, double tree_weight):
        """What this gain takes off the tree's impurity, rounded as in `Splitter`."""
        cdef Node node
        node.moments = self.stats.moments
        return gain * (self.stats.weight / tree_weight) * self.best.criterion.gain_unit(&node, 1)
