"""Fetches the rows of a column's unresolved bins, and cuts them into finer ranges.

A crowded bin is first cut by value into slices, which are bounded in turn: where the labels are
mostly noise, nearly all bins are unresolved, and few of their slices are. The rows of the slices
that stay unresolved are sorted, and each distinct value becomes a range.
"""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport VECTOR_SLACK
from fasttree._core.common.types cimport bin_t
from fasttree._core.search.ranges cimport RANGES_AT_ONCE


cdef extern from "vector_select.h" nogil:
    Py_ssize_t select "ft_select"(
        int simd_level, const uint8_t* bytes, Py_ssize_t n, const uint8_t* is_wanted,
        row_t* positions,
    )

cdef enum:
    MIN_SLICES = 4  # of a bin; with fewer rows than that takes, sorting them all is faster
    MAX_SLICES = 32
    ROWS_PER_STAT = 3  # of a slice


@cython.final
cdef class Slices:
    """Call `fetch` and `read_slices`; mark `is_wanted`; then `sort_wanted` and `read_values`."""

    def __cinit__(self, NodeBins node_bins not None, RowSums row_sums not None):
        self.node_bins, self.row_sums = node_bins, row_sums
        self.stats, self.sorter = row_sums.stats, row_sums.sorter
        self.positions = self.indices = self.sizes = new_array(0, "i4")
        self.sums, self.value_sums = new_array(0, "i8"), new_array(self.stats.totals.shape[0], "i8")

    cdef int fetch(self, int32_t column, const uint8_t* is_unresolved) except -1 nogil:
        """`is_unresolved` has 0 or 1 for each of MAX_BINS bins."""
        cdef const bin_t* bins = self.node_bins.of_column(column)
        cdef Py_ssize_t i, n = self.node_bins.n_rows, start = self.node_bins.start
        cdef int n_bins = self.node_bins.bins.edges.n_bins[column], n_unresolved = 0
        if n + VECTOR_SLACK > self.positions.shape[0]:
            with gil:
                self.positions = new_array(n + VECTOR_SLACK, "i4")
        n = select(self.sorter.simd_level, bins, n, is_unresolved, &self.positions[0])
        if n >= self.indices.shape[0]:
            with gil:
                self.values, self.slice_of = new_array(2 * n + 1, "f8"), new_array(2 * n + 1, "u2")
                self.indices = new_array(2 * n + 1, "i4")
        self.n_rows = n
        for i in range(n):
            self.indices[i] = self.row_sums.rows.indices[start + self.positions[i]]
            self.slice_of[i] = bins[self.positions[i]]
        self.row_sums.matrix.gather(column, &self.indices[0], n, &self.values[0])

        for i in range(n_bins):
            n_unresolved += is_unresolved[i]
        self.per_bin = min(n // (n_unresolved * self.stats.n_stats * ROWS_PER_STAT), MAX_SLICES)
        if self.per_bin < MIN_SLICES:
            self.per_bin = 1
        self.n_slices = 0
        for i in range(n_bins):
            self.first_of_bin[i] = self.n_slices
            self.n_slices += is_unresolved[i] * self.per_bin
        self.reserve_slices()
        if self.per_bin > 1:
            self.cut_by_value(n_bins, is_unresolved)
            self.row_sums.add_by_group(&self.sums[0], &self.positions[0], &self.slice_of[0], n)
        else:
            for i in range(n):
                self.slice_of[i] = self.first_of_bin[self.slice_of[i]]
                self.sizes[self.slice_of[i]] += 1
        return 0

    cdef int reserve_slices(self) except -1 nogil:
        cdef Py_ssize_t i, n = self.n_slices
        cdef Py_ssize_t n_sums = n * self.stats.n_stats if self.per_bin > 1 else 0
        if n > self.sizes.shape[0]:
            with gil:
                size = max(2 * n, 512)
                self.sorted_starts, self.sorted_ends = new_array(size, "i4"), new_array(size, "i4")
                self.lowest, self.highest = new_array(size, "f8"), new_array(size, "f8")
                self.is_wanted, self.sizes = new_array(size, "u1"), new_array(size, "i4")
        if n_sums > self.sums.shape[0]:
            with gil:
                self.sums = new_array(2 * n_sums, "i8")
        for i in range(n):
            self.sizes[i], self.is_wanted[i] = 0, False
            self.lowest[i], self.highest[i] = INFINITY, -INFINITY
        for i in range(n_sums):
            self.sums[i] = 0
        return 0

    cdef void cut_by_value(self, int n_bins, const uint8_t* is_unresolved) noexcept nogil:
        """Turns each row's bin into its slice: equal parts of the range of the bin's values."""
        cdef double lowest[MAX_BINS]
        cdef double highest[MAX_BINS]
        cdef double scale[MAX_BINS]
        cdef Py_ssize_t i, number
        cdef double part, value
        for number in range(n_bins):
            lowest[number], highest[number] = INFINITY, -INFINITY
        for i in range(self.n_rows):
            number, value = self.slice_of[i], self.values[i]
            if not lowest[number] <= value <= highest[number]:  # soon rare, so well predicted
                lowest[number] = min(lowest[number], value)
                highest[number] = max(highest[number], value)
        for number in range(n_bins):
            if is_unresolved[number]:
                scale[number] = (self.per_bin - 0.5) / (highest[number] - lowest[number])
                if not scale[number] < INFINITY:
                    scale[number] = 0
        for i in range(self.n_rows):
            number, value = self.slice_of[i], self.values[i]
            part = (value - lowest[number]) * scale[number]  # NaN if the range is infinite
            number = self.first_of_bin[number] + <int32_t>(part if part > 0 else 0)
            self.slice_of[i] = number
            self.sizes[number] += 1
            self.lowest[number] = min(self.lowest[number], value)
            self.highest[number] = max(self.highest[number], value)

    cdef void read_slices(self, int number, Ranges ranges) noexcept nogil:
        """Makes ranges of the slices of this bin, if `per_bin` is over 1."""
        cdef Py_ssize_t i, stat, first = self.first_of_bin[number], n_stats = self.stats.n_stats
        ranges.n = self.per_bin
        for i in range(self.per_bin):
            ranges.is_mixed[i] = self.lowest[first + i] < self.highest[first + i]
            ranges.highest[i] = self.highest[first + i]
            for stat in range(n_stats):
                ranges.sums[stat, i] = self.sums[(first + i) * n_stats + stat]

    cdef int sort_wanted(self) except -1 nogil:
        """Leaves their rows in the sorter, in order of value and so of slice."""
        cdef Py_ssize_t i, n = 0
        for i in range(self.n_slices):
            self.sorted_starts[i] = n
            n += self.is_wanted[i] * self.sizes[i]
            self.sorted_ends[i] = n
        if n == 0:
            return 0
        self.sorter.make_room(n + 1)
        n = 0
        for i in range(self.n_rows):
            self.sorter.unsorted_values[n] = self.values[i]
            self.sorter.unsorted_items[n] = self.positions[i]
            n += self.is_wanted[self.slice_of[i]]
        self.sorter.sort(n)
        return 0

    cdef Py_ssize_t read_values(
        self, Py_ssize_t start, Py_ssize_t stop, const double* bounds, double min_bound,
        Ranges ranges,
    ) noexcept nogil:
        """Makes a range of each distinct value among these sorted rows, as far as there is room.

        With `bounds`, a range goes on until the split after a row reaches `min_bound`. Returns
        where the rest start.
        """
        cdef Py_ssize_t end, stat, n = 0, n_stats = self.stats.n_stats
        while start < stop and n < RANGES_AT_ONCE:
            end = start + 1
            while end < stop and (
                self.sorter.values[end] == self.sorter.values[end - 1]
                or bounds != NULL and bounds[end - 1] < min_bound
            ):
                end += 1
            for stat in range(n_stats):
                self.value_sums[stat] = 0
            self.row_sums.add(&self.value_sums[0], &self.sorter.items[start], end - start)
            for stat in range(n_stats):
                ranges.sums[stat, n] = self.value_sums[stat]
            ranges.is_mixed[n], ranges.highest[n] = False, self.sorter.values[end - 1]
            start, n = end, n + 1
        ranges.n = n
        return start
