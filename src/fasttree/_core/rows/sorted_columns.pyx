"""A small node's columns, sorted once and then kept in order on the way down."""

from fasttree._core.common.cpu cimport GOES_LEFT, VECTOR_SLACK, split_entries
from fasttree._core.common.memory cimport allocate
from fasttree._core.common.types cimport MAX_LISTED_ROWS, MISSING_RANK


cdef inline size_t size_of(Py_ssize_t n_rows, Py_ssize_t most_columns) noexcept nogil:
    return sizeof(Lists) + ((n_rows + 1) * most_columns + VECTOR_SLACK) * sizeof(entry_t)


cdef inline Lists* lay_out(void* memory, Py_ssize_t n_rows, Py_ssize_t most_columns) noexcept nogil:
    cdef Lists* lists = <Lists*>memory
    lists.n_rows, lists.n_columns, lists.columns = n_rows, 0, <int32_t*>(lists + 1)
    lists.entries = <entry_t*>(lists.columns + most_columns)
    return lists


cdef Lists* make_lists(Py_ssize_t n_rows, Py_ssize_t most_columns) except NULL nogil:
    if n_rows > MAX_LISTED_ROWS:
        with gil:
            raise ValueError("a small node has too many rows")
    return lay_out(allocate(size_of(n_rows, most_columns)), n_rows, most_columns)


cdef Lists* discarding_lists(
    Scratch memory, Py_ssize_t n_rows, Py_ssize_t most_columns
) except NULL nogil:
    """Takes a leaf's half of a split, which nobody reads."""
    return lay_out(memory.reserve(size_of(n_rows, most_columns)), n_rows, most_columns)


cdef inline entry_t* next_list(const Lists* lists) noexcept nogil:
    return lists.entries + lists.n_columns * lists.n_rows


cdef inline void keep_if_varied(Lists* lists, int32_t column) noexcept nogil:
    cdef const entry_t* entries = next_list(lists)
    lists.columns[lists.n_columns] = column
    lists.n_columns += rank_of(entries[0]) != rank_of(entries[lists.n_rows - 1])


cdef int add_list(
    Lists* lists, FeatureMatrix table, Sorter sorter, int32_t column, const row_t* rows
) except -1 nogil:
    cdef Py_ssize_t i, n_present, n = lists.n_rows
    cdef entry_t* entries = next_list(lists)
    cdef entry_t rank = 0
    n_present = sorter.sort_cells(table, column, rows, n)
    cdef const double* values = sorter.values
    cdef const int32_t* places = sorter.items
    if table.columns[column].n_levels:
        for i in range(n_present):
            entries[i] = <entry_t>values[i] << PLACE_BITS | places[i]
    else:
        entries[0] = places[0]
        for i in range(1, n_present):
            rank += values[i] > values[i - 1]
            entries[i] = rank << PLACE_BITS | places[i]
    for i in range(n_present, n):
        entries[i] = <entry_t>MISSING_RANK << PLACE_BITS | places[i]
    keep_if_varied(lists, column)
    return 0


cdef const entry_t* list_of(const Lists* lists, int32_t column) noexcept nogil:
    cdef Py_ssize_t j, n_before = 0
    for j in range(lists.n_columns):
        n_before += lists.columns[j] < column
    return lists.entries + n_before * lists.n_rows


cdef void split_lists(
    const Lists* lists, const uint8_t* goes_left, uint32_t* moves, Lists* left, Lists* right,
    int path,
) noexcept nogil:
    """Gives each row its place in its child. Sides L R R L L become places 0 0 1 1 2."""
    cdef Py_ssize_t i, j, n = lists.n_rows
    cdef uint32_t n_left = 0
    for i in range(n):
        moves[i] = (GOES_LEFT | n_left) if goes_left[i] else i - n_left
        n_left += goes_left[i]
    for j in range(lists.n_columns):
        split_entries(path, lists.entries + j * n, n, moves, next_list(left), next_list(right))
        keep_if_varied(left, lists.columns[j])
        keep_if_varied(right, lists.columns[j])
