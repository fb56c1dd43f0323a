# Reads some cells of a column into one lane of `Candidates.cells`, in a single pass.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fasttree._core.common.cpu cimport bits_of
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport (
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, ColumnBuffer, cell_t, load,
)
from fasttree._core.linear.candidates cimport LANES


cdef inline bint copy_cells(
    const cell_t* first, Py_ssize_t stride, const row_t* rows, Py_ssize_t n, double* lane
) noexcept nogil:
    cdef const char* data = <const char*>first
    cdef int64_t differences = 0, bits = bits_of(load(<const cell_t*>(data + rows[0] * stride)))
    cdef double cell
    cdef Py_ssize_t i
    for i in range(n):
        cell = lane[i * LANES] = load(<const cell_t*>(data + rows[i] * stride))
        differences |= bits_of(cell) ^ bits
    return differences != 0


cdef inline bint copy_to_lane(
    const ColumnBuffer* column, const row_t* rows, Py_ssize_t n, double* lane
) noexcept nogil:
    """False if all are the same. Unlike `gather`, it leaves a missing level's code as it is."""
    if column.cell_type == FLOAT64:
        return copy_cells(<const double*>column.data, column.stride, rows, n, lane)
    if column.cell_type == FLOAT32:
        return copy_cells(<const float*>column.data, column.stride, rows, n, lane)
    if column.cell_type == INT8:
        return copy_cells(<const int8_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == INT16:
        return copy_cells(<const int16_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == INT32:
        return copy_cells(<const int32_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == INT64:
        return copy_cells(<const int64_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == UINT8:
        return copy_cells(<const uint8_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == UINT16:
        return copy_cells(<const uint16_t*>column.data, column.stride, rows, n, lane)
    if column.cell_type == UINT32:
        return copy_cells(<const uint32_t*>column.data, column.stride, rows, n, lane)
    return copy_cells(<const uint64_t*>column.data, column.stride, rows, n, lane)
