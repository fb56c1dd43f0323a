cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport row_t
from fasttree._core.rows.absolute_losses cimport AbsoluteLosses, Side
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules


@cython.final
cdef class MedianSearch:
    cdef AbsoluteLosses losses
    cdef RowSums row_sums
    cdef NodeColumns columns
    cdef CategoricalSearch categories
    cdef Partition partition
    cdef SplitRules rules
    cdef SearchRequest request
    cdef Sorter sorter
    cdef Levels levels  # only their codes
    # Of the node:
    cdef double min_share, value_tie, tie
    cdef double highest_gain, gain  # of all candidates so far, and of the one that leads
    cdef int32_t order  # of that one's column; -1 if there is none
    cdef Py_ssize_t smaller_side  # its rows
    cdef double threshold
    # Of a column:
    cdef Side[:, ::1] sides  # what `sweep` gives, from each end, for each side of missing values
    cdef row_t[::1] positions
    cdef int32_t[::1] level_of  # by position: an index into `levels`
    cdef int32_t[::1] index_of_code  # the same; zeros between calls
    cdef row_t[::1] level_starts  # where each level's rows start in `positions`

    cdef int begin(self, const Node* node) except -1 nogil
    cdef bint offer(self, int32_t order, const Side* left, const Side* right) noexcept nogil
    cdef void offer_threshold(
        self, int32_t order, const double* values, double threshold, bint missing_left
    ) noexcept nogil
    cdef int32_t decide(self, SplitInfo split) noexcept nogil
    cdef bint varies(self, const Node* node, int32_t column) except -1 nogil
    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef void sweep_both_ways(self, const row_t* order, Py_ssize_t first) noexcept nogil
    cdef int add_thresholds(self, const Node* node, int32_t order, SplitInfo split) except -1 nogil
    cdef int read_levels(self, const Node* node) except -1 nogil
    cdef int add_level_sets(self, const Node* node, int32_t order, SplitInfo split) except -1 nogil
    cdef int add_drawn_levels(
        self, const Node* node, int32_t order, SplitInfo split
    ) except -1 nogil
    cdef int add_ordered_levels(self, int32_t order, SplitInfo split) except -1 nogil
    cdef double median_of(self, const Node* node) noexcept nogil
