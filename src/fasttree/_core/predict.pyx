"""Sends rows down a fitted tree. Many rows move in step, so that none waits for memory."""

cimport cython
from cython cimport floating
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.memory cimport Scratch, data_of
from fasttree._core.table cimport FLOAT32, FLOAT64, Column, Table, load
from fasttree._core.types cimport row_t

import numpy as np

cdef object zeros = np.zeros, INDEX = np.dtype(np.intp)

cdef enum:
    LEFT
    RIGHT
    MISSING
    ROWS_AT_ONCE = 256


cdef struct Fork:
    double threshold
    int32_t next[3]  # by side: a fork, or the complement of a leaf's node
    int32_t column  # its complement if the split is categorical


cdef struct Levels:
    const int32_t* sides  # twice each code, plus its side; ascending
    Py_ssize_t n


cdef struct Cells:
    const char* first
    Py_ssize_t column_stride
    Py_ssize_t row_offsets[ROWS_AT_ONCE]


cdef inline int side_of_level(Levels levels, double cell) noexcept nogil:
    if not 0 <= cell < 65_536:
        return MISSING
    cdef int32_t code = <int32_t>cell
    cdef Py_ssize_t half
    while levels.n > 1:
        half = levels.n // 2
        levels.sides += half * (levels.sides[half] >> 1 <= code)
        levels.n -= half
    return levels.sides[0] & 1 if levels.sides[0] >> 1 == code else MISSING


cdef void descend(
    const Fork* forks, const Levels* levels, const Cells* cells, floating cell, Py_ssize_t n,
    Py_ssize_t* leaves,
) noexcept nogil:
    """`cell` only gives the cells' type. Rows that reach a leaf drop out of the next round."""
    cdef int32_t at[ROWS_AT_ONCE]
    cdef int32_t places[ROWS_AT_ONCE]
    cdef const char* first = cells.first
    cdef Py_ssize_t i, n_moving, place, following, column_stride = cells.column_stride
    cdef const Fork* fork
    cdef const char* row
    for i in range(n):
        at[i], places[i] = 0, i
    while n:
        n_moving = 0
        for i in range(n):
            fork, place = forks + at[i], places[i]
            row = first + cells.row_offsets[place]
            if fork.column >= 0:
                cell = load(<const floating*>(row + fork.column * column_stride))
                following = fork.next[(cell > fork.threshold) + MISSING * (cell != cell)]
            else:
                cell = load(<const floating*>(row + ~fork.column * column_stride))
                following = fork.next[side_of_level(levels[at[i]], cell)]
            at[n_moving], places[n_moving], leaves[place] = following, place, ~following
            n_moving += following >= 0
        n = n_moving


@cython.final
cdef class Router:
    """Checks a tree's arrays once, and keeps them in the form that is quickest to follow."""

    cdef Scratch memory
    cdef Fork* forks
    cdef Levels* levels
    cdef Py_ssize_t n_forks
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
            0 < n == len(rights) == len(features) == len(thresholds) == len(missing_left) < 2**31
            and len(offsets) == n + 1 and len(level_goes_left) == n_codes
        ):
            raise ValueError("the tree's arrays differ in length")

        cdef int32_t[::1] names = np.empty(n, np.int32)  # what `next` calls each node
        cdef Py_ssize_t[::1] depths = np.zeros(n, np.intp)
        for node in range(n):
            names[node] = ~node if lefts[node] == -1 else self.n_forks
            if lefts[node] == -1:
                continue
            if not (
                node + 1 == lefts[node] < rights[node] < n and 0 <= features[node] < 2**31
                and 0 <= offsets[node] <= offsets[node + 1] <= n_codes
            ):
                raise ValueError(f"node {node} of the tree is malformed")
            depths[lefts[node]] = depths[rights[node]] = depths[node] + 1
            self.n_forks += 1
        self.depths = depths.base
        self.used_columns = np.unique(tree.feature[tree.children_left != -1]).astype(np.int32)

        self.memory = Scratch()
        self.forks = <Fork*>self.memory.reserve(
            self.n_forks * (sizeof(Fork) + sizeof(Levels)) + n_codes * sizeof(int32_t)
        )
        self.levels = <Levels*>(self.forks + self.n_forks)
        cdef int32_t* sides = <int32_t*>(self.levels + self.n_forks)
        cdef Fork* fork
        for k in range(n_codes):
            sides[k] = 2 * (codes[k] & 0xFFFF) + (LEFT if level_goes_left[k] else RIGHT)
        for node in range(n):
            if names[node] >= 0:
                k = offsets[node + 1] - offsets[node]
                self.levels[names[node]] = Levels(sides + offsets[node], k)
                fork = &self.forks[names[node]]
                fork.threshold = thresholds[node]
                fork.column = ~features[node] if k else features[node]
                fork.next[<int>LEFT], fork.next[<int>RIGHT] = names[node + 1], names[rights[node]]
                fork.next[<int>MISSING] = fork.next[LEFT if missing_left[node] else RIGHT]

    def route(self, Table table not None, const row_t[::1] rows, Py_ssize_t n, Py_ssize_t start):
        """The leaves of up to `n` rows from `start` on: of `rows`, or if None of the table."""
        cdef Py_ssize_t i, n_given = table.n_rows if rows is None else len(rows)
        if start < 0 or self.n_forks and self.used_columns[
            self.used_columns.shape[0] - 1
        ] >= table.n_columns:
            raise ValueError("the table lacks a row or a column that the tree needs")
        n = max(min(n, n_given - start), 0)
        if rows is not None:
            for i in range(start, start + n):
                if not 0 <= rows[i] < table.n_rows:
                    raise ValueError(f"row {rows[i]} is outside the table")
        result = zeros(n, INDEX)
        cdef Py_ssize_t* leaves = <Py_ssize_t*>data_of(result)
        cdef const row_t* picked = NULL
        if rows is not None and n:
            picked = &rows[start]
        cdef Scratch tile = Scratch()
        if self.n_forks and n > 1:
            with nogil:
                self.route_rows(table, picked, start, n, tile, leaves)
        elif self.n_forks:
            self.route_rows(table, picked, start, n, tile, leaves)
        return result

    cdef int route_rows(
        self, Table table, const row_t* rows, Py_ssize_t start, Py_ssize_t n_rows, Scratch tile,
        Py_ssize_t* leaves,
    ) except -1 nogil:
        """One block of floats is read where it lies; other cells are converted a tile at a time."""
        cdef const Column* columns = table.columns
        cdef bint in_place = table.n_views == 1 and columns.cell_type in (FLOAT32, FLOAT64)
        cdef Py_ssize_t done = 0, i, j, n, n_used = self.used_columns.shape[0]
        cdef Py_ssize_t height = min(ROWS_AT_ONCE, n_rows)
        cdef double* converted = NULL
        cdef Cells cells
        if in_place:
            cells.first, cells.column_stride = columns.data, table.views.strides[1]
        else:
            height = min(height, (1 << 20) // table.n_columns + 1)
            converted = <double*>tile.reserve(table.n_columns * height * sizeof(double))
            cells.first, cells.column_stride = <char*>converted, height * sizeof(double)
        while done < n_rows:
            n = min(height, n_rows - done)
            for i in range(n):
                cells.row_offsets[i] = (
                    i * <Py_ssize_t>sizeof(double) if not in_place
                    else (rows[done + i] if rows else start + done + i) * columns.stride
                )
            for i in range(0 if in_place else n_used):
                j = self.used_columns[i]
                if rows:
                    table.gather(j, rows + done, n, converted + j * height)
                else:
                    table.read_doubles(j, start + done, n, converted + j * height)
            if in_place and columns.cell_type == FLOAT32:
                descend[float](self.forks, self.levels, &cells, 0, n, leaves + done)
            else:
                descend[double](self.forks, self.levels, &cells, 0, n, leaves + done)
            done += n
        return 0
