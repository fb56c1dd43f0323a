cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport entry_t, sum_t
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.sorted_scan cimport SortedScan
from fasttree._core.rows.sorted_sums cimport SortedSums
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport SearchRequest, SplitInfo
from fasttree._core.search.screen cimport Screen


@cython.final
cdef class SmallNodeSearch:
    cdef NodeColumns columns
    cdef SortedSums sums
    cdef SortedScan scan
    cdef Partition partition
    cdef NodeStats stats
    cdef SearchRequest request
    cdef Screen screen
    cdef BestSplit best
    cdef CategoricalSearch categories
    cdef sum_t[::1] left
    cdef bint has_categories

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef bint add_columns(self, Py_ssize_t first, Py_ssize_t last) except -1 nogil
    cdef int add_shortlist(self, int32_t lowest, int32_t highest) except -1 nogil
    cdef void sum_left(
        self, const entry_t* entries, Py_ssize_t n_first, Py_ssize_t n_missing
    ) noexcept nogil
