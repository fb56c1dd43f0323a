cimport cython

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.linear.directions cimport Direction, Directions
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.ranges cimport Ranges, RangeSearch
from fasttree._core.search.request cimport SearchRequest, SplitInfo


@cython.final
cdef class SumSearch:
    cdef Directions directions
    cdef RowSums row_sums
    cdef Partition partition
    cdef InterruptCheck interrupt
    cdef BestSplit best
    cdef RangeSearch search
    cdef Ranges ranges
    cdef SplitInfo own  # the best split of one sum
    cdef double[::1] values  # of that sum, by position in the node
    cdef sum_t[::1] left
    cdef Py_ssize_t min_rows
    cdef double charge, rounding

    cdef int improve(self, const Node* node, SearchRequest request, SplitInfo split) except -1 nogil
    cdef double search_sum(self, const Node* node, const Direction* direction) except? -1 nogil
    cdef int add_ranges(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t step) except -1 nogil
    cdef Py_ssize_t value_end(self, Py_ssize_t index, Py_ssize_t n) noexcept nogil
