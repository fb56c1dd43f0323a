cimport cython
from libc.stdint cimport uint32_t

from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.fitted.packed cimport Parts
from fasttree._core.fitted.tiles cimport Tile

cdef bint are_uniform(FeatureMatrix table, const Py_ssize_t* columns, Py_ssize_t n) noexcept


@cython.final
cdef class DirectReader:
    cdef const char* nodes
    cdef const Py_ssize_t[::1] columns
    cdef const char** cells  # of each column, in the current tile
    cdef double* converted  # NULL if all columns are read where they lie
    cdef Py_ssize_t height, n_first_steps
    cdef bint is_float32, lies_by_row
    cdef object owners

    cdef int prepare(
        self, const Parts* tree, FeatureMatrix table, const Py_ssize_t[::1] columns, dict layouts
    ) except -1
    cdef void descend(
        self, const Tile* tile, Py_ssize_t n_after, FeatureMatrix table, uint32_t* leaves
    ) noexcept nogil
