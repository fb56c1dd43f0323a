from libc.stdint cimport uint32_t

from fasttree._core.fitted.packed cimport Parts
from fasttree._core.fitted.tiles cimport MAX_TILE_ROWS, Tile

cdef enum:
    MAX_LANES = MAX_TILE_ROWS
    # A start is a node's index above these bits. They say that a row is already at a leaf under it.
    RIGHT = 1 << 8
    ARRIVED = 1 << 9
    NODE_SHIFT = 10
    MAX_STARTS = 1 << 22


# A lane is one of the tile's rows on its way down one of the trees: the first tree's rows first.
cdef struct Descent:
    const Tile* tile
    const Parts** trees  # all wide, or all narrow
    Py_ssize_t n_trees
    int simd_level
    bint has_levels
    const uint32_t* starts  # for one tree, each row's; NULL for the root
    uint32_t leaves[MAX_LANES]  # the result


cdef void descend(Descent* job) noexcept nogil
