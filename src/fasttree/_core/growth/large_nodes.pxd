cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.node_bins cimport NodeBins
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.slices cimport Slices
from fasttree._core.rows.value_bounds cimport ValueBounds
from fasttree._core.search.best_split cimport BestSplit, Candidate
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.ranges cimport Ranges, RangeSearch
from fasttree._core.search.request cimport SearchRequest, SplitInfo


@cython.final
cdef class LargeNodeSearch:
    # The rows' side:
    cdef Bins bins
    cdef Histograms histograms
    cdef NodeBins node_bins
    cdef NodeColumns columns
    cdef Slices slices
    cdef ValueBounds value_bounds
    cdef Partition partition
    # The search's side:
    cdef SearchRequest request
    cdef BestSplit best
    cdef RangeSearch search
    cdef CategoricalSearch categories
    # What passes between them:
    cdef Ranges ranges
    cdef sum_t[::1] bin_sums  # of the one bin that was read last
    cdef int slot  # of the node's histogram
    cdef InterruptCheck interrupt

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef int bound_columns(self) except -1 nogil
    cdef bint add_column(self, int32_t order) except -1 nogil
    cdef Py_ssize_t only_range(self) noexcept nogil
    cdef int open_groups(self) except -1 nogil
    cdef bint is_still_unresolved(self, Py_ssize_t k) noexcept nogil
    cdef int refine_bins(self) except -1 nogil
    cdef Py_ssize_t refine_column(self, Py_ssize_t first, Py_ssize_t n) except -1 nogil
    cdef Py_ssize_t slice_of(self, Py_ssize_t k) noexcept nogil
    cdef int add_values(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil
    cdef int add_slice(self, Py_ssize_t k, const double* bounds, double min_bound) except -1 nogil
    cdef sum_t size_of(self, int32_t column, int number) noexcept nogil
    cdef int read_levels(self, int32_t column) except -1 nogil
    cdef int find_sides(
        self, const Node* node, const Candidate* winner, SplitInfo split
    ) except -1 nogil
