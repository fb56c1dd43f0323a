from libc.stdint cimport int32_t, uint32_t

from fasttree._core.common.sorting cimport Sorter
from fasttree._core.common.types cimport POSITION_BITS, POSITION_MASK, entry_t, row_t
from fasttree._core.data.matrix cimport FeatureMatrix


cdef struct Span:
    # Of the slots in a column that is not sorted yet, as `Ranks` has them. Empty once it is sorted.
    int32_t start, stop


cdef Span entries_from_slots(
    int simd_level, entry_t* entries, Py_ssize_t n, uint32_t mask
) noexcept nogil
cdef bint sort_slots(
    Sorter sorter, entry_t* entries, Py_ssize_t n, uint32_t mask, Py_ssize_t n_ranks
) except -1 nogil
cdef int entries_from_cells(
    Sorter sorter, FeatureMatrix matrix, int32_t column, const row_t* rows, Py_ssize_t n,
    entry_t* entries,
) except -1 nogil


cdef inline Py_ssize_t rank_of(entry_t entry) noexcept nogil:
    return entry >> POSITION_BITS


cdef inline Py_ssize_t position_of(entry_t entry) noexcept nogil:
    return entry & POSITION_MASK
