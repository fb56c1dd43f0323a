"""What a node inherits of its columns: which still vary and, once it is small, their order."""

cimport cython

from fasttree._core.common.buffers cimport dtype_of, enlarged, new_array
from fasttree._core.common.cpu cimport VECTOR_SLACK, bit_length, lowest_bit
from fasttree._core.common.types cimport (
    MAX_SORTED_ROWS, MISSING_RANK, POSITION_BITS, POSITION_MASK, bin_t, row_t,
)
from fasttree._core.rows.entries cimport entries_from_cells, entries_from_slots, rank_of, sort_slots

import numpy as np

cdef Span probe
cdef object SPAN = dtype_of(<Span[:1]>&probe)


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

    cdef int enlarge(self, Py_ssize_t n) except -1 nogil:
        with gil:
            self.words = enlarged(self.words[:self.n], n)
        return 0


@cython.final
cdef class NodeColumns:
    """For each node of a level: `load`, `hand_down`, `unload`. Then `next_level`."""

    def __cinit__(
        self, FeatureMatrix matrix not None, Bins bins, Ranks ranks, TreeRows rows not None,
        Sorter sorter not None, InterruptCheck interrupt not None,
    ):
        self.bins, self.ranks, self.n_marks = bins, ranks, (matrix.n_columns + 31) // 32
        self.matrix, self.rows, self.sorter, self.interrupt = matrix, rows, sorter, interrupt
        self.parents, self.children = WordStack(), WordStack()
        self.moves, self.discarded = WordStack(), WordStack()
        self.varying = SearchRequest(matrix.n_columns)
        self.entries_at = new_array(matrix.n_columns, np.intp)
        self.spans = np.zeros(matrix.n_columns, SPAN)

    cdef void load(self, const Node* node) noexcept nogil:
        """Also lists a sorted node's varying columns."""
        cdef Py_ssize_t word, n = 0, n_rows = node.n_rows, at = node.columns_at + self.n_marks
        cdef uint32_t* words = &self.parents.words[0]
        cdef uint32_t marks, kept, varies
        cdef int32_t column
        self.marks_at, self.n_before_fetching = node.columns_at, self.parents.n
        if not node.is_sorted:
            return
        for word in range(self.n_marks):
            marks, kept = words[node.columns_at + word], 0
            while marks:
                column = self.varying.columns[n] = 32 * word + lowest_bit(marks)
                self.entries_at[column], self.spans[column] = at, Span(0, 0)
                varies = (words[at] ^ words[at + n_rows - 1]) > POSITION_MASK
                kept |= varies << (column & 31)
                n, at, marks = n + varies, at + n_rows, marks & (marks - 1)
            words[node.columns_at + word] = kept
        self.varying.n_columns = n

    cdef void list_varying(self) noexcept nogil:
        cdef Py_ssize_t word, n = 0
        cdef uint32_t marks
        for word in range(self.n_marks):
            marks = self.parents.words[self.marks_at + word]
            while marks:
                self.varying.columns[n] = 32 * word + lowest_bit(marks)
                n, marks = n + 1, marks & (marks - 1)
        self.varying.n_columns = n

    cdef void list_all(self) noexcept nogil:
        cdef Py_ssize_t column
        self.varying.n_columns = self.matrix.n_columns
        for column in range(self.matrix.n_columns):
            self.varying.columns[column] = column

    cdef int fetch(self, const Node* node, SearchRequest request, Py_ssize_t first) except -1 nogil:
        """Makes entries, sorted or not, for the request's columns from `first` on.

        Those that are constant in the loaded node are marked, and leave the request.
        """
        cdef Py_ssize_t order, n = node.n_rows, n_kept = first, stride = n + VECTOR_SLACK
        if n > MAX_SORTED_ROWS:
            with gil:
                raise ValueError("a small node has too many rows")
        cdef Py_ssize_t at = self.parents.push((request.n_columns - first) * stride)
        cdef entry_t* entries = &self.parents.words[at]
        cdef int32_t column
        cdef Span span
        if self.ranks is not None:
            self.ranks.gather(
                &request.columns[first], request.n_columns - first,
                &self.rows.indices[node.start], n, entries, stride,
            )
        for order in range(first, request.n_columns):
            column = request.columns[order]
            self.make_entries(node, column, entries)
            self.entries_at[column], span, request.columns[n_kept] = at, self.spans[column], column
            if span.stop - span.start > 1 or not span.stop and rank_of(entries[0] ^ entries[n - 1]):
                n_kept += 1
            else:
                self.mark_constant(column)
            at, entries = at + stride, entries + stride
            self.interrupt.count(n)
        request.n_columns = n_kept
        return 0

    cdef int make_entries(self, const Node* node, int32_t column, entry_t* entries) except -1 nogil:
        """In the fastest way that the column allows. With ranks, `entries` holds their slots."""
        cdef Py_ssize_t n_ranks, n = node.n_rows
        cdef uint32_t mask
        self.spans[column] = Span(0, 0)
        if self.ranks is not None:
            n_ranks, mask = self.ranks.n_ranks[column], self.ranks.mask_of(column)
            if n_ranks <= MISSING_RANK:
                self.spans[column] = entries_from_slots(self.sorter.simd_level, entries, n, mask)
            elif sort_slots(self.sorter, entries, n, mask, n_ranks):
                return 0
        elif self.bins is not None:
            self.spans[column] = self.fetch_bins(node, column, entries)
        if not self.spans[column].stop:
            entries_from_cells(
                self.sorter, self.matrix, column, &self.rows.indices[node.start], n, entries
            )
        return 0

    cdef Span fetch_bins(self, const Node* node, int32_t column, entry_t* entries) noexcept nogil:
        """Where each of the node's bins holds one value, a bin is a rank. Empty where not."""
        if self.bins.has_too_many_levels(column):
            return Span(0, 0)
        cdef const bin_t* first = &self.bins.by_row[0, column]
        cdef const row_t* rows = &self.rows.indices[node.start]
        cdef const uint8_t* is_mixed = &self.bins.edges.is_mixed[column, 0]
        cdef Py_ssize_t i, width = self.bins.by_row.shape[1]
        cdef uint32_t number, slot, missing = self.bins.edges.n_bins[column]
        cdef uint32_t lowest = missing, highest = 0
        for i in range(node.n_rows):
            number = first[rows[i] * width]
            if is_mixed[number] & (number != missing):
                return Span(0, 0)
            slot = 0 if number == missing else number + 1
            entries[i] = (slot - 1) << POSITION_BITS | i
            lowest, highest = min(lowest, slot), max(highest, slot)
        return Span(lowest, highest + 1)

    cdef int sort(self, const Node* node, int32_t column) except -1 nogil:
        """Sorts a fetched column, unless it is sorted."""
        cdef int rank_bits = bit_length(self.spans[column].stop)  # missing values are all ones
        if not self.is_sorted(column):
            self.spans[column] = Span(0, 0)
            self.sorter.sort_keys(
                &self.parents.words[self.entries_at[column]], node.n_rows, POSITION_BITS,
                min(rank_bits, 32 - POSITION_BITS),
            )
        return 0

    cdef int sort_all(self, const Node* node) except -1 nogil:
        """Sorts the listed columns, and keeps those that vary."""
        cdef Py_ssize_t j
        self.fetch(node, self.varying, 0)
        for j in range(self.varying.n_columns):
            self.sort(node, self.varying.columns[j])
        return 0

    cdef int hand_down(self, Node* child) except -1 nogil:
        """Gives the child the marks, and room for the varying columns if it is sorted."""
        cdef Py_ssize_t word, at = self.children.push(
            self.n_marks + child.is_sorted * (self.varying.n_columns * child.n_rows + VECTOR_SLACK)
        )
        for word in range(self.n_marks):
            self.children.words[at + word] = self.parents.words[self.marks_at + word]
        child.columns_at = at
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
                entries[side] = &self.children.words[children[side].columns_at + self.n_marks]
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
        """Frees what `fetch` made."""
        self.parents.n = self.n_before_fetching

    cdef void next_level(self) noexcept nogil:
        self.parents.words, self.children.words = self.children.words, self.parents.words
        self.parents.n, self.children.n = self.children.n, 0
