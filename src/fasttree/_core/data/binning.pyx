"""Maps every cell to its bin, one byte each, stored both by row and by column."""

cimport cython
from cython cimport floating
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fasttree._core.common.cpu cimport best_simd_level, prefetch, search_edges
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport MAX_BINS
from fasttree._core.data.edges cimport key_of
from fasttree._core.data.matrix cimport FLOAT32

import numpy as np

cdef enum:
    TILE = 256  # rows at a time: a cache line of each fits the first-level cache
    SPARSE_NODE = 64  # a node with under this fraction of the rows has a cache line for each

TILE_ROWS = TILE


cdef inline void prove_sole_values(
    const double* sole_value, uint8_t* is_mixed, const floating* values, const bin_t* bins, int n
) noexcept nogil:
    cdef int i
    for i in range(n):
        # Threads only ever set a flag, so their order does not matter.
        if (values[i] != sole_value[bins[i]]) > is_mixed[bins[i]]:
            is_mixed[bins[i]] = True


cdef inline void swap_bytes(uint64_t* a, uint64_t* b, int shift, uint64_t mask) noexcept nogil:
    cdef uint64_t difference = ((a[0] >> shift) ^ b[0]) & mask
    b[0] ^= difference
    a[0] ^= difference << shift


cdef inline void transpose_bytes(uint64_t* square) noexcept nogil:
    """Eight by eight, little-endian: swaps single bytes, then pairs, then fours."""
    cdef int k
    for k in range(4):
        swap_bytes(&square[2 * k], &square[2 * k + 1], 8, 0x00FF00FF00FF00FFULL)
    for k in range(4):
        swap_bytes(&square[k + (k & 2)], &square[k + (k & 2) + 2], 16, 0x0000FFFF0000FFFFULL)
    for k in range(4):
        swap_bytes(&square[k], &square[k + 4], 32, 0x00000000FFFFFFFFULL)


@cython.final
cdef class Bins:
    """Call `choose` for all columns, then `fill` for all rows, from any threads; then `finish`."""

    def __cinit__(self, FeatureMatrix matrix not None, int max_bins, int simd_level):
        if not (2 <= max_bins < MAX_BINS and 0 <= simd_level <= best_simd_level()):
            raise ValueError("the number of bins or the SIMD level is out of range")
        self.matrix, self.simd_level = matrix, simd_level
        self.edges = BinEdges(matrix.n_columns, max_bins)
        n_rows = (matrix.n_rows + TILE - 1) // TILE * TILE
        self.by_row = np.empty((n_rows + 8, (matrix.n_columns + 7) // 8 * 8), np.uint8)
        # The odd cache line keeps the columns out of each other's cache sets.
        self.by_column = np.empty((matrix.n_columns, n_rows + 64), np.uint8)
        self.offsets = np.empty(matrix.n_columns, np.int32)
        self.is_sparse = np.zeros(matrix.n_columns, np.uint8)
        self.usual_bins = np.zeros(matrix.n_columns + 64, np.uint8)

    def choose(self, const row_t[::1] sample, Py_ssize_t n_columns, Py_ssize_t start):
        """Chooses the edges of a range of columns from the sampled rows."""
        cdef Sorter sorter = Sorter(self.simd_level)
        cdef Py_ssize_t column, n_present
        cdef int n_levels
        with nogil:
            for column in range(start, min(start + n_columns, self.matrix.n_columns)):
                n_levels = self.matrix.columns[column].n_levels
                if n_levels:
                    self.edges.give_each_level_a_bin(
                        column, 1 if self.has_too_many_levels(column) else n_levels
                    )
                    continue
                n_present = sorter.sort_cells(self.matrix, column, &sample[0], len(sample))
                self.edges.choose(
                    column, &sorter.values[0], n_present,
                    self.matrix.columns[column].cell_type <= FLOAT32,
                )

    def fill(self, Py_ssize_t n_rows, Py_ssize_t start):
        """Bins a range of rows; `start` is a multiple of `TILE_ROWS`."""
        cdef Py_ssize_t column, n_columns = self.matrix.n_columns
        cdef Py_ssize_t stop = min(start + n_rows, self.matrix.n_rows)
        cdef int n
        with nogil:
            while start < stop:
                n = min(TILE, stop - start)
                for column in range(n_columns):
                    self.matrix.prefetch_part(start + TILE, TILE, column)
                    self.bin_column(column, start, n)
                    if column % 8 == 7 or column == n_columns - 1:
                        self.copy_to_rows(column - column % 8, start, n)
                start += TILE

    def finish(self, const row_t[::1] sample):
        cdef Py_ssize_t column, i, n = len(sample)
        cdef row_t counts[MAX_BINS]
        for column in range(self.matrix.n_columns):
            memset(counts, 0, sizeof(counts))
            for i in range(n):
                counts[self.by_row[sample[i], column]] += 1
            for i in range(MAX_BINS):
                if counts[i] >= 0.9 * n:
                    self.usual_bins[column], self.is_sparse[column] = i, True
            self.offsets[column] = self.n_bins
            self.n_bins += self.edges.n_bins[column] + 1

    cdef void gather(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, bin_t* out
    ) noexcept nogil:
        """The bins of these rows, from the copy that needs fewer cache lines."""
        cdef const bin_t* first = &self.by_column[column, 0]
        cdef Py_ssize_t i, k, stride = self.by_row.shape[1]
        if n * SPARSE_NODE < self.matrix.n_rows:
            first = &self.by_row[0, column]
            for i in range(n):
                out[i] = first[rows[i] * stride]
            return
        for i in range(0, n - 7, 8):
            for k in range(8):
                out[i + k] = first[rows[i + k]]
        for i in range(n - n % 8, n):
            out[i] = first[rows[i]]

    cdef bint has_too_many_levels(self, Py_ssize_t column) noexcept nogil:
        """Such a column gets no useful bins; its levels are summed from the rows."""
        return self.matrix.columns[column].n_levels > self.edges.max_bins

    cdef void bin_column(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil:
        cdef float keys[TILE]
        cdef double values[TILE]
        cdef double offset = self.edges.offset[column], scale = self.edges.scale[column]
        cdef bint fits_float = self.matrix.columns[column].cell_type <= FLOAT32
        cdef int i
        if fits_float:
            self.matrix.read_floats(column, start, n, keys)
        else:
            self.matrix.read_doubles(column, start, n, values)
            for i in range(n):
                keys[i] = key_of(values[i], offset, scale)
        for i in range(n, TILE):
            keys[i] = keys[0]
        self.bin_keys(column, start, n, keys, NULL if fits_float else &values[0])

    cdef void bin_keys(
        self, Py_ssize_t column, Py_ssize_t start, int n, const float* keys, const double* values
    ) noexcept nogil:
        """`keys` fill a tile. `values` is NULL where they are the values themselves."""
        cdef bin_t* bins = &self.by_column[column, start]
        cdef const double* sole_value = &self.edges.sole_value[column, 0]
        cdef uint8_t* is_mixed = &self.edges.is_mixed[column, 0]
        cdef bint all_on_edges = search_edges(
            self.simd_level, keys, TILE, &self.edges.search_tree[column, 0],
            self.edges.depth[column], self.edges.n_bins[column], bins,
        )
        if self.edges.has_sole_values[column]:
            if values:
                prove_sole_values(sole_value, is_mixed, values, bins, n)
            elif not all_on_edges:
                prove_sole_values(sole_value, is_mixed, keys, bins, n)

    cdef void copy_to_rows(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil:
        """Eight columns from this one on; the last is repeated where there are fewer."""
        cdef const bin_t* sources[8]
        cdef uint64_t square[8]
        cdef bin_t* target = &self.by_row[start, column]
        cdef Py_ssize_t width = self.by_row.shape[1], i, k
        for k in range(8):
            sources[k] = &self.by_column[min(column + k, self.matrix.n_columns - 1), start]
        for i in range(0, n, 8):
            for k in range(8):
                memcpy(&square[k], sources[k] + i, 8)
            transpose_bytes(square)
            for k in range(8):
                memcpy(target + (i + k) * width, &square[k], 8)
