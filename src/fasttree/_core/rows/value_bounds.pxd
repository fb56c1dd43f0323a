cimport cython

from fasttree._core.common.types cimport sum_t
from fasttree._core.criteria.base cimport Criterion
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.node_stats cimport NodeStats


@cython.final
cdef class ValueBounds:
    cdef RowSums row_sums
    cdef NodeStats stats
    cdef Criterion criterion
    cdef sum_t[::1] left  # by class, like the terms
    cdef double[::1] left_terms, right_terms
    cdef double[::1] bounds  # on the gain of the split after each sorted row
    cdef double top

    cdef bint is_worthwhile(self) noexcept nogil
    cdef int compute(self, const sum_t* left, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
