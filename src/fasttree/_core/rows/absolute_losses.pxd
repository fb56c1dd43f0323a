cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t
from fasttree._core.rows.tree_rows cimport TreeRows


cdef struct Link:
    # A row, in a list that is in order of target.
    double target  # less the node's median, in the node's scale
    double weight  # its share of the node's
    row_t before
    row_t after


cdef struct Side:
    double loss  # a share of the node's
    double weight  # likewise
    double median  # in the targets' own units
    Py_ssize_t n_rows


@cython.final
cdef class AbsoluteLosses:
    cdef TreeRows rows
    cdef double weight_tie
    cdef bint wants_medians
    cdef const double* targets  # of the node
    cdef const double* weights
    cdef Py_ssize_t n
    cdef double weight, impurity, unit
    cdef Link[::1] links  # by position plus 1, between two ends
    # For each block of rows and each group, the weight and the weighted targets before that block.
    cdef double[::1] running
    cdef const int32_t* groups
    cdef Py_ssize_t n_groups

    cdef int load(self, const Node* node) except -1 nogil
    cdef Side side_of(self, const row_t* positions, Py_ssize_t n) noexcept nogil
    cdef void sweep(self, const row_t* order, Py_ssize_t step, Side* sides) noexcept nogil
    cdef int load_groups(self, const int32_t* groups, Py_ssize_t n_groups) except -1 nogil
    cdef Side side_of_groups(self, unsigned int mask) noexcept nogil
