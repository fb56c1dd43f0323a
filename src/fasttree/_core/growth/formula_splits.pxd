cimport cython
from libc.stdint cimport uint8_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.linear.cuts cimport FormulaCuts
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules


@cython.final
cdef class FormulaSearch:
    cdef FormulaCuts cuts
    cdef RowSums row_sums
    cdef SplitRules rules
    cdef Partition partition
    cdef InterruptCheck interrupt
    cdef Levels levels
    cdef double[::1] values  # of the cut's column, by position in the node

    cdef int improve(self, const Node* node, SearchRequest request, SplitInfo split) except -1 nogil
    cdef bint is_allowed(self, const Node* node) except -1 nogil
    cdef bint goes_left(self, double value) noexcept nogil
    cdef int take_cut(self, const Node* node, SplitInfo split) except -1 nogil
