"""A stable sort of float64 values, each with an item, done on 32-bit words.

A word is a coarse, monotone key above the value's position. Sorting words is several times faster
than sorting pairs, and the few runs that a key is too coarse for are then sorted on their own.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t
from libc.string cimport memcpy, memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport (
    VECTOR_SLACK, bit_length, bits_of, from_bits, in_order, network_limit, sort_words,
)

import numpy as np

cdef enum:
    MIN_CAPACITY = 600  # holds a small node, so that most sorters allocate once
    INSERTION_LIMIT = 6
    MAX_DIGIT_BITS = MAX_KEY_BITS // 2
    LINEAR_DEPTHS = 3  # then keys come from the bit patterns, which bounds the recursion


cdef struct Keying:
    const double* values
    uint32_t* words
    Py_ssize_t n
    double low
    double high
    double scale
    int position_bits


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_find_range)
    FT_FOR_EACH_SIMD_LEVEL(ft_make_words)
    """
    void find_range_on "ft_find_range_on"(int simd_level, Keying* job)
    void make_words_on "ft_make_words_on"(int simd_level, Keying* job)


cdef inline void find_range "ft_find_range"(void* keying) noexcept nogil:
    """One end is NaN if any value is."""
    cdef Keying* job = <Keying*>keying
    cdef int64_t low = INT64_MAX, high = INT64_MIN, key
    cdef Py_ssize_t i
    for i in range(job.n):
        key = in_order(bits_of(job.values[i]))
        low = min(low, key)
        high = max(high, key)
    job.low, job.high = from_bits(in_order(low)), from_bits(in_order(high))


cdef inline void make_words "ft_make_words"(void* keying) noexcept nogil:
    cdef Keying job = (<Keying*>keying)[0]
    cdef int32_t i
    for i in range(<int32_t>job.n):
        job.words[i] = (
            <uint32_t><int32_t>((job.values[i] - job.low) * job.scale) << job.position_bits
        ) | <uint32_t>i


cdef void radix_sort(
    uint32_t* words, uint32_t* spare, Py_ssize_t n, int shift, int key_bits
) noexcept nogil:
    """Two stable passes over the `key_bits` that start at bit `shift`."""
    cdef uint32_t low_starts[1 << MAX_DIGIT_BITS]
    cdef uint32_t high_starts[1 << MAX_DIGIT_BITS]
    cdef int digit_bits = (key_bits + 1) // 2
    cdef uint32_t mask = (1u << digit_bits) - 1, key, n_low = 0, n_high = 0
    cdef Py_ssize_t i
    memset(low_starts, 0, (mask + 1) * sizeof(uint32_t))
    memset(high_starts, 0, (mask + 1) * sizeof(uint32_t))
    for i in range(n):
        key = words[i] >> shift
        low_starts[key & mask] += 1
        high_starts[key >> digit_bits & mask] += 1
    for i in range(mask + 1):
        low_starts[i], n_low = n_low, n_low + low_starts[i]
        high_starts[i], n_high = n_high, n_high + high_starts[i]
    for i in range(n):
        key = (words[i] >> shift) & mask
        spare[low_starts[key]] = words[i]
        low_starts[key] += 1
    for i in range(n):
        key = (spare[i] >> shift) >> digit_bits & mask
        words[high_starts[key]] = spare[i]
        high_starts[key] += 1


cdef inline void insertion_sort(double* values, int32_t* items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double value
    cdef int32_t item
    for i in range(1, n):
        value, item, j = values[i], items[i], i
        while j and values[j - 1] > value:
            values[j], items[j] = values[j - 1], items[j - 1]
            j -= 1
        values[j], items[j] = value, item


@cython.final
cdef class Sorter:
    """Call `make_room`, fill the two `unsorted_` arrays, `sort`, and read `values` and `items`."""

    def __cinit__(self, int simd_level):
        self.simd_level = simd_level

    cdef int make_room(self, Py_ssize_t n) except -1 nogil:
        if n + VECTOR_SLACK > self.capacity:
            with gil:
                self.allocate(max(n + n // 4, MIN_CAPACITY) + VECTOR_SLACK)
        return 0

    cdef int allocate(self, Py_ssize_t n) except -1:
        cdef double[::1] values = new_array(2 * n, np.float64)
        cdef int32_t[::1] items = new_array(2 * n, np.int32)
        cdef uint32_t[::1] words = new_array(2 * n, np.uint32)
        self.values, self.unsorted_values = values[:n], values[n:]
        self.items, self.unsorted_items = items[:n], items[n:]
        self.words, self.spare_words = words[:n], words[n:]
        self.capacity = n
        return 0

    cdef Py_ssize_t sort(self, Py_ssize_t n) noexcept nogil:
        """Puts missing values last and returns how many come before. Overwrites the input."""
        cdef Keying job
        job.values, job.n = &self.unsorted_values[0], n
        find_range_on(self.simd_level, &job)
        if job.low != job.low or job.high != job.high:
            job.n = self.set_missing_aside(n)
            find_range_on(self.simd_level, &job)
        self.sort_range(0, job.n, 0, job.low, job.high)
        return job.n

    cdef Py_ssize_t sort_cells(
        self, FeatureMatrix matrix, Py_ssize_t column, const row_t* rows, Py_ssize_t n
    ) except -1 nogil:
        """All steps at once for these rows of a column, with their positions in `rows` as items."""
        cdef Py_ssize_t i
        self.make_room(n)
        for i in range(n):
            self.unsorted_items[i] = i
        matrix.gather(column, rows, n, &self.unsorted_values[0])
        return self.sort(n)

    cdef bint sort_roughly(self, Py_ssize_t n, uint32_t* words) noexcept nogil:
        """Only the first step of `sort`: words of a coarse key above the position, in order.

        False if the values do not suit that step. It overwrites VECTOR_SLACK further words.
        """
        cdef Keying job = Keying(&self.unsorted_values[0], words, n, 0, 0, 0, bit_length(n - 1))
        if not INSERTION_LIMIT < n <= network_limit(self.simd_level):
            return False
        find_range_on(self.simd_level, &job)
        job.scale = ((1u << 32 - job.position_bits) - 0.5) / (job.high - job.low)
        if not 0 < job.scale < INFINITY:
            return False
        make_words_on(self.simd_level, &job)
        sort_words(self.simd_level, words, n)
        return True

    cdef int sort_keys(
        self, uint32_t* words, Py_ssize_t n, int shift, int key_bits
    ) except -1 nogil:
        """Words whose bits below `shift` ascend, and that `key_bits` above them put in order.

        The VECTOR_SLACK words past the end are overwritten.
        """
        if n <= network_limit(self.simd_level):
            sort_words(self.simd_level, words, n)
            return 0
        self.make_room(n)
        radix_sort(words, &self.spare_words[0], n, shift, key_bits)
        return 0

    cdef Py_ssize_t set_missing_aside(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, n_present = 0
        cdef double value
        cdef int32_t item
        for i in range(n):
            value, item = self.unsorted_values[i], self.unsorted_items[i]
            self.unsorted_values[n_present], self.unsorted_items[n_present] = value, item
            self.words[i - n_present] = item
            n_present += value == value
        for i in range(n_present, n):
            self.values[i], self.items[i] = NAN, self.words[i - n_present]
        return n_present

    cdef void sort_range(
        self, Py_ssize_t start, Py_ssize_t n, int depth, double low, double high
    ) noexcept nogil:
        # Pointers, because the vector routines and `memcpy` take them.
        cdef const double* unsorted_values = &self.unsorted_values[start]
        cdef const int32_t* unsorted_items = &self.unsorted_items[start]
        cdef double* values = &self.values[start]
        cdef int32_t* items = &self.items[start]
        cdef uint32_t* words = &self.words[start]
        if n <= INSERTION_LIMIT or low == high:
            memcpy(values, unsorted_values, n * sizeof(double))
            memcpy(items, unsorted_items, n * sizeof(int32_t))
            if low != high:
                insertion_sort(values, items, n)
            return

        cdef bint use_network = n <= network_limit(self.simd_level)
        cdef int position_bits = bit_length(n - 1), key_bits = 32 - position_bits, dropped_bits
        if not use_network:
            key_bits = min(key_bits, position_bits + 7, MAX_KEY_BITS)
        cdef double scale = ((1u << key_bits) - 0.5) / (high - low)
        cdef Keying job = Keying(unsorted_values, words, n, low, high, scale, position_bits)
        cdef uint64_t first
        cdef Py_ssize_t i
        if depth < LINEAR_DEPTHS and 0 < job.scale < INFINITY:
            make_words_on(self.simd_level, &job)
        else:
            first = in_order(bits_of(low + 0.0))  # adding zero turns -0.0 into 0.0
            dropped_bits = max(bit_length(in_order(bits_of(high + 0.0)) - first) - key_bits, 0)
            for i in range(n):
                words[i] = <uint32_t>(
                    (in_order(bits_of(unsorted_values[i] + 0.0)) - first) >> dropped_bits
                ) << position_bits | <uint32_t>i

        cdef uint32_t following[VECTOR_SLACK]  # an outer call still needs these
        if use_network:
            memcpy(following, words + n, sizeof(following))
            sort_words(self.simd_level, words, n)
            memcpy(words + n, following, sizeof(following))
        else:
            radix_sort(words, &self.spare_words[0], n, position_bits, key_bits)

        cdef uint32_t position, position_mask = (1u << position_bits) - 1
        cdef double value, previous = low
        cdef bint is_sorted = True
        for i in range(n):
            position = words[i] & position_mask
            value = unsorted_values[position]
            values[i], items[i] = value, unsorted_items[position]
            is_sorted &= previous <= value
            previous = value
        if not is_sorted:
            self.sort_runs(start, n, depth, position_bits)

    cdef void sort_runs(self, Py_ssize_t start, Py_ssize_t n, int depth, int shift) noexcept nogil:
        """Sorts each run of equal keys that holds values out of order."""
        cdef Py_ssize_t i = start + 1, done = start, stop = start + n, first
        cdef uint32_t key
        cdef Keying job
        while i < stop:
            if self.values[i - 1] > self.values[i]:
                key, first = self.words[i] >> shift, i
                while first > done and self.words[first - 1] >> shift == key:
                    first -= 1
                while i < stop and self.words[i] >> shift == key:
                    i += 1
                job.values, job.n, done = &self.unsorted_values[first], i - first, i
                memcpy(&self.unsorted_values[first], &self.values[first], job.n * sizeof(double))
                memcpy(&self.unsorted_items[first], &self.items[first], job.n * sizeof(int32_t))
                find_range_on(self.simd_level, &job)
                self.sort_range(first, job.n, depth + 1, job.low, job.high)
            i += 1
