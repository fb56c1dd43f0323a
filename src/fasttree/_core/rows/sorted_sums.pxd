cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport entry_t, sum_t
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.node_stats cimport NodeStats


@cython.final
cdef class SortedSums:
    cdef RowSums row_sums
    cdef TreeRows rows
    cdef NodeStats stats
    cdef int simd_level
    cdef Py_ssize_t n_rows, capacity
    # By position in the node:
    cdef int32_t[::1] stat_of_row  # only for classes
    cdef sum_t[::1] weights, terms  # what the row adds to its weight statistic, and to SUM

    cdef int load(self, const Node* node) except -1 nogil
    cdef void add(self, sum_t* sums, const entry_t* entries, Py_ssize_t n) noexcept nogil
    cdef int read_levels(
        self, Levels levels, int32_t column, const entry_t* entries
    ) except -1 nogil
