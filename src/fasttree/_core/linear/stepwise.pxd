cimport cython

from fasttree._core.linear.sample cimport NodeSample
from fasttree._core.linear.term cimport MAX_TERMS

cdef enum:
    TERM_CHARGE = 2  # a term must save the error of so many rows, as in Akaike's criterion
    MAX_CHOSEN = MAX_TERMS + 2
    MAX_PAIRS = (MAX_CHOSEN + 2) * (MAX_CHOSEN + 3) // 2


@cython.final
cdef class Stepwise:
    cdef NodeSample sample
    cdef Py_ssize_t n_chosen
    cdef Py_ssize_t chosen[MAX_CHOSEN]  # regressors of the sample, in the order of their choice
    cdef double slopes[MAX_CHOSEN]  # of their standardised values
    cdef double error  # the share of the target's variance that least squares leaves
    cdef double[::1] values  # of one chosen regressor after another
    cdef double[::1] work

    cdef inline double* values_of(self, Py_ssize_t k) noexcept nogil:
        return &self.values[k * self.sample.n_padded]

    cdef int choose(self, const double* target, Py_ssize_t fewest, Py_ssize_t most) except -1 nogil
    cdef bint fit(self, const double* target, double ridge) noexcept nogil
