cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.node cimport Node
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.search.request cimport SearchRequest


@cython.final
cdef class ColumnSampler:
    cdef NodeColumns columns
    cdef Py_ssize_t max_features
    cdef int32_t[::1] permutation, swaps
    cdef uint8_t[::1] states
    cdef SearchRequest ascending  # the drawn columns again, in the table's order

    cdef void draw(
        self, const Node* node, bint checks_rows, Histograms histograms, SearchRequest request
    ) noexcept nogil
    cdef bint varies(self, const Node* node, Histograms histograms, int32_t column) noexcept nogil
