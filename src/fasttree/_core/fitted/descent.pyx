"""Sends many rows down packed trees at once, so that none waits for memory.

No step branches on where a row goes. A pass moves each lane a few steps, and lists the lanes that
have not arrived for the next pass; so a deep path does not hold up the shallow ones.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint16_t
from libc.stdlib cimport llabs

from fasttree._core.common.cpu cimport prefetch
from fasttree._core.data.matrix cimport FLOAT32, FeatureMatrix, load
from fasttree._core.fitted.keys cimport key_above, key_of_bits
from fasttree._core.fitted.level_sides cimport side_of_level
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, HAS_TAIL, MISSING_GOES_LEFT, SPLITS_LEVELS, NarrowNode, WideNode, node_at, node_t,
    test_of, threshold_of,
)
from fasttree._core.fitted.tiles cimport (
    HAS_MISSING, MAX_FETCHED_BYTES, Coming, exact_cell, fetch_lines,
)

cdef extern from "vector_descent.h" nogil:
    """
    #ifdef __GNUC__
    #define ft_seldom(condition) __builtin_expect(condition, 0)
    #define FT_APART __attribute__((noinline, cold))
    #define FT_FLAT __attribute__((flatten))
    #else
    #define ft_seldom(condition) (condition)
    #define FT_APART
    #define FT_FLAT
    #endif
    FT_APART static size_t ft_exact_side(const void *, const char *, const void *, ptrdiff_t);
    FT_FLAT static void ft_descend_any(void *);
    """
    bint seldom "ft_seldom"(bint condition)

    enum:
        SLACK "FT_SLACK"
        # What the cells are.
        KEYS "FT_KEYS"
        KEYS_WITH_MISSING "FT_KEYS_WITH_MISSING"
        KEYS_WITH_LEVELS "FT_KEYS_WITH_LEVELS"
        FLOATS "FT_FLOATS"
        DOUBLES "FT_DOUBLES"

    ctypedef struct VectorJob "ft_descent":
        const char* nodes
        const char* cells
        int32_t row_stride, column_stride
        const int32_t* rows
        int mode, is_wide
        Coming* coming
        size_t (*exact_side)(const void*, const char*, const void*, ptrdiff_t) noexcept nogil
        const void* context

    void prepare_descent "ft_prepare_descent"()
    Py_ssize_t descend_vectors "ft_descend"(
        int simd_level, const VectorJob* job, uint32_t* lanes, Py_ssize_t n, uint32_t* arrived
    )

prepare_descent()

cdef enum:
    GROUP_LANES = 8  # that take their steps in turn
    STEPS_PER_PASS = 3
    MIN_VECTOR_ROWS = 32

cdef struct Lanes:
    const Tile* tile
    const char* cells
    Py_ssize_t row_stride, column_stride
    int mode
    bint is_wide
    const char* rows[MAX_LANES]
    const char* places[MAX_LANES]  # a node; afterwards the leaf's parent, plus 1 for its right one
    Py_ssize_t n_moving
    uint16_t moving[MAX_LANES + GROUP_LANES]


cdef size_t exact_side "ft_exact_side"(
    const void* at, const char* cell, const void* rows, ptrdiff_t lane
) noexcept nogil:
    """Where the keys are equal, or the node has a set of levels."""
    cdef const NarrowNode* node = <const NarrowNode*>at
    cdef const Tile* tile = <const Tile*>rows
    if not node.column & SPLITS_LEVELS:
        return exact_cell(tile, lane % tile.n_rows, node.column >> FLAG_BITS) > threshold_of(node)
    return side_of_level(node, load(<const int32_t*>cell))


cdef inline size_t side_of(
    const node_t* node, const char* row, Py_ssize_t column_stride, int mode, const Lanes* lanes,
    const uint16_t* lane,
) noexcept nogil:
    cdef size_t column = node.column, side
    cdef const char* cell = row + <Py_ssize_t>(column >> FLAG_BITS) * column_stride
    cdef int32_t key = load(<const int32_t*>cell)
    cdef uint32_t shift = column & MISSING_GOES_LEFT
    if mode == FLOATS:
        key = key_of_bits(key)
    elif mode == DOUBLES:
        key = key_above(load(<const double*>cell))
    if seldom(key == node.key) or mode == KEYS_WITH_LEVELS and seldom(column & HAS_TAIL != 0) and (
        column & SPLITS_LEVELS
    ):
        return exact_side(node, cell, lanes.tile, lane[0])
    if mode == KEYS:
        return key > node.key
    side = <int32_t>(<uint32_t>key + shift) > <int32_t>(<uint32_t>node.key + shift)
    if mode == KEYS_WITH_LEVELS:
        side ^= (side ^ test_of(node) >> (key & 63)) & column // SPLITS_LEVELS & 1
    return side


cdef inline void descend_all(
    Lanes* lanes, const node_t* _kind, Py_ssize_t stride, int mode
) noexcept nogil:
    cdef const node_t* at[GROUP_LANES]
    cdef const char* rows[GROUP_LANES]
    cdef Py_ssize_t k, _step, jump, n = lanes.n_moving
    cdef size_t side
    cdef uint16_t lane
    cdef uint16_t* moving = lanes.moving
    cdef uint16_t *own
    cdef uint16_t *kept
    while n:
        for k in range(GROUP_LANES):  # copies of the last lane fill its group
            moving[n + k] = moving[n - 1]
        own = kept = moving
        while own < moving + n:
            fetch_lines(lanes.tile.coming, GROUP_LANES)
            for k in range(GROUP_LANES):
                at[k] = <const node_t*>(<size_t>lanes.places[own[k]] & ~<size_t>1)
                rows[k] = lanes.rows[own[k]]
            for _step in range(STEPS_PER_PASS - 1):
                for k in range(GROUP_LANES):
                    at[k] += at[k].jumps[side_of(at[k], rows[k], stride, mode, lanes, own + k)]
            for k in range(GROUP_LANES):
                side = side_of(at[k], rows[k], stride, mode, lanes, own + k)
                lane, jump = own[k], at[k].jumps[side]
                lanes.places[lane] = <const char*>(at[k] + jump) + side
                kept[0] = lane
                kept += jump != 0
            own += GROUP_LANES
        n = kept - moving
        while n > 1 and moving[n - 1] == moving[n - 2]:
            n -= 1


cdef inline void descend_nodes(Lanes* lanes, const node_t* kind) noexcept nogil:
    cdef Py_ssize_t stride = lanes.column_stride
    if lanes.mode == KEYS and stride == MAX_TILE_ROWS * sizeof(int32_t):
        descend_all(lanes, kind, MAX_TILE_ROWS * sizeof(int32_t), KEYS)
    elif lanes.mode == KEYS_WITH_LEVELS:
        descend_all(lanes, kind, stride, KEYS_WITH_LEVELS)
    elif lanes.mode == FLOATS:
        descend_all(lanes, kind, stride, FLOATS)
    elif lanes.mode == DOUBLES:
        descend_all(lanes, kind, stride, DOUBLES)
    else:
        descend_all(lanes, kind, stride, KEYS_WITH_MISSING)


cdef void descend_any "ft_descend_any"(void* lanes) noexcept nogil:
    """Each case gets a loop of its own, in which its arguments are constant."""
    if (<Lanes*>lanes).is_wide:
        descend_nodes(<Lanes*>lanes, <const WideNode*>NULL)
    else:
        descend_nodes(<Lanes*>lanes, <const NarrowNode*>NULL)


cdef void descend(Descent* job) noexcept nogil:
    cdef const Tile* tile = job.tile
    cdef Lanes lanes
    lanes.tile, lanes.is_wide = tile, job.trees[0].is_wide
    if tile.keys:
        lanes.cells, lanes.row_stride = <const char*>tile.keys, sizeof(int32_t)
        lanes.column_stride = tile.height * sizeof(int32_t)
        lanes.mode = KEYS_WITH_LEVELS if job.has_levels else (
            KEYS_WITH_MISSING if tile.all_contents & HAS_MISSING else KEYS
        )
    else:
        read_in_place(&lanes, <FeatureMatrix>tile.table)
    if job.n_trees == 1 and job.trees[0].n_splits < MAX_STARTS:
        descend_from_starts(job, &lanes)
    else:
        descend_from_roots(job, &lanes)


cdef inline void read_in_place(Lanes* lanes, FeatureMatrix table) noexcept nogil:
    lanes.row_stride, lanes.column_stride = table.columns.stride, table.views.strides[1]
    lanes.cells = table.columns.data + (not lanes.tile.rows) * lanes.tile.start * lanes.row_stride
    lanes.mode = FLOATS if table.columns.cell_type == FLOAT32 else DOUBLES
    cdef Py_ssize_t i, line, n_bytes = table.n_columns * lanes.column_stride
    if lanes.tile.rows and 0 < n_bytes <= MAX_FETCHED_BYTES:  # scattered rows are not `coming`
        for i in range(lanes.tile.n_rows):
            for line in range(n_bytes // 64 + 1):
                prefetch(lanes.cells + lanes.tile.rows[i] * lanes.row_stride + 64 * line)


cdef void descend_from_starts(Descent* job, Lanes* lanes) noexcept nogil:
    """Vectors take the rows as far as they can."""
    cdef const Parts* tree = job.trees[0]
    cdef Py_ssize_t i, lane, n = job.tile.n_rows, n_left = n
    cdef uint32_t words[MAX_LANES + SLACK]  # a start and a row in each
    cdef uint32_t arrived[MAX_LANES + SLACK]
    cdef uint32_t root = <uint32_t>tree.root << NODE_SHIFT
    cdef VectorJob vectors
    for i in range(n):
        words[i] = (job.starts[i] if job.starts else root) | <uint32_t>i
    if suits_vectors(lanes):
        vectors = VectorJob(
            tree.nodes, lanes.cells, lanes.row_stride, lanes.column_stride, job.tile.rows,
            lanes.mode, tree.is_wide, job.tile.coming, exact_side, job.tile,
        )
        n_left = descend_vectors(job.simd_level, &vectors, words, n, arrived)
    for i in range(n - n_left):
        job.leaves[arrived[i] % MAX_LANES] = (arrived[i] >> NODE_SHIFT) + (arrived[i] & RIGHT != 0)
    lanes.n_moving = 0
    for i in range(n_left):
        lane = words[i] % MAX_LANES
        start_lane(lanes, lane, lane, node_at(tree, words[i] >> NODE_SHIFT))
        lanes.places[lane] += words[i] & RIGHT != 0
        lanes.n_moving -= words[i] & ARRIVED != 0
    descend_any(lanes)
    for i in range(n_left):
        job.leaves[words[i] % MAX_LANES] = leaf_of(lanes, words[i] % MAX_LANES, tree)


cdef inline bint suits_vectors(const Lanes* lanes) noexcept nogil:
    cdef const Tile* tile = lanes.tile
    cdef Py_ssize_t n_rows = (<FeatureMatrix>tile.table).n_rows if tile.rows else tile.n_rows
    cdef Py_ssize_t reach = n_rows * llabs(lanes.row_stride)
    reach += (<FeatureMatrix>tile.table).n_columns * llabs(lanes.column_stride)
    return tile.n_rows >= MIN_VECTOR_ROWS and (
        tile.height == MAX_TILE_ROWS if tile.keys else reach <= INT32_MAX
    )


cdef void descend_from_roots(Descent* job, Lanes* lanes) noexcept nogil:
    cdef Py_ssize_t t, i, n = job.tile.n_rows
    lanes.n_moving = 0
    for t in range(job.n_trees):
        for i in range(n):
            start_lane(lanes, t * n + i, i, node_at(job.trees[t], job.trees[t].root))
    descend_any(lanes)
    for t in range(job.n_trees):
        for i in range(t * n, t * n + n):
            job.leaves[i] = leaf_of(lanes, i, job.trees[t])


cdef inline void start_lane(
    Lanes* lanes, Py_ssize_t lane, Py_ssize_t row, const NarrowNode* node
) noexcept nogil:
    if lanes.tile.rows and not lanes.tile.keys:
        row = lanes.tile.rows[row]
    lanes.rows[lane], lanes.places[lane] = lanes.cells + row * lanes.row_stride, <const char*>node
    lanes.moving[lanes.n_moving] = lane
    lanes.n_moving += 1


cdef inline uint32_t leaf_of(const Lanes* lanes, Py_ssize_t lane, const Parts* tree) noexcept nogil:
    cdef uint32_t offset = lanes.places[lane] - tree.nodes
    return (offset & 1) + (
        offset // sizeof(WideNode) if lanes.is_wide else offset // sizeof(NarrowNode)
    )
