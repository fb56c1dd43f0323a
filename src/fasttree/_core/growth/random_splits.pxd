cimport cython
from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t, sum_t
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.request cimport SplitInfo


@cython.final
cdef class RandomSearch:
    cdef RowSums row_sums
    cdef Partition partition
    cdef BestSplit best
    cdef Levels levels
    cdef InterruptCheck interrupt
    cdef double[::1] values
    cdef row_t[::1] positions
    cdef sum_t[::1] left
    cdef double threshold

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil
    cdef int draw_split(self, const Node* node, int32_t column, SplitInfo split) except -1 nogil
    cdef void draw_threshold(self, const Node* node, uint64_t seed, SplitInfo split) noexcept nogil
    cdef int draw_levels(self, uint64_t seed, SplitInfo split) except -1 nogil
