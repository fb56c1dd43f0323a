cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.lookahead.objective cimport Objective

cdef enum:
    # What a node is once the limits are applied.
    LEAF
    SPLIT
    BYPASSED  # all its rows go to one child, which takes its place
    UNUSED  # it has no rows, or lies below a split that is not allowed


@cython.final
cdef class ScoredTree:
    cdef Objective objective
    # By node, in depth-first order. A node's subtree ends just before `end[node]`.
    cdef int32_t[::1] feature
    cdef uint8_t[:, ::1] goes_left
    cdef int32_t[:, ::1] children  # right, then left; a leaf is its own child
    cdef int32_t[::1] end
    cdef int32_t[::1] height
    cdef double[:, ::1] sums
    cdef double[:, ::1] bounds
    cdef double[::1] prediction
    cdef double[::1] impurity
    cdef double[::1] leaf_loss
    cdef double[::1] subtree_loss
    cdef uint8_t[::1] state
    # By position: a row, and the leaf that it reaches.
    cdef int32_t[::1] rows
    cdef int32_t[::1] leaves

    cdef void descend(
        self, int32_t[::1] nodes, Py_ssize_t start, Py_ssize_t stop, int n_levels
    ) noexcept nogil
    cdef double score(
        self, Py_ssize_t top, const int32_t[::1] leaves, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil
    cdef void judge(self, Py_ssize_t node) noexcept nogil
    cdef bint allows_split(self, Py_ssize_t node, int direction) noexcept nogil
