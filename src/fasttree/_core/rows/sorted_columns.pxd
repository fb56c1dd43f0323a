from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.common.types cimport PLACE_BITS, PLACE_MASK, entry_t, row_t


cdef struct Lists:
    # One allocation. Each column that varies in a small node lists its rows in order of value.
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    int32_t* columns
    entry_t* entries  # one list after another; missing values last; a level's rank is its code


cdef inline Py_ssize_t rank_of(entry_t entry) noexcept nogil:
    return entry >> PLACE_BITS


cdef inline Py_ssize_t place_of(entry_t entry) noexcept nogil:
    return entry & PLACE_MASK


cdef Lists* make_lists(Py_ssize_t n_rows, Py_ssize_t most_columns) except NULL nogil
cdef Lists* discarding_lists(
    Scratch memory, Py_ssize_t n_rows, Py_ssize_t most_columns
) except NULL nogil
cdef int add_list(
    Lists* lists, FeatureMatrix table, Sorter sorter, int32_t column, const row_t* rows
) except -1 nogil
cdef const entry_t* list_of(const Lists* lists, int32_t column) noexcept nogil
cdef void split_lists(
    const Lists* lists, const uint8_t* goes_left, uint32_t* moves, Lists* left, Lists* right,
    int path,
) noexcept nogil
