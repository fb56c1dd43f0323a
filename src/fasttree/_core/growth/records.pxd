cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t
from fasttree._core.linear.term cimport Slope
from fasttree._core.search.request cimport SplitInfo


cdef struct NodeRecord:
    double weight
    double impurity
    double mean
    row_t start  # with `n_left_turns`, it gives the node's place in depth-first order
    row_t n_rows
    int32_t n_left_turns
    int32_t is_split


cdef struct SplitRecord:
    double below
    double above
    row_t rows[2]  # as `row_below` and `row_above` of a `SplitInfo`
    double priority
    double path_priority  # the lowest of this split and those above it
    row_t start
    int32_t n_left_turns
    int32_t column
    uint16_t n_levels  # they follow those of the split before, in `levels`
    uint8_t missing_left
    uint8_t saw_missing


cdef struct TermRecord:
    double weight  # these four are a `Term`
    int32_t column
    int32_t level
    float share
    row_t start  # of its split, as above
    int32_t n_left_turns


cdef struct SlopeRecord:
    Slope slope
    row_t start
    int32_t n_left_turns


@cython.final
cdef class Records:
    # What one thread has grown, in blocks. Only the last of each is being filled.
    cdef list node_blocks, split_blocks
    cdef NodeRecord[::1] nodes
    cdef SplitRecord[::1] splits
    cdef int32_t[::1] levels
    cdef TermRecord[::1] terms
    cdef SlopeRecord[::1] slopes
    cdef Py_ssize_t n_nodes, n_splits, n_levels, n_terms, n_slopes

    cdef int add_node(self, const Node* node, bint is_split) except -1 nogil
    cdef int add_split(self, const Node* node, SplitInfo split, double priority) except -1 nogil
    cdef int add_terms(self, const Node* node, SplitInfo split) except -1 nogil
    cdef int add_slope(self, const Node* node, Slope slope) except -1 nogil
    cdef int clear(self) except -1
    cdef list filled_nodes(self)
    cdef list filled_splits(self)
