"""Predicts with packed trees whose splits may test sums of columns, and may add slopes.

A block of rows goes down each tree together, and is parted at each node. So a node's terms are
fetched once for all its rows, and no branch depends on where a row goes.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.types cimport row_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.fitted.keys cimport key_of_level
from fasttree._core.fitted.leaf_sums cimport add_values
from fasttree._core.fitted.level_sides cimport side_of_level
from fasttree._core.fitted.linear_tree cimport NodeTerms
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, MISSING_GOES_LEFT, SPLITS_LEVELS, NarrowNode, PackedTree, Parts, double_at, jump_of,
    node_at, threshold_of,
)
from fasttree._core.linear.term cimport Slope, slope_part, term_value

import numpy as np

cdef enum:
    BLOCK_CELLS = 1 << 19
    MAX_BLOCK_ROWS = 1 << 14
    ROWS_AT_ONCE = 128  # that are copied into the block
    CELLS_PER_PATH = 32  # for the pauses for Ctrl-C


cdef struct Visit:
    # Some rows of a block, and the node that they have reached.
    int32_t* rows
    int32_t* spare  # as many, in the other half of `Block.rows`
    Py_ssize_t n_rows
    Py_ssize_t split  # in the packed tree; -1 at a leaf
    Py_ssize_t node, first_leaf


@cython.final
cdef class SumTree:
    """A `PackedTree`, with the `fills`, `sums` and `slopes` of its `Tree`."""

    cdef readonly PackedTree packed
    cdef readonly object fills, sums, slopes
    cdef NodeTerms terms
    cdef const double[:, ::1] by_split  # None without slopes
    cdef double lowest, highest

    def __cinit__(self, PackedTree packed not None, fills, sums, slopes):
        cdef Py_ssize_t split
        self.packed, self.fills, self.sums, self.slopes = packed, fills, sums, slopes
        self.terms, self.by_split = NodeTerms(sums, fills, packed.node_count), None
        for split in range(packed.parts.n_splits):
            if node_at(&packed.parts, split).column >> FLAG_BITS > self.terms.fills.shape[0]:
                raise ValueError("a split's column is out of range")
        if slopes is not None:
            self.by_split, self.lowest, self.highest = slopes
            if self.by_split.shape[0] != packed.parts.n_splits or self.by_split.shape[1] != 4:
                raise ValueError("there must be one slope for each split")

    cdef void mark_columns(self, uint8_t[::1] is_used) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.packed.parts.n_splits):
            is_used[node_at(&self.packed.parts, i).column >> FLAG_BITS] = True
        for i in range(self.terms.feature.shape[0]):
            is_used[self.terms.feature[i]] = True


@cython.final
cdef class Block:
    """One call's rows: `load` some of them, and then `descend` each tree."""

    cdef FeatureMatrix table
    cdef const row_t[::1] chosen
    cdef const Py_ssize_t[::1] columns
    cdef InterruptCheck interrupt
    cdef Py_ssize_t size, n_rows
    cdef double[:, ::1] cells
    cdef int32_t[::1] rows
    cdef uint8_t[::1] waiting  # room for a `Visit` for each row
    # By row, what the last tree gave: the leaf from the left, its node, and the slopes' sum.
    cdef uint32_t[::1] leaves
    cdef int32_t[::1] nodes
    cdef double[::1] parts

    def __cinit__(
        self, SumPredictor predictor not None, FeatureMatrix table not None, rows, Py_ssize_t start,
        Py_ssize_t n_rows, checkpoint,
    ):
        if table.n_columns != predictor.n_columns:
            raise ValueError(f"the tree needs {predictor.n_columns} columns, not {table.n_columns}")
        if not 0 <= start <= (table.n_rows if rows is None else len(rows)) - n_rows:
            raise ValueError("there are fewer rows than answers are asked for")
        if rows is None:
            self.chosen = np.arange(start, start + n_rows, dtype=np.int32)
        else:
            self.chosen = rows[start:start + n_rows]
        cdef Py_ssize_t i
        for i in range(n_rows):
            if not 0 <= self.chosen[i] < table.n_rows:
                raise ValueError("a row is out of range")
        self.table, self.columns = table, predictor.columns
        self.interrupt = InterruptCheck(checkpoint)
        self.size = max(1, min(n_rows, MAX_BLOCK_ROWS, BLOCK_CELLS // table.n_columns))
        self.cells = np.empty((self.size, table.n_columns))
        self.rows, self.parts = new_array(2 * self.size, "i4"), new_array(self.size, "f8")
        self.leaves, self.nodes = new_array(self.size, "u4"), new_array(self.size, "i4")
        self.waiting = new_array(self.size * sizeof(Visit), "u1")

    cdef void load(self, Py_ssize_t start) noexcept nogil:
        cdef double cells[ROWS_AT_ONCE]
        cdef Py_ssize_t i, j, n, done = 0
        self.n_rows = min(self.size, self.chosen.shape[0] - start)
        while done < self.n_rows:
            n = min(ROWS_AT_ONCE, self.n_rows - done)
            for j in range(self.columns.shape[0]):
                self.table.gather(self.columns[j], &self.chosen[start + done], n, cells)
                for i in range(n):
                    self.cells[done + i, self.columns[j]] = cells[i]
            done += n

    cdef int descend(
        self, SumTree tree, const Py_ssize_t* sizes, Py_ssize_t min_size
    ) except -1 nogil:
        """With `sizes`, which are by node, rows stop at the first node of less than `min_size`."""
        cdef const Parts* parts = &tree.packed.parts
        cdef Visit* waiting = <Visit*>&self.waiting[0]
        cdef Py_ssize_t i, n_left, jump, n_waiting = 0
        cdef Py_ssize_t root = parts.root if parts.n_splits else -1
        cdef Visit here = Visit(&self.rows[0], &self.rows[self.size], self.n_rows, root, 0, 0)
        cdef Visit right
        self.interrupt.count(self.n_rows * CELLS_PER_PATH)
        for i in range(self.n_rows):
            self.rows[i], self.parts[i] = i, 0
        while True:
            if here.split < 0 or sizes and sizes[here.node] < min_size:
                for i in range(here.n_rows):
                    self.leaves[here.rows[i]], self.nodes[here.rows[i]] = here.first_leaf, here.node
                if not n_waiting:
                    return 0
                n_waiting -= 1
                here = waiting[n_waiting]
                continue
            n_left, jump = self.part(tree, here), jump_of(parts, here.split, 1)
            right = Visit(
                here.spare + n_left, here.rows + n_left, here.n_rows - n_left,
                here.split + jump if jump else -1,
                here.node + 2 * (here.split + 1 - here.first_leaf), here.split + 1,
            )
            if not n_left:
                here = right
                continue
            waiting[n_waiting] = right
            n_waiting += right.n_rows > 0
            jump = jump_of(parts, here.split, 0)
            here = Visit(
                here.spare, here.rows, n_left, here.split + jump if jump else -1, here.node + 1,
                here.first_leaf,
            )

    cdef inline Py_ssize_t part(self, SumTree tree, Visit here) noexcept nogil:
        """Writes the rows to `spare`, those that go left first, and returns their number."""
        cdef const NarrowNode* node = node_at(&tree.packed.parts, here.split)
        cdef Py_ssize_t i, term, column = node.column >> FLAG_BITS, width = self.cells.shape[1]
        cdef Py_ssize_t first = tree.terms.offsets[here.node]
        cdef Py_ssize_t stop = tree.terms.offsets[here.node + 1]
        cdef Py_ssize_t is_left, low = 0, high = here.n_rows - 1
        cdef const double* cells = &self.cells[0, 0]
        cdef const double* own
        cdef double value, threshold = 0 if node.column & SPLITS_LEVELS else threshold_of(node)
        cdef Py_ssize_t missing_left = node.column & MISSING_GOES_LEFT, row
        cdef Slope slope = Slope(0, 0, 0, 0)
        cdef double if_nan = NAN if column < width else INFINITY  # opposite infinities in a sum
        if tree.by_split is not None:
            slope = (<const Slope*>&tree.by_split[here.node - here.first_leaf, 0])[0]
        for i in range(here.n_rows):
            row = here.rows[i]
            own, value = cells + row * width, 0
            if column < width:
                value = own[column]
            else:
                for term in range(first, stop):
                    value += tree.terms.weight[term] * term_value(
                        own[tree.terms.feature[term]], tree.terms.level[term],
                        tree.terms.fills[tree.terms.feature[term]],
                    )
            if node.column & SPLITS_LEVELS:
                is_left = 1 - side_of_level(node, key_of_level(value))
            else:
                is_left = (value <= threshold) | (value != value) & missing_left
            if slope.weight:
                self.parts[row] += slope_part(slope, value if value == value else if_nan)
            here.spare[low] = here.spare[high] = row
            low, high = low + is_left, high - 1 + is_left
        return low

    cdef void add(
        self, SumTree tree, double factor, double* sums, const row_t* places
    ) noexcept nogil:
        """Adds the last tree's values to each row's sums, which are at its place if it has one."""
        cdef const Parts* parts = &tree.packed.parts
        cdef Py_ssize_t i, width = tree.packed.n_values
        cdef double value
        if tree.by_split is None:
            add_values(parts, &self.leaves[0], self.n_rows, factor, width, sums, places)
            return
        for i in range(self.n_rows):
            value = double_at(parts.leaves + self.leaves[i] * sizeof(double)) + self.parts[i]
            sums[places[i] if places else i] += factor * min(max(value, tree.lowest), tree.highest)


@cython.final
cdef class SumPredictor:
    """For `SumTree`s of the same columns and classes. Its methods are those of `Predictor`."""

    cdef tuple trees
    cdef const Py_ssize_t[::1] columns  # that they read
    cdef Py_ssize_t n_columns, n_values
    cdef readonly double factor

    def __cinit__(self, trees):
        cdef SumTree tree
        self.trees, self.factor = tuple(trees), 1
        if not self.trees or not all([isinstance(each, SumTree) for each in self.trees]):
            raise ValueError("there are no trees, or they are not packed")
        tree = self.trees[0]
        self.n_columns, self.n_values = len(tree.fills), tree.packed.n_values
        is_used = np.zeros(self.n_columns + 1, np.uint8)
        for tree in self.trees:
            if len(tree.fills) != self.n_columns or tree.packed.n_values != self.n_values or (
                tree.slopes is not None and self.n_values and not (
                    self.n_values == 1 and tree.packed.parts.is_dense
                )
            ):
                raise ValueError("the trees differ in their columns or classes")
            tree.mark_columns(is_used)
            if tree.slopes is not None and max(fabs(tree.lowest), fabs(tree.highest)) > 1e150:
                self.factor = 2.0**-32
        self.columns = is_used[:self.n_columns].nonzero()[0]

    @property
    def used_columns(self):
        return list(self.columns)

    def apply(
        self, table, rows, Py_ssize_t start, Py_ssize_t[::1] leaves not None, checkpoint,
        const Py_ssize_t[::1] by_leaf=None,
    ):
        cdef Py_ssize_t i, t, done, n_trees = len(self.trees), n_rows = len(leaves) // n_trees
        cdef Block block = Block(self, table, rows, start, n_rows, checkpoint)
        cdef SumTree tree
        for done in range(0, n_rows, block.size):
            for t, tree in enumerate(self.trees):
                if by_leaf is not None and len(by_leaf) != tree.packed.parts.n_splits + 1:
                    raise ValueError("there must be one item for each leaf")
                with nogil:
                    if not t:
                        block.load(done)
                    block.descend(tree, NULL, 0)
                    for i in range(block.n_rows):
                        leaves[(done + i) * n_trees + t] = (
                            block.leaves[i] if by_leaf is None else by_leaf[block.leaves[i]]
                        )

    def add(self, table, rows, Py_ssize_t start, double[:, ::1] sums not None, checkpoint):
        cdef Block block = Block(self, table, rows, start, sums.shape[0], checkpoint)
        self.add_trees(block, self.trees, sums, False, False)

    def add_tree(
        self, Py_ssize_t index, FeatureMatrix table not None, rows not None,
        double[:, ::1] sums not None, checkpoint,
    ):
        if not 0 <= index < len(self.trees) or sums.shape[0] != table.n_rows:
            raise ValueError("there is no such tree, or not one sum for each row")
        cdef Block block = Block(self, table, rows, 0, len(rows), checkpoint)
        self.add_trees(block, self.trees[index:index + 1], sums, True, False)

    def add_apart(self, table, rows, Py_ssize_t start, double[:, ::1] sums not None, checkpoint):
        if sums.shape[0] != len(self.trees):
            raise ValueError("there must be one sum for each tree and row")
        cdef Block block = Block(self, table, rows, start, sums.shape[1], checkpoint)
        self.add_trees(block, self.trees, sums, False, True)

    cdef int add_trees(
        self, Block block, tuple trees, double[:, ::1] sums, bint by_row, bint is_apart
    ) except -1:
        cdef Py_ssize_t t, done
        cdef SumTree tree
        if self.n_values != (1 if is_apart else sums.shape[1]) or not self.n_values:
            raise ValueError("the trees have no values, or not one for each sum")
        for done in range(0, block.chosen.shape[0], block.size):
            for t, tree in enumerate(trees):
                with nogil:
                    if not t:
                        block.load(done)
                    block.descend(tree, NULL, 0)
                    block.add(
                        tree, self.factor,
                        &sums[t, done] if is_apart else &sums[0 if by_row else done, 0],
                        &block.chosen[done] if by_row else NULL,
                    )
        return 0

    def stops(
        self, table, rows not None, const Py_ssize_t[::1] sizes not None,
        const Py_ssize_t[::1] min_sizes not None, checkpoint,
    ):
        """For one tree, were no node split that has less than one of the `min_sizes`.

        Returns each row's node, and the sum of the slopes on the way, as (min_sizes, rows).
        """
        cdef SumTree tree = self.trees[0]
        cdef Block block = Block(self, table, rows, 0, len(rows), checkpoint)
        cdef Py_ssize_t i, k, done
        if len(self.trees) > 1 or len(sizes) != tree.packed.node_count:
            raise ValueError("there must be one tree, and one size for each node")
        shape = len(min_sizes), len(rows)
        found = np.empty(shape, np.intp), np.empty(shape)
        cdef Py_ssize_t[:, ::1] nodes = found[0]
        cdef double[:, ::1] parts = found[1]
        for done in range(0, len(rows), block.size):
            with nogil:
                block.load(done)
                for k in range(min_sizes.shape[0]):
                    block.descend(tree, &sizes[0], min_sizes[k])
                    for i in range(block.n_rows):
                        nodes[k, done + i], parts[k, done + i] = block.nodes[i], block.parts[i]
        return found
