"""Turns some rows of any table into columns of keys."""

from fasttree._core.data.matrix cimport FLOAT32
from fasttree._core.fitted.keys cimport MISSING_KEY, key_above, key_of_bits, key_of_level

cdef extern from "vector_transpose.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_make_keys)
    """
    void transpose "ft_transpose"(
        int simd_level, const char* cells, Py_ssize_t stride, Py_ssize_t n_rows, float* out,
        Py_ssize_t height, Coming* coming,
    )
    void make_keys_on "ft_make_keys_on"(int simd_level, void* column)

cdef enum Source:
    FLOATS  # in the keys' place
    DOUBLES
    LEVELS

cdef struct Column:
    Source source
    Py_ssize_t n
    int32_t* keys
    uint8_t contents
    double cells[MAX_TILE_ROWS]


cdef inline void make_keys "ft_make_keys"(void* job) noexcept nogil:
    cdef Column* column = <Column*>job
    cdef int32_t* keys = column.keys
    cdef const double* cells = column.cells
    cdef int32_t highest = 0, is_rounded = 0
    cdef Py_ssize_t i, n = column.n
    if column.source == FLOATS:
        for i in range(n):
            keys[i] = key_of_bits(keys[i])
            highest = max(highest, keys[i])
    elif column.source == DOUBLES:
        for i in range(n):
            keys[i] = key_above(cells[i])
            highest = max(highest, keys[i])
            is_rounded |= (<float>cells[i] < cells[i]) | (<float>cells[i] > cells[i])
    else:
        for i in range(n):
            keys[i] = key_of_level(cells[i])
    column.contents = (highest == MISSING_KEY) * HAS_MISSING | is_rounded * IS_ROUNDED


cdef void fill_tile(
    Tile* tile, FeatureMatrix table, const Py_ssize_t* columns, Py_ssize_t n_columns, int simd_level
) noexcept nogil:
    """`columns` ascend, and the categorical ones are complemented. Three more may be written to."""
    cdef Column column
    cdef Py_ssize_t i, index, n_transposed = 0, n = tile.n_rows
    cdef bint has_float_rows = (
        table.n_views == 1 and table.columns.cell_type == FLOAT32 and table.n_columns >= 4
        and table.views.strides[1] == sizeof(float)
    )
    column.n, tile.all_contents = n, 0
    for i in range(n_columns):
        index = max(columns[i], ~columns[i])
        column.keys, column.source = tile.keys + index * tile.height, FLOATS
        if columns[i] < 0 or tile.rows or table.columns[index].cell_type > FLOAT32:
            column.source = LEVELS if columns[i] < 0 else DOUBLES
            if tile.rows:
                table.gather(index, tile.rows, n, column.cells)
            else:
                table.read_doubles(index, tile.start, n, column.cells)
        elif index >= n_transposed:
            if has_float_rows and index + 4 <= table.n_columns:
                transpose(
                    simd_level, table.columns[index].data + tile.start * table.columns.stride,
                    table.columns.stride, n, <float*>column.keys, tile.height, tile.coming,
                )
                n_transposed = index + 4
            else:
                table.read_floats(index, tile.start, n, <float*>column.keys)
        fetch_lines(tile.coming, 2)
        make_keys_on(simd_level, &column)
        tile.contents[index] = column.contents
        tile.all_contents |= column.contents


cdef double exact_cell(const Tile* tile, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef double cell
    (<FeatureMatrix>tile.table).read_doubles(
        column, tile.rows[row] if tile.rows else tile.start + row, 1, &cell
    )
    return cell
