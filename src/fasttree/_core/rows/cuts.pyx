"""Lists the splits of a small node, each with the tally of its left side."""

cimport cython

from fasttree._core.common.buffers cimport enlarged, new_array
from fasttree._core.common.types cimport MISSING_RANK, POSITION_BITS, entry_t
from fasttree._core.rows.entries cimport Span, rank_of
from fasttree._core.search.tally cimport MAX_TALLY_WEIGHT

import numpy as np


cdef extern from "vector_cuts.h" nogil:
    Py_ssize_t list_sorted "ft_list_cuts"(
        int simd_level, const entry_t* entries, Py_ssize_t n_rows, const tally_t* amounts,
        int64_t split_id, tally_t* lefts, int64_t* ids,
    )

cdef enum:
    # Summing a column by rank, and then visiting each rank, beats sorting it if it spans at most
    # so many more ranks than the node has rows.
    SPARE_RANKS = 16


cdef inline Py_ssize_t list_cuts(
    Cuts self, const Node* node, int32_t column, int64_t split_id, bint* has_missing
) except -1 nogil:
    """Writes the running tally after each rank but the last, behind the listed splits.

    An id's index is the last entry on the left; or its rank, if the column stays unsorted.
    Returns their number.
    """
    cdef Span span = self.columns.spans[column]
    self.reserve(2 * node.n_rows)
    if span.stop:
        if span.stop - span.start <= node.n_rows + SPARE_RANKS:
            has_missing[0] = span.start == 0
            return count_ranks(self, node.n_rows, column, split_id)
        self.columns.sort(node, column)
    cdef const entry_t* entries = self.columns.entries_of(column)
    has_missing[0] = rank_of(entries[node.n_rows - 1]) == MISSING_RANK
    return list_sorted(
        self.tallies.splits.simd_level, entries, node.n_rows, &self.tallies.amounts[0], split_id,
        &self.lefts[self.n], &self.ids[self.n],
    )


cdef Py_ssize_t count_ranks(
    Cuts self, Py_ssize_t n_rows, int32_t column, int64_t split_id
) noexcept nogil:
    """As `list_cuts`, without sorting. The id of the highest rank follows those that it counts."""
    cdef Span span = self.columns.spans[column]
    cdef const entry_t* entries = self.columns.entries_of(column)
    cdef const tally_t* amounts = &self.tallies.amounts[0]
    cdef tally_t* lefts = &self.lefts[self.n]
    cdef int64_t* ids = &self.ids[self.n]
    cdef tally_t* by_rank = &self.by_rank[0]
    cdef tally_t own, left = 0
    cdef entry_t first = <entry_t>(span.start - 1) << POSITION_BITS
    cdef Py_ssize_t i, n = 0, has_missing = span.start == 0
    for i in range(n_rows):
        by_rank[rank_of(entries[i] - first)] += amounts[i]
    split_id += (span.start + has_missing - 1) << INDEX_SHIFT
    for i in range(has_missing, span.stop - span.start):
        own, by_rank[i] = by_rank[i], 0
        left += own
        lefts[n], ids[n] = left, split_id
        n, split_id = n + (own != 0), split_id + (1 << INDEX_SHIFT)
    by_rank[0] = 0
    return n - 1 + has_missing


@cython.final
cdef class Cuts:
    """The columns are fetched and vary, and `tallies` has loaded the node."""

    def __cinit__(self, NodeColumns columns not None, Tallies tallies not None):
        self.columns, self.tallies = columns, tallies
        self.lefts, self.ids = new_array(0, "u8"), new_array(0, "i8")
        self.gains, self.by_level = new_array(0, "f8"), new_array(MAX_TALLY_WEIGHT, "u8")
        self.by_rank = np.zeros(MAX_TALLY_WEIGHT + SPARE_RANKS, np.uint64)

    cdef int enlarge(self, Py_ssize_t n) except -1 nogil:
        with gil:
            self.lefts, self.ids = enlarged(self.lefts, n), enlarged(self.ids, n)
            self.gains = enlarged(self.gains, n)
        return 0

    cdef int32_t add_thresholds(
        self, const Node* node, const int32_t* columns, int32_t order, Py_ssize_t enough
    ) except -1 nogil:
        """For the ordered columns before this order, from the last, until `enough` are listed.

        Returns the order of the last that it took.
        """
        cdef Py_ssize_t j, start
        cdef int64_t split_id
        cdef bint has_missing
        cdef tally_t missing
        while order and self.n < enough:
            if self.columns.matrix.columns[columns[order - 1]].n_levels:
                break
            order, start = order - 1, self.n
            split_id = <int64_t>order << ORDER_SHIFT | 1
            self.n += list_cuts(self, node, columns[order], split_id, &has_missing)
            if has_missing:  # they are the last rank, and may also join each other left side
                missing = self.tallies.splits.total - self.lefts[self.n - 1]
                for j in range(start, self.n - 1):
                    self.add(self.lefts[j] + missing, self.ids[j] - 1)
        return order

    cdef int read_levels(self, const Node* node, int32_t column, Levels levels) except -1 nogil:
        """Gives `levels` the codes, and `by_level` their tallies. It lists no split."""
        cdef bint has_missing
        cdef Py_ssize_t i, index, n = list_cuts(self, node, column, 0, &has_missing) + 1
        cdef const entry_t* entries = self.columns.entries_of(column)
        cdef bint is_sorted = self.columns.is_sorted(column)
        cdef tally_t before = 0
        levels.begin(n)
        levels.n, self.lefts[self.n + n - 1] = n, self.tallies.splits.total
        if is_sorted or has_missing:
            index = node.n_rows - 1 if is_sorted else MISSING_RANK
            self.ids[self.n + n - 1] = index << INDEX_SHIFT
        for i in range(n):
            index = self.ids[self.n + i] >> INDEX_SHIFT
            levels.codes[i] = rank_of(entries[index]) if is_sorted else index
            self.by_level[i], before = self.lefts[self.n + i] - before, self.lefts[self.n + i]
        return 0
