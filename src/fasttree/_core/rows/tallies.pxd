cimport cython

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.tally cimport TalliedSplits, tally_t


@cython.final
cdef class Tallies:
    cdef TreeRows rows
    cdef TalliedSplits splits
    cdef tally_t[::1] amounts  # by position in the node

    cdef bint load(self, const Node* node) noexcept nogil
    cdef bint load_few_classes(self, const Node* node) noexcept nogil
    cdef bint load_classes(self, const Node* node) noexcept nogil
    cdef void lay_out(self, NodeStats stats) noexcept nogil
    cdef void describe(self, const Node* node, NodeStats stats) noexcept nogil
    cdef void spread(self, tally_t tally, sum_t* sums) noexcept nogil
