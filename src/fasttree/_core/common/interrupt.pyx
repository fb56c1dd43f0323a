"""Lets Ctrl-C through while a kernel runs."""

cimport cython

cdef enum:
    CELLS_PER_PAUSE = 1 << 21


@cython.final
cdef class InterruptCheck:
    """`checkpoint` is a Python function, so calling it also runs the signal handlers."""

    def __cinit__(self, checkpoint):
        self.checkpoint = checkpoint

    cdef int count(self, Py_ssize_t n_cells) except -1 nogil:
        self.n_cells += n_cells
        return self.pause() if self.n_cells >= CELLS_PER_PAUSE else 0

    cdef int pause(self) except -1 with gil:
        self.n_cells = 0
        self.checkpoint()
        return 0
