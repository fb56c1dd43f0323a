"""The rows of one column's doubtful bins, cut by value into slices that can be bounded in turn.

Where the labels are mostly noise, nearly all bins are in doubt, and few of their slices are.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

cdef enum:
    FEWEST_SLICES = 4  # of a bin; with fewer rows than that takes, sorting them all is sooner
    MOST_SLICES = 32
    ROWS_PER_PLANE = 3  # of a slice


@cython.final
cdef class Slices:
    """Call `load`, mark the slices that are wanted, and find their rows with `sort_wanted`."""

    def __cinit__(self, Bins bins not None, Tally tally not None, Sorter sorter not None):
        self.bins, self.tally, self.sorter = bins, tally, sorter
        self.row_memory, self.slice_memory = Scratch(), Scratch()

    cdef int load(self, int32_t column, const uint8_t* is_doubtful) except -1 nogil:
        cdef const row_t* rows = self.tally.sample.rows + self.tally.node.start
        cdef Py_ssize_t i, n = self.tally.node.n_rows + 1
        cdef Py_ssize_t n_bins = 0, n_planes = self.tally.n_planes
        self.values = <double*>self.row_memory.reserve(
            n * (sizeof(double) + 2 * sizeof(row_t) + sizeof(uint16_t))
        )
        self.places = <row_t*>(self.values + n)
        cdef row_t* table_rows = self.places + n
        cdef uint16_t* slice_of = <uint16_t*>(table_rows + n)
        n = self.bins.select(column, rows, n - 1, is_doubtful, self.places, table_rows, slice_of)
        self.n_rows, self.slice_of = n, slice_of
        self.bins.table.gather(column, table_rows, n, self.values)

        for i in range(self.bins.edges[column].n_bins):
            n_bins += is_doubtful[i]
        self.per_bin = min(n // (n_bins * n_planes * ROWS_PER_PLANE), MOST_SLICES)
        if self.per_bin < FEWEST_SLICES:
            self.per_bin = 1
        self.n_slices = 0
        for i in range(self.bins.edges[column].n_bins):
            self.first_of_bin[i] = self.n_slices
            self.n_slices += is_doubtful[i] * self.per_bin
        cdef Py_ssize_t n_sums = self.n_slices * n_planes if self.per_bin > 1 else 0
        cdef size_t n_bytes = self.n_slices * (sizeof(Slice) + 1) + n_sums * sizeof(amount_t)
        self.slices = <Slice*>memset(self.slice_memory.reserve(n_bytes), 0, n_bytes)
        self.sums = <amount_t*>(self.slices + self.n_slices)
        self.is_wanted = <uint8_t*>(self.sums + n_sums)

        if self.per_bin > 1:
            self.cut_by_value()
            self.sum_up()
        else:
            for i in range(n):
                slice_of[i] = self.first_of_bin[slice_of[i]]
                self.slices[slice_of[i]].n_rows += 1
        return 0

    cdef void cut_by_value(self) noexcept nogil:
        """Turns each row's bin into its slice: equal parts of the range of the bin's values."""
        cdef double lowest[MAX_BINS]
        cdef double highest[MAX_BINS]
        cdef double scale[MAX_BINS]
        cdef uint16_t* slice_of = self.slice_of
        cdef const double* values = self.values
        cdef Py_ssize_t i, number
        cdef double part
        for number in range(MAX_BINS):
            lowest[number], highest[number] = INFINITY, -INFINITY
        for i in range(self.n_rows):
            lowest[slice_of[i]] = min(lowest[slice_of[i]], values[i])
            highest[slice_of[i]] = max(highest[slice_of[i]], values[i])
        for number in range(MAX_BINS):
            scale[number] = (self.per_bin - 0.5) / (highest[number] - lowest[number])
            if not scale[number] < INFINITY:
                scale[number] = 0
        for i in range(self.n_rows):
            number = slice_of[i]
            part = (values[i] - lowest[number]) * scale[number]  # NaN if the range is infinite
            slice_of[i] = self.first_of_bin[number] + <int32_t>(part if part > 0 else 0)

    cdef void sum_up(self) noexcept nogil:
        cdef Py_ssize_t i, plane, n_planes = self.tally.n_planes
        cdef Slice* own
        cdef double value
        cdef row_t top
        for i in range(self.n_slices):
            self.slices[i].lowest, self.slices[i].highest = INFINITY, -INFINITY
        for i in range(self.n_rows):
            own, value = &self.slices[self.slice_of[i]], self.values[i]
            top = own.top
            own.top = top + (self.places[i] - top) * (value >= own.highest)
            own.lowest, own.highest = min(own.lowest, value), max(own.highest, value)
            own.n_rows += 1
        self.tally.add_rows_by_group(self.sums, self.places, self.slice_of, self.n_rows)
        for i in range(self.n_slices):
            if i % self.per_bin:
                for plane in range(n_planes):
                    self.sums[i * n_planes + plane] += self.sums[(i - 1) * n_planes + plane]

    cdef int sort_wanted(self) except -1 nogil:
        """Leaves their places in the sorter, in order of value and so of slice."""
        cdef Py_ssize_t i, n = 0
        for i in range(self.n_slices):
            self.slices[i].start = n
            n += self.is_wanted[i] * self.slices[i].n_rows
        if n == 0:
            return 0
        self.sorter.make_room(n + 1)
        cdef double* values = self.sorter.unsorted_values
        cdef row_t* places = self.sorter.unsorted_items
        n = 0
        for i in range(self.n_rows):
            values[n], places[n] = self.values[i], self.places[i]
            n += self.is_wanted[self.slice_of[i]]
        self.sorter.sort(n)
        return 0
