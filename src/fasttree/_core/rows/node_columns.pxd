cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport POSITION_BITS, POSITION_MASK, entry_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport SearchRequest


@cython.final
cdef class WordStack:
    cdef uint32_t[::1] words
    cdef Py_ssize_t n

    cdef Py_ssize_t push(self, Py_ssize_t n) except -1 nogil


@cython.final
cdef class NodeColumns:
    cdef FeatureMatrix matrix
    cdef Bins bins  # may be None
    cdef TreeRows rows
    cdef Sorter sorter
    cdef InterruptCheck interrupt
    # Each open node has its columns here; a sorted one has each column's entries after them.
    cdef WordStack parents, children  # the level being split, and the next
    cdef WordStack moves, discarded

    # Of the loaded node:
    cdef SearchRequest varying  # the columns that may vary, ascending
    cdef uint8_t[::1] is_constant  # by column: found so since `load`
    cdef Py_ssize_t[::1] entries_at  # by column, if it is sorted
    cdef Py_ssize_t n_before_sorting

    cdef inline const entry_t* entries_of(self, int32_t column) noexcept nogil:
        """The rows in order of value. Missing values come last, and a level's rank is its code."""
        return &self.parents.words[self.entries_at[column]]

    cdef void load(self, const Node* node) noexcept nogil
    cdef void load_all(self) noexcept nogil
    cdef int sort(self, const Node* node, SearchRequest columns) except -1 nogil
    cdef bint sort_by_bins(self, const Node* node, int32_t column, entry_t* entries) noexcept nogil
    cdef int sort_by_values(
        self, const Node* node, int32_t column, entry_t* entries
    ) except -1 nogil
    cdef void drop_constants(self) noexcept nogil
    cdef int hand_down(self, Node* child) except -1 nogil
    cdef int hand_down_sorted(
        self, const uint8_t* goes_left, Node* children, const bint* is_open
    ) except -1 nogil
    cdef void unload(self) noexcept nogil
    cdef void next_level(self) noexcept


cdef inline Py_ssize_t rank_of(entry_t entry) noexcept nogil:
    return entry >> POSITION_BITS


cdef inline Py_ssize_t position_of(entry_t entry) noexcept nogil:
    return entry & POSITION_MASK
