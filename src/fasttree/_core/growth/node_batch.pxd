cimport cython

from fasttree._core.common.types cimport Node


@cython.final
cdef class Batch:
    cdef Node* first
    cdef Py_ssize_t n
    cdef readonly object nodes


cdef void release(Node* node) noexcept nogil
