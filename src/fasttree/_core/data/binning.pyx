"""Maps every cell to its bin, one byte each, stored both by row and by column."""

cimport cython
from cython cimport floating
from libc.math cimport floorf
from libc.string cimport memset

from fasttree._core.common.cpu cimport best_simd_level, prefetch, search_edges
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport MAX_BINS
from fasttree._core.data.edges cimport ANY_KEY, WHOLE_KEYS, key_of
from fasttree._core.data.matrix cimport FLOAT32, ColumnBuffer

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


cdef struct KeyCheck:
    const float* keys
    const double* values  # NULL where the keys are the values
    int n
    bint are_values  # the answers
    bint are_whole


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_check_keys)
    """
    void check_keys_on "ft_check_keys_on"(int simd_level, KeyCheck* job)


cdef extern from "vector_transpose.h" nogil:
    void read_four_columns "ft_read_four_columns"(
        const char* first, Py_ssize_t stride, Py_ssize_t n, float* out, Py_ssize_t width
    )
    void write_eight_columns "ft_write_eight_columns"(
        const bin_t** columns, Py_ssize_t n, bin_t* rows, Py_ssize_t width
    )


cdef inline void check_keys "ft_check_keys"(void* pointer) noexcept nogil:
    """A missing value passes both checks."""
    cdef KeyCheck* job = <KeyCheck*>pointer
    cdef int i, has_fraction = 0, is_rounded = 0
    for i in range(job.n):
        has_fraction |= floorf(job.keys[i]) < job.keys[i]
    if job.values:
        for i in range(job.n):
            is_rounded |= (job.keys[i] < job.values[i]) | (job.keys[i] > job.values[i])
    job.are_values, job.are_whole = not is_rounded, not has_fraction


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
        cdef Py_ssize_t column, n_done, n_columns = self.matrix.n_columns
        cdef Py_ssize_t stop = min(start + n_rows, self.matrix.n_rows)
        cdef int n
        with nogil:
            while start < stop:
                n = min(TILE, stop - start)
                column = 0
                while column < n_columns:
                    n_done = self.bin_columns(column, start, n)
                    for column in range(column, column + n_done):
                        self.prefetch_tile(start + TILE, column)
                        if column % 8 == 7 or column == n_columns - 1:
                            self.copy_to_rows(column - column % 8, start)
                    column += 1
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
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, Py_ssize_t node_rows, bin_t* out
    ) noexcept nogil:
        """The bins of some rows of a node, from the copy that needs fewer cache lines."""
        cdef const bin_t* first = &self.by_column[column, 0]
        cdef Py_ssize_t i, k, stride = self.by_row.shape[1]
        if node_rows * SPARSE_NODE < self.matrix.n_rows:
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

    cdef void prefetch_tile(self, Py_ssize_t start, Py_ssize_t column) noexcept nogil:
        """One column's share of all that a tile reads and writes: too many streams for the CPU."""
        cdef Py_ssize_t line
        if start + TILE <= self.matrix.n_rows:
            self.matrix.prefetch_part(start, TILE, column)
            for line in range(TILE // 64):
                prefetch(&self.by_column[column, start + 64 * line])
                prefetch(&self.by_row[start, 0] + TILE * column + 64 * line)

    cdef int bin_columns(self, Py_ssize_t column, Py_ssize_t start, int n) noexcept nogil:
        """Four at once where their cells lie side by side, or else one. Returns how many."""
        cdef float keys[4 * TILE]
        cdef const ColumnBuffer* first = &self.matrix.columns[column]
        cdef int k
        for k in range(4):
            if n < TILE or column + k == self.matrix.n_columns or not (
                first[k].cell_type == FLOAT32 and first[k].n_levels == 0
                and first[k].data == first.data + 4 * k and first[k].stride == first.stride
            ):
                self.bin_column(column, start, n)
                return 1
        read_four_columns(first.data + start * first.stride, first.stride, n, keys, TILE)
        for k in range(4):
            self.bin_keys(column + k, start, n, &keys[k * TILE], NULL)
        return 4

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
        if not self.edges.has_sole_values[column] or all_on_edges and not values:
            return
        cdef KeyCheck check = KeyCheck(keys, values, n, False, False)
        check_keys_on(self.simd_level, &check)
        if check.are_values and (
            all_on_edges or self.edges.fenced_for[column] == ANY_KEY
            or self.edges.fenced_for[column] == WHOLE_KEYS and check.are_whole
        ) and self.edges.has_exact_keys[column]:
            return
        if values:
            prove_sole_values(sole_value, is_mixed, values, bins, n)
        else:
            prove_sole_values(sole_value, is_mixed, keys, bins, n)

    cdef void copy_to_rows(self, Py_ssize_t column, Py_ssize_t start) noexcept nogil:
        """A tile of eight columns from this one on; the last is repeated where there are fewer."""
        cdef const bin_t* columns[8]
        cdef Py_ssize_t k
        for k in range(8):
            columns[k] = &self.by_column[min(column + k, self.matrix.n_columns - 1), start]
        write_eight_columns(columns, TILE, &self.by_row[start, column], self.by_row.shape[1])
