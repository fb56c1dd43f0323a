"""What a search is asked, and what it answers."""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.buffers cimport new_array


@cython.final
cdef class SplitRules:
    """Which splits a tree allows, and which count as equal."""

    def __cinit__(self, Py_ssize_t min_samples_leaf, monotonic_cst, tolerances):
        if min_samples_leaf < 1:
            raise ValueError("a leaf needs at least one row")
        self.min_samples_leaf = min_samples_leaf
        self.is_monotonic = monotonic_cst is not None
        if self.is_monotonic:
            self.monotonic_cst = monotonic_cst
        self.weight_tie = tolerances.WEIGHT_TIE
        self.value_tie, self.value_rounding = tolerances.VALUE_TIE, tolerances.VALUE_ROUNDING
        self.share_steps, self.mean_steps = tolerances.SHARE_STEPS, tolerances.MEAN_STEPS
        self.exhaustive_levels = tolerances.EXHAUSTIVE_LEVELS
        self.ordering_classes = tolerances.ORDERING_CLASSES


@cython.final
cdef class SearchRequest:
    """The columns to search at one node."""

    def __cinit__(self, Py_ssize_t max_columns):
        self.columns = new_array(max_columns + 1, "i4")  # branchless loops write one further
        self.min_value, self.max_value = -INFINITY, INFINITY


@cython.final
cdef class SplitInfo:
    """The split that a search has chosen."""

    def __cinit__(self):
        self.levels = new_array(16, "i4")

    cdef int reserve_levels(self, Py_ssize_t n) except -1 nogil:
        if n > self.levels.shape[0]:
            with gil:
                self.levels = new_array(2 * n, "i4")
        return 0
