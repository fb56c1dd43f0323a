"""The exact best split of a large node, from its histogram and as few of its rows as can be.

The rows' side makes `Ranges`, which are plain sums, and the search's side bounds them. This module
only carries them across, from coarse to fine: groups of bins, bins, slices of a bin, and single
values. At each step, only the ranges that could still hide a better split go on.
docs/algorithm.md follows an example through.
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.types cimport MAX_BINS, MISSING_RANK
from fasttree._core.rows.histogram cimport GROUP
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.ranges cimport before_range

cdef enum:
    GROUPS_AT_ONCE = 3  # neighbours that are opened together
    NO_RANGE = -1
    SEVERAL_RANGES = -2

cdef double NEAR_TOP = 1e-8


@cython.final
cdef class LargeNodeSearch:
    def __cinit__(
        self, Histograms histograms not None, NodeColumns columns not None,
        CategoricalSearch categories not None, Partition partition not None,
    ):
        self.histograms, self.bins, self.columns = histograms, histograms.bins, columns
        self.node_bins, self.partition = NodeBins(self.bins, histograms.rows), partition
        self.slices = Slices(self.node_bins, histograms.row_sums)
        self.value_bounds = ValueBounds(histograms.row_sums)
        self.categories, self.best = categories, categories.best
        self.request, self.search = self.best.request, RangeSearch(self.best)
        self.ranges, self.interrupt = Ranges(), columns.interrupt
        self.bin_sums = new_array(self.best.stats.totals.shape[0], "i8")

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """Also gives the partition each row's side, and marks the columns found constant."""
        cdef Candidate winner
        self.slot = node.histogram
        self.ranges.reserve(self.histograms.n_classes[self.slot] + 1)
        self.histograms.load(node, self.request.columns[0], self.ranges)
        self.node_bins.load(node)
        self.search.begin()
        self.bound_columns()
        self.open_groups()
        self.refine_bins()
        if self.best.decide(split, &winner):
            self.find_sides(node, &winner, split)
        return 0

    cdef int bound_columns(self) except -1 nogil:
        cdef int32_t order, column
        for order in range(self.request.n_columns):
            column = self.request.columns[order]
            if self.bins.matrix.columns[column].n_levels:
                self.read_levels(column)
                self.categories.add(order)
                if self.categories.levels.n < 2:
                    self.columns.mark_constant(column)
        self.best.score()
        for order in range(self.request.n_columns):
            column = self.request.columns[order]
            if not self.bins.matrix.columns[column].n_levels and not self.add_column(order):
                self.columns.mark_constant(column)
        return self.search.bound()

    cdef bint add_column(self, int32_t order) except -1 nogil:
        """Adds an ordered column's groups, or its bins if they are few. False if it is constant."""
        cdef int32_t column = self.request.columns[order], first = 0
        cdef int n_bins = self.bins.edges.n_bins[column]
        cdef int step = GROUP if n_bins > 2 * GROUP else 1
        cdef sum_t n_missing = self.size_of(column, n_bins)
        self.histograms.read(self.slot, column, 0, n_bins, step, self.ranges)
        cdef Py_ssize_t only = self.only_range()
        if only >= 0 and step == GROUP:
            first, step = only * GROUP, 1
            self.histograms.read(
                self.slot, column, first, min(first + GROUP, n_bins), step, self.ranges
            )
            only = self.only_range()
        if only == NO_RANGE or only >= 0 and not (n_missing or self.ranges.is_mixed[only]):
            return False
        if n_missing:
            self.search.start_column(&self.bin_sums[0])
            self.search.add(self.ranges, before_range(order, first, n_missing), step)
        self.search.start_column(NULL)
        self.search.add(self.ranges, before_range(order, first, 0), step)
        return True

    cdef Py_ssize_t only_range(self) noexcept nogil:
        """The one range that holds rows, or NO_RANGE, or SEVERAL_RANGES."""
        cdef Py_ssize_t i, n_held = 0, total = 0, size = self.best.stats.n_stats - 1
        for i in range(self.ranges.n):
            n_held += self.ranges.sums[size, i] > 0
            total += i * (self.ranges.sums[size, i] > 0)
        return total if n_held == 1 else SEVERAL_RANGES if n_held else NO_RANGE

    cdef int open_groups(self) except -1 nogil:
        """Adds the bins of the unresolved groups."""
        cdef Py_ssize_t first, k = 0, n = self.search.n_unresolved
        cdef Candidate before, following
        cdef int column, stop
        while k < n:
            first, before, k = k, self.search.unresolved[k].before, k + 1
            if self.search.unresolved[first].step == 1 or (
                self.search.unresolved[first].bound < self.best.gain_to_beat()
            ):
                continue
            stop = before.index + GROUP
            while k < n and k - first < GROUPS_AT_ONCE:
                following = self.search.unresolved[k].before
                if (
                    following.order != before.order or following.index != stop
                    or following.missing_size != before.missing_size
                    or self.search.unresolved[k].bound < self.best.gain_to_beat()
                ):
                    break
                k, stop = k + 1, stop + GROUP
            column = self.request.columns[before.order]
            stop = min(stop, self.bins.edges.n_bins[column])
            self.histograms.read(self.slot, column, before.index, stop, 1, self.ranges)
            self.search.start_inside(first)
            self.search.add(self.ranges, before, 1)
        return self.search.bound()

    cdef bint is_still_unresolved(self, Py_ssize_t k) noexcept nogil:
        """For a bin or a slice. The best gain may have risen since it was listed."""
        return self.search.unresolved[k].step == 1 and (
            self.search.unresolved[k].bound >= self.best.gain_to_beat()
        )

    cdef int refine_bins(self) except -1 nogil:
        """The column with the highest bound goes first, and often settles the others."""
        cdef Py_ssize_t k, top = -1, n = self.search.n_unresolved
        for k in range(n):
            if self.search.unresolved[k].step == 1 and (
                top < 0 or self.search.unresolved[k].bound > self.search.unresolved[top].bound
            ):
                top = k
        if top < 0:
            return 0
        while top and (
            self.search.unresolved[top - 1].before.order == self.search.unresolved[top].before.order
        ):
            top -= 1
        cdef Py_ssize_t after_top = self.refine_column(top, n)
        k = 0
        while k < n:
            k = after_top if k == top else self.refine_column(k, n)
        return 0

    cdef Py_ssize_t refine_column(self, Py_ssize_t first, Py_ssize_t n) except -1 nogil:
        """Resolves the bins of one column, which are listed from `first`. Returns their end."""
        cdef int32_t order = self.search.unresolved[first].before.order
        cdef uint8_t is_wanted[MAX_BINS]
        cdef Py_ssize_t k, stop = first
        cdef bint is_needed = False
        cdef Candidate before
        while stop < n and self.search.unresolved[stop].before.order == order:
            if self.is_still_unresolved(stop):
                if not is_needed:
                    memset(is_wanted, 0, MAX_BINS)
                is_wanted[self.search.unresolved[stop].before.index] = is_needed = True
            stop += 1
        if not is_needed:
            return stop

        self.interrupt.count(self.node_bins.n_rows)
        self.slices.fetch(self.request.columns[order], is_wanted)
        if self.slices.per_bin == 1:
            self.add_values(first, stop)
            return stop
        for k in range(first, stop):
            if self.is_still_unresolved(k):
                before = self.search.unresolved[k].before
                # From here on `index` counts slices, and `bin` remembers whose they are.
                before.bin, before.index = before.index, self.slices.first_of_bin[before.index]
                self.slices.read_slices(before.bin, self.ranges)
                self.search.start_inside(k)
                self.search.add(self.ranges, before, 1)
        self.search.bound()
        self.add_values(n, self.search.n_unresolved)
        self.search.n_unresolved = n  # the slices are resolved, so only the bins stay listed
        return stop

    cdef Py_ssize_t slice_of(self, Py_ssize_t k) noexcept nogil:
        """The slice that an unresolved range is; a bin that was not cut is one slice."""
        cdef Candidate before = self.search.unresolved[k].before
        return self.slices.first_of_bin[before.index] if before.bin < 0 else before.index

    cdef int add_values(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Adds every split inside the slices that these unresolved ranges stand for."""
        cdef Py_ssize_t k, number
        cdef double near_top
        for k in range(first, stop):
            if self.is_still_unresolved(k):
                self.slices.is_wanted[self.slice_of(k)] = True
        self.slices.sort_wanted()
        for k in range(first, stop):
            if not self.is_still_unresolved(k):
                continue
            if not self.value_bounds.is_worthwhile():
                self.add_slice(k, NULL, 0)
                continue
            number = self.slice_of(k)
            self.search.start_inside(k)
            self.value_bounds.compute(
                &self.search.left[0], self.slices.sorted_starts[number],
                self.slices.sorted_ends[number],
            )
            # The highest bounds first. They nearly always lift the gain to beat above the rest.
            near_top = self.value_bounds.top - NEAR_TOP
            if self.value_bounds.top >= self.best.gain_to_beat():
                self.add_slice(k, &self.value_bounds.bounds[0], near_top)
                self.search.bound()
            if self.best.gain_to_beat() < near_top:
                self.add_slice(k, &self.value_bounds.bounds[0], self.best.gain_to_beat())
        return self.search.bound()

    cdef int add_slice(self, Py_ssize_t k, const double* bounds, double min_bound) except -1 nogil:
        """Adds the splits inside one slice; with `bounds`, those that reach `min_bound`."""
        cdef Candidate before = self.search.unresolved[k].before
        cdef Py_ssize_t start = self.slices.sorted_starts[self.slice_of(k)]
        cdef Py_ssize_t stop = self.slices.sorted_ends[self.slice_of(k)]
        before.bin = before.index if before.bin < 0 else before.bin
        self.search.start_inside(k)
        while start < stop:
            start = self.slices.read_values(start, stop, bounds, min_bound, self.ranges)
            self.search.add(self.ranges, before, 1)
            self.interrupt.count(self.ranges.n * self.best.stats.n_stats)
            before.below = self.ranges.highest[self.ranges.n - 1]
        return 0

    cdef int read_levels(self, int32_t column) except -1 nogil:
        if not self.bins.has_too_many_levels(column):
            self.histograms.read(
                self.slot, column, 0, self.bins.edges.n_bins[column] + 1, 1, self.ranges
            )
            if levels_from_bins(self.categories.levels, self.ranges):
                return 0
        self.interrupt.count(self.node_bins.n_rows)
        return self.histograms.row_sums.read_levels(self.categories.levels, column)

    cdef int find_sides(
        self, const Node* node, const Candidate* winner, SplitInfo split
    ) except -1 nogil:
        if self.bins.matrix.columns[split.column].n_levels:
            self.read_levels(split.column)
            self.categories.describe(winner, split)
            if self.bins.has_too_many_levels(split.column):
                return self.partition.sides_from_values(node, split, 0, NULL)
            return self.partition.sides_from_level_bins(self.node_bins, split)

        cdef int n_bins = self.bins.edges.n_bins[split.column]
        cdef int last_left = winner.bin, first_right = winner.bin
        split.saw_missing, split.below = self.size_of(split.column, n_bins) > 0, winner.below
        if winner.bin < 0:  # at a bin's edge: step over the empty bins on each side
            first_right = min(winner.index, n_bins)
            last_left = first_right - 1
            while not self.size_of(split.column, last_left):
                last_left -= 1
            while not self.size_of(split.column, first_right):
                first_right += 1
        return self.partition.sides_from_bins(self.node_bins, split, last_left, first_right)

    cdef sum_t size_of(self, int32_t column, int number) noexcept nogil:
        return self.histograms.read_bin(self.slot, column, number, &self.bin_sums[0])


cdef bint levels_from_bins(Levels levels, Ranges bins) except -1 nogil:
    """False if a level is too light to be ordered by its sums."""
    cdef Py_ssize_t code, stat, n_stats = levels.stats.n_stats
    cdef sum_t* sums
    levels.begin(bins.n)
    for code in range(bins.n):
        if bins.sums[n_stats - 1, code]:
            sums = levels.add(MISSING_RANK if code == bins.n - 1 else code)
            for stat in range(n_stats):
                sums[stat] = bins.sums[stat, code]
            if levels.is_light(levels.n - 1):
                return False
    return True
