"""Finds a partition's rows whose values lie in some ranges, by their bins first."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint16_t
from libc.string cimport memset


@cython.final
cdef class RangeFinder:
    """`begin` with some of the `ranges`; then `find` a tile of rows at a time."""

    def __cinit__(self, FeatureMatrix matrix, const double[:, ::1] ranges):
        self.matrix, self.ranges = matrix, ranges

    cdef int begin(self, Py_ssize_t first, Py_ssize_t stop) except -1:
        cdef Py_ssize_t i, number
        if not 0 <= first < stop <= self.ranges.shape[0]:
            raise ValueError("a job's ranges are missing")
        memset(self.counts, 0, sizeof(self.counts))
        for i in range(stop - 1, first - 1, -1):
            if not 0 <= self.ranges[i, 2] < MAX_BINS:
                raise ValueError("a range's bin is unknown")
            number = <Py_ssize_t>self.ranges[i, 2]
            self.firsts[number], self.counts[number] = i, self.counts[number] + 1
        return 0

    cdef void find(
        self, Py_ssize_t column, const uint8_t* bins, const row_t* rows, Py_ssize_t n_rows
    ) noexcept nogil:
        cdef Py_ssize_t i, found, n_left, half, n = 0, n_inside = 0
        cdef const double* ranges = &self.ranges[0, 0]
        cdef uint8_t numbers[TILE]
        cdef double value
        for i in range(n_rows):
            self.rows[n], numbers[n] = rows[i], bins[rows[i]]
            n += self.counts[bins[rows[i]]] > 0
        self.matrix.gather(column, self.rows, n, self.values)
        for i in range(n):
            value, found, n_left = self.values[i], self.firsts[numbers[i]], self.counts[numbers[i]]
            while n_left > 1:
                half = n_left // 2
                found += half * (ranges[3 * (found + half)] <= value)
                n_left -= half
            self.rows[n_inside], self.values[n_inside] = self.rows[i], value
            self.found[n_inside] = found
            n_inside += (ranges[3 * found] <= value) & (value <= ranges[3 * found + 1])
        self.n = n_inside

    cdef void slice(self, Py_ssize_t first, Py_ssize_t n_slices, double* ends) noexcept nogil:
        """Turns each `found` range into its slice, counted from the range `first` on."""
        cdef const double* ranges = &self.ranges[0, 0]
        cdef Py_ssize_t i, found
        for i in range(self.n):
            found = self.found[i]
            self.found[i] = (found - first) * n_slices + slice_of(
                self.values[i], ranges[3 * found], ranges[3 * found + 1], n_slices
            )
        for i in range(self.n):
            found = 2 * self.found[i]
            ends[found] = min(ends[found], self.values[i])
            ends[found + 1] = max(ends[found + 1], self.values[i])

    cdef void add_to(
        self, sum_t* sums, Py_ssize_t n_sums, PartRows rows, const FixedPointScale* scale
    ) noexcept nogil:
        """Adds each of the rows to the line that was found for it."""
        cdef Py_ssize_t i, n = self.n
        cdef const uint16_t* labels
        if rows.is_regression or rows.has_counts or rows.has_weights or n_sums > rows.n_classes:
            for i in range(n):
                rows.add_row(scale, sums + self.found[i] * n_sums, n_sums, self.rows[i])
            return
        labels = &rows.labels[0]
        for i in range(n):
            sums[self.found[i] * n_sums + labels[self.rows[i]]] += 1


cdef inline Py_ssize_t slice_of(
    double value, double low, double high, Py_ssize_t n_slices
) noexcept nogil:
    """The two ends never share a slice, so slicing again always comes to an end."""
    if value == low or value == high:
        return 0 if value == low else n_slices - 1
    if n_slices == 1:
        return 0
    if high - low == INFINITY:  # the infinite ends are set apart, and the rest is cut at zero
        return 1 if value < 0 else n_slices - 2
    return min(<Py_ssize_t>((value - low) / (high - low) * n_slices), n_slices - 1)
