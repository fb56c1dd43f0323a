"""Predicts with packed trees: one, or a forest's."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, FeatureMatrix
from fasttree._core.fitted.descent cimport (
    FEW_MISSING, LEVELS, MANY_MISSING, MAX_LANES, Lanes, Mode, descend, make_level_cells,
)
from fasttree._core.fitted.packed cimport (
    FIRST_MIXED, FLAG_BITS, HAS_MASK, HAS_SET, SAW_MISSING, NarrowNode, PackedTree, Parts, WideNode,
    double_at, mixed_of, node_at,
)

import numpy as np

cdef enum:
    # All trees take one block of rows in turn. A larger block shares the fetching of a tree's nodes
    # among more rows, but must itself stay in the cache.
    MAX_BLOCK_CELLS = 1 << 21
    CACHED_SPLITS = 1 << 14  # so many stay in the cache, and need no large block
    MAX_PREFETCHED_BYTES = 512  # of a row; of wider ones a path reads little
    CELLS_PER_PATH = 8


cdef struct Job:
    const row_t* rows  # NULL for the table's own order
    Py_ssize_t start, n_rows, first_tree, stop_tree
    double* converted  # a block, column by column; NULL if the cells are read where they lie
    Py_ssize_t height  # of a block
    # The result: leaves or sums.
    Py_ssize_t* leaves
    const int32_t* leaf_nodes
    double* sums
    bint sums_by_row


@cython.final
cdef class Predictor:
    """For trees whose values, if they have any, are equally many."""

    cdef tuple trees
    cdef Py_ssize_t[::1] addresses  # of their `Parts`
    cdef Py_ssize_t[::1] columns  # that they split; complemented if categorical
    cdef Py_ssize_t n_columns, n_values, n_splits
    cdef Mode mode
    cdef readonly double factor  # a power of two on each value, which keeps their sum finite

    def __cinit__(self, trees):
        self.trees = tuple(trees)
        self.addresses = np.empty(len(self.trees), np.intp)
        self.n_values = (<PackedTree?>self.trees[0]).n_values
        cdef Py_ssize_t i
        for i, tree in enumerate(self.trees):
            if tree is None or (<PackedTree?>tree).n_values != self.n_values:
                raise ValueError("the trees differ in their number of classes")
            self.addresses[i] = <Py_ssize_t>&(<PackedTree>tree).parts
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
                for i in range(tree.n_splits):
                    column = node_at(tree, i).column >> FLAG_BITS
                    if column >= flags.shape[0]:
                        with gil:
                            flags = np.pad(flags, (0, column))
                    flags[column] |= <uint8_t>node_at(tree, i).column | 1
                for i in range(tree.is_dense * (tree.n_splits + 1) * self.n_values):
                    is_huge |= fabs(double_at(tree.leaves + i * sizeof(double))) > 1e150
        self.factor = 2.0**-32 if is_huge else 1
        self.columns, self.mode = np.flatnonzero(flags), FEW_MISSING
        for i in range(self.columns.shape[0]):
            column = self.columns[i]
            self.n_columns = column + 1
            if flags[column] & (HAS_MASK | HAS_SET):
                self.columns[i], self.mode = ~column, LEVELS
            elif flags[column] & SAW_MISSING and self.mode != LEVELS:
                self.mode = MANY_MISSING
        return 0

    @property
    def used_columns(self):
        return [max(column, ~column) for column in self.columns]

    def apply(
        self, FeatureMatrix table not None, const row_t[::1] rows, Py_ssize_t start,
        Py_ssize_t[::1] leaves not None, checkpoint, const int32_t[::1] leaf_nodes=None,
    ):
        """Fills `leaves`, row after row, with the leaf in each tree, counted from the left.

        The rows are from `start` on: those in `rows`, or else the table's. For a single tree,
        `leaf_nodes` may say what to give for each leaf.
        """
        cdef Job job = self.job(table, rows, start, leaves.shape[0] // self.addresses.shape[0])
        if leaf_nodes is not None:
            if leaf_nodes.shape[0] != self.n_splits + 1:
                raise ValueError("there must be one node for each leaf")
            job.leaf_nodes = &leaf_nodes[0]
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
        cdef const row_t* chosen = NULL
        if has_rows and n_rows:
            chosen = &rows[0]
        return Job(chosen, start, n_rows, 0, self.addresses.shape[0], NULL, 0, NULL, NULL, NULL, 0)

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
        """One block of floats is read where it lies; other cells are converted."""
        cdef Py_ssize_t n_trees = job.stop_tree - job.first_tree
        cdef bint in_place = self.mode != LEVELS and table.n_views == 1 and (
            table.columns.cell_type in (FLOAT32, FLOAT64)
        )
        job.height = min(job.n_rows, MAX_BLOCK_CELLS // (table.n_columns + self.n_values) + 1)
        if n_trees == 1 or self.n_splits < CACHED_SPLITS:
            job.height = job.n_rows if in_place and n_trees == 1 else min(job.height, MAX_LANES)
        cdef double[:, ::1] converted
        if not in_place:  # a stride of a power of two would put the columns in one cache set
            converted = np.empty((max(self.n_columns, 1), job.height | 8))
            job.converted = &converted[0, 0]
        cdef InterruptCheck interrupt = InterruptCheck(checkpoint)
        if job.n_rows * n_trees <= MAX_LANES:
            return self.run_blocks(job, table, interrupt)
        with nogil:
            self.run_blocks(job, table, interrupt)
        return 0

    cdef int run_blocks(
        self, Job* job, FeatureMatrix table, InterruptCheck interrupt
    ) except -1 nogil:
        cdef Lanes lanes
        cdef Py_ssize_t done = 0, n, tile, t, n_trees
        lanes.mode = self.mode
        lanes.is_float32 = not job.converted and table.columns.cell_type == FLOAT32
        lanes.column_stride = (
            (job.height | 8) * sizeof(double) if job.converted else table.views.strides[1]
        )
        while done < job.n_rows:
            n, t = min(job.height, job.n_rows - done), job.first_tree
            if job.converted:
                self.convert(job, table, done, n)
            while t < job.stop_tree:
                # With few rows, several trees share the lanes.
                n_trees, lanes.is_wide = 1, self.tree(t).is_wide
                while (n_trees + 1) * n <= MAX_LANES and t + n_trees < job.stop_tree and (
                    self.tree(t + n_trees).is_wide == lanes.is_wide
                ):
                    n_trees += 1
                for tile in range((n + MAX_LANES - 1) // MAX_LANES):
                    self.run_tile(
                        job, table, &lanes, done + tile * MAX_LANES,
                        min(MAX_LANES, n - tile * MAX_LANES), t, n_trees,
                    )
                    interrupt.count(lanes.n * CELLS_PER_PATH)
                t += n_trees
            done += n
        return 0

    cdef void convert(
        self, Job* job, FeatureMatrix table, Py_ssize_t first, Py_ssize_t n_rows
    ) noexcept nogil:
        """A tile at a time, so that a table that lies row by row is fetched once."""
        cdef Py_ssize_t tile, i, n, column, start
        cdef double* cells
        for tile in range((n_rows + MAX_LANES - 1) // MAX_LANES):
            n = min(MAX_LANES, n_rows - tile * MAX_LANES)
            start = job.start + first + tile * MAX_LANES
            for i in range(self.columns.shape[0]):
                column = max(self.columns[i], ~self.columns[i])
                cells = job.converted + column * (job.height | 8) + tile * MAX_LANES
                if job.rows:
                    table.gather(column, job.rows + start, n, cells)
                else:
                    table.read_doubles(column, start, n, cells)
                if self.columns[i] < 0:
                    make_level_cells(cells, n)

    cdef void run_tile(
        self, Job* job, FeatureMatrix table, Lanes* lanes, Py_ssize_t first, Py_ssize_t n,
        Py_ssize_t first_tree, Py_ssize_t n_trees,
    ) noexcept nogil:
        cdef Py_ssize_t i, t, start = job.start + first, stride = table.columns.stride
        cdef const char* cells = table.columns.data
        cdef const char* root
        lanes.n, lanes.coming, lanes.coming_end = n * n_trees, NULL, NULL
        if job.converted:
            cells, stride = <const char*>(job.converted + first % job.height), sizeof(double)
        elif not job.rows:
            cells += start * stride
            if 0 < lanes.column_stride < stride <= MAX_PREFETCHED_BYTES:
                lanes.coming = cells + n * stride
                lanes.coming_end = lanes.coming + min(n, table.n_rows - start - n) * stride
        for t in range(n_trees):
            root = <const char*>node_at(self.tree(first_tree + t), self.tree(first_tree + t).root)
            for i in range(n):
                lanes.nodes[t * n + i] = root
            if job.rows and not job.converted:
                for i in range(n):
                    lanes.rows[t * n + i] = cells + job.rows[start + i] * stride
            else:
                for i in range(n):
                    lanes.rows[t * n + i] = cells + i * stride
        descend(lanes)
        for t in range(n_trees):
            self.collect(job, lanes, t * n, first, n, first_tree + t)

    cdef void collect(
        self, Job* job, Lanes* lanes, Py_ssize_t lane, Py_ssize_t first, Py_ssize_t n, Py_ssize_t t
    ) noexcept nogil:
        """Takes the answers of one tree from `n` lanes."""
        cdef const Parts* tree = self.tree(t)
        cdef uint32_t leaves[MAX_LANES]
        cdef Py_ssize_t i, n_trees = job.stop_tree
        if tree.is_wide:
            for i in range(n):
                leaves[i] = <WideNode*>lanes.nodes[lane + i] - <WideNode*>tree.nodes
        else:
            for i in range(n):
                leaves[i] = <NarrowNode*>lanes.nodes[lane + i] - <NarrowNode*>tree.nodes
        for i in range(n):
            leaves[i] += lanes.sides[lane + i]
        if job.leaf_nodes:
            for i in range(n):
                job.leaves[first + i] = job.leaf_nodes[leaves[i]]
        elif job.leaves:
            for i in range(n):
                job.leaves[(first + i) * n_trees + t] = leaves[i]
        elif job.sums_by_row:
            add_values(tree, leaves, n, self.factor, self.n_values, job.sums, job.rows + first)
        else:
            add_values(
                tree, leaves, n, self.factor, self.n_values, job.sums + first * self.n_values, NULL
            )


cdef inline void add_values(
    const Parts* tree, uint32_t* leaves, Py_ssize_t n, double factor, Py_ssize_t width,
    double* sums, const row_t* rows,
) noexcept nogil:
    cdef const char* values = tree.leaves
    cdef Py_ssize_t i, k
    if tree.is_dense:
        for k in range(width):
            for i in range(n):
                sums[(rows[i] if rows else i) * width + k] += factor * double_at(
                    values + (leaves[i] * width + k) * sizeof(double)
                )
        return
    for i in range(n):  # a loop of its own, in which no branch waits for memory
        leaves[i] = (<const uint32_t*>values)[leaves[i]]
    for i in range(n):
        if leaves[i] < FIRST_MIXED:
            sums[(rows[i] if rows else i) * width + leaves[i]] += factor
        else:
            add_shares(mixed_of(tree, leaves[i]), factor, sums + (rows[i] if rows else i) * width)


cdef inline void add_shares(const uint32_t* mixed, double factor, double* sums) noexcept nogil:
    cdef Py_ssize_t k, n = mixed[0] & 0xFFFF
    cdef double total = mixed[0] >> 16
    if total:
        for k in range(1, n + 1):
            sums[mixed[k] & 0xFFFF] += factor * ((mixed[k] >> 16) / total)
    else:
        for k in range(1, n + 1):
            sums[mixed[3 * k]] += factor * (double_at(mixed + 3 * k + 1) / double_at(mixed + 1))
