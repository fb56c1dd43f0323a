"""Maps every cell to its bin, one byte each, stored both by row and by column."""

cimport cython
from cython cimport floating
from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fasttree._core.common.cpu cimport best_path, search_edges
from fasttree._core.data.edges cimport choose_edges, give_each_level_a_bin, key_of, make_edges
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.data.matrix cimport FLOAT32
from fasttree._core.common.types cimport MAX_BINS

import numpy as np

cdef enum:
    TILE = 256  # rows at a time: a cache line of each fits the first-level cache
    SPARSE_NODE = 64  # a node with under this fraction of the rows has a cache line for each

TILE_ROWS = TILE


cdef inline void prove_sole_values(
    Edges* edges, const floating* values, const bin_t* codes, int n
) noexcept nogil:
    cdef const double* sole_value = edges.sole_value
    cdef uint8_t* is_mixed = edges.is_mixed
    cdef int i
    for i in range(n):
        # Threads only ever set a flag, so their order does not matter.
        if (values[i] != sole_value[codes[i]]) > is_mixed[codes[i]]:
            is_mixed[codes[i]] = True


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

    def __cinit__(self, FeatureMatrix table not None, int max_bins, int path):
        if not (2 <= max_bins < MAX_BINS and 0 <= path <= best_path()):
            raise ValueError("the number of bins or the CPU path is out of range")
        self.table, self.max_bins, self.path = table, max_bins, path
        self.edges = make_edges(table.n_columns, max_bins)
        n_rows = (table.n_rows + TILE - 1) // TILE * TILE
        self.by_row = np.empty((n_rows + 8, (table.n_columns + 7) // 8 * 8), np.uint8)
        # The odd cache line keeps the columns out of each other's cache sets.
        self.by_column = np.empty((table.n_columns, n_rows + 64), np.uint8)
        self.offsets = np.empty(table.n_columns, np.int32)
        self.usual_bins = np.zeros(table.n_columns + 64, np.uint8)

    def __dealloc__(self):
        free(self.edges)

    def choose(self, const row_t[::1] sample, Py_ssize_t n_columns, Py_ssize_t start):
        """Chooses the edges of a range of columns from the sampled rows."""
        cdef Sorter sorter = Sorter(self.path)
        cdef Py_ssize_t column, n = len(sample)
        cdef int n_levels
        with nogil:
            sorter.make_room(n)
            memset(sorter.unsorted_items, 0, n * sizeof(row_t))
            for column in range(start, min(start + n_columns, self.table.n_columns)):
                n_levels = self.table.columns[column].n_levels
                if n_levels:
                    give_each_level_a_bin(
                        &self.edges[column], 1 if self.has_too_many_levels(column) else n_levels
                    )
                    continue
                self.table.gather(column, &sample[0], n, sorter.unsorted_values)
                choose_edges(
                    &self.edges[column], sorter.values, sorter.sort(n), self.max_bins,
                    self.table.columns[column].cell_type <= FLOAT32,
                )

    def fill(self, Py_ssize_t n_rows, Py_ssize_t start):
        """Codes a range of rows; `start` is a multiple of `TILE_ROWS`."""
        cdef Py_ssize_t column, n_columns = self.table.n_columns
        cdef Py_ssize_t stop = min(start + n_rows, self.table.n_rows)
        cdef int n
        with nogil:
            while start < stop:
                n = min(TILE, stop - start)
                for column in range(n_columns):
                    self.table.prefetch_part(start + TILE, TILE, column)
                    self.code_column(column, start, n)
                    if column % 8 == 7 or column == n_columns - 1:
                        self.copy_to_rows(column - column % 8, start, n)
                start += TILE

    def finish(self, const row_t[::1] sample):
        cdef Py_ssize_t column, i, n = len(sample)
        cdef row_t counts[MAX_BINS]
        for column in range(self.table.n_columns):
            memset(counts, 0, sizeof(counts))
            for i in range(n):
                counts[self.by_row[sample[i], column]] += 1
            self.edges[column].is_sparse = False
            for i in range(MAX_BINS):
                if counts[i] >= 0.9 * n:
                    self.usual_bins[column], self.edges[column].is_sparse = i, True
            self.offsets[column] = self.n_bins
            self.n_bins += self.edges[column].n_bins + 1

    cdef const bin_t* cheaper_copy(
        self, Py_ssize_t column, Py_ssize_t n, Py_ssize_t* stride
    ) noexcept nogil:
        """For reading this many rows of the column."""
        if n * SPARSE_NODE < self.table.n_rows:
            stride[0] = self.by_row.shape[1]
            return &self.by_row[0, column]
        stride[0] = 1
        return &self.by_column[column, 0]

    cdef void translate(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, const uint8_t* by_bin,
        uint8_t* out,
    ) noexcept nogil:
        """Gives each row what `by_bin` holds for its bin."""
        cdef Py_ssize_t i, k, stride
        cdef const bin_t* first = self.cheaper_copy(column, n, &stride)
        for i in range(0, n - 3, 4):
            for k in range(4):
                out[i + k] = by_bin[first[rows[i + k] * stride]]
        for i in range(n - n % 4, n):
            out[i] = by_bin[first[rows[i] * stride]]

    cdef Py_ssize_t select(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, const uint8_t* is_wanted,
        row_t* places, row_t* chosen_rows, uint16_t* bins,
    ) noexcept nogil:
        """Lists the rows in wanted bins, with their places in `rows`. Returns their number."""
        cdef Py_ssize_t i, k, stride, n_selected = 0
        cdef const bin_t* first = self.cheaper_copy(column, n, &stride)
        cdef Py_ssize_t wanted[4]
        for i in range(0, n - 3, 4):
            for k in range(4):
                wanted[k] = is_wanted[first[rows[i + k] * stride]]
            for k in range(4):
                places[n_selected] = i + k
                n_selected += wanted[k]
        for i in range(n - n % 4, n):
            places[n_selected] = i
            n_selected += is_wanted[first[rows[i] * stride]]
        for i in range(n_selected):
            chosen_rows[i] = rows[places[i]]
            bins[i] = first[chosen_rows[i] * stride]
        return n_selected

    cdef bint has_too_many_levels(self, Py_ssize_t column) noexcept nogil:
        """Such a column gets no useful bins; its levels are counted from the rows."""
        return self.table.columns[column].n_levels > self.max_bins

    cdef void code_column(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil:
        cdef float keys[TILE]
        cdef double values[TILE]
        cdef Edges* edges = &self.edges[column]
        cdef bin_t* codes = &self.by_column[column, start]
        cdef bint fits_float = self.table.columns[column].cell_type <= FLOAT32, all_on_edges
        cdef int i
        if fits_float:
            self.table.read_floats(column, start, n, keys)
        else:
            self.table.read_doubles(column, start, n, values)
            for i in range(n):
                keys[i] = key_of(edges, values[i])
        for i in range(n, TILE):
            keys[i] = keys[0]
        all_on_edges = search_edges(
            self.path, keys, TILE, edges.tree, edges.depth, edges.n_bins, codes
        )
        if edges.has_sole_values:
            if not fits_float:
                prove_sole_values(edges, <const double*>values, codes, n)
            elif not all_on_edges:
                prove_sole_values(edges, <const float*>keys, codes, n)

    cdef void copy_to_rows(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil:
        """Eight columns from this one on; the last is repeated where there are fewer."""
        cdef const bin_t* sources[8]
        cdef uint64_t square[8]
        cdef bin_t* target = &self.by_row[start, column]
        cdef Py_ssize_t width = self.by_row.shape[1], i, k
        for k in range(8):
            sources[k] = &self.by_column[min(column + k, self.table.n_columns - 1), start]
        for i in range(0, n, 8):
            for k in range(8):
                memcpy(&square[k], sources[k] + i, 8)
            transpose_bytes(square)
            for k in range(8):
                memcpy(target + (i + k) * width, &square[k], 8)
