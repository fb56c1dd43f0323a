from libc.stdint cimport int32_t, uint8_t, uint64_t

from fasttree._core.search.node_stats cimport Basis
from fasttree._core.common.types cimport bin_t, row_t

cdef enum:
    TILE_COLUMNS = 64  # a cache line of each row


cdef struct Tile:
    # Neighbouring columns, numbered from the tile's first, of the rows of one class.
    const bin_t* codes
    Py_ssize_t width
    const int32_t* offsets
    const bin_t* usual_bins
    uint8_t dense[TILE_COLUMNS]
    Py_ssize_t n_dense
    uint64_t sparse  # a bit for each column that is mostly in its usual bin
    Py_ssize_t last

    const row_t* rows
    const double* weights  # NULL to count rows
    const double* targets  # NULL for classes
    Py_ssize_t start
    Py_ssize_t stop

    char* sheet
    bint is_narrow  # cells are 32-bit counts
    const Basis* basis
    int sign
    int path


cdef void count_tile(Tile* tile) noexcept nogil
