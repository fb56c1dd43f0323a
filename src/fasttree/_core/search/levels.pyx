"""The sums of a categorical column's levels."""

cimport cython

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.search.node_stats cimport SUM, WEIGHT
from fasttree._core.search.screen cimport WHOLE

cdef double LIGHT_SHARE = 2.0**-25  # of the scale's weight


@cython.final
cdef class Levels:
    def __cinit__(self, NodeStats stats not None):
        self.stats = stats
        self.codes, self.sums = new_array(0, "i4"), new_array(0, "i8")

    cdef int begin(self, Py_ssize_t max_levels) except -1 nogil:
        cdef Py_ssize_t n_sums = max_levels * self.stats.n_stats
        self.n, self.has_averages = 0, False
        if max_levels > self.codes.shape[0] or n_sums > self.sums.shape[0]:
            with gil:
                self.codes = new_array(max(2 * max_levels, self.codes.shape[0]), "i4")
                self.averages = new_array(max(n_sums + n_sums // 2, self.sums.shape[0]), "f8")
                self.sums = new_array(self.averages.shape[0], "i8")
        return 0

    cdef sum_t* add(self, int32_t code) noexcept nogil:
        """Returns the new level's sums, zeroed, for the caller to fill."""
        cdef Py_ssize_t stat, first = self.n * self.stats.n_stats
        for stat in range(self.stats.n_stats):
            self.sums[first + stat] = 0
        self.codes[self.n] = code
        self.n += 1
        return &self.sums[first]

    cdef sum_t weight_of(self, Py_ssize_t level) noexcept nogil:
        cdef Py_ssize_t stat, n_stats = self.stats.n_stats
        cdef sum_t weight = 0
        if not self.stats.counts_rows:
            return self.sums[level * n_stats + n_stats - 1]
        for stat in range(self.stats.n_weights):
            weight += self.sums[level * n_stats + stat]
        return weight

    cdef bint is_light(self, Py_ssize_t level) noexcept nogil:
        """Whether fixed point is too coarse to order the level, so that its rows are needed."""
        if not self.stats.is_weighted:
            return False
        if not self.stats.scale.is_whole:
            return self.weight_of(level) < LIGHT_SHARE * 2.0**61
        # Whole weights are exact, but their products with the targets are not.
        return self.stats.is_regression and (
            self.weight_of(level) < LIGHT_SHARE * self.stats.scale.weight
        )

    cdef int32_t screened(self, Py_ssize_t level, Py_ssize_t stat) noexcept nogil:
        """One of a level's statistics in the screen's units; 0 past the last class."""
        cdef Py_ssize_t first = level * self.stats.n_stats
        if self.stats.is_regression and stat == SUM:
            return <int32_t>(WHOLE * (
                self.sums[first + SUM] * self.stats.sum_unit
                + self.sums[first + WEIGHT] * self.stats.weight_unit * self.stats.center_shift
            ))
        if stat >= self.stats.n_weights:
            return 0
        return <int32_t>(self.sums[first + stat] * self.stats.weight_unit * WHOLE)

    cdef void finish_split(self, SplitInfo split) noexcept nogil:
        """`split.levels` tells the two sets apart by 0 and 1. The first level's set goes left."""
        cdef Py_ssize_t i, n = self.n
        cdef int32_t swap = not split.levels[0]
        for i in range(n):
            split.levels[i] = 2 * self.codes[i] + (split.levels[i] ^ swap)
        split.saw_missing = self.codes[n - 1] == MISSING_RANK
        split.missing_left = split.saw_missing and split.levels[n - 1] & 1
        split.n_levels = n - split.saw_missing
