cimport cython
from libc.stdint cimport int32_t, int64_t

from fasttree._core.common.node cimport Node
from fasttree._core.rows.cuts cimport Cuts
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.tallies cimport Tallies
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.request cimport SearchRequest, SplitInfo


@cython.final
cdef class TallySearch:
    cdef NodeColumns columns
    cdef Tallies tallies
    cdef Cuts cuts
    cdef Partition partition
    cdef SearchRequest request
    cdef CategoricalSearch categories
    cdef Py_ssize_t n_scored  # of the cuts
    cdef int32_t level_column  # the one whose levels were read last in this node, or -1
    cdef bint is_described  # the node, in the search's `stats`

    cdef inline bint is_free_pair(self, const Node* node) noexcept nogil:
        """Two rows, which no limit keeps together."""
        return node.n_rows == 2 and not self.categories.rules.min_weight_leaf > 0

    cdef bint is_fine_enough(self, const Node* node) noexcept nogil
    cdef bint is_faster(self, const Node* node) noexcept nogil
    cdef bint load(self, const Node* node) noexcept nogil
    cdef void decide_pair(self, const Node* node, SplitInfo split) noexcept nogil
    cdef int split_pair(self, const Node* node, SplitInfo split) except -1 nogil
    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef int read_levels(self, const Node* node, int32_t column) except -1 nogil
    cdef void spread_levels(self, const Node* node) noexcept nogil
    cdef bint is_drawn(self, const Node* node) noexcept nogil
    cdef int add_level_sets(self, const Node* node, int32_t order) except -1 nogil
    cdef void score(self) noexcept nogil
    cdef int64_t decide(self, SplitInfo split) noexcept nogil
