"""Tries every split of a few levels into two sets.

The first level goes left, and level i goes with it if a mask has bit i - 1.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fasttree._core.common.buffers cimport new_array
from fasttree._core.search.best_split cimport Candidate
from fasttree._core.search.screen cimport WINDOW, find_top, steps_below

cdef enum:
    MIN_SCREENED = 31  # masks; fewer are scored faster than they are screened


@cython.final
cdef class SubsetSearch:
    def __cinit__(self, BestSplit best not None, Levels levels not None):
        self.best, self.stats, self.levels = best, best.stats, levels
        self.screen = Screen(self.stats, best.lanes.simd_level)
        self.left = new_array(self.stats.totals.shape[0], "i8")

    cdef int add(self, int32_t order) except -1 nogil:
        """Adds the subsets that could win to the candidates."""
        cdef Py_ssize_t i, _round, n_masks = (1 << (self.levels.n - 1)) - 1
        if n_masks < MIN_SCREENED:
            for i in range(n_masks):
                self.add_mask(order, i)
            return 0

        self.screen.reserve(n_masks + 1)
        self.screen.n, self.screen.n_rounded = n_masks, self.levels.n
        self.bound_masks()
        cdef int32_t lowest = self.screen.top - WINDOW, highest = INT32_MAX
        for _round in range(2):  # the first nearly always lifts the gain to beat above the rest
            lowest = max(lowest, steps_below(self.best.gain_to_beat()))
            self.screen.list_between(lowest, highest)
            for i in range(self.screen.n_listed):
                self.add_mask(order, self.screen.shortlist[i])
            self.best.score()
            lowest, highest = 0, lowest
        return 0

    cdef int add_mask(self, int32_t order, int32_t mask) except -1 nogil:
        cdef Py_ssize_t level, stat, n_stats = self.stats.n_stats
        for stat in range(n_stats):
            self.left[stat] = self.levels.sums[stat]
        for level in range(1, self.levels.n):
            if mask >> (level - 1) & 1:
                for stat in range(n_stats):
                    self.left[stat] += self.levels.sums[level * n_stats + stat]
        return self.best.add(&self.left[0], Candidate(0, 0, order, mask, 0, -1))

    cdef void bound_masks(self) noexcept nogil:
        cdef int32_t first_total
        cdef Py_ssize_t level, stat
        for stat in range(0, self.stats.n_weights, 2):
            for level in range(self.levels.n):
                self.terms[level] = self.levels.screened(level, stat)
            first_total = self.sum_by_mask(&self.screen.firsts[0])
            for level in range(self.levels.n):
                self.terms[level] = self.levels.screened(level, stat + 1)
            self.screen.begin_pair(stat, first_total, self.sum_by_mask(&self.screen.seconds[0]))
            self.best.criterion.screen(self.screen)
        if self.best.rules.min_samples_leaf > 1:
            self.forbid_small_leaves()

    cdef int32_t sum_by_mask(self, int32_t* sums) noexcept nogil:
        """Each level's term doubles the table of sums. Returns the sum of all."""
        cdef Py_ssize_t level, mask, half = 1
        cdef int32_t term
        sums[0] = self.terms[0]
        for level in range(1, self.levels.n):
            term = self.terms[level]
            for mask in range(half):
                sums[half + mask] = sums[mask] + term
            half *= 2
        return sums[half - 1]

    cdef void forbid_small_leaves(self) noexcept nogil:
        """Lowers their bounds, so that the top bound is that of an allowed split."""
        cdef Py_ssize_t level, mask, n_stats = self.stats.n_stats
        cdef int32_t size, fewest = self.best.rules.min_samples_leaf
        if self.stats.totals[n_stats - 1] > INT32_MAX:
            return
        for level in range(self.levels.n):
            self.terms[level] = self.levels.sums[level * n_stats + n_stats - 1]
        cdef int32_t most = self.sum_by_mask(&self.screen.firsts[0]) - fewest
        for mask in range(self.screen.n):
            size = self.screen.firsts[mask]
            self.screen.bounds[mask] |= -((size < fewest) | (size > most))
        find_top(self.screen)
