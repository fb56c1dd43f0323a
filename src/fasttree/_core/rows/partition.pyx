"""Sends a node's rows to its children, keeping their order."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.string cimport memchr, memcpy, memset

from fasttree._core.common.cpu cimport VECTOR_SLACK, split_reals, split_wholes
from fasttree._core.data.edges cimport Edges
from fasttree._core.rows.sorted_columns cimport Lists, list_of, place_of, rank_of
from fasttree._core.common.types cimport MAX_BINS, MISSING_RANK, entry_t, row_t

cdef enum:
    GOES_RIGHT
    GOES_LEFT
    NEIGHBOUR  # in a bin next to the cut or around it, so the true value is needed
    ROWS_AT_ONCE = 512


@cython.final
cdef class Partition:
    """After `split`, `side_memory` tells which of the node's places went left."""

    def __cinit__(self, Sample sample not None, FeatureMatrix table not None, Bins bins, int path):
        self.sample, self.table, self.bins, self.path = sample, table, bins, path
        self.side_memory, self.row_memory, self.level_memory = Scratch(), Scratch(), Scratch()

    cdef int split(self, Node* node, Node* children) except -1 nogil:
        cdef Py_ssize_t n_left, n = node.n_rows
        cdef void* spare = self.row_memory.reserve((n + VECTOR_SLACK) * sizeof(double))
        cdef uint8_t* goes_left = <uint8_t*>self.side_memory.reserve(n)
        if node.lists:
            self.sides_from_list(node, goes_left)
        elif node.levels and self.bins.has_too_many_levels(node.column):
            self.sides_from_levels(node, goes_left)
        else:
            self.sides_from_bins(node, goes_left)
        n_left = split_wholes(self.path, self.sample.rows + node.start, n, goes_left, spare)
        if self.sample.labels:
            split_wholes(self.path, self.sample.labels + node.start, n, goes_left, spare)
        if self.sample.targets:
            split_reals(self.path, self.sample.targets + node.start, n, goes_left, spare)
        if self.sample.weights:
            split_reals(self.path, self.sample.weights + node.start, n, goes_left, spare)

        children[0].start, children[0].n_rows = node.start, n_left
        children[1].start, children[1].n_rows = node.start + n_left, n - n_left
        self.sample.describe(&children[0], node.moments)
        self.sample.describe(&children[1], node.moments)
        if not node.saw_missing:
            node.missing_left = (
                children[0].weight - children[1].weight > self.sample.weight_tie * node.weight
            )
        node.children = children
        return 0

    cdef const uint8_t* sides_of_levels(self, const Node* node) except NULL nogil:
        """By code, for the node's own levels and for MISSING_RANK."""
        cdef uint8_t* sides = <uint8_t*>self.level_memory.reserve(MISSING_RANK + 1)
        cdef Py_ssize_t i
        for i in range(node.n_levels):
            sides[node.levels[i] >> 1] = node.levels[i] & 1
        sides[<int>MISSING_RANK] = node.missing_left
        return sides

    cdef int sides_from_list(self, Node* node, uint8_t* goes_left) except -1 nogil:
        cdef const entry_t* entries = list_of(<Lists*>node.lists, node.column)
        cdef Py_ssize_t i, rank, last_left = node.last_left
        cdef Py_ssize_t left_anyway = MISSING_RANK if node.missing_left else -1
        cdef const uint8_t* sides
        cdef double values[2]
        if node.levels:
            sides = self.sides_of_levels(node)
            for i in range(node.n_rows):
                goes_left[place_of(entries[i])] = sides[rank_of(entries[i])]
            return 0
        for i in range(node.n_rows):
            rank = rank_of(entries[i])
            goes_left[place_of(entries[i])] = (rank <= last_left) | (rank == left_anyway)
        self.table.gather(node.column, node.neighbours, 2, values)
        node.below, node.above = values[0], values[1]
        return 0

    cdef int sides_from_levels(self, const Node* node, uint8_t* goes_left) except -1 nogil:
        cdef const uint8_t* sides = self.sides_of_levels(node)
        cdef double codes[ROWS_AT_ONCE]
        cdef Py_ssize_t start = 0, n = 0, i
        while start + n < node.n_rows:
            start += n
            n = min(ROWS_AT_ONCE, node.n_rows - start)
            self.table.gather(node.column, &self.sample.rows[node.start + start], n, codes)
            for i in range(n):
                goes_left[start + i] = sides[<int>codes[i] if codes[i] >= 0 else MISSING_RANK]
        return 0

    cdef int sides_from_bins(self, Node* node, uint8_t* goes_left) except -1 nogil:
        cdef const Edges* edges = &self.bins.edges[node.column]
        cdef const row_t* rows = &self.sample.rows[node.start]
        cdef uint8_t sides[MAX_BINS]
        if node.levels:
            memcpy(sides, self.sides_of_levels(node), MAX_BINS)
        else:
            memset(sides, GOES_RIGHT, MAX_BINS)
            memset(sides, GOES_LEFT, node.last_left + 1)
            if edges.is_mixed[node.last_left]:
                sides[node.last_left] = NEIGHBOUR
            if edges.is_mixed[node.first_right]:
                sides[node.first_right] = NEIGHBOUR
        sides[edges.n_bins] = node.missing_left
        self.bins.translate(node.column, rows, node.n_rows, sides, goes_left)
        if not node.levels:
            self.settle_neighbours(node, goes_left)
        return 0

    cdef void settle_neighbours(self, Node* node, uint8_t* goes_left) noexcept nogil:
        """Gives those rows their sides, and finds the values just below and above the cut."""
        cdef const Edges* edges = &self.bins.edges[node.column]
        cdef uint8_t* places[ROWS_AT_ONCE]
        cdef row_t rows[ROWS_AT_ONCE]
        cdef double values[ROWS_AT_ONCE]
        cdef double below = -INFINITY, above = INFINITY
        cdef uint8_t* end = goes_left + node.n_rows
        cdef uint8_t* place = <uint8_t*>memchr(goes_left, NEIGHBOUR, node.n_rows)
        cdef Py_ssize_t i, n
        cdef bint is_left, is_inside = node.last_left == node.first_right
        while place:
            n = 0
            while place and n < ROWS_AT_ONCE:
                places[n], rows[n] = place, self.sample.rows[node.start + (place - goes_left)]
                n, place = n + 1, <uint8_t*>memchr(place + 1, NEIGHBOUR, end - place - 1)
            self.table.gather(node.column, rows, n, values)
            for i in range(n):
                is_left = values[i] <= node.below if is_inside else (
                    self.bins.by_column[node.column, rows[i]] == node.last_left
                )
                places[i][0] = is_left
                below = max(below, values[i] if is_left else -INFINITY)
                above = min(above, INFINITY if is_left else values[i])
        node.below = below if edges.is_mixed[node.last_left] else edges.sole_value[node.last_left]
        if node.first_right == edges.n_bins:
            node.above = NAN
        else:
            node.above = (
                above if edges.is_mixed[node.first_right] else edges.sole_value[node.first_right]
            )
