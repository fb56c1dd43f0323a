cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t
from fasttree._core.growth.sampling cimport ColumnSampler
from fasttree._core.linear.candidates cimport LANES, MAX_ROWS, Candidates
from fasttree._core.linear.columns cimport SumColumns
from fasttree._core.linear.level_keys cimport LevelKeys
from fasttree._core.linear.term cimport Term
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules


cdef struct Winner:
    float gain
    double threshold
    Py_ssize_t n_telling  # see `count_telling`
    Py_ssize_t n_terms
    Term terms[LANES]
    # If it has no terms:
    int32_t column
    bint missing_left
    int32_t label  # that the keys of its levels speak of


@cython.final
cdef class ObliqueSearch:
    cdef TreeRows rows
    cdef NodeColumns columns
    cdef SumColumns sum_columns
    cdef ColumnSampler sampler
    cdef SearchRequest drawn  # the column in each lane
    cdef LevelKeys keys
    cdef Partition partition
    cdef SplitRules rules
    cdef double[::1] values  # the winner's, by position in the node
    cdef Py_ssize_t n_rounds, n_singles, n_sums  # the latter two in each round
    cdef uint8_t[::1] room
    cdef Candidates* job  # in `room`, at the start of a cache line
    cdef Winner winner
    cdef row_t positions[MAX_ROWS]  # of the sample's rows
    cdef row_t indices[MAX_ROWS]
    cdef int32_t labels[LANES]  # as the winner's

    cdef bint find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef void draw_columns(self, const Node* node) noexcept nogil
    cdef bint read_column(self, const Node* node, int32_t column, Py_ssize_t lane) noexcept nogil
    cdef void keep_best(self) noexcept nogil
    cdef bint take_winner(self, const Node* node, SplitInfo split) except -1 nogil
    cdef bint are_sides_allowed(self, const Node* node) noexcept nogil
