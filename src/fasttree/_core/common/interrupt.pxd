cimport cython

cdef enum:
    CELLS_PER_PAUSE = 1 << 21


@cython.final
cdef class InterruptCheck:
    cdef object checkpoint
    cdef Py_ssize_t n_cells

    cdef inline int count(self, Py_ssize_t n_cells) except -1 nogil:
        self.n_cells += n_cells
        return self.pause() if self.n_cells >= CELLS_PER_PAUSE else 0

    cdef int pause(self) except -1 with gil
