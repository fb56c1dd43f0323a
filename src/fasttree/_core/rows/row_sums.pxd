cimport cython
from libc.stdint cimport int32_t, uint16_t

from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport row_t, sum_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.node_stats cimport NodeStats


@cython.final
cdef class RowSums:
    cdef TreeRows rows
    cdef FeatureMatrix matrix
    cdef NodeStats stats
    cdef Sorter sorter
    cdef Py_ssize_t start, n_rows  # of the node; positions here count from its start

    cdef void load(self, const Node* node, FixedPointScale scale) noexcept nogil
    cdef void sum_node(self, const Node* node) noexcept nogil
    cdef void add(self, sum_t* sums, const row_t* positions, Py_ssize_t n) noexcept nogil
    cdef void add_by_group(
        self, sum_t* sums, const row_t* positions, const uint16_t* groups, Py_ssize_t n
    ) noexcept nogil
    cdef int read_levels(self, Levels levels, int32_t column) except -1 nogil
    cdef void average_last_level(
        self, Levels levels, const row_t* positions, Py_ssize_t n
    ) noexcept nogil
    cdef bint is_fine_enough(self, const FixedPointScale* scale, const Node* node) noexcept nogil
