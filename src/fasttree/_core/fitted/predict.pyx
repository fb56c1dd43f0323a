"""Sends rows down a fitted tree. Several rows move in step, so that none waits for memory.

A step has no branch, not even for a missing value:

    next = first_child + (not threshold >= sign * cell)

A missing cell fails the comparison and takes the second child. So where missing values go left,
the children are swapped, and the sign and the threshold are negated. A leaf's sign is NaN and its
"second child" is itself, so a row that has arrived stays while the others go on.
"""

cimport cython
from cython cimport floating
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from fasttree._core.common.cpu cimport (
    bits_of, bits_of_float, float_from_bits, from_bits, prefetch,
)
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, FeatureMatrix, load

import numpy as np

cdef enum:
    TILE_ROWS = 250  # whole groups; a power of two would put converted columns in one cache set
    GROUP_ROWS = 10  # rows that take their steps in turn; more would not fit the registers
    STEPS_PER_CHECK = 3  # of whether all have arrived
    PREFETCH_ROWS = 32  # how far ahead
    MAX_PREFETCHED_BYTES = 512  # of a row; of wider ones a path reads little
    MIN_SET_WORDS = 8
    MAX_NODES = 1 << 29

cdef enum Layout:
    CONTIGUOUS  # a row's cells lie side by side
    STRIDED
    WITH_CATEGORIES


# Nodes lie in an array of words as wide as a cell, and a node is known by its first word's index.
# Siblings are interleaved, so that the second child is the first plus one:
#
#     float32:  threshold threshold | sign sign | column column | child child
#     float64:  threshold threshold | sign sign | column,child column,child
#
# In place of a threshold, a leaf holds its index in the tree, and a categorical split the start of
# its set of levels. A categorical split's column is complemented.

cdef enum Field:
    INDEX
    COLUMN
    CHILD


cdef inline Py_ssize_t words_per_pair(const floating* words) noexcept nogil:
    return 8 if floating is float else 6


cdef inline uint32_t* field_of(const floating* words, size_t at, Field field) noexcept nogil:
    if floating is float:
        return <uint32_t*>(words + at) + (0 if field == INDEX else 4 if field == COLUMN else 6)
    else:
        return <uint32_t*>(words + at) + (0 if field == INDEX else 8 if field == COLUMN else 9)


cdef inline uint32_t read_field(const floating* words, size_t at, Field field) noexcept nogil:
    return field_of(words, at, field)[0]


cdef inline void write_field(
    floating* words, size_t at, Field field, uint32_t value
) noexcept nogil:
    memcpy(field_of(words, at, field), &value, sizeof(value))


cdef inline floating next_above(floating x) noexcept nogil:
    """The next larger number; NaN after infinity."""
    if floating is float:
        return float_from_bits(bits_of_float(x + <float>0) + (1 if x >= 0 else -1))
    else:
        return from_bits(bits_of(x + 0.0) + (1 if x >= 0 else -1))


cdef inline void write_threshold(floating* node, double threshold, bint negated) noexcept nogil:
    """Rounds down, so that float32 cells go where their float64 values would."""
    cdef floating rounded = <floating>threshold
    if rounded > threshold:
        rounded = -next_above(-rounded)
    node[0] = -next_above(rounded) if negated else rounded


cdef struct Tile:
    Py_ssize_t n_rows
    Py_ssize_t column_stride
    Py_ssize_t prefetched_bytes  # of each row
    const int32_t* level_sets
    Py_ssize_t* leaves
    const char* rows[TILE_ROWS + PREFETCH_ROWS + GROUP_ROWS]


# A categorical split keeps the set of levels that take its first child, in `level_sets`. A positive
# size is followed by a bitset of that many words. Where that would be mostly empty, a negative size
# is followed by that many codes, ascending.

cdef inline bint takes_second_child(const int32_t* level_set, double cell) noexcept nogil:
    """Missing values and unseen levels do, as at every split."""
    cdef Py_ssize_t half, size = level_set[0]
    cdef const int32_t* items = level_set + 1
    if not 0 <= cell < 65_536:
        return True
    cdef int32_t code = <int32_t>cell
    if size > 0:  # the last word is empty
        return not (<uint32_t>items[min(code >> 5, size - 1)] >> (code & 31)) & 1
    size = -size
    while size > 1:
        half = size >> 1
        items += half * (items[half] <= code)
        size -= half
    return items[0] != code


cdef Py_ssize_t write_level_set(
    int32_t[::1] level_sets, Py_ssize_t start, const uint16_t[::1] codes,
    const uint8_t[::1] goes_left, bint first_is_left,
) noexcept nogil:
    """Returns where the set ends. It takes at most `MIN_SET_WORDS` and one word for each code."""
    cdef Py_ssize_t k, size = 0, n_words = 1
    for k in range(codes.shape[0]):
        if (goes_left[k] != 0) == first_is_left:
            size, n_words = size + 1, max(n_words, (codes[k] >> 5) + 2)
    cdef bint is_bitset = n_words < MIN_SET_WORDS + size
    level_sets[start], size = n_words if is_bitset else -size, 0
    for k in range(codes.shape[0]):
        if (goes_left[k] != 0) == first_is_left:
            if is_bitset:
                level_sets[start + 1 + (codes[k] >> 5)] |= <int32_t>(1U << (codes[k] & 31))
            else:
                level_sets[start + 1 + size] = codes[k]
            size += 1
    return start + 1 + (n_words if is_bitset else size)


cdef inline size_t step(
    const floating* words, size_t at, const char* row, const Tile* tile, Layout layout
) noexcept nogil:
    cdef floating threshold = words[at], sign = words[at + 2]
    cdef Py_ssize_t column = <int32_t>read_field(words, at, COLUMN)
    cdef size_t child = read_field(words, at, CHILD)
    cdef floating cell
    if layout == CONTIGUOUS:
        cell = load(<const floating*>row + column)
    elif layout == WITH_CATEGORIES and column < 0:
        cell = load(<const floating*>(row + ~column * tile.column_stride))
        return child + takes_second_child(tile.level_sets + read_field(words, at, INDEX), cell)
    else:
        cell = load(<const floating*>(row + column * tile.column_stride))
    return child + <size_t>(not threshold >= sign * cell)


cdef inline void prefetch_row(const char* row, Py_ssize_t n_bytes) noexcept nogil:
    cdef Py_ssize_t line
    for line in range((n_bytes + 63) >> 6):
        prefetch(row + 64 * line)


cdef inline void descend(const floating* words, Tile* tile, Layout layout) noexcept nogil:
    cdef const char** rows
    cdef size_t at[GROUP_ROWS]
    cdef uint32_t distance  # from the nodes to their second children: 0 if all are leaves
    cdef Py_ssize_t group, k, _step, n_fetched, n_bytes = tile.prefetched_bytes
    for group in range((tile.n_rows + GROUP_ROWS - 1) // GROUP_ROWS):
        rows, n_fetched, distance = tile.rows + group * GROUP_ROWS, 0, 1
        for k in range(GROUP_ROWS):
            at[k] = 0
        while distance:
            for _step in range(STEPS_PER_CHECK):
                if n_fetched < GROUP_ROWS:  # one coming row at a time, to overlap with the steps
                    prefetch_row(rows[PREFETCH_ROWS + n_fetched], n_bytes)
                    n_fetched += 1
                for k in range(GROUP_ROWS):
                    at[k] = step(words, at[k], rows[k], tile, layout)
            distance = 0
            for k in range(GROUP_ROWS):
                distance |= read_field(words, at[k], CHILD) + 1 - <uint32_t>at[k]
        for k in range(n_fetched, GROUP_ROWS):
            prefetch_row(rows[PREFETCH_ROWS + k], n_bytes)
        for k in range(GROUP_ROWS):
            tile.leaves[group * GROUP_ROWS + k] = read_field(words, at[k], INDEX)


cdef void descend_tile(const floating* words, Tile* tile) noexcept nogil:
    """Constant arguments give the usual cases shorter loops."""
    if tile.level_sets:
        descend(words, tile, WITH_CATEGORIES)
    elif tile.column_stride == sizeof(floating):
        descend(words, tile, CONTIGUOUS)
    else:
        descend(words, tile, STRIDED)


def reads_float32(FeatureMatrix table not None):
    """Which `TreePredictor` the table needs. Only one block of float32 is compared as float32."""
    return table.n_views == 1 and table.columns.cell_type == FLOAT32


@cython.final
cdef class TreePredictor:
    """Checks a tree's stored arrays once, and keeps them in the form that is fastest to follow."""

    cdef readonly bint is_float32
    cdef readonly Py_ssize_t n_nodes
    cdef float[::1] float_words
    cdef double[::1] double_words
    cdef int32_t[::1] level_sets
    cdef Py_ssize_t[::1] used_columns
    cdef Py_ssize_t last_column

    def __cinit__(self, dict stored not None, bint is_float32):
        self.is_float32, self.n_nodes = is_float32, len(stored["is_split"])
        if self.n_nodes > MAX_NODES:
            raise ValueError(f"cannot predict with a tree of {self.n_nodes:,} nodes")
        feature = stored["feature"]
        self.last_column = feature.max(initial=-1)
        if feature.min(initial=0) < 0 or self.last_column >= 2**30:
            raise ValueError("the tree names a column that does not exist")
        self.used_columns = np.bincount(feature).nonzero()[0]
        if is_float32:
            self.float_words = np.empty(8 * (self.n_nodes // 2 + 1), np.float32)
            lay_out[float](self, stored, self.float_words)
        else:
            self.double_words = np.empty(6 * (self.n_nodes // 2 + 1))
            lay_out[double](self, stored, self.double_words)

    def apply(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t start,
        Py_ssize_t[::1] leaves not None,
    ):
        """Fills `leaves` for the rows from `start` on: those in `rows`, or else the table's."""
        cdef Py_ssize_t i, n_rows = leaves.shape[0]
        cdef bint has_rows = rows is not None
        if not 0 <= start <= (rows.shape[0] if has_rows else table.n_rows) - n_rows:
            raise ValueError("there are fewer rows than leaves are asked for")
        if self.last_column >= table.n_columns:
            raise ValueError(
                f"the tree reads column {self.last_column}, but X has {table.n_columns} columns"
            )
        if self.is_float32 and not (table.n_views == 1 and table.columns.cell_type == FLOAT32):
            raise ValueError("this predictor reads one block of float32")
        for i in range(start, start + n_rows if has_rows else 0):
            if not 0 <= rows[i] < table.n_rows:
                raise ValueError(f"row {rows[i]} is outside the table")
        if n_rows == 0 or self.n_nodes == 1:
            leaves[:] = 0
            return
        cdef double[:, ::1] converted = None
        if not (self.is_float32 or table.n_views == 1 and table.columns.cell_type == FLOAT64):
            i = min(TILE_ROWS, n_rows, (1 << 20) // table.n_columns + 1)
            converted = np.empty((self.last_column + 1, i))
        if n_rows > 1:
            with nogil:
                self.apply_tiles(table, rows, start, converted, leaves)
        else:
            self.apply_tiles(table, rows, start, converted, leaves)

    cdef void apply_tiles(
        self, FeatureMatrix table, const row_t[::1] rows, Py_ssize_t start,
        double[:, ::1] converted, Py_ssize_t[::1] leaves,
    ) noexcept nogil:
        """One block of floats is read where it lies; other cells are converted a tile at a time."""
        cdef bint in_place = converted is None, has_rows = rows is not None
        cdef Py_ssize_t i, j, n, n_padded, done = 0, n_rows = leaves.shape[0]
        cdef Py_ssize_t height = TILE_ROWS if in_place else converted.shape[1]
        cdef const char* cells = table.columns.data
        cdef Py_ssize_t row_stride = table.columns.stride
        cdef Py_ssize_t tile_leaves[TILE_ROWS]
        cdef Tile tile
        tile.leaves, tile.prefetched_bytes = tile_leaves, 0
        tile.level_sets = &self.level_sets[0] if self.level_sets.shape[0] else NULL
        tile.column_stride = table.views.strides[1] if in_place else converted.strides[0]
        if in_place and 0 < table.n_columns * tile.column_stride <= MAX_PREFETCHED_BYTES:
            tile.prefetched_bytes = table.n_columns * tile.column_stride
        while done < n_rows:
            tile.n_rows = n = min(height, n_rows - done)
            n_padded = n + PREFETCH_ROWS + GROUP_ROWS
            if not in_place:
                for i in range(n_padded):
                    tile.rows[i] = <char*>&converted[0, min(i, n - 1)]
                for i in range(self.used_columns.shape[0]):
                    j = self.used_columns[i]
                    if has_rows:
                        table.gather(j, &rows[start + done], n, &converted[j, 0])
                    else:
                        table.read_doubles(j, start + done, n, &converted[j, 0])
            elif has_rows:
                for i in range(n_padded):
                    tile.rows[i] = cells + rows[start + min(done + i, n_rows - 1)] * row_stride
            else:
                for i in range(min(n_padded, n_rows - done)):
                    tile.rows[i] = cells + (start + done + i) * row_stride
                for i in range(n_rows - done, n_padded):
                    tile.rows[i] = tile.rows[0]
            if self.is_float32:
                descend_tile(&self.float_words[0], &tile)
            else:
                descend_tile(&self.double_words[0], &tile)
            for i in range(n):
                leaves[done + i] = tile_leaves[i]
            done += n


cdef int lay_out(TreePredictor predictor, dict stored, floating[::1] words) except -1:
    """Writes the nodes and the levels. The children of the k-th split are the pair k + 1."""
    cdef const uint8_t[::1] is_split = stored["is_split"]
    cdef const uint8_t[::1] missing_left = stored["missing_go_to_left"]
    cdef const uint8_t[::1] level_goes_left = stored["level_goes_left"]
    cdef const int32_t[::1] feature = stored["feature"]
    cdef const double[::1] threshold = stored["threshold"]
    cdef const uint16_t[::1] n_levels = stored["n_levels"], codes = stored["level_codes"]
    cdef Py_ssize_t n_nodes = is_split.shape[0], n_splits = n_nodes // 2
    if not (
        n_splits == len(feature) == len(threshold) == len(missing_left) == len(n_levels)
        and stored["n_levels"].sum() == len(codes) == len(level_goes_left)
    ):
        raise ValueError("the tree's arrays differ in length")
    cdef Py_ssize_t n_words = len(codes) + MIN_SET_WORDS * np.count_nonzero(stored["n_levels"])
    if n_words >= 2**32:
        raise ValueError(f"cannot predict with a tree that lists {len(codes):,} levels")
    cdef int32_t[::1] level_sets = np.zeros(n_words, np.int32)

    cdef uint32_t[::1] waiting = np.zeros(n_splits + 1, np.uint32)  # a stack of places to fill
    cdef Py_ssize_t node, split = 0, n_waiting = 1, level = 0, set_start = 0
    cdef uint32_t at, child, any_column = feature[0] if n_splits else 0
    cdef floating* first = &words[0]
    cdef bint is_swapped
    with nogil:
        for node in range(n_nodes):
            if n_waiting == 0 or (is_split[node] and split == n_splits):
                n_waiting = -1
                break
            n_waiting -= 1
            at = waiting[n_waiting]
            if not is_split[node]:
                words[at], words[at + 2] = 0, NAN
                write_field(first, at, INDEX, node)
                write_field(first, at, COLUMN, any_column)
                write_field(first, at, CHILD, at - 1)
                continue
            is_swapped = missing_left[split] != 0
            if n_levels[split]:
                write_field(first, at, INDEX, set_start)
                write_field(first, at, COLUMN, ~feature[split])
                set_start = write_level_set(
                    level_sets, set_start, codes[level:level + n_levels[split]],
                    level_goes_left[level:level + n_levels[split]], not is_swapped,
                )
                level += n_levels[split]
            else:
                words[at + 2] = -1 if is_swapped else 1
                write_field(first, at, COLUMN, feature[split])
                write_threshold(&words[at], threshold[split], is_swapped)
            child = (split + 1) * words_per_pair(first)
            write_field(first, at, CHILD, child)
            waiting[n_waiting], waiting[n_waiting + 1] = child + 1 - is_swapped, child + is_swapped
            n_waiting, split = n_waiting + 2, split + 1
    if n_waiting:
        raise ValueError("the splits and leaves do not make one tree")
    predictor.level_sets = level_sets.base[:set_start].copy()
    return 0
