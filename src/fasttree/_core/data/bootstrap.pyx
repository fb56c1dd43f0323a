"""Bootstrap samples, and the hashes that make them independent of the rows' order."""

from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.cpu cimport bits_of
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix

import numpy as np

cdef enum:
    TILE_ROWS = 128

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """The output function of the generator SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


def hash_rows(FeatureMatrix table not None, Py_ssize_t start, uint64_t[::1] hashes not None):
    """Folds the cells of the rows from `start` on into `hashes`. Equal values count alike."""
    if not 0 <= start <= table.n_rows - hashes.shape[0]:
        raise ValueError("there are more hashes than rows")
    cdef double[::1] cells = np.empty(TILE_ROWS)
    cdef Py_ssize_t i, n, column, done = 0
    cdef uint64_t bits
    with nogil:
        while done < hashes.shape[0]:
            n = min(TILE_ROWS, hashes.shape[0] - done)
            for column in range(table.n_columns):
                table.prefetch_part(start + done + n, TILE_ROWS, column)
                table.read_doubles(column, start + done, n, &cells[0])
                for i in range(n):
                    bits = bits_of(cells[i] + 0.0) if cells[i] == cells[i] else -1
                    bits = (hashes[done + i] ^ bits) * GOLDEN_RATIO
                    hashes[done + i] = bits ^ bits >> 32
            done += n


def count_draws(Py_ssize_t size, Py_ssize_t n_draws, uint64_t seed):
    """How often each of so many places comes up in draws with replacement."""
    if not (0 < size < 2**31 and n_draws < 2**31):
        raise ValueError(f"cannot draw {n_draws:,} of {size:,} rows")
    array = np.zeros(size, np.int32)
    cdef int32_t[::1] counts = array
    cdef uint64_t bits, state = mix(seed), n = size
    cdef Py_ssize_t _draw
    with nogil:
        for _draw in range(n_draws):
            state += GOLDEN_RATIO
            bits = mix(state)
            # The high half of the 128-bit product of `bits` and `size`.
            counts[((bits >> 32) * n + ((bits & 0xFFFFFFFFULL) * n >> 32)) >> 32] += 1
    return array


def count_weighted_draws(const double[::1] chances not None, Py_ssize_t n_draws, uint64_t seed):
    """As `count_draws`, but in proportion to `chances`."""
    cdef Py_ssize_t _draw, i, part = 0, last = -1, size = chances.shape[0]
    if not (size < 2**31 and n_draws < 2**31):
        raise ValueError(f"cannot draw {n_draws:,} of {size:,} rows")
    array = np.zeros(size, np.int32)
    cdef int32_t[::1] counts = array
    cdef double[::1] ends = np.empty(size)
    cdef row_t[::1] firsts = np.empty(size + 1, np.int32)  # to search each equal part from
    cdef uint64_t state = mix(seed)
    cdef double point, step, total = 0
    with nogil:
        for i in range(size):
            if chances[i] > 0:
                total, last = total + chances[i], i
            ends[i] = total
        if last < 0:
            raise ValueError("there is no row to draw")
        step = total / size
        for i in range(last + 1):
            while part <= size and (part * step < ends[i] or i == last):
                firsts[part], part = i, part + 1
        for _draw in range(n_draws):
            state += GOLDEN_RATIO
            point = (mix(state) >> 11) * 2.0**-53 * size
            i = firsts[<Py_ssize_t>point]
            while ends[i] <= point * step and i < last:
                i += 1
            counts[i] += 1
    return array


def counts_by_row(const int32_t[::1] counts not None, const row_t[::1] pool not None, n_rows):
    """The weight of each of a table's rows, from the count of each place in the pool."""
    if counts.shape[0] != pool.shape[0]:
        raise ValueError("each place in the pool needs its count")
    array = np.zeros(n_rows)
    cdef double[::1] weights = array
    cdef Py_ssize_t i
    with nogil:
        for i in range(pool.shape[0]):
            if not 0 <= pool[i] < weights.shape[0]:
                raise ValueError(f"row {pool[i]} is outside the table")
            weights[pool[i]] += counts[i]
    return array
