"""The user's cells, read where they lie: any numeric type, order or stride."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport calloc, free

from fasttree._core.common.cpu cimport best_simd_level, prefetch_far
from fasttree._core.common.types cimport MAX_BINS

SIMD_LEVELS = ("portable", "avx2", "avx512")[:best_simd_level() + 1]

cdef dict CELL_TYPES = {
    ("b", 1): UINT8, ("f", 4): FLOAT32, ("f", 8): FLOAT64,
    ("i", 1): INT8, ("i", 2): INT16, ("i", 4): INT32, ("i", 8): INT64,
    ("u", 1): UINT8, ("u", 2): UINT16, ("u", 4): UINT32, ("u", 8): UINT64,
}

cdef enum:
    PREFETCH_ROWS = 24


cdef inline void copy_cells(
    const cell_t* first, Py_ssize_t stride, const row_t* rows, Py_ssize_t n, floating* out
) noexcept nogil:
    cdef const char* data = <const char*>first
    cdef Py_ssize_t i
    if rows != NULL:
        for i in range(n - PREFETCH_ROWS):
            prefetch(data + rows[i + PREFETCH_ROWS] * stride)
            out[i] = <floating>load(<const cell_t*>(data + rows[i] * stride))
        for i in range(max(n - PREFETCH_ROWS, 0), n):
            out[i] = <floating>load(<const cell_t*>(data + rows[i] * stride))
    elif stride == sizeof(cell_t):
        for i in range(n):
            out[i] = <floating>load(<const cell_t*>(data + i * sizeof(cell_t)))
    else:
        for i in range(0, n - 3, 4):
            out[i] = <floating>load(<const cell_t*>(data + i * stride))
            out[i + 1] = <floating>load(<const cell_t*>(data + (i + 1) * stride))
            out[i + 2] = <floating>load(<const cell_t*>(data + (i + 2) * stride))
            out[i + 3] = <floating>load(<const cell_t*>(data + (i + 3) * stride))
        for i in range(n - n % 4, n):
            out[i] = <floating>load(<const cell_t*>(data + i * stride))


cdef inline void copy_few(
    const cell_t* first, const ColumnBuffer* column, const row_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    """As `read`, in one plain loop."""
    cdef Py_ssize_t i
    cdef double cell, n_levels = column.n_levels
    for i in range(n):
        cell = out[i] = <double>load(<const cell_t*>(<const char*>first + rows[i] * column.stride))
        if n_levels:
            out[i] = <double><int32_t>cell if 0 <= cell < n_levels else NAN


cdef void read(
    const ColumnBuffer* column, Py_ssize_t start, const row_t* rows, Py_ssize_t n, floating* out
) noexcept nogil:
    """Reads `rows`, or without them a range. What is not a level of the column becomes NaN."""
    cdef const char* data = column.data + start * column.stride
    cdef floating n_levels = column.n_levels
    cdef Py_ssize_t i
    if column.cell_type == FLOAT32:
        copy_cells(<const float*>data, column.stride, rows, n, out)
    elif column.cell_type == FLOAT64:
        copy_cells(<const double*>data, column.stride, rows, n, out)
    elif column.cell_type == INT8:
        copy_cells(<const int8_t*>data, column.stride, rows, n, out)
    elif column.cell_type == INT16:
        copy_cells(<const int16_t*>data, column.stride, rows, n, out)
    elif column.cell_type == INT32:
        copy_cells(<const int32_t*>data, column.stride, rows, n, out)
    elif column.cell_type == INT64:
        copy_cells(<const int64_t*>data, column.stride, rows, n, out)
    elif column.cell_type == UINT8:
        copy_cells(<const uint8_t*>data, column.stride, rows, n, out)
    elif column.cell_type == UINT16:
        copy_cells(<const uint16_t*>data, column.stride, rows, n, out)
    elif column.cell_type == UINT32:
        copy_cells(<const uint32_t*>data, column.stride, rows, n, out)
    else:
        copy_cells(<const uint64_t*>data, column.stride, rows, n, out)
    if column.n_levels:
        for i in range(n):
            out[i] = out[i] if (out[i] >= 0) & (out[i] < n_levels) else <floating>NAN
        if column.cell_type == FLOAT32 or column.cell_type == FLOAT64:
            for i in range(n):
                if out[i] == out[i]:
                    out[i] = <int32_t>out[i]


@cython.final
cdef class FeatureMatrix:
    """2-D arrays that stand side by side. `n_levels` marks the categorical columns."""

    def __cinit__(self, blocks, n_levels=None):
        cdef const int32_t[:] level_counts
        cdef Py_buffer* view
        cdef Py_ssize_t j, n_columns = 0
        cdef CellType cell_type
        blocks = tuple(blocks)
        for block in blocks:
            if block.ndim != 2 or len(block) != len(blocks[0]):
                raise ValueError("blocks must be two-dimensional and have equal numbers of rows")
            self.n_rows = len(block)
            n_columns += block.shape[1]
        if self.n_rows > INT32_MAX or not 0 < n_columns <= INT32_MAX // MAX_BINS:
            raise ValueError(f"cannot take {self.n_rows:,} rows of {n_columns:,} columns")

        self.views = <Py_buffer*>calloc(len(blocks), sizeof(Py_buffer))
        self.columns = <ColumnBuffer*>calloc(n_columns, sizeof(ColumnBuffer))
        if self.views == NULL or self.columns == NULL:
            raise MemoryError(f"could not allocate the descriptions of {n_columns:,} columns")
        for block in blocks:
            dtype = block.dtype
            found = CELL_TYPES.get((dtype.kind, dtype.itemsize))
            if found is None or not dtype.isnative:
                raise TypeError(f"cannot read cells of type {dtype}")
            cell_type = found
            view = &self.views[self.n_views]
            PyObject_GetBuffer(block, view, PyBUF_RECORDS_RO)
            self.n_views += 1
            for j in range(view.shape[1]):
                self.columns[self.n_columns] = ColumnBuffer(
                    <const char*>view.buf + j * view.strides[1], view.strides[0], cell_type, 0
                )
                self.n_columns += 1

        if n_levels is not None:
            level_counts = n_levels
            if len(level_counts) != n_columns:
                raise ValueError("n_levels must have one number for each column")
            for j in range(n_columns):
                if not 0 <= level_counts[j] <= 65_535:
                    raise ValueError(f"column {j} cannot have {level_counts[j]:,} levels")
                self.columns[j].n_levels = level_counts[j]

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])
        free(self.views)
        free(self.columns)

    cdef void prefetch_part(self, Py_ssize_t start, Py_ssize_t n, Py_ssize_t column) noexcept nogil:
        """Called for each column, fetches these rows of a row-major table in memory's order."""
        cdef const ColumnBuffer* first = self.columns
        cdef Py_ssize_t line, n_bytes = n * first.stride // self.n_columns
        if self.n_views == 1 and start + n <= self.n_rows and (
            first.stride == self.n_columns * self.views.itemsize
        ):
            for line in range(n_bytes // 64):
                prefetch_far(first.data + start * first.stride + column * n_bytes + line * 64)

    cdef void gather(
        self, Py_ssize_t column, const row_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef const ColumnBuffer* cells = &self.columns[column]
        if n > PREFETCH_ROWS:
            read(cells, 0, rows, n, out)
        elif cells.cell_type == FLOAT64:  # the usual types, without the long way through `read`
            copy_few(<const double*>cells.data, cells, rows, n, out)
        elif cells.cell_type == FLOAT32:
            copy_few(<const float*>cells.data, cells, rows, n, out)
        elif cells.cell_type == INT8:
            copy_few(<const int8_t*>cells.data, cells, rows, n, out)
        elif cells.cell_type == INT64:
            copy_few(<const int64_t*>cells.data, cells, rows, n, out)
        else:
            read(cells, 0, rows, n, out)

    cdef void read_doubles(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        read(&self.columns[column], start, NULL, n, out)

    cdef void read_floats(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, float* out
    ) noexcept nogil:
        read(&self.columns[column], start, NULL, n, out)
