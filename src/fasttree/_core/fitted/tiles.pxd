from libc.stdint cimport int32_t, uint8_t

from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix

cdef extern from "coming.h" nogil:
    ctypedef struct Coming "ft_coming":
        const char* next
        const char* end
    void fetch_lines "ft_fetch_lines"(Coming* coming, int n_lines)

cdef enum:
    MAX_TILE_ROWS = 256
    MAX_FETCHED_BYTES = 512  # of a row, ahead of its use; of wider ones a path reads little
    # What a tile's column holds.
    HAS_MISSING = 1
    IS_ROUNDED = 2


# Some rows of a table. Unless they are read where they lie, the columns that the trees split are
# here as keys, each at `height` times its index.
cdef struct Tile:
    void* table  # the `FeatureMatrix`
    const row_t* rows  # NULL for a range
    Py_ssize_t start, n_rows, height
    Coming* coming
    int32_t* keys
    uint8_t* contents  # of each column
    uint8_t all_contents


cdef void fill_tile(
    Tile* tile, FeatureMatrix table, const Py_ssize_t* columns, Py_ssize_t n_columns, int simd_level
) noexcept nogil
cdef double exact_cell(const Tile* tile, Py_ssize_t row, Py_ssize_t column) noexcept nogil
