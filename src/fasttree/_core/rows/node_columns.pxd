cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.cpu cimport VECTOR_SLACK
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport entry_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.data.ranks cimport Ranks
from fasttree._core.rows.entries cimport Span
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport SearchRequest


@cython.final
cdef class WordStack:
    cdef uint32_t[::1] words
    cdef Py_ssize_t n

    cdef inline Py_ssize_t push(self, Py_ssize_t n) except -1 nogil:
        """Where `n` new words start. Vector code may touch the VECTOR_SLACK words after them."""
        if self.n + n + VECTOR_SLACK >= self.words.shape[0]:
            self.enlarge(2 * (self.n + n + VECTOR_SLACK))
        self.n += n
        return self.n - n

    cdef int enlarge(self, Py_ssize_t n) except -1 nogil


@cython.final
cdef class NodeColumns:
    cdef FeatureMatrix matrix
    cdef Bins bins  # may be None
    cdef Ranks ranks  # likewise
    cdef TreeRows rows
    cdef Sorter sorter
    cdef InterruptCheck interrupt
    # Each open node has its marks here: a bit for each column that may vary. A sorted node has the
    # entries of those columns after them.
    cdef WordStack parents, children  # the level being split, and the next
    cdef WordStack moves, discarded
    cdef Py_ssize_t n_marks  # words

    # Of the loaded node:
    cdef Py_ssize_t marks_at
    cdef SearchRequest varying  # after `list_varying`: the columns that may vary, ascending
    cdef Py_ssize_t[::1] entries_at  # by column, if it was fetched or inherited
    cdef Span[::1] spans  # likewise
    cdef Py_ssize_t n_before_fetching

    cdef inline bint may_vary(self, int32_t column) noexcept nogil:
        return self.parents.words[self.marks_at + (column >> 5)] >> (column & 31) & 1

    cdef inline void mark_constant(self, int32_t column) noexcept nogil:
        self.parents.words[self.marks_at + (column >> 5)] &= ~(1u << (column & 31))

    cdef inline bint is_sorted(self, int32_t column) noexcept nogil:
        return self.spans[column].stop == 0

    cdef inline const entry_t* entries_of(self, int32_t column) noexcept nogil:
        """If sorted, the rows in order of value, with missing last. A level's rank is its code."""
        return &self.parents.words[self.entries_at[column]]

    cdef void load(self, const Node* node) noexcept nogil
    cdef void list_varying(self) noexcept nogil
    cdef void list_all(self) noexcept nogil
    cdef int fetch(self, const Node* node, SearchRequest request, Py_ssize_t first) except -1 nogil
    cdef int make_entries(self, const Node* node, int32_t column, entry_t* entries) except -1 nogil
    cdef Span fetch_bins(self, const Node* node, int32_t column, entry_t* entries) noexcept nogil
    cdef int sort(self, const Node* node, int32_t column) except -1 nogil
    cdef int sort_all(self, const Node* node) except -1 nogil
    cdef int hand_down(self, Node* child) except -1 nogil
    cdef int hand_down_sorted(
        self, const uint8_t* goes_left, Node* children, const bint* is_open
    ) except -1 nogil
    cdef void unload(self) noexcept nogil
    cdef void next_level(self) noexcept nogil
