cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.node cimport Node
from fasttree._core.data.binning cimport Bins
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.search.request cimport SearchRequest


@cython.final
cdef class ColumnSampler:
    cdef NodeColumns columns
    cdef Py_ssize_t max_features, n_steps
    cdef bint shuffles
    cdef int32_t[::1] permutation, swaps
    cdef uint8_t[::1] is_drawn
    cdef SearchRequest ascending

    cdef bint top_up(self, const Node* node, SearchRequest request) noexcept nogil
    cdef void reset(self) noexcept nogil
    cdef void sort(self, SearchRequest request) noexcept nogil
    cdef bint varies(self, const Node* node, Histograms histograms, int32_t column) noexcept nogil
    cdef int varies_by_bins(self, const Node* node, Bins bins, int32_t column) noexcept nogil
