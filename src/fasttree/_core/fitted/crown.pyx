"""A tree's crown is the splits that many rows pass. Testing all rows at each is faster, with
vectors, than following each row's path.

Each row holds the first exit under the node that it has reached. The splits come in depth-first
order, so a row is at a split exactly if it holds that split's first exit.
"""

from fasttree._core.common.cpu cimport AVX512
from fasttree._core.fitted.descent cimport ARRIVED, NODE_SHIFT, RIGHT
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, HAS_TAIL, IS_BUSY, IS_VERY_BUSY, MISSING_GOES_LEFT, SPLITS_LEVELS, NarrowNode,
    jump_of, node_at, test_of,
)
from fasttree._core.fitted.tiles cimport HAS_MISSING, IS_ROUNDED, MAX_TILE_ROWS, fetch_lines

cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_cross)
    """
    void cross_on "ft_cross_on"(int simd_level, void* job)

cdef struct Job:
    const Crown* crown
    const Tile* tile
    uint32_t* exits


cdef void find_crown(Crown* crown, const Parts* tree, int simd_level) noexcept nogil:
    """With narrower vectors, fewer splits pay."""
    crown.flag = IS_BUSY if simd_level == AVX512 else IS_VERY_BUSY
    crown.tree, crown.n_splits = tree, 0
    add_branch(crown, tree.root)


cdef uint32_t add_branch(Crown* crown, uint32_t index) noexcept nogil:
    """Returns its first exit."""
    cdef const NarrowNode* node = node_at(crown.tree, index)
    if node.column & (crown.flag | HAS_TAIL) != crown.flag or crown.n_splits == MAX_CROWN_SPLITS:
        return index << NODE_SHIFT
    cdef CrownSplit* split = crown.splits + crown.n_splits
    cdef Py_ssize_t left = jump_of(crown.tree, index, 0), right = jump_of(crown.tree, index, 1)
    cdef uint32_t leaf = index << NODE_SHIFT | ARRIVED
    crown.n_splits += 1
    split[0] = CrownSplit(test_of(node), node.key, node.column >> FLAG_BITS, node.column, 0, 0)
    split.first_exit = add_branch(crown, index + left) if left else leaf
    split.first_right_exit = add_branch(crown, index + right) if right else leaf | RIGHT
    return split.first_exit


cdef inline void cross "ft_cross"(void* job) noexcept nogil:
    cdef const Crown* crown = (<Job*>job).crown
    cdef const Tile* tile = (<Job*>job).tile
    cdef uint32_t exits[MAX_TILE_ROWS]
    cdef const int32_t* keys
    cdef CrownSplit split
    cdef Py_ssize_t k, i
    cdef int32_t key, shift, contents
    cdef uint32_t here, right, bit, low, high, root = <uint32_t>crown.tree.root << NODE_SHIFT
    here = crown.splits[0].first_exit if crown.n_splits else root
    for i in range(MAX_TILE_ROWS):
        exits[i] = here
    for k in range(crown.n_splits):
        fetch_lines(tile.coming, 2)
        split = crown.splits[k]
        keys, here = tile.keys + split.column * MAX_TILE_ROWS, split.first_exit
        right, contents = split.first_right_exit, tile.contents[split.column]
        shift = split.flags & MISSING_GOES_LEFT if contents & HAS_MISSING else 0
        if split.flags & SPLITS_LEVELS:
            low, high = <uint32_t>split.test, split.test >> 32
            for i in range(MAX_TILE_ROWS):
                bit = (high if keys[i] & 32 else low) >> (keys[i] & 31) & 1
                exits[i] = right if (exits[i] == here) & bit else exits[i]
            continue
        if contents & IS_ROUNDED:  # a row that its key cannot decide starts again at the root
            for i in range(MAX_TILE_ROWS):
                exits[i] = root if (exits[i] == here) & (keys[i] == split.key) else exits[i]
        if shift:
            for i in range(MAX_TILE_ROWS):
                key = <uint32_t>keys[i] + 1
                exits[i] = right if (exits[i] == here) & (key > split.key) else exits[i]
        else:
            for i in range(MAX_TILE_ROWS):
                exits[i] = right if (exits[i] == here) & (keys[i] >= split.key) else exits[i]
    for i in range(MAX_TILE_ROWS):
        (<Job*>job).exits[i] = exits[i]


cdef void cross_crown(
    const Crown* crown, const Tile* tile, uint32_t* exits, int simd_level
) noexcept nogil:
    """The exit of each row, for a tile of the full height. Beyond its rows it holds any keys."""
    cdef Job job = Job(crown, tile, exits)
    cross_on(simd_level, &job)
