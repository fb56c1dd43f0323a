"""What a node inherits of its columns: which still vary and, once it is small, their order."""

cimport cython

from fasttree._core.common.buffers cimport enlarged, new_array
from fasttree._core.common.cpu cimport VECTOR_SLACK, network_limit, sort_words
from fasttree._core.common.types cimport MAX_SORTED_ROWS, MISSING_RANK, bin_t, row_t

import numpy as np


cdef extern from "vector_hand_down.h" nogil:
    void split_columns "ft_split_columns"(
        int simd_level, const uint32_t* words, const Py_ssize_t* entries_at,
        const int32_t* columns, Py_ssize_t n_columns, const uint8_t* goes_left, Py_ssize_t n,
        Py_ssize_t n_left, uint32_t* moves, uint32_t* left, uint32_t* right,
    )


@cython.final
cdef class WordStack:
    def __cinit__(self):
        self.words = new_array(4096, "u4")

    cdef Py_ssize_t push(self, Py_ssize_t n) except -1 nogil:
        """Where `n` new words start. Vector code may touch the VECTOR_SLACK words after them."""
        cdef Py_ssize_t start = self.n
        if start + n + VECTOR_SLACK >= self.words.shape[0]:
            with gil:
                self.words = enlarged(self.words[:start], 2 * (start + n + VECTOR_SLACK))
        self.n += n
        return start


@cython.final
cdef class NodeColumns:
    """For each node of a level: `load`, `hand_down`, `unload`. Then `next_level`."""

    def __cinit__(
        self, FeatureMatrix matrix not None, Bins bins, TreeRows rows not None,
        Sorter sorter not None, InterruptCheck interrupt not None,
    ):
        self.bins = bins
        self.matrix, self.rows, self.sorter, self.interrupt = matrix, rows, sorter, interrupt
        self.parents, self.children = WordStack(), WordStack()
        self.moves, self.discarded = WordStack(), WordStack()
        self.varying = SearchRequest(matrix.n_columns)
        self.is_constant = np.zeros(matrix.n_columns, np.uint8)
        self.entries_at = new_array(matrix.n_columns, np.intp)

    cdef void load(self, const Node* node) noexcept nogil:
        cdef Py_ssize_t j, n = 0, n_rows = node.n_rows, n_columns = node.n_columns
        cdef Py_ssize_t columns_at = node.columns_at, at = columns_at + n_columns
        cdef int32_t column
        self.n_before_sorting = self.parents.n
        if not node.is_sorted:
            for j in range(n_columns):
                self.varying.columns[j] = self.parents.words[columns_at + j]
            self.varying.n_columns = n_columns
            return
        for j in range(n_columns):
            column = self.varying.columns[n] = self.parents.words[columns_at + j]
            self.entries_at[column] = at
            n += (self.parents.words[at] ^ self.parents.words[at + n_rows - 1]) > POSITION_MASK
            at += n_rows
        self.varying.n_columns = n

    cdef void load_all(self) noexcept nogil:
        cdef Py_ssize_t column
        self.varying.n_columns = self.matrix.n_columns
        for column in range(self.matrix.n_columns):
            self.varying.columns[column] = column

    cdef int sort(self, const Node* node, SearchRequest columns) except -1 nogil:
        """Sorts these columns of the loaded node, and marks those that are constant."""
        cdef Py_ssize_t j, n = node.n_rows
        cdef int32_t column
        cdef entry_t* entries
        if n > MAX_SORTED_ROWS:
            with gil:
                raise ValueError("a small node has too many rows")
        cdef Py_ssize_t at = self.parents.push(columns.n_columns * n)
        for j in range(columns.n_columns):
            column, entries = columns.columns[j], &self.parents.words[at]
            self.interrupt.count(n)
            if not self.sort_by_bins(node, column, entries):
                self.sort_by_values(node, column, entries)
            if rank_of(entries[0]) == rank_of(entries[n - 1]):
                self.is_constant[column] = True
            else:
                self.entries_at[column], at = at, at + n
        return 0

    cdef bint sort_by_bins(self, const Node* node, int32_t column, entry_t* entries) noexcept nogil:
        """Where each of the node's bins holds one value, a bin is a rank. False where not."""
        cdef Py_ssize_t i, n = node.n_rows
        if self.bins is None or n > network_limit(self.sorter.simd_level) or (
            self.bins.has_too_many_levels(column)
        ):
            return False
        cdef const bin_t* first = &self.bins.by_row[0, column]
        cdef const row_t* rows = &self.rows.indices[node.start]
        cdef const uint8_t* is_mixed = &self.bins.edges.is_mixed[column, 0]
        cdef Py_ssize_t width = self.bins.by_row.shape[1]
        cdef entry_t number, missing = self.bins.edges.n_bins[column], differences = 0
        for i in range(n):
            number = first[rows[i] * width]
            if is_mixed[number] & (number != missing):
                return False
            number = <entry_t>MISSING_RANK if number == missing else number
            entries[i] = number << POSITION_BITS | i
            differences |= entries[i] ^ entries[0]
        if rank_of(differences):
            sort_words(self.sorter.simd_level, entries, n)
        return True

    cdef int sort_by_values(
        self, const Node* node, int32_t column, entry_t* entries
    ) except -1 nogil:
        cdef Py_ssize_t i, n = node.n_rows
        cdef Py_ssize_t n_present = self.sorter.sort_cells(
            self.matrix, column, &self.rows.indices[node.start], n
        )
        cdef const double* values = &self.sorter.values[0]
        cdef const int32_t* positions = &self.sorter.items[0]
        cdef entry_t rank = 0
        if self.matrix.columns[column].n_levels:
            for i in range(n_present):
                entries[i] = <entry_t>values[i] << POSITION_BITS | positions[i]
        else:
            entries[0] = positions[0]
            for i in range(1, n_present):
                rank += values[i] > values[i - 1]
                entries[i] = rank << POSITION_BITS | positions[i]
        for i in range(n_present, n):
            entries[i] = <entry_t>MISSING_RANK << POSITION_BITS | positions[i]
        return 0

    cdef void drop_constants(self) noexcept nogil:
        """Takes the marked columns out of `varying`, and clears the marks."""
        cdef Py_ssize_t j, n = 0
        cdef int32_t column
        for j in range(self.varying.n_columns):
            column = self.varying.columns[n] = self.varying.columns[j]
            n += not self.is_constant[column]
            self.is_constant[column] = False
        self.varying.n_columns = n

    cdef int hand_down(self, Node* child) except -1 nogil:
        """Gives the child the varying columns, and room for their entries if it is sorted."""
        cdef Py_ssize_t j, n = self.varying.n_columns
        cdef Py_ssize_t at = self.children.push(
            n + child.is_sorted * (n * child.n_rows + VECTOR_SLACK)
        )
        for j in range(n):
            self.children.words[at + j] = self.varying.columns[j]
        child.columns_at, child.n_columns = at, n
        return 0

    cdef int hand_down_sorted(
        self, const uint8_t* goes_left, Node* children, const bint* is_open
    ) except -1 nogil:
        """Gives the open children their rows of each sorted column, still in order."""
        cdef Py_ssize_t n_columns = self.varying.n_columns, side
        cdef Py_ssize_t n = children[0].n_rows + children[1].n_rows
        cdef entry_t* entries[2]
        for side in range(2):
            children[side].is_sorted = True
            if is_open[side]:
                self.hand_down(&children[side])
        for side in range(2):
            if is_open[side]:
                entries[side] = &self.children.words[children[side].columns_at + n_columns]
            else:
                self.discarded.n = 0
                self.discarded.push(n_columns * children[side].n_rows)
                entries[side] = &self.discarded.words[0]
        self.moves.n = 0
        self.moves.push(n + 32)
        split_columns(
            self.sorter.simd_level, &self.parents.words[0], &self.entries_at[0],
            &self.varying.columns[0], n_columns, goes_left, n, children[0].n_rows,
            &self.moves.words[0], entries[0], entries[1],
        )
        return 0

    cdef void unload(self) noexcept nogil:
        """Frees what `sort` made."""
        self.parents.n = self.n_before_sorting

    cdef void next_level(self) noexcept:
        self.parents, self.children = self.children, self.parents
        self.children.n = 0
