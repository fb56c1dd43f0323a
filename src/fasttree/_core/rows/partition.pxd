cimport cython
from libc.stdint cimport uint8_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport entry_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.node_bins cimport NodeBins
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport SplitInfo


@cython.final
cdef class Partition:
    cdef TreeRows rows
    cdef FeatureMatrix matrix
    cdef int simd_level
    cdef uint8_t[::1] goes_left  # by position in the node
    cdef double[::1] spare
    cdef uint8_t[::1] side_of_level

    cdef int reserve(self, Py_ssize_t n_rows) except -1 nogil
    cdef int load_levels(self, SplitInfo split) except -1 nogil
    cdef int sides_from_levels(
        self, const Node* node, SplitInfo split, const entry_t* entries
    ) except -1 nogil
    cdef int sides_from_sorted(
        self, const Node* node, SplitInfo split, const entry_t* entries, Py_ssize_t last
    ) except -1 nogil
    cdef int sides_from_ranks(
        self, const Node* node, SplitInfo split, const entry_t* entries, Py_ssize_t last_rank
    ) except -1 nogil
    cdef int sides_from_values(
        self, const Node* node, SplitInfo split, double threshold, const double* values
    ) except -1 nogil
    cdef int sides_from_level_bins(self, NodeBins bins, SplitInfo split) except -1 nogil
    cdef int sides_from_bins(
        self, NodeBins bins, SplitInfo split, int last_left, int first_right
    ) except -1 nogil
    cdef void move_rows(self, const Node* node, Node* children) noexcept nogil
