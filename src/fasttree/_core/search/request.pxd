cimport cython
from libc.stdint cimport int8_t, int32_t

from fasttree._core.common.types cimport row_t
from fasttree._core.linear.term cimport MAX_TERMS, Slope, Term

cdef enum:
    NO_ROW = -1


@cython.final
cdef class SplitRules:
    cdef Py_ssize_t min_samples_leaf
    cdef public double min_weight_leaf
    cdef bint is_monotonic
    cdef const int8_t[::1] monotonic_cst  # by column; only if `is_monotonic`
    # These are described in fasttree/_tolerances.py.
    cdef double weight_tie, value_tie, value_rounding, share_steps, mean_steps
    cdef Py_ssize_t exhaustive_levels, ordering_classes


@cython.final
cdef class SearchRequest:
    cdef int32_t[::1] columns  # the last one wins a tie; an index into this is an `order`
    cdef Py_ssize_t n_columns
    cdef double min_value, max_value  # for the children of a split on a monotonic column


@cython.final
cdef class SplitInfo:
    cdef double gain  # in the criterion's units; -1 if there is no split
    cdef int32_t column
    cdef bint saw_missing, missing_left
    cdef double below, above  # the highest value that goes left, and the lowest that goes right
    # Unless it is NO_ROW, they are these rows' values, which are read once the tree is grown.
    cdef row_t row_below, row_above
    cdef Py_ssize_t n_levels  # 0 for an ordered column
    cdef int32_t[::1] levels  # twice each level's code, plus one if it goes left
    # A split of a weighted sum has terms, and `column` is the one after the table's last.
    cdef Py_ssize_t n_terms
    cdef Term terms[MAX_TERMS]
    cdef Slope slope  # its weight is 0 if the split has none

    cdef int reserve_levels(self, Py_ssize_t n) except -1 nogil
