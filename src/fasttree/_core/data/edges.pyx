"""Where each column's bins begin. Any choice gives the same tree; a good one gives it faster."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, floorf, isfinite, nextafterf

from fasttree._core.common.types cimport MAX_BINS

import numpy as np

cdef enum:
    # A value that holds one in so many rows always gets its bin alone. With a rare value beside it,
    # node after node would read all those rows.
    HEAVY_VALUES = 32


@cython.final
cdef class BinEdges:
    def __cinit__(self, Py_ssize_t n_columns, int max_bins):
        cdef Py_ssize_t width = 32  # the vector search reads at least this many edges
        while width <= max_bins:
            width *= 2
        self.max_bins = max_bins
        self.offset, self.scale = np.zeros(n_columns), np.ones(n_columns)
        self.n_bins, self.depth = np.zeros(n_columns, np.int32), np.zeros(n_columns, np.int32)
        self.search_tree = np.empty((n_columns, width), np.float32)
        self.sole_value = np.empty((n_columns, width))
        self.is_mixed = np.empty((n_columns, width), np.uint8)
        self.has_sole_values = np.zeros(n_columns, np.uint8)
        self.has_exact_keys = np.ones(n_columns, np.uint8)
        self.fenced_for = np.full(n_columns, ANY_KEY, np.uint8)

    cdef void choose(
        self, Py_ssize_t column, const double* sample, Py_ssize_t n, bint fits_float
    ) noexcept nogil:
        """Quantiles of a sorted sample, with each frequent value alone in its bin."""
        cdef float lowest[MAX_BINS]
        cdef Py_ssize_t i, n_distinct = 1, fill
        cdef double spread = sample[n - 1 - n // 10] - sample[n // 10] if n else 0
        # Shift or scale values that float32 would merge: timestamps, or 1e-60.
        if not fits_float and isfinite(spread) and spread > DBL_MIN:
            if fabs(sample[n // 2]) > 256 * spread:
                self.offset[column] = sample[n // 2]
            if not 1e-20 < spread < 1e20:
                self.scale[column] = 1 / spread
        for i in range(1, n):
            n_distinct += sample[i] != sample[i - 1]

        fill = (n_distinct + self.max_bins - 1) // self.max_bins
        while not (
            self.cut(column, lowest, sample, n, fill, 1)
            or (fill == 1 and self.cut(column, lowest, sample, n, fill, n // HEAVY_VALUES))
        ):
            fill += fill // 8 + 1
        self.lay_out(column, lowest)

    cdef void give_each_level_a_bin(self, Py_ssize_t column, int n_levels) noexcept nogil:
        cdef float lowest[MAX_BINS]
        cdef int level
        self.n_bins[column] = n_levels
        for level in range(n_levels):
            lowest[level] = self.sole_value[column, level] = level
        self.lay_out(column, lowest)
        self.has_sole_values[column] = False  # there is nothing to prove

    cdef bint cut(
        self, Py_ssize_t column, float* lowest, const double* sample, Py_ssize_t n,
        Py_ssize_t fill, Py_ssize_t fenced,
    ) noexcept nogil:
        """Makes bins of about `fill` sampled values, or fails if that takes too many.

        The bin of a frequent value that was sampled `fenced` times ends right above it, so that a
        rare value that the sample missed cannot share it. For 0 0 0 1 1 1 4 5 and a fill of 3 the
        bins are: below 0, 0 (up to 1, since no whole number lies between), 1, and above 1.
        """
        cdef double offset = self.offset[column], scale = self.scale[column]
        cdef Py_ssize_t i = 0, stop, filled = 0
        cdef int last = 0
        cdef float key
        cdef bint is_frequent
        self.sole_value[column, 0], lowest[0] = NAN, NAN
        while i < n:
            key, stop = key_of(sample[i], offset, scale), i + 1
            while stop < n and key_of(sample[stop], offset, scale) == key:
                stop += 1
            is_frequent = stop - i >= fill
            if is_frequent or filled >= fill:
                if lowest[last] != key:
                    last += 1
                    if last == self.max_bins:
                        return False
                lowest[last], filled = key, 0
                self.sole_value[column, last] = sample[i] if is_frequent else NAN
            filled += stop - i
            if is_frequent and key < INFINITY and (stop == n or stop - i >= fenced and not (
                key == floorf(key) and key_of(sample[stop], offset, scale) == key + 1
            )):
                last += 1
                if last == self.max_bins:
                    return False
                lowest[last], filled = nextafterf(key, INFINITY), 0
                self.sole_value[column, last] = NAN
            i = stop
        self.n_bins[column] = last + 1
        return True

    cdef void lay_out(self, Py_ssize_t column, const float* lowest) noexcept nogil:
        cdef int level, node, step, number, depth = 0, n_bins = self.n_bins[column]
        cdef double value
        cdef float above
        cdef bint is_whole
        while 1 << depth < n_bins:
            depth += 1
        self.depth[column] = depth
        for number in range(self.search_tree.shape[1]):
            self.search_tree[column, number] = NAN
            if number >= n_bins:
                self.sole_value[column, number] = NAN
            value = self.sole_value[column, number]
            self.is_mixed[column, number] = value != value
            if value != value:
                continue
            self.has_sole_values[column] = True
            self.has_exact_keys[column] &= value == lowest[number]
            above = lowest[number + 1] if number + 1 < n_bins else INFINITY
            if above != nextafterf(lowest[number], INFINITY) or above == INFINITY:
                is_whole = floorf(lowest[number]) == lowest[number] and above <= value + 1
                self.fenced_for[column] = min(
                    self.fenced_for[column], <int>(WHOLE_KEYS if is_whole else NO_KEYS)
                )
        for level in range(depth):
            step = 1 << (depth - level)
            for node in range(1 << level):
                number = node * step + step // 2
                if number < n_bins:
                    self.search_tree[column, (1 << level) + node] = lowest[number]
