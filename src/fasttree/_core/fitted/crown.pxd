from libc.stdint cimport int32_t, uint32_t, uint64_t

from fasttree._core.fitted.packed cimport Parts
from fasttree._core.fitted.tiles cimport Tile

cdef enum:
    MAX_CROWN_SPLITS = 128


cdef struct CrownSplit:
    uint64_t test
    int32_t key, column, flags
    uint32_t first_exit, first_right_exit  # as the starts of `Descent`


cdef struct Crown:
    const Parts* tree
    uint32_t flag  # that its splits have
    Py_ssize_t n_splits
    CrownSplit splits[MAX_CROWN_SPLITS]  # depth first


cdef void find_crown(Crown* crown, const Parts* tree, int simd_level) noexcept nogil
cdef void cross_crown(
    const Crown* crown, const Tile* tile, uint32_t* exits, int simd_level
) noexcept nogil
