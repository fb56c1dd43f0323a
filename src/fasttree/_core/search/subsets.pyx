"""Tries every split of a few levels into two sets.

The first level goes left, and level i goes with it if a mask has bit i - 1.
"""

cimport cython
from libc.stdint cimport INT32_MAX, uint32_t
from libc.string cimport memcpy

from fasttree._core.search.best_split cimport Cut
from fasttree._core.search.screen cimport (
    SCREEN_BLOCK, SCREEN_BYTES, WHOLE, WINDOW, add_pair, begin_screen, lay_out_screen, pack,
    shortlist, steps_of,
)
from fasttree._core.search.node_stats cimport MASS, SUM


cdef inline int64_t sum_by_mask(int64_t* table, const int64_t* terms, Py_ssize_t n) noexcept nogil:
    """Each level doubles the table. Returns the sum of all."""
    cdef Py_ssize_t level, mask, half = 1
    cdef int64_t term
    table[0] = terms[0]
    for level in range(1, n):
        term = terms[level]
        for mask in range(half):
            table[half + mask] = table[mask] + term
        half *= 2
    return table[half - 1]


@cython.final
cdef class Subsets:
    def __cinit__(self, Contest contest not None):
        self.contest, self.tally, self.memory = contest, contest.tally, Scratch()

    cdef int enter(self, int32_t column, const amount_t* sums, Py_ssize_t n_levels) except -1 nogil:
        """Enters those that could win."""
        cdef Py_ssize_t i, _round, n_masks = (1 << (n_levels - 1)) - 1
        cdef Py_ssize_t room = n_masks + 1 + SCREEN_BLOCK
        cdef Screen* screen = &self.screen
        self.sums, self.n_levels = sums, n_levels
        self.left = <amount_t*>self.memory.reserve(
            self.tally.n_planes * sizeof(amount_t) + room * SCREEN_BYTES
        )
        if n_masks + 1 < SCREEN_BLOCK:
            for i in range(n_masks):
                self.enter_mask(column, i)
            return 0

        self.table = self.left + self.tally.n_planes
        lay_out_screen(screen, self.table, room)
        screen.n = n_masks
        self.bound_masks()
        screen.lowest, screen.highest = screen.top - WINDOW, INT32_MAX
        for _round in range(2):  # the first nearly always lifts the floor above all the rest
            screen.lowest = max(screen.lowest, steps_of(self.contest.floor()))
            if screen.lowest < screen.highest and screen.lowest <= screen.top:
                shortlist(screen, self.contest.path)
                for i in range(screen.n_listed):
                    self.enter_mask(column, screen.shortlist[i])
                self.contest.judge()
            screen.lowest, screen.highest = 0, screen.lowest
        return 0

    cdef int enter_mask(self, int32_t column, int32_t mask) except -1 nogil:
        cdef Py_ssize_t level, plane, n_planes = self.tally.n_planes
        memcpy(self.left, self.sums, n_planes * sizeof(amount_t))
        for level in range(1, self.n_levels):
            if mask >> (level - 1) & 1:
                for plane in range(n_planes):
                    self.left[plane] += self.sums[level * n_planes + plane]
        return self.contest.enter(self.left, Cut(column, mask, 0, 0, 0, 0))

    cdef void bound_masks(self) noexcept nogil:
        cdef int64_t total
        cdef Py_ssize_t level, plane
        begin_screen(&self.screen, self.tally, self.n_levels)
        for plane in range(0, self.tally.n_masses, 2):
            for level in range(self.n_levels):
                self.terms[level] = self.pair_of(level, plane)
            total = sum_by_mask(self.table, self.terms, self.n_levels)
            self.screen.totals[0], self.screen.totals[1] = <uint32_t>total, total >> 32
            add_pair(&self.screen, plane, self.contest.path)
        if self.tally.sample.min_leaf > 1:
            self.forbid_small_leaves()

    cdef int64_t pair_of(self, Py_ssize_t level, Py_ssize_t plane) noexcept nogil:
        """Its mass in this plane and the next, or its mass and its sum around the node's mean."""
        cdef const amount_t* sums = self.sums + level * self.tally.n_planes
        cdef double unit = self.contest.lanes.mass_unit, second = 0
        if self.tally.sample.is_regression:
            second = self.contest.lanes.sum_unit * (
                sums[<int>SUM] - sums[<int>MASS] * unit * self.tally.totals[<int>SUM]
            )
        elif plane + 1 < self.tally.n_masses:
            second = sums[plane + 1] * unit
        return pack(<int32_t>(sums[plane] * unit * WHOLE), <int32_t>(second * WHOLE))

    cdef void forbid_small_leaves(self) noexcept nogil:
        cdef Py_ssize_t level, mask, n_planes = self.tally.n_planes
        cdef int32_t* bounds = self.screen.bounds
        cdef const int64_t* table = self.table
        cdef int32_t size, top = -1, fewest = self.tally.sample.min_leaf
        for level in range(self.n_levels):
            self.terms[level] = self.sums[level * n_planes + n_planes - 1]
        cdef int32_t most = sum_by_mask(self.table, self.terms, self.n_levels) - fewest
        for mask in range(self.screen.n):
            size = table[mask]
            bounds[mask] |= -((size < fewest) | (size > most))
            top = max(top, bounds[mask])
        self.screen.top = top
