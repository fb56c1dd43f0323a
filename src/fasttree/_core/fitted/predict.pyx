"""Sends rows down a fitted tree. Many rows move in step, so that none waits for memory."""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from fasttree._core.common.cpu cimport prefetch
from fasttree._core.common.memory cimport Scratch
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, Column, FeatureMatrix, load
from fasttree._core.common.types cimport row_t

import numpy as np

cdef enum:
    LEFT = 0  # added to `Fork.left`, these give the child's name but for its last bit
    MISSING = 1
    RIGHT = 2
    ROOT = 2  # so that two children share a cache line
    ROWS_AT_ONCE = 256
    ABREAST = 8  # rows that take their steps in turn
    LOOKAHEAD = 24  # rows
    WIDEST_PREFETCHED = 512  # bytes of a row; of wider ones a path reads little


cdef struct Fork:
    # A node. Its name is twice its index, and its right child follows its left one.
    double threshold  # infinite at a leaf
    int32_t left  # that child's name, plus one if missing values go right; a leaf's own name
    int32_t column  # its complement if the split is categorical


cdef struct Levels:
    const int32_t* sides  # twice each code, plus one if it goes right; ascending
    Py_ssize_t n


cdef struct Tile:
    const Fork* forks
    const Levels* levels  # by fork; NULL if the tree has none
    const int32_t* nodes  # by fork
    Py_ssize_t n
    Py_ssize_t column_stride
    Py_ssize_t prefetched_bytes
    const char* rows[ROWS_AT_ONCE + LOOKAHEAD + ABREAST]
    Py_ssize_t leaves[ROWS_AT_ONCE]


cdef inline int side_of_level(Levels levels, double cell) noexcept nogil:
    if not 0 <= cell < 65_536:
        return MISSING
    cdef int32_t code = <int32_t>cell
    cdef Py_ssize_t half
    while levels.n > 1:
        half = levels.n // 2
        levels.sides += half * (levels.sides[half] >> 1 <= code)
        levels.n -= half
    return RIGHT * (levels.sides[0] & 1) if levels.sides[0] >> 1 == code else MISSING


cdef inline Py_ssize_t step(
    const Fork* forks, const Levels* levels, Py_ssize_t at, const char* row, Py_ssize_t stride,
    floating cell,
) noexcept nogil:
    """`cell` only gives the cells' type."""
    cdef const Fork* fork = <const Fork*>(<const double*>forks + at)
    cdef Py_ssize_t left = fork.left
    if levels and fork.column < 0:
        cell = load(<const floating*>(row + ~fork.column * stride))
        return (left + side_of_level(levels[at // 2], cell)) & ~1
    cell = load(<const floating*>(row + fork.column * stride))
    return (left + RIGHT * <Py_ssize_t>(cell > fork.threshold) + <Py_ssize_t>(cell != cell)) & ~1


cdef inline void descend(
    Tile* tile, const Levels* levels, Py_ssize_t stride, floating cell
) noexcept nogil:
    cdef const Fork* forks = tile.forks
    cdef const char** rows
    cdef Py_ssize_t at[ABREAST]
    cdef Py_ssize_t group, k, fetched, before, after, n_bytes = tile.prefetched_bytes
    for group in range((tile.n + ABREAST - 1) // ABREAST):
        rows, fetched, before, after = tile.rows + group * ABREAST, 0, -1, 0
        for k in range(ABREAST):
            at[k] = ROOT
        while after > before:  # names only grow on the way down
            if fetched < n_bytes:  # a line of each coming row, so that fetching overlaps the steps
                for k in range(ABREAST):
                    prefetch(rows[k + LOOKAHEAD] + fetched)
                fetched += 64
            before, after = after, 0
            for k in range(ABREAST):
                at[k] = step(forks, levels, at[k], rows[k], stride, cell)
                after += at[k]
        for k in range(ABREAST):
            tile.leaves[group * ABREAST + k] = tile.nodes[at[k] // 2]


cdef void descend_tile(Tile* tile, floating cell) noexcept nogil:
    """Constant arguments give the usual cases shorter loops."""
    if tile.levels:
        descend(tile, tile.levels, tile.column_stride, cell)
    elif tile.column_stride == sizeof(floating):
        descend(tile, <const Levels*>NULL, sizeof(floating), cell)
    else:
        descend(tile, <const Levels*>NULL, tile.column_stride, cell)


@cython.final
cdef class Router:
    """Checks a tree's arrays once, and keeps them in the form that is quickest to follow."""

    cdef Scratch memory
    cdef Fork* forks
    cdef int32_t* nodes
    cdef Levels* levels
    cdef Py_ssize_t n_splits
    cdef bint has_levels
    cdef int32_t[::1] used_columns  # ascending
    cdef readonly object depths

    def __cinit__(self, tree):
        cdef const Py_ssize_t[:] lefts = tree.children_left, rights = tree.children_right
        cdef const Py_ssize_t[:] features = tree.feature, offsets = tree.level_offsets
        cdef const double[:] thresholds = tree.threshold
        cdef const uint8_t[:] missing_left = tree.missing_go_to_left
        cdef const uint8_t[:] level_goes_left = tree.level_goes_left
        cdef const int32_t[:] codes = tree.level_codes
        cdef Py_ssize_t node, k, n = len(lefts), n_codes = len(codes)
        if not (
            0 < n == len(rights) == len(features) == len(thresholds) == len(missing_left)
            and len(offsets) == n + 1 and len(level_goes_left) == n_codes
        ):
            raise ValueError("the tree's arrays differ in length")
        if n >= 2**30 - 1:
            raise ValueError(f"cannot predict with a tree of {n:,} nodes")

        cdef int32_t[::1] indexes = np.zeros(n, np.int32)  # in `forks`
        indexes[0] = ROOT // 2
        cdef Py_ssize_t[::1] depths = np.zeros(n, np.intp)
        for node in range(n):
            if not indexes[node]:
                raise ValueError(f"node {node} of the tree has no parent")
            if lefts[node] == -1:
                continue
            if not (
                node + 1 == lefts[node] < rights[node] < n and 0 <= features[node] < 2**31
                and 0 <= offsets[node] <= offsets[node + 1] <= n_codes
                and indexes[lefts[node]] == indexes[rights[node]] == 0
            ):
                raise ValueError(f"node {node} of the tree is malformed")
            depths[lefts[node]] = depths[rights[node]] = depths[node] + 1
            self.n_splits += 1
            indexes[lefts[node]], indexes[rights[node]] = 2 * self.n_splits, 2 * self.n_splits + 1
        self.depths = depths.base
        self.used_columns = np.unique(tree.feature[tree.children_left != -1]).astype(np.int32)

        self.memory = Scratch()
        cdef Py_ssize_t n_lists = n + 1 if n_codes else 0
        cdef char* memory = <char*>self.memory.reserve(
            64 + (n + 1) * sizeof(Fork) + n_lists * sizeof(Levels)
            + (n + 1 + n_codes) * sizeof(int32_t)
        )
        self.forks = <Fork*>(memory + 64 - <size_t>memory % 64)
        self.levels = <Levels*>(self.forks + n + 1)
        self.nodes = <int32_t*>(self.levels + n_lists)
        cdef int32_t* sides = self.nodes + n + 1
        cdef Fork* fork
        for k in range(n_codes):
            sides[k] = 2 * (codes[k] & 0xFFFF) + (not level_goes_left[k])
        for node in range(n):
            fork, self.nodes[indexes[node]] = &self.forks[indexes[node]], node
            if lefts[node] == -1:
                fork[0] = Fork(INFINITY, 2 * indexes[node], max(features[0], 0))
                continue
            fork[0] = Fork(
                thresholds[node], 2 * indexes[node + 1] + (not missing_left[node]), features[node]
            )
            k = offsets[node + 1] - offsets[node]
            if k:
                self.levels[indexes[node]] = Levels(sides + offsets[node], k)
                self.has_levels, fork.column = True, ~fork.column

    def route(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t[::1] out not None,
        Py_ssize_t n, Py_ssize_t start,
    ):
        """Writes the leaves of up to `n` rows from `start` on: of `rows`, or else of the table."""
        cdef Py_ssize_t i, n_given = table.n_rows if rows is None else len(rows)
        if len(out) != n_given:
            raise ValueError("there must be room for each row's leaf")
        if start < 0 or self.n_splits and self.used_columns[
            self.used_columns.shape[0] - 1
        ] >= table.n_columns:
            raise ValueError("the table lacks a row or a column that the tree needs")
        n = max(min(n, n_given - start), 0)
        if rows is not None:
            for i in range(start, start + n):
                if not 0 <= rows[i] < table.n_rows:
                    raise ValueError(f"row {rows[i]} is outside the table")
        if n == 0 or self.n_splits == 0:
            return  # `out` starts as the root
        cdef Py_ssize_t* leaves = &out[start]
        cdef const row_t* picked = NULL
        if rows is not None:
            picked = &rows[start]
        cdef Scratch memory = Scratch()
        if n > 1:
            with nogil:
                self.route_rows(table, picked, start, n, memory, leaves)
        else:
            self.route_rows(table, picked, start, n, memory, leaves)

    cdef int route_rows(
        self, FeatureMatrix table, const row_t* rows, Py_ssize_t start, Py_ssize_t n_rows, Scratch memory,
        Py_ssize_t* leaves,
    ) except -1 nogil:
        """One block of floats is read where it lies; other cells are converted a tile at a time."""
        cdef const Column* columns = table.columns
        cdef bint in_place = table.n_views == 1 and columns.cell_type in (FLOAT32, FLOAT64)
        cdef Py_ssize_t done = 0, i, j, n, n_used = self.used_columns.shape[0]
        cdef Py_ssize_t height = min(ROWS_AT_ONCE, n_rows)
        cdef double* converted = NULL
        cdef Tile tile
        tile.forks, tile.nodes = self.forks, self.nodes
        tile.levels = self.levels if self.has_levels else NULL
        tile.prefetched_bytes = 0
        if in_place:
            tile.column_stride = table.views.strides[1]
            if 0 < table.n_columns * tile.column_stride <= WIDEST_PREFETCHED:
                tile.prefetched_bytes = table.n_columns * tile.column_stride
        else:
            height = min(height, (1 << 20) // table.n_columns + 1)
            converted = <double*>memory.reserve(table.n_columns * height * sizeof(double))
            tile.column_stride = height * sizeof(double)
        while done < n_rows:
            tile.n = n = min(height, n_rows - done)
            for i in range(n + LOOKAHEAD + ABREAST):
                if in_place:
                    j = min(done + i, n_rows - 1)
                    j = rows[j] if rows else start + j
                    tile.rows[i] = columns.data + j * columns.stride
                else:
                    tile.rows[i] = <char*>(converted + min(i, n - 1))
            for i in range(0 if in_place else n_used):
                j = self.used_columns[i]
                if rows:
                    table.gather(j, rows + done, n, converted + j * height)
                else:
                    table.read_doubles(j, start + done, n, converted + j * height)
            if in_place and columns.cell_type == FLOAT32:
                descend_tile[float](&tile, 0)
            else:
                descend_tile[double](&tile, 0)
            memcpy(leaves + done, tile.leaves, n * sizeof(Py_ssize_t))
            done += n
        return 0
