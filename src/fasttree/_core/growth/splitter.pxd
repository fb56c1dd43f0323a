cimport cython

from fasttree._core.common.node cimport Node
from fasttree._core.growth.node_search cimport NodeSearch
from fasttree._core.growth.records cimport Records
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.tree_rows cimport TreeRows


@cython.final
cdef class OpenNode:
    cdef Node node
    cdef bytes marks  # of the columns that may still vary, as in `NodeColumns`; None for all
    cdef Histograms histograms  # the pool that holds its histogram
    cdef TreeRows rows
    cdef bint is_taken


@cython.final
cdef class Splitter:
    cdef NodeSearch search
    cdef TreeRows rows
    cdef readonly Records records
    cdef Node[::1] level, next_level  # open nodes
    cdef Py_ssize_t n_next
    cdef readonly Py_ssize_t n_open
    cdef readonly Py_ssize_t n_small_rows  # of this tree, that came to be searched in small nodes
    cdef double[::1] priorities
    cdef Py_ssize_t n_priorities

    cdef Py_ssize_t max_depth, min_rows, small_rows
    cdef double root_weight, root_scale, min_decrease, min_priority
    cdef bint is_best_first

    cdef int split_open_nodes(self) except -1 nogil
    cdef int take(self, OpenNode open_node, Node* node) except -1
    cdef OpenNode hand_out(self, const Node* node)
    cdef bint is_open(self, const Node* node) noexcept nogil
    cdef double decrease(self, const Node* node, double gain) noexcept nogil
    cdef int split_node(self, Node* node) except -1 nogil
    cdef int make_children(self, const Node* node, Node* children, double priority) except -1 nogil
    cdef void limit_values(self, Node* children) noexcept nogil
