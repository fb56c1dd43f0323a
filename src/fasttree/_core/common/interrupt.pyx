"""Lets Ctrl-C through while a kernel runs."""

cimport cython


@cython.final
cdef class InterruptCheck:
    """`checkpoint` is a Python function, so calling it also runs the signal handlers."""

    def __cinit__(self, checkpoint):
        self.checkpoint = checkpoint

    cdef int pause(self) except -1 with gil:
        self.n_cells = 0
        self.checkpoint()
        return 0
