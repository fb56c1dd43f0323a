cimport cython
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy

from fasttree._core.common.cpu cimport prefetch
from fasttree._core.common.types cimport row_t

ctypedef fused cell_t:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum CellType:
    # Up to FLOAT32, a float holds every value exactly.
    INT8
    UINT8
    INT16
    UINT16
    FLOAT32
    INT32
    UINT32
    INT64
    UINT64
    FLOAT64


cdef struct ColumnBuffer:
    const char* data
    Py_ssize_t stride
    CellType cell_type
    int32_t n_levels  # 0 if the column is ordered


@cython.final
cdef class FeatureMatrix:
    cdef Py_buffer* views
    cdef Py_ssize_t n_views
    cdef ColumnBuffer* columns
    cdef readonly Py_ssize_t n_rows, n_columns

    cdef inline void prefetch_cell(self, Py_ssize_t column, Py_ssize_t row) noexcept nogil:
        prefetch(self.columns[column].data + row * self.columns[column].stride)

    cdef void prefetch_part(self, Py_ssize_t start, Py_ssize_t n, Py_ssize_t column) noexcept nogil
    cdef void gather(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil
    cdef void read_doubles(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil
    cdef void read_floats(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, float* out
    ) noexcept nogil


cdef inline cell_t load(const cell_t* address) noexcept nogil:
    """NumPy arrays need not be aligned."""
    cdef cell_t value
    memcpy(&value, <const char*>address, sizeof(cell_t))
    return value
