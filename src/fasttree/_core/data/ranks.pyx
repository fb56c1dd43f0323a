"""Each cell's rank in its column. Finding them takes about as long as growing one tree.

Ranks are sorted several times faster than values, and a row's fill few cache lines. So they pay
in a forest, whose nodes each sort the few columns that they draw.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport best_simd_level, bit_length, prefetch
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.sorting cimport Sorter

import numpy as np

cdef enum:
    TILE_ROWS = 256
    COLUMNS_AT_ONCE = 4
    MAX_DISTANCE = 1 << 13  # from a column's first value, for whole numbers to need no sort
    PREFETCH_ROWS = 24
    MAX_ROWS = 1 << 22  # beyond them, a rank and a position in a small node seldom fit one word

MAX_RANKED_ROWS = MAX_ROWS


@cython.final
cdef class Ranks:
    """Call `fill` for all parts, from any threads. `bins` may be None; they only add speed."""

    def __cinit__(self, FeatureMatrix matrix not None, Bins bins, int simd_level, checkpoint):
        cdef Py_ssize_t column
        if matrix.n_rows > MAX_ROWS or not 0 <= simd_level <= best_simd_level():
            raise ValueError("the number of rows or the SIMD level is out of range")
        if bins is not None and (bins.matrix is not matrix or not bins.n_bins):
            raise ValueError("the bins are another table's, or unfinished")
        self.matrix, self.bins, self.simd_level = matrix, bins, simd_level
        self.checkpoint = checkpoint
        self.offsets = np.zeros(matrix.n_columns + 1, np.int32)
        self.n_ranks = new_array(matrix.n_columns, "i4")
        for column in range(matrix.n_columns):
            self.n_ranks[column] = (
                bins.edges.n_bins[column] if self.are_bins_ranks(column)
                else matrix.columns[column].n_levels or matrix.n_rows
            )
            self.offsets[column + 1] = (
                self.offsets[column] + (bit_length(self.n_ranks[column] | 1) + 7) // 8
            )
        # Further rows let the last cell be read as four bytes.
        self.by_row = np.zeros((matrix.n_rows + 3, self.offsets[matrix.n_columns]), np.uint8)

    cdef bint are_bins_ranks(self, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t number
        if self.bins is None or self.bins.has_too_many_levels(column):
            return False
        for number in range(self.bins.edges.n_bins[column]):
            if self.bins.edges.is_mixed[column, number]:
                return False
        return True

    cdef void gather(
        self, const int32_t* columns, Py_ssize_t n_columns, const row_t* rows, Py_ssize_t n_rows,
        uint32_t* out, Py_ssize_t stride,
    ) noexcept nogil:
        """Writes four bytes from each cell on, with the columns `stride` apart.

        The rows go four at a time, so up to three further words of each column are overwritten.
        """
        cdef const uint8_t* table = &self.by_row[0, 0]
        cdef const int32_t* offsets = &self.offsets[0]
        cdef const uint8_t* row[4]
        cdef uint32_t words[4]
        cdef Py_ssize_t j, k, i = 0, width = self.by_row.shape[1]
        while i < n_rows:
            if i + PREFETCH_ROWS + 4 <= n_rows:
                for k in range(4):
                    prefetch(table + rows[i + k + PREFETCH_ROWS] * width)
                    prefetch(table + rows[i + k + PREFETCH_ROWS] * width + width - 1)
            for k in range(4):
                row[k] = table + rows[min(i + k, n_rows - 1)] * width
            for j in range(n_columns):
                for k in range(4):
                    memcpy(&words[k], row[k] + offsets[columns[j]], 4)
                memcpy(out + j * stride + i, words, 16)
            i += 4

    def fill(self, Py_ssize_t n_parts, Py_ssize_t part):
        """Ranks a part of the columns; a few at a time, which share the passes over the rows."""
        if not 0 <= part < n_parts:
            raise ValueError("there is no such part")
        cdef Py_ssize_t j, tile, start, stop, n = self.matrix.n_rows
        cdef Py_ssize_t n_tiles = (n + TILE_ROWS - 1) // TILE_ROWS
        cdef double[:, ::1] cells = np.empty((<int>COLUMNS_AT_ONCE, n))
        cdef Sorter sorter = Sorter(self.simd_level)
        cdef InterruptCheck interrupt = InterruptCheck(self.checkpoint)
        cdef const int32_t[:] own
        is_binned = np.array([self.are_bins_ranks(j) for j in range(self.matrix.n_columns)])
        own = is_binned.nonzero()[0].astype(np.int32)
        with nogil:
            for tile in range(n_tiles * part // n_parts, n_tiles * (part + 1) // n_parts):
                start, stop = tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n)
                for j in range(own.shape[0]):
                    write_bins(self, own[j], start, stop)
                interrupt.count(own.shape[0] * TILE_ROWS)
        others = np.array_split((~is_binned).nonzero()[0].astype(np.int32), n_parts)[part]
        for first in range(0, len(others), COLUMNS_AT_ONCE):
            own = others[first:first + COLUMNS_AT_ONCE]
            self.checkpoint()
            with nogil:
                for tile in range(n_tiles):
                    start, stop = tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n)
                    for j in range(own.shape[0]):
                        self.matrix.read_doubles(own[j], start, stop - start, &cells[j, start])
                for j in range(own.shape[0]):
                    if not self.matrix.columns[own[j]].n_levels:
                        self.n_ranks[own[j]] = (
                            rank_whole_numbers(cells[j]) or replace_by_ranks(sorter, cells[j])
                        )
                for tile in range(n_tiles):
                    start, stop = tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n)
                    for j in range(own.shape[0]):
                        write(self, own[j], &cells[j, 0], start, stop)


cdef Py_ssize_t rank_whole_numbers(double[::1] cells) noexcept nogil:
    """As `replace_by_ranks`, but with no sort. 0 unless they are whole, and close to the first."""
    cdef uint16_t ranks[2 * MAX_DISTANCE]
    cdef double distance, origin = cells[0] - MAX_DISTANCE
    cdef Py_ssize_t i, n_ranks = 0
    if cells.shape[0] < MAX_DISTANCE or not (fabs(origin) < 2.0**31 and origin == <int32_t>origin):
        return 0
    memset(ranks, 0, sizeof(ranks))
    for i in range(cells.shape[0]):
        distance = cells[i] - origin
        if distance == distance:
            if not 0 <= distance < 2 * MAX_DISTANCE or origin + <int32_t>distance != cells[i]:
                return 0
            ranks[<int32_t>distance] = 1
    for i in range(2 * MAX_DISTANCE):
        ranks[i], n_ranks = n_ranks, n_ranks + ranks[i]
    for i in range(cells.shape[0]):
        if cells[i] == cells[i]:
            cells[i] = ranks[<int32_t>(cells[i] - origin)]
    return n_ranks


cdef Py_ssize_t replace_by_ranks(Sorter sorter, double[::1] cells) except -1 nogil:
    """Missing values stay. Returns the number of ranks."""
    cdef Py_ssize_t i, rank = 0
    sorter.make_room(cells.shape[0])
    for i in range(cells.shape[0]):
        sorter.unsorted_values[i], sorter.unsorted_items[i] = cells[i], i
    for i in range(sorter.sort(cells.shape[0])):
        rank += sorter.values[i] > sorter.values[max(i - 1, 0)]
        cells[sorter.items[i]] = rank
    return rank + 1


cdef void write(
    Ranks self, Py_ssize_t column, const double* ranks, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t row, byte, width = self.by_row.shape[1]
    cdef Py_ssize_t n_bytes = self.offsets[column + 1] - self.offsets[column]
    cdef uint8_t* first = &self.by_row[0, self.offsets[column]]
    cdef int32_t slot
    for row in range(start, stop):
        slot = <int32_t>(ranks[row] if ranks[row] > -1 else -1) + 1
        for byte in range(3):
            if byte < n_bytes:
                first[row * width + byte] = slot >> 8 * byte


cdef void write_bins(
    Ranks self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t row, width = self.by_row.shape[1]
    cdef uint8_t* first = &self.by_row[0, self.offsets[column]]
    cdef const uint8_t* bins = &self.bins.by_column[column, 0]
    cdef uint8_t missing = self.bins.edges.n_bins[column]
    for row in range(start, stop):
        first[row * width] = 0 if bins[row] == missing else bins[row] + 1
