"""Finds where the best split cannot be, from sums over ranges of values. It reads no rows.

The edge between two ranges is a real split, and gets its exact gain. Inside a range, a bound caps
the gain of every split. A range whose bound reaches the best gain is *unresolved*: the caller cuts
it into finer ranges and adds those, until none is left.
"""

cimport cython
from libc.stdint cimport int16_t

from fasttree._core.common.buffers cimport dtype_of, enlarged, new_array

import numpy as np

cdef Unresolved probe
cdef object UNRESOLVED = dtype_of(<Unresolved[:1]>&probe)


@cython.final
cdef class Ranges:
    def __cinit__(self):
        self.sums = np.empty((4, MAX_RANGES), np.int64)

    cdef int reserve(self, Py_ssize_t n_stats) except -1 nogil:
        if n_stats > self.sums.shape[0]:
            with gil:
                self.sums = np.empty((n_stats, MAX_RANGES), np.int64)
        return 0


@cython.final
cdef class RangeSearch:
    """After `begin`: `start_column` or `start_inside`, `add` its ranges, and at last `bound`.

    Call `bound` before anything else adds candidates, since they share the lanes.
    """

    def __cinit__(self, BestSplit best not None):
        self.best, self.stats = best, best.stats
        self.left = new_array(self.stats.totals.shape[0], "i8")
        self.unresolved = new_array(4 * LANES, UNRESOLVED)
        self.unresolved_left = new_array(16 * LANES, "i8")

    cdef int begin(self) except -1 nogil:
        self.n_unresolved = 0
        return self.best.begin()

    cdef void start_column(self, const sum_t* missing) noexcept nogil:
        """The next ranges start a column. `missing` is NULL, or the missing values to send left."""
        cdef Py_ssize_t stat
        for stat in range(self.stats.n_stats):
            self.left[stat] = missing[stat] if missing else 0

    cdef void start_inside(self, Py_ssize_t unresolved) noexcept nogil:
        """The next ranges are the parts of this unresolved one."""
        self.start_column(&self.unresolved_left[unresolved * self.stats.n_stats])

    cdef int add(self, Ranges ranges, Candidate before, int step) except -1 nogil:
        """Adds the edges of up to RANGES_AT_ONCE ranges. Range `i` is `before.index + i * step`.

        An empty range gets no lane: with sizes 0 4 0 3, the lanes hold 0, 4 and 7 rows.
        """
        cdef int16_t held[LANES]
        cdef Py_ssize_t i, stat, n = 0, size = self.stats.n_stats - 1
        for i in range(ranges.n):
            held[n] = i
            n += ranges.sums[size, i] > 0
        if n == 0:
            return 0
        if self.best.lanes.n + n + 1 > LANES:
            self.bound()
        cdef Py_ssize_t lane = self.best.lanes.n
        self.best.lanes.n += n + 1

        cdef sum_t total
        cdef sum_t* lanes
        cdef const sum_t* sums
        for stat in range(size + 1):
            lanes, sums = &self.best.lanes.left[stat, lane], &ranges.sums[stat, 0]
            lanes[0] = total = self.left[stat]
            for i in range(n):
                total += sums[held[i]]
                lanes[i + 1] = total
            self.left[stat] = total

        cdef Candidate* candidates = &self.best.candidates[lane]
        cdef double below = before.below
        cdef int is_mixed = 0
        held[n] = ranges.n
        for i in range(n + 1):
            candidates[i] = before
            candidates[i].index, candidates[i].below = before.index + held[i] * step, below
            self.steps[lane + i] = step * ranges.is_mixed[held[i]]
            is_mixed |= ranges.is_mixed[held[i]] & (i < n)
            below = ranges.highest[held[i]]
        self.steps[lane + n] = 0
        self.best.lanes.wants_bounds |= is_mixed
        return 0

    cdef int bound(self) except -1 nogil:
        """Scores the edges that were added, and lists the ranges between that are unresolved."""
        cdef Py_ssize_t j, stat, n = self.best.lanes.n, n_stats = self.stats.n_stats
        cdef bint wants_bounds = self.best.lanes.wants_bounds
        self.best.score()
        if not wants_bounds:
            return 0
        self.reserve(self.n_unresolved + n)
        cdef double to_beat = self.best.gain_to_beat()
        cdef const sum_t* sizes = &self.best.lanes.left[n_stats - 1, 0]
        for j in range(n - 1):
            if not (self.best.lanes.bounds[j] >= to_beat) & (self.steps[j] > 0):
                continue
            if sizes[j + 1] > sizes[j] + 1 and self.best.has_room(j, j + 1):
                self.unresolved[self.n_unresolved] = Unresolved(
                    self.best.candidates[j], self.best.lanes.bounds[j], self.steps[j]
                )
                for stat in range(n_stats):
                    self.unresolved_left[self.n_unresolved * n_stats + stat] = (
                        self.best.lanes.left[stat, j]
                    )
                self.n_unresolved += 1
        return 0

    cdef int reserve(self, Py_ssize_t n) except -1 nogil:
        if n > self.unresolved.shape[0]:
            with gil:
                self.unresolved = enlarged(self.unresolved.base, 2 * n)
        if n * self.stats.n_stats > self.unresolved_left.shape[0]:
            with gil:
                self.unresolved_left = enlarged(
                    self.unresolved_left.base, 2 * n * self.stats.n_stats
                )
        return 0
