"""Splits of a categorical column into two sets of levels. reference/splits.py has the rules."""

cimport cython
from libc.math cimport floor, sqrt

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.draws cimport is_drawn_left, split_seed
from fasttree._core.search.node_stats cimport SUM, WEIGHT
from fasttree._core.search.subsets cimport MAX_SUBSET_LEVELS

# As in fasttree/reference/splits.py.
cdef double NEEDED_DEVIATIONS = 2
cdef double SHARE_TIE = 1e-6
cdef double MIN_LEVEL_SHARE = 1.1e-10


@cython.final
cdef class CategoricalSearch:
    """Fill `levels` with a column's sums before `add`, and again before `describe`."""

    def __cinit__(self, BestSplit best not None, Sorter sorter not None):
        self.best, self.stats, self.rules, self.sorter = best, best.stats, best.rules, sorter
        self.levels = Levels(self.stats)
        self.subsets = SubsetSearch(best, self.levels)
        self.left = new_array(self.stats.totals.shape[0], "i8")
        self.ordering_stats = new_array(self.rules.ordering_classes, "i4")

    cdef int add(self, int32_t order) except -1 nogil:
        """Adds the column's splits to the candidates."""
        cdef int32_t ordering, n_left
        cdef Py_ssize_t first, stat, n_stats = self.stats.n_stats
        if self.levels.n < 2:
            return 0
        if self.tests_levels and not self.is_worth_searching():
            return self.add_drawn(order)
        if self.is_exhaustive():
            return self.subsets.add(order)
        for ordering in range(self.choose_orderings()):
            self.order_levels(self.ordering_stats[ordering])
            for stat in range(n_stats):
                self.left[stat] = 0
            for n_left in range(1, self.levels.n):
                first = self.sorter.items[n_left - 1] * n_stats
                for stat in range(n_stats):
                    self.left[stat] += self.levels.sums[first + stat]
                self.best.add(&self.left[0], Candidate(0, 0, order, ordering, n_left, -1))
        return 0

    cdef int describe(self, const Candidate* winner, SplitInfo split) except -1 nogil:
        """Writes the winner's two sets to the split."""
        cdef Py_ssize_t i
        cdef uint64_t seed = split_seed(self.seed, split.column)
        split.reserve_levels(self.levels.n)
        if winner.variant == DRAWN:
            for i in range(self.levels.n):
                split.levels[i] = is_drawn_left(seed, i, self.levels.n)
        elif self.is_exhaustive():
            for i in range(self.levels.n):
                split.levels[i] = (2 * winner.variant + 1) >> i & 1
        else:
            self.choose_orderings()
            self.order_levels(self.ordering_stats[winner.variant])
            for i in range(self.levels.n):
                split.levels[self.sorter.items[i]] = i < winner.index
        self.levels.finish_split(split)
        return 0

    cdef int add_drawn(self, int32_t order) except -1 nogil:
        """Adds the one split that `splitter="random"` would try."""
        cdef uint64_t seed = split_seed(self.seed, self.best.request.columns[order])
        cdef Py_ssize_t level, stat, n_stats = self.stats.n_stats
        cdef sum_t is_left
        self.left[:n_stats] = 0
        for level in range(self.levels.n):
            is_left = is_drawn_left(seed, level, self.levels.n)
            for stat in range(n_stats):
                self.left[stat] += is_left * self.levels.sums[level * n_stats + stat]
        return self.best.add(&self.left[0], Candidate(0, 0, order, DRAWN, 0, -1))

    cdef bint is_worth_searching(self) noexcept nogil:
        """The best of many sets always looks good, so the levels must differ beyond chance."""
        cdef Py_ssize_t level, n_levels = self.levels.n
        if has_few_sets(n_levels, self.n_rows):
            return True
        for level in range(n_levels):
            if self.levels.weight_of(level) * self.stats.weight_unit < MIN_LEVEL_SHARE:
                return True
        cdef double needed = self.needed_share(self.effective_rows)
        return needed < 1 and self.explained_share() > needed

    cdef double needed_share(self, double effective_rows) noexcept nogil:
        """What the levels must explain. Below 1, it only rises with fewer effective rows."""
        # The mean and the variance of the share that noise explains, as in an analysis of variance.
        cdef double between = (self.levels.n - 1) * (self.n_rows / effective_rows)
        cdef double chance = between / (between + (self.n_rows - self.levels.n))
        cdef double variance = 2 * chance * (1 - chance) / (effective_rows + 1)
        return chance + NEEDED_DEVIATIONS * sqrt(variance) + SHARE_TIE

    cdef double explained_share(self) noexcept nogil:
        """The share of the node's variance, or of its Gini index, that lies between the levels."""
        cdef Py_ssize_t level, stat, n_stats = self.stats.n_stats
        cdef const sum_t* totals = &self.stats.totals[0]
        cdef const sum_t* sums
        cdef double weight, excess, squares, between = 0, total = 0
        cdef sum_t earlier = 0
        if self.stats.is_regression:
            for level in range(self.levels.n):
                sums = &self.levels.sums[level * n_stats]
                weight = sums[<int>WEIGHT] * self.stats.weight_unit
                excess = sums[<int>SUM] - weight * totals[<int>SUM]
                between += excess * excess / weight
            total = 2.0**60 * (self.stats.weight / self.stats.scale.weight) * (
                self.stats.moments.deviation / self.stats.scale.spread
                * (self.stats.scale.scale / self.stats.moments.scale)
            )  # the standard deviation, in the units of SUM
            return between / (total * total)
        for level in range(self.levels.n):
            sums = &self.levels.sums[level * n_stats]
            weight, squares = self.levels.weight_of(level) * self.stats.weight_unit, 0
            for stat in range(self.stats.n_weights):
                excess = sums[stat] - weight * totals[stat]
                squares += excess * excess
            between += squares / weight
        for stat in range(self.stats.n_weights):
            total, earlier = total + 2.0 * totals[stat] * earlier, earlier + totals[stat]
        return between / total

    cdef bint is_exhaustive(self) noexcept nogil:
        """One ordering is known to hold the best split, unless leaves have a minimum size."""
        return self.levels.n <= min(self.rules.exhaustive_levels, MAX_SUBSET_LEVELS) and (
            self.stats.n_weights > 2
            or self.rules.min_samples_leaf > 1 or self.rules.min_weight_leaf > 0
        )

    cdef Py_ssize_t choose_orderings(self) except -1 nogil:
        """Lists the largest classes, and returns their number."""
        cdef Py_ssize_t stat, n = self.stats.n_weights
        if n <= 2:
            self.ordering_stats[0] = n - 1
            return 1
        self.sorter.make_room(n)
        for stat in range(n):
            self.sorter.unsorted_items[stat] = stat
            self.sorter.unsorted_values[stat] = -floor(
                self.stats.totals[stat] * self.stats.weight_unit * self.rules.share_steps + 0.5
            )
        self.sorter.sort(n)
        n = min(n, self.rules.ordering_classes)
        for stat in range(n):
            self.ordering_stats[stat] = self.sorter.items[stat]
        return n

    cdef int order_levels(self, Py_ssize_t stat) except -1 nogil:
        """Leaves the levels in the sorter, by their mean or by their share of this class."""
        cdef double key
        cdef Py_ssize_t level, first
        self.sorter.make_room(self.levels.n)
        for level in range(self.levels.n):
            first = level * self.stats.n_stats
            if self.levels.has_averages and self.levels.is_light(level):
                key = self.levels.averages[first + stat]
            elif self.stats.is_regression:
                key = self.levels.sums[first + SUM] / (
                    self.levels.sums[first + WEIGHT] * self.stats.weight_unit
                )
            else:
                key = <double>self.levels.sums[first + stat] / self.levels.weight_of(level)
            if self.stats.is_regression:
                key -= self.stats.totals[<int>SUM]
                key *= self.rules.mean_steps * self.stats.sum_unit
            else:
                key *= self.rules.share_steps
            self.sorter.unsorted_items[level] = level
            self.sorter.unsorted_values[level] = floor(key + 0.5)
        self.sorter.sort(self.levels.n)
        return 0
