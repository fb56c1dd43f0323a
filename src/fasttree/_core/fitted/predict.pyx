"""Predicts with packed trees: one, or a forest's.

The rows are cut into tiles, and a block of tiles is turned into keys. Then each tree in turn takes
each tile through its crown, and on down to the leaves. A single tree reads its tiles directly.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport AVX512, PORTABLE, best_simd_level, prefetch_far
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, FeatureMatrix
from fasttree._core.fitted.crown cimport Crown, cross_crown, find_crown
from fasttree._core.fitted.descent cimport MAX_LANES, MAX_STARTS, Descent, descend
from fasttree._core.fitted.direct cimport DirectReader, are_uniform
from fasttree._core.fitted.leaf_sums cimport add_values
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, SPLITS_LEVELS, PackedTree, Parts, double_at, node_at,
)
from fasttree._core.fitted.tiles cimport (
    MAX_FETCHED_BYTES, MAX_TILE_ROWS, Coming, Tile, fetch_lines, fill_tile,
)

import numpy as np

cdef enum:
    # A larger block shares the fetching of a tree among more rows, but must itself stay in a cache.
    LARGE_BLOCK_CELLS = 1 << 21
    SMALL_BLOCK_CELLS = 100_000
    CACHED_SPLITS = 4096  # a tree of no more is soon fetched, and needs no large block
    MIN_CROWN_ROWS = 100
    CELLS_PER_PATH = 8  # for the pauses for Ctrl-C

cdef object BYTE = np.dtype(np.uint8)


cdef struct Job:
    const row_t* rows  # NULL for the table's own order
    Py_ssize_t start, n_rows, first_tree, stop_tree
    Tile* tiles  # of a block
    Tile only_tile
    Py_ssize_t n_tiles
    bint is_large  # the block
    Coming coming
    void* reader  # the `DirectReader`, if any
    # The result: leaves or sums.
    Py_ssize_t* leaves
    const Py_ssize_t* by_leaf
    double* sums
    bint sums_by_row
    Py_ssize_t tree_stride  # between the trees' own sums; 0 where they share them


@cython.final
cdef class Predictor:
    """For trees whose values, if they have any, are equally many."""

    cdef tuple trees
    cdef dict layouts  # for `DirectReader`
    cdef Py_ssize_t[::1] addresses  # of their `Parts`
    cdef Py_ssize_t[::1] columns  # that they split, complemented if categorical; then a spare item
    cdef Py_ssize_t n_columns, n_values, n_splits
    cdef double mean_depth
    cdef bint has_levels
    cdef int simd_level
    cdef readonly double factor  # a power of two on each value, which keeps their sum finite

    def __cinit__(self, trees, int simd_level):
        self.trees, self.simd_level = tuple(trees), min(simd_level, best_simd_level())
        if not self.trees:
            raise ValueError("there are no trees")
        self.addresses = np.empty(len(self.trees), np.intp)
        cdef Py_ssize_t i
        for i, tree in enumerate(self.trees):
            if not isinstance(tree, PackedTree) or i and tree.n_values != self.n_values:
                raise ValueError("the trees are not packed, or differ in their number of classes")
            self.addresses[i], self.n_values = <Py_ssize_t>&(<PackedTree>tree).parts, tree.n_values
        self.layouts = {}
        self.survey()

    cdef inline const Parts* tree(self, Py_ssize_t index) noexcept nogil:
        return <const Parts*>self.addresses[index]

    cdef int survey(self) except -1:
        cdef uint8_t[::1] flags = np.zeros(256, np.uint8)  # of all splits of each column; 1 if any
        cdef Py_ssize_t t, i, column
        cdef const Parts* tree
        cdef bint is_huge = False
        with nogil:
            for t in range(self.addresses.shape[0]):
                tree = self.tree(t)
                self.n_splits += tree.n_splits
                self.mean_depth += tree.mean_depth / self.addresses.shape[0]
                for i in range(tree.n_splits):
                    column = node_at(tree, i).column >> FLAG_BITS
                    if column >= flags.shape[0]:
                        with gil:
                            flags = np.pad(flags, (0, column))
                    flags[column] |= <uint8_t>node_at(tree, i).column | 1
                for i in range(<Py_ssize_t>tree.is_dense * (tree.n_splits + 1) * self.n_values):
                    is_huge |= fabs(double_at(tree.leaves + i * sizeof(double))) > 1e150
        self.factor = 2.0**-32 if is_huge else 1
        self.columns = np.append(flags.base.nonzero()[0], 0)
        for i in range(self.columns.shape[0] - 1):
            column = self.columns[i]
            self.n_columns = column + 1
            if flags[column] & SPLITS_LEVELS:
                self.columns[i], self.has_levels = ~column, True
        return 0

    @property
    def used_columns(self):
        return [max(column, ~column) for column in self.columns[:self.columns.shape[0] - 1]]

    def apply(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t start,
        Py_ssize_t[::1] leaves not None, checkpoint, const Py_ssize_t[::1] by_leaf=None,
    ):
        """Fills `leaves`, row after row, with the leaf in each tree, counted from the left.

        The rows are from `start` on: those in `rows`, or else the table's. For a single tree,
        `by_leaf` may say what to give for each leaf.
        """
        cdef Job job = self.job(table, rows, start, leaves.shape[0] // self.addresses.shape[0])
        if by_leaf is not None:
            if by_leaf.shape[0] != self.n_splits + 1:
                raise ValueError("there must be one item for each leaf")
            job.by_leaf = &by_leaf[0]
        if job.n_rows:
            job.leaves = &leaves[0]
            self.run(&job, table, checkpoint)

    def add(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t start,
        double[:, ::1] sums not None, checkpoint,
    ):
        """Adds `factor` times each tree's values in turn. The rows are as in `apply`."""
        cdef Job job = self.job(table, rows, start, sums.shape[0])
        self.run_sums(&job, table, sums, checkpoint)

    def add_tree(
        self, Py_ssize_t index, FeatureMatrix table not None, const row_t[::1] rows not None,
        double[:, ::1] sums not None, checkpoint,
    ):
        """Likewise for one tree and some rows, where `sums` has all the table's rows."""
        cdef Job job = self.job(table, rows, 0, rows.shape[0])
        if not 0 <= index < job.stop_tree or sums.shape[0] != table.n_rows:
            raise ValueError("there is no such tree, or not one sum for each row")
        job.first_tree, job.stop_tree, job.sums_by_row = index, index + 1, True
        self.run_sums(&job, table, sums, checkpoint)

    def add_apart(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t start,
        double[:, ::1] sums not None, checkpoint,
    ):
        """As `add`, for trees of one value, where each tree has its own line of `sums`."""
        cdef Job job = self.job(table, rows, start, sums.shape[1])
        if sums.shape[0] != job.stop_tree or self.n_values != 1:
            raise ValueError("there must be one sum for each tree and row")
        if job.n_rows:
            job.sums, job.tree_stride = &sums[0, 0], sums.shape[1]
            self.run(&job, table, checkpoint)

    cdef Job job(
        self, FeatureMatrix table, const row_t[::1] rows, Py_ssize_t start, Py_ssize_t n_rows
    ) except *:
        cdef Py_ssize_t i
        cdef bint has_rows = rows is not None
        if not 0 <= start <= (rows.shape[0] if has_rows else table.n_rows) - n_rows:
            raise ValueError("there are fewer rows than answers are asked for")
        if self.n_columns > table.n_columns:
            raise ValueError(
                f"the tree reads column {self.n_columns - 1}, but X has {table.n_columns} columns"
            )
        for i in range(start, start + n_rows if has_rows else 0):
            if not 0 <= rows[i] < table.n_rows:
                raise ValueError(f"row {rows[i]} is outside the table")
        cdef Job job
        memset(&job, 0, sizeof(job))
        job.start, job.n_rows, job.stop_tree = start, n_rows, self.addresses.shape[0]
        if has_rows and n_rows:
            job.rows = &rows[0]
        return job

    cdef int run_sums(
        self, Job* job, FeatureMatrix table, double[:, ::1] sums, checkpoint
    ) except -1:
        if sums.shape[1] != self.n_values or not self.n_values:
            raise ValueError("there must be one sum for each class")
        if job.n_rows:
            job.sums = &sums[0, 0]
            self.run(job, table, checkpoint)
        return 0

    cdef int run(self, Job* job, FeatureMatrix table, checkpoint) except -1:
        cdef DirectReader reader
        if self.reads_directly(job, table):
            reader = DirectReader.__new__(DirectReader)
            reader.prepare(
                self.tree(0), table, self.columns[:self.columns.shape[0] - 1], self.layouts
            )
            job.reader = <void*>reader
        _memory = self.make_tiles(job, table)
        cdef InterruptCheck interrupt = InterruptCheck(checkpoint)
        if job.n_rows * (job.stop_tree - job.first_tree) <= MAX_LANES:
            return self.run_blocks(job, table, interrupt)
        with nogil:
            self.run_blocks(job, table, interrupt)
        return 0

    cdef bint reads_directly(self, const Job* job, FeatureMatrix table) noexcept:
        """A forest's trees share their keys, and would take far more memory if spelled out."""
        if self.addresses.shape[0] > 1 or self.has_levels or not self.n_splits:
            return False
        # Measured: where cells must be converted anyway, only the widest vectors make keys pay.
        return job.n_rows >= MIN_CROWN_ROWS and (
            self.simd_level < AVX512
            or are_uniform(table, &self.columns[0], self.columns.shape[0] - 1)
        )

    cdef bint reads_in_place(self, const Job* job, FeatureMatrix table) noexcept:
        """Only one block of floats can be."""
        cdef bint is_float32 = table.columns.cell_type == FLOAT32
        if self.has_levels or table.n_views > 1 or not (
            is_float32 or table.columns.cell_type == FLOAT64
        ):
            return False
        cdef double n_steps = self.mean_depth * (job.stop_tree - job.first_tree)
        # Measured: keys pay up to so many columns for each step that a row will take.
        cdef double worth = 2 if is_float32 else 1
        if job.rows:
            worth = 0.5
        elif table.columns.stride == table.views.itemsize:  # the columns need no turning
            worth = 8
        if self.simd_level == PORTABLE:
            worth *= 4
        return job.n_rows < MIN_CROWN_ROWS or self.columns.shape[0] > n_steps * worth

    cdef object make_tiles(self, Job* job, FeatureMatrix table):
        """Returns the owner of their memory."""
        cdef Py_ssize_t i, n_cells = 0, width = 0
        if not job.reader and not self.reads_in_place(job, table):
            width = self.n_columns + 3  # see `fill_tile`
        cdef Py_ssize_t height = MAX_TILE_ROWS if job.n_rows >= MIN_CROWN_ROWS else job.n_rows
        height = min(height, LARGE_BLOCK_CELLS // max(width, 1) + 1)
        if job.reader:
            height = (<DirectReader>job.reader).height
        if job.stop_tree - job.first_tree > 1:
            job.is_large = self.n_splits > CACHED_SPLITS * self.addresses.shape[0]
            n_cells = LARGE_BLOCK_CELLS if job.is_large else SMALL_BLOCK_CELLS
        cdef Py_ssize_t n_rows = n_cells // (table.n_columns + 2 * self.n_values)
        cdef Py_ssize_t n_keys = width * height, n_tiles = min(n_rows, job.n_rows - 1) // height + 1
        if n_tiles == 1 and not width:  # one row's prediction would feel an allocation
            job.only_tile = Tile(<void*>table, NULL, 0, 0, height, &job.coming, NULL, NULL, 0)
            job.tiles, job.n_tiles = &job.only_tile, 1
            return None
        cdef Py_ssize_t tile_bytes = sizeof(Tile) + n_keys * sizeof(int32_t) + width
        cdef uint8_t[::1] memory = new_array(n_tiles * tile_bytes + 64, BYTE)
        job.tiles, job.n_tiles = <Tile*>&memory[0], n_tiles
        cdef int32_t* keys = <int32_t*>(<size_t>(job.tiles + n_tiles) + 63 & ~<size_t>63)
        for i in range(n_tiles):
            job.tiles[i] = Tile(
                <void*>table, NULL, 0, 0, height, &job.coming, NULL,
                <uint8_t*>(keys + n_tiles * n_keys) + i * width, 0,
            )
            if width:
                job.tiles[i].keys = keys + i * n_keys
        return memory.base

    cdef int run_blocks(
        self, Job* job, FeatureMatrix table, InterruptCheck interrupt
    ) except -1 nogil:
        cdef Descent descent
        cdef Crown crown
        cdef Py_ssize_t n, t, done = 0, height = job.tiles.height
        crown.tree, descent.simd_level, descent.has_levels = NULL, self.simd_level, self.has_levels
        while done < job.n_rows:
            n, t = min(job.n_tiles * height, job.n_rows - done), job.first_tree
            job.n_tiles = (n + height - 1) // height
            self.fill_block(job, table, job.start + done, n)
            while t < job.stop_tree:
                descent.trees, descent.n_trees = <const Parts**>&self.addresses[t], 1
                # With few rows, several trees share the lanes.
                while (
                    job.n_tiles == 1 and n < MIN_CROWN_ROWS and t + descent.n_trees < job.stop_tree
                    and (descent.n_trees + 1) * n <= MAX_LANES
                    and self.tree(t + descent.n_trees).is_wide == self.tree(t).is_wide
                ):
                    descent.n_trees += 1
                self.cross_block(job, table, &descent, &crown, t)
                interrupt.count(n * descent.n_trees * CELLS_PER_PATH)
                t += descent.n_trees
            done += n
        return 0

    cdef void fill_block(
        self, Job* job, FeatureMatrix table, Py_ssize_t start, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef Tile* tile
        for i in range(job.n_tiles):
            tile = job.tiles + i
            tile.start, tile.n_rows = start + i * tile.height, min(tile.height, n - i * tile.height)
            tile.rows = job.rows + tile.start if job.rows else NULL
            if tile.keys:
                job.coming = rows_after(tile, table)
                fill_tile(tile, table, &self.columns[0], self.columns.shape[0] - 1, self.simd_level)

    cdef void cross_block(
        self, Job* job, FeatureMatrix table, Descent* descent, Crown* crown, Py_ssize_t first_tree
    ) noexcept nogil:
        cdef const Parts* tree = descent.trees[0]
        cdef const Tile* tile = job.tiles
        cdef uint32_t starts[MAX_TILE_ROWS]
        cdef Py_ssize_t i, t
        cdef bint has_crown = (
            tile.keys and tile.height == MAX_TILE_ROWS and descent.n_trees == 1
            and tree.n_splits < MAX_STARTS
        )
        descent.starts = starts if has_crown else NULL
        if has_crown and crown.tree != tree:
            find_crown(crown, tree, self.simd_level)
        if job.n_tiles > 1 and 4 * job.n_tiles * tile.height > tree.n_splits:
            for i in range((tree.end - tree.nodes) // 64):  # most of it will be needed
                prefetch_far(tree.nodes + 64 * i)
        for i in range(job.n_tiles):
            tile = descent.tile = job.tiles + i
            if not tile.keys and not job.reader:
                job.coming = rows_after(tile, table)
            elif job.is_large and i + 1 < job.n_tiles:
                job.coming.next = <const char*>tile[1].keys
                job.coming.end = <const char*>(tile[1].keys + self.n_columns * tile.height)
            if has_crown:
                cross_crown(crown, tile, starts, self.simd_level)
            if job.reader:
                (<DirectReader>job.reader).descend(
                    tile, job.start + job.n_rows - tile.start - tile.n_rows, table, descent.leaves
                )
            else:
                descend(descent)
            if job.n_tiles == 1:  # what is left of the next rows
                fetch_lines(&job.coming, (job.coming.end - job.coming.next) // 64)
            for t in range(descent.n_trees):
                self.collect(job, tile, descent.leaves + t * tile.n_rows, first_tree + t)

    cdef void collect(
        self, Job* job, const Tile* tile, uint32_t* leaves, Py_ssize_t t
    ) noexcept nogil:
        """Takes one tree's answers."""
        cdef Py_ssize_t i, n = tile.n_rows, first = tile.start - job.start, n_trees = job.stop_tree
        cdef Py_ssize_t width = self.n_values
        cdef Py_ssize_t* out = job.leaves
        cdef const Py_ssize_t* by_leaf = job.by_leaf
        if by_leaf:
            for i in range(n):
                out[first + i] = by_leaf[leaves[i]]
        elif out:
            for i in range(n):
                out[(first + i) * n_trees + t] = leaves[i]
        elif job.sums_by_row:
            add_values(self.tree(t), leaves, n, self.factor, width, job.sums, tile.rows)
        else:
            first += t * job.tree_stride
            add_values(self.tree(t), leaves, n, self.factor, width, job.sums + first * width, NULL)


cdef inline Coming rows_after(const Tile* tile, FeatureMatrix table) noexcept nogil:
    """As many as the tile has, if the table lies row by row."""
    cdef Py_ssize_t stride = table.columns.stride, start = tile.start + tile.n_rows
    cdef bint lies_by_row = table.n_views == 1 and 0 < table.views.strides[1] < stride
    if tile.rows or not lies_by_row or stride > MAX_FETCHED_BYTES:
        return Coming(NULL, NULL)
    cdef const char* cells = table.columns.data + start * stride
    return Coming(cells, cells + min(tile.n_rows, table.n_rows - start) * stride)
