"""Splits of a categorical column into two sets of levels. docs/tree.md gives the rules."""

cimport cython
from libc.math cimport floor
from libc.string cimport memset

from fasttree._core.common.memory cimport allocate
from fasttree._core.search.subsets cimport MOST_LEVELS
from fasttree._core.search.node_stats cimport MASS, SUM, Basis, score_of
from fasttree._core.common.types cimport MISSING_RANK, Node


@cython.final
cdef class LevelSearch:
    """Set `n_levels` to 0, add the node's levels in order, missing last; `enter` or `record`."""

    def __cinit__(self, Contest contest not None, Sorter sorter not None, tolerances):
        self.tally, self.contest, self.sorter = contest.tally, contest, sorter
        self.subsets = Subsets(contest)
        self.exhaustive_levels = min(tolerances.EXHAUSTIVE_LEVELS, MOST_LEVELS)
        self.ordering_classes = tolerances.ORDERING_CLASSES
        self.share_steps, self.mean_steps = tolerances.SHARE_STEPS, tolerances.MEAN_STEPS
        self.sum_memory, self.code_memory = Scratch(), Scratch()
        self.left_memory, self.ranking_memory, self.average_memory = Scratch(), Scratch(), Scratch()

    cdef amount_t* add_level(self, int32_t code) except NULL nogil:
        """Returns the level's sums, zeroed, for the caller to fill."""
        cdef size_t n_bytes = self.tally.n_planes * sizeof(amount_t)
        self.n_levels += 1
        self.sums = <amount_t*>self.sum_memory.reserve(self.n_levels * n_bytes)
        self.codes = <int32_t*>self.code_memory.reserve(self.n_levels * sizeof(int32_t))
        self.codes[self.n_levels - 1] = code
        return <amount_t*>memset(self.sums + (self.n_levels - 1) * self.tally.n_planes, 0, n_bytes)

    cdef int add_sorted_levels(
        self, const double* codes, const row_t* places, Py_ssize_t n
    ) except -1 nogil:
        """Adds the levels of rows that are in order of level, with NaN last."""
        cdef Py_ssize_t start = 0, stop
        cdef bint is_missing
        while start < n:
            is_missing = codes[start] != codes[start]
            stop = n if is_missing else start + 1
            while stop < n and codes[stop] == codes[start]:
                stop += 1
            self.tally.add_rows(
                self.add_level(MISSING_RANK if is_missing else <int32_t>codes[start]),
                places + start, stop - start,
            )
            if self.is_light(self.n_levels - 1):
                self.average_light_level(places + start, stop - start)
            start = stop
        return 0

    cdef bint is_light(self, Py_ssize_t level) noexcept nogil:
        """Whether fixed point is too coarse to order the level, so that its rows are needed."""
        return self.tally.sample.weights != NULL and self.mass_of_level(level) < <amount_t>1 << 36

    cdef amount_t mass_of_level(self, Py_ssize_t level) noexcept nogil:
        cdef amount_t mass = 0
        cdef Py_ssize_t plane
        for plane in range(self.tally.n_masses):
            mass += self.sums[level * self.tally.n_planes + plane]
        return mass

    cdef int average_light_level(self, const row_t* places, Py_ssize_t n) except -1 nogil:
        """Keeps the last level's share of each class, or its mean in the units of SUM."""
        cdef Py_ssize_t i, place, n_masses = self.tally.n_masses, start = self.tally.node.start
        cdef const double* weights = self.tally.sample.weights + start
        cdef Basis basis = self.tally.basis
        cdef double weight = 0
        self.averages = <double*>self.average_memory.reserve(
            self.n_levels * n_masses * sizeof(double)
        )
        cdef double* averages = self.averages + (self.n_levels - 1) * n_masses
        memset(averages, 0, n_masses * sizeof(double))
        for i in range(n):
            weight += weights[places[i]]
        for i in range(n):
            place = start + places[i]
            averages[self.tally.plane_of_class[self.tally.sample.class_at(place)]] += (
                weights[places[i]] / weight * (
                    score_of(&basis, self.tally.sample.targets[place])
                    * (2.0**60 * (self.tally.node.weight / basis.weight))
                    if self.tally.sample.targets else 1
                )
            )
        return 0

    cdef int enter(self, int32_t column) except -1 nogil:
        cdef size_t n_bytes = self.tally.n_planes * sizeof(amount_t)
        cdef amount_t* left = <amount_t*>self.left_memory.reserve(n_bytes)
        cdef int32_t ordering, count
        cdef const amount_t* sums
        cdef Py_ssize_t plane, n_planes = self.tally.n_planes
        if self.n_levels < 2:
            return 0
        if self.is_exhaustive():
            return self.subsets.enter(column, self.sums, self.n_levels)
        for ordering in range(self.rank_classes()):
            self.order_levels(self.ranking[ordering])
            memset(left, 0, n_bytes)
            for count in range(1, self.n_levels):
                sums = self.sums + self.sorter.items[count - 1] * n_planes
                for plane in range(n_planes):
                    left[plane] += sums[plane]
                self.contest.enter(left, Cut(column, ordering, 0, count, 0, 0))
        return 0

    cdef int record(self, const Cut* cut) except -1 nogil:
        """Writes the winning sets to the node."""
        cdef Node* node = self.tally.node
        cdef Py_ssize_t i, n = self.n_levels
        cdef int32_t* levels = <int32_t*>allocate(n * sizeof(int32_t))
        cdef int32_t swap
        node.levels = levels
        if self.is_exhaustive():
            for i in range(n):
                levels[i] = (2 * cut.variant + 1) >> i & 1
        else:
            self.rank_classes()
            self.order_levels(self.ranking[cut.variant])
            for i in range(n):
                levels[self.sorter.items[i]] = i < cut.last
        swap = not levels[0]
        for i in range(n):
            levels[i] = 2 * self.codes[i] + (levels[i] ^ swap)
        node.saw_missing = self.codes[n - 1] == MISSING_RANK
        node.missing_left = node.saw_missing and levels[n - 1] & 1
        node.n_levels = n - node.saw_missing
        return 0

    cdef bint is_exhaustive(self) noexcept nogil:
        """One ordering is known to hold the best split, unless leaves have a least size."""
        return self.n_levels <= self.exhaustive_levels and (
            self.tally.n_masses > 2
            or self.tally.sample.min_leaf > 1 or self.tally.sample.min_leaf_weight > 0
        )

    cdef Py_ssize_t rank_classes(self) except -1 nogil:
        cdef Py_ssize_t plane, n = self.tally.n_masses
        self.ranking = <int32_t*>self.ranking_memory.reserve(n * sizeof(int32_t))
        if n <= 2:
            self.ranking[0] = n - 1
            return 1
        self.sorter.make_room(n)
        for plane in range(n):
            self.sorter.unsorted_items[plane] = plane
            self.sorter.unsorted_values[plane] = -floor(
                self.tally.totals[plane] * self.contest.lanes.mass_unit * self.share_steps + 0.5
            )
        self.sorter.sort(n)
        for plane in range(n):
            self.ranking[plane] = self.sorter.items[plane]
        return min(n, self.ordering_classes)

    cdef int order_levels(self, Py_ssize_t plane) except -1 nogil:
        """Leaves the levels in the sorter, by their mean or by their share of this class."""
        cdef const amount_t* sums
        cdef double key
        cdef Py_ssize_t level
        self.sorter.make_room(self.n_levels)
        for level in range(self.n_levels):
            sums = self.sums + level * self.tally.n_planes
            if self.is_light(level):
                key = self.averages[level * self.tally.n_masses + plane]
            elif self.tally.sample.is_regression:
                key = sums[<int>SUM] / (sums[<int>MASS] * self.contest.lanes.mass_unit)
            else:
                key = <double>sums[plane] / self.mass_of_level(level)
            if self.tally.sample.is_regression:
                key -= self.tally.totals[<int>SUM]
                key *= self.mean_steps * self.contest.lanes.sum_unit
            else:
                key *= self.share_steps
            self.sorter.unsorted_items[level] = level
            self.sorter.unsorted_values[level] = floor(key + 0.5)
        self.sorter.sort(self.n_levels)
        return 0
