cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport SplitInfo

cdef enum:
    PRIOR_ROWS = 2  # a key is shrunk as if so many more rows had the mean of all


cdef inline Py_ssize_t level_of(double cell, double n_levels) noexcept nogil:
    """A missing value is the level after the last."""
    return <Py_ssize_t>(cell if (cell >= 0) & (cell < n_levels) else n_levels)


@cython.final
cdef class LevelKeys:
    cdef TreeRows rows
    cdef FeatureMatrix matrix
    cdef double[:, ::1] sums  # by level: the target and the weight of even rows, then of odd ones
    cdef Py_ssize_t n_levels

    cdef inline double key_of(self, double cell, row_t position) noexcept nogil:
        cdef const double* other = &self.sums[level_of(cell, self.n_levels), 2 - 2 * (position & 1)]
        return other[0] / (other[1] + PRIOR_ROWS)

    cdef void count(
        self, const Node* node, int32_t column, int32_t label, Py_ssize_t most, double* cells
    ) noexcept nogil
    cdef int list_sides(self, double threshold, SplitInfo split) except -1 nogil
