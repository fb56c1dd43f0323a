"""Bins for one partition's cells, with edges that all partitions share."""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    KEY_BITS = 19  # a float's sign, its exponent and 7 more

N_KEYS = 1 << KEY_BITS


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
    const floating[::1] values, double center, const uint8_t[::1] bin_of_key, uint8_t missing_bin,
    uint8_t[::1] bins,
):
    """Writes each value's bin. Returns the lowest and the highest value in each of 256 bins."""
    if bin_of_key.shape[0] != N_KEYS or bins.shape[0] != values.shape[0]:
        raise ValueError("there must be a bin for each key, and room for each value's")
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
    return lowest.base, highest.base
