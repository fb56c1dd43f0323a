# cython: show_performance_hints=False
"""Row access for one partition: its rows by node, and their sums by range of values."""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    TILE = 256  # values that are searched side by side, so that no step waits for the last
    KEY_BITS = 19  # a float's sign, its exponent and 7 more

N_KEYS = 1 << KEY_BITS


@cython.boundscheck(True)
def rows_by_node(const code_t[::1] node_of_row, Py_ssize_t n_nodes):
    """The rows in order of their node, and where each node's rows begin."""
    cdef Py_ssize_t[::1] rows = np.empty(len(node_of_row), np.intp)
    cdef int64_t[::1] starts = np.zeros(n_nodes + 2, np.int64)
    cdef Py_ssize_t i, node
    with nogil:
        for i in range(node_of_row.shape[0]):
            starts[node_of_row[i] + 2] += 1
        for node in range(n_nodes):
            starts[node + 2] += starts[node + 1]
        for i in range(node_of_row.shape[0]):
            node = node_of_row[i] + 1
            rows[starts[node]] = i
            starts[node] += 1
    return rows.base, starts.base


cdef inline uint32_t key_of(double value, double center) noexcept nogil:
    """The leading bits of the distance from `center`, which rise with the value."""
    cdef double distance = value - center + 0.0  # never -0.0
    cdef int64_t bits
    memcpy(&bits, &distance, sizeof(double))
    return <uint64_t>(bits ^ (bits >> 63 | INT64_MIN)) >> (64 - KEY_BITS)


def keys_of(const double[::1] values, double center):
    """Each is below `N_KEYS`."""
    return np.array([key_of(values[i], center) for i in range(values.shape[0])], np.intp)


def find_bins(
    const floating[::1] values, double center, const uint8_t[::1] bin_of_key, uint8_t missing_bin
):
    """Each value's bin, and the lowest and highest value in each of 256 bins."""
    if bin_of_key.shape[0] != N_KEYS:
        raise ValueError("there must be a bin for each key")
    cdef uint8_t[::1] bins = np.empty(values.shape[0], np.uint8)
    cdef double[::1] lowest = np.full(256, INFINITY), highest = np.full(256, -INFINITY)
    cdef Py_ssize_t i, found
    cdef double value
    with nogil:
        for i in range(values.shape[0]):
            value = values[i]
            found = bin_of_key[key_of(value, center)] if value == value else missing_bin
            bins[i] = found
            if value < lowest[found]:
                lowest[found] = value
            if value > highest[found]:
                highest[found] = value
    return bins.base, lowest.base, highest.base


@cython.boundscheck(True)
def split_rows(
    const floating[::1] column, const Py_ssize_t[::1] rows, double highest_left, bint missing_left
):
    """The rows that go left, those that go right, and the values next to the cut."""
    cdef Py_ssize_t[::1] left = np.empty(rows.shape[0] + 1, np.intp), right = np.empty_like(left)
    cdef Py_ssize_t i, n_left = 0, n_right = 0
    cdef double value, below = -INFINITY, above = NAN
    cdef bint is_left
    with nogil:
        for i in range(rows.shape[0]):
            value = column[rows[i]]
            is_left = (value <= highest_left) | (missing_left & (value != value))
            left[n_left] = right[n_right] = rows[i]
            n_left, n_right = n_left + is_left, n_right + (not is_left)
            if (value <= highest_left) & (value > below):
                below = value
            if (value > highest_left) & (not value >= above):
                above = value
    return left.base[:n_left], right.base[:n_right], below, above


def find_slices(
    const floating[::1] column, const Py_ssize_t[::1] rows, const double[::1] lows,
    const double[::1] highs, Py_ssize_t n_slices,
):
    """Cuts each of the ascending, closed ranges into `n_slices` of equal width.

    Returns the positions in `rows` whose value lies in a range, the slice of each, and each slice's
    lowest and highest value.
    """
    cdef Py_ssize_t n_ranges = lows.shape[0], n_rows = rows.shape[0]
    if not (n_ranges == highs.shape[0] and 0 < n_ranges * n_slices < 2**31 and n_slices != 2):
        raise ValueError("there must be ranges, with one slice each or at least three")
    cdef Py_ssize_t[::1] chosen = np.empty(n_rows, np.intp)
    cdef uint32_t[::1] slices = np.empty(n_rows, np.uint32)
    cdef double[::1] lowest = np.full(n_ranges * n_slices, INFINITY)
    cdef double[::1] highest = np.full(n_ranges * n_slices, -INFINITY)
    cdef double values[TILE]
    cdef Py_ssize_t positions[TILE]
    cdef Py_ssize_t ranges[TILE]
    cdef Py_ssize_t i, start = 0, n, n_left, half, found, n_chosen = 0
    cdef double value, first = lows[0], last = highs[n_ranges - 1]
    with nogil:
        while start < n_rows:
            n, n_left = 0, n_ranges
            for i in range(start, min(start + TILE, n_rows)):
                with cython.boundscheck(True):
                    value = column[rows[i]]
                values[n], positions[n], ranges[n] = value, i, 0
                n += (first <= value) & (value <= last)
            while n_left > 1:
                half = n_left // 2
                for i in range(n):
                    ranges[i] += half * (lows[ranges[i] + half] <= values[i])
                n_left -= half
            for i in range(n):
                value, found = values[i], ranges[i]
                if value <= highs[found]:
                    found = found * n_slices + slice_of(value, lows[found], highs[found], n_slices)
                    chosen[n_chosen], slices[n_chosen] = positions[i], found
                    n_chosen += 1
                    lowest[found] = min(lowest[found], value)
                    highest[found] = max(highest[found], value)
            start += TILE
    return chosen.base[:n_chosen], slices.base[:n_chosen], lowest.base, highest.base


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


@cython.boundscheck(True)
def count_classes(
    const code_t[::1] groups, const Py_ssize_t[::1] rows, const uint16_t[::1] classes,
    int64_t[:, ::1] sums,
):
    """Adds 1 to `sums[groups[rows[i]], classes[i]]` for each `i`."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            sums[groups[rows[i]], classes[i]] += 1


@cython.boundscheck(True)
def add_amounts(
    const code_t[::1] groups, const Py_ssize_t[::1] rows, const uint16_t[::1] firsts,
    const int64_t[:, ::1] amounts, int64_t[:, ::1] sums,
):
    """Adds `amounts[i]` to the sums of the group of `rows[i]`, from `firsts[i]` on.

    The last sum counts the rows.
    """
    cdef Py_ssize_t i, k, group, last = sums.shape[1] - 1
    with nogil:
        for i in range(rows.shape[0]):
            group = groups[rows[i]]
            for k in range(amounts.shape[1]):
                sums[group, firsts[i] + k] += amounts[i, k]
            sums[group, last] += 1
