cimport cython


cdef void* allocate(size_t n_bytes) except NULL nogil
cdef void* data_of(array) except? NULL


@cython.final
cdef class Scratch:
    cdef void* data
    cdef size_t n_bytes

    cdef void* reserve(self, size_t n_bytes) except NULL nogil
