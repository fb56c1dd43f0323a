cimport cython
from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport sum_t
from fasttree._core.search.best_split cimport BestSplit, Candidate
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport SplitInfo, SplitRules
from fasttree._core.search.subsets cimport SubsetSearch

cdef enum:
    DRAWN = -1  # the variant of a candidate whose set of levels is random


@cython.final
cdef class CategoricalSearch:
    cdef NodeStats stats
    cdef SplitRules rules
    cdef BestSplit best
    cdef Levels levels
    cdef SubsetSearch subsets
    cdef Sorter sorter
    cdef sum_t[::1] left
    cdef int32_t[::1] ordering_stats  # the classes by whose shares the levels are ordered
    # In a forest, which tests a column's levels before it searches them; of the node.
    cdef bint tests_levels
    cdef uint64_t seed
    cdef Py_ssize_t n_rows
    cdef double effective_rows

    cdef int add(self, int32_t order) except -1 nogil
    cdef int describe(self, const Candidate* winner, SplitInfo split) except -1 nogil
    cdef int add_drawn(self, int32_t order) except -1 nogil
    cdef bint is_worth_searching(self) noexcept nogil
    cdef double needed_share(self, double effective_rows) noexcept nogil
    cdef double explained_share(self) noexcept nogil
    cdef bint is_exhaustive(self) noexcept nogil
    cdef Py_ssize_t choose_orderings(self) except -1 nogil
    cdef int order_levels(self, Py_ssize_t stat) except -1 nogil


cdef inline bint has_few_sets(Py_ssize_t n_levels, Py_ssize_t n_rows) noexcept nogil:
    """Whether the levels offer no more splits than an ordered column could."""
    return n_levels < 32 and <Py_ssize_t>1 << (n_levels - 1) <= n_rows
