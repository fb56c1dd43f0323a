cimport cython
from libc.stdint cimport uint8_t

from fasttree._core.data.binning cimport Bins
from fasttree._core.common.memory cimport Scratch
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.common.types cimport Node


@cython.final
cdef class Partition:
    cdef Sample sample
    cdef FeatureMatrix table
    cdef Bins bins
    cdef int path
    cdef Scratch side_memory, row_memory, level_memory

    cdef int split(self, Node* node, Node* children) except -1 nogil
    cdef const uint8_t* sides_of_levels(self, const Node* node) except NULL nogil
    cdef int sides_from_list(self, Node* node, uint8_t* goes_left) except -1 nogil
    cdef int sides_from_bins(self, Node* node, uint8_t* goes_left) except -1 nogil
    cdef int sides_from_levels(self, const Node* node, uint8_t* goes_left) except -1 nogil
    cdef void settle_neighbours(self, Node* node, uint8_t* goes_left) noexcept nogil
