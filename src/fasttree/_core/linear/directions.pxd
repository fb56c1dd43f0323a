cimport cython
from libc.stdint cimport int32_t, uint8_t

from fasttree._core.linear.sample cimport NodeSample
from fasttree._core.linear.stepwise cimport Stepwise
from fasttree._core.linear.term cimport MAX_TERMS, Term

cdef enum:
    LARGE_CLASSES = 2  # each is fitted against the rest


cdef struct Direction:
    Term terms[MAX_TERMS]
    Py_ssize_t n_terms
    double size  # about the largest that its terms get, which says how far rounding can move it


@cython.final
cdef class Directions:
    cdef NodeSample sample
    cdef Stepwise stepwise
    cdef Py_ssize_t max_terms, n_found
    cdef Direction found[LARGE_CLASSES + 1]
    cdef double[::1] goal, target, scores, curvatures  # by sampled row

    cdef int propose(
        self, Py_ssize_t start, Py_ssize_t n_rows, const int32_t* columns, Py_ssize_t n_columns,
        const uint8_t* goes_left,
    ) except -1 nogil
    cdef int add_for_classes(self, Py_ssize_t start, const uint8_t* goes_left) except -1 nogil
    cdef int add(self) except -1 nogil
    cdef void round_terms(self) noexcept nogil
