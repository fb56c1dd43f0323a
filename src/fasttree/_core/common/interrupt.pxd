cimport cython


@cython.final
cdef class InterruptCheck:
    cdef object checkpoint
    cdef Py_ssize_t n_cells

    cdef int count(self, Py_ssize_t n_cells) except -1 nogil
    cdef int pause(self) except -1 with gil
