"""The coarse calls that the recursion makes: split a batch of nodes, and search the children."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from fasttree._core.growth.node_batch cimport Batch, release
from fasttree._core.search.histogram_search cimport BinSearch
from fasttree._core.data.binning cimport Bins
from fasttree._core.search.best_split cimport Contest
from fasttree._core.common.cpu cimport best_path, prefetch
from fasttree._core.rows.histogram cimport Counter, Histogram, without_sheets
from fasttree._core.search.categories cimport LevelSearch
from fasttree._core.search.sorted_search cimport ListSearch
from fasttree._core.rows.sorted_columns cimport Lists, add_list, discarding_lists, make_lists, split_lists
from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.search.node_stats cimport Basis, Tally, basis_of
from fasttree._core.common.types cimport Moments, Node

cdef enum:
    LOOKAHEAD = 2  # nodes


cdef struct Sizes:
    Py_ssize_t fewest  # rows, for a node to be searched
    Py_ssize_t small  # up to here it is sorted rather than counted


cdef inline bint is_open(const Node* node, Sizes sizes) noexcept nogil:
    return not node.is_pure and node.n_rows >= sizes.fewest


@cython.final
cdef class Splitter:
    """One thread's tools for one tree. `bins` may be None if the root is a small node."""

    cdef Sample sample
    cdef FeatureMatrix table
    cdef Tally tally
    cdef Sorter sorter
    cdef Counter counter
    cdef BinSearch bin_search
    cdef ListSearch list_search
    cdef Partition partition
    cdef InterruptCheck interrupt
    cdef Scratch move_memory, discard_memory
    cdef int path

    def __cinit__(
        self, Sample sample not None, FeatureMatrix table not None, Bins bins, int path, rules, checkpoint
    ):
        if sample.n_table_rows != table.n_rows or not 0 <= path <= best_path():
            raise ValueError("the target does not match the table, or the CPU lacks this path")
        if bins is not None and bins.table is not table:
            raise ValueError("the bins are another table's")
        self.sample, self.table, self.path = sample, table, path
        self.tally, self.sorter = Tally(sample), Sorter(path)
        self.move_memory, self.discard_memory = Scratch(), Scratch()
        levels = LevelSearch(Contest(self.tally, path), self.sorter, rules)
        self.interrupt = InterruptCheck(checkpoint)
        self.list_search = ListSearch(table, levels, self.interrupt)
        self.partition = Partition(sample, table, bins, path)
        if bins is not None:
            self.counter = Counter(bins, self.tally)
            self.bin_search = BinSearch(self.counter, levels, self.interrupt)

    def root(self):
        """A batch of the node that holds all rows. If there are bins, it needs `count_root`."""
        cdef Batch batch = Batch(1)
        cdef Node* node = batch.first
        node.n_rows = self.sample.n_rows
        with nogil:
            self.sample.describe(node, Moments(1, 0, 1))
            if self.counter is not None:
                node.histogram = self.counter.create(node, basis_of(node), NULL)
        return batch

    def count_root(self, Batch root not None, Py_ssize_t n_parts, Py_ssize_t part):
        """Counts one part of the rows; other splitters may count the rest meanwhile."""
        cdef Histogram* whole = <Histogram*>root.first.histogram
        cdef Histogram* negative
        cdef Node piece
        piece.start = self.sample.n_rows * part // n_parts
        piece.n_rows = self.sample.n_rows * (part + 1) // n_parts - piece.start
        with nogil:
            negative = self.counter.create(root.first, whole.basis, NULL)
            self.counter.count(negative, &piece, -1)
        self.counter.subtract(whole, negative)  # the GIL keeps the other parts out
        free(negative)

    def search_root(self, Batch root not None, Py_ssize_t fewest_rows):
        with nogil:
            if is_open(root.first, Sizes(fewest_rows, 0)):
                if self.counter is None:
                    self.sort_columns(root.first, NULL)
                self.search(root.first)

    def descend(
        self, Batch batch not None, const Py_ssize_t[::1] chosen, Py_ssize_t fewest_rows,
        Py_ssize_t small_rows,
    ):
        """The children of the chosen nodes (left, right, left, right), with their best splits.

        Each pair is searched as soon as it is made, while its rows are in the cache.
        """
        cdef Batch children = Batch(2 * len(chosen))
        cdef Sizes sizes = Sizes(fewest_rows, small_rows)
        cdef Py_ssize_t i, n = len(chosen)
        cdef Node* node
        for i in range(n):
            if not (0 <= chosen[i] < batch.n and batch.first[chosen[i]].gain >= 0):
                raise ValueError("a chosen node has no split")
        with nogil:
            for i in range(n):
                if i + LOOKAHEAD < n:
                    self.prefetch_node(&batch.first[chosen[i + LOOKAHEAD]])
                node = &batch.first[chosen[i]]
                self.partition.split(node, children.first + 2 * i)
                if node.lists:
                    self.hand_down_lists(node, sizes)
                else:
                    self.hand_down_histogram(node, sizes)
                release(node)
                self.search(&node.children[0])
                self.search(&node.children[1])
        return children

    def set_aside(self, Batch batch not None, Py_ssize_t index):
        """Frees the sums of a node whose split must wait; its children will both be counted."""
        cdef Node* node = &batch.first[<Py_ssize_t>range(batch.n)[index]]
        cdef Histogram* outline
        if node.histogram:
            outline = without_sheets(<Histogram*>node.histogram)
            free(node.histogram)
            node.histogram = outline

    cdef inline void prefetch_node(self, const Node* node) noexcept nogil:
        cdef Py_ssize_t line
        if node.lists:
            for line in range(4):
                prefetch(<char*>node.lists + 64 * line)
            self.table.prefetch_cell(node.column, node.neighbours[0])
            self.table.prefetch_cell(node.column, node.neighbours[1])

    cdef int search(self, Node* node) except -1 nogil:
        """Only an open node has been given a histogram or lists."""
        if node.histogram:
            self.bin_search.search(node)
        elif node.lists:
            self.list_search.search(node)
        if node.gain < 0:
            release(node)
        return 0

    cdef int hand_down_lists(self, Node* parent, Sizes sizes) except -1 nogil:
        cdef const Lists* lists = <Lists*>parent.lists
        cdef Lists* halves[2]
        cdef Node* child
        cdef int side
        if not (is_open(&parent.children[0], sizes) or is_open(&parent.children[1], sizes)):
            return 0
        for side in range(2):
            child = &parent.children[side]
            if is_open(child, sizes):
                child.lists = halves[side] = make_lists(child.n_rows, lists.n_columns)
            else:
                halves[side] = discarding_lists(self.discard_memory, child.n_rows, lists.n_columns)
        split_lists(
            lists, <uint8_t*>self.partition.side_memory.data,
            <uint32_t*>self.move_memory.reserve((lists.n_rows + 32) * sizeof(uint32_t)),
            halves[0], halves[1], self.path,
        )
        return 0

    cdef int hand_down_histogram(self, Node* node, Sizes sizes) except -1 nogil:
        """Counts only the smaller child: the parent's histogram less that is the larger one's."""
        cdef Histogram* parent = <Histogram*>node.histogram
        cdef int side = node.children[1].n_rows > node.children[0].n_rows
        cdef Node* larger = &node.children[side]
        cdef Node* smaller = &node.children[1 - side]
        if is_open(smaller, sizes):
            self.prepare(smaller, parent, sizes)
        if not is_open(larger, sizes):
            return 0
        if (
            larger.n_rows <= sizes.small or parent.sheets == NULL
            or not self.tally.is_fine_enough(&parent.basis, larger)
        ):
            return self.prepare(larger, parent, sizes)
        if smaller.histogram and self.tally.is_fine_enough(&parent.basis, smaller):
            self.counter.subtract(parent, <Histogram*>smaller.histogram)
        else:
            self.counter.count(parent, smaller, -1)
        larger.histogram, node.histogram = parent, NULL
        return 0

    cdef int prepare(self, Node* node, const Histogram* parent, Sizes sizes) except -1 nogil:
        """Gives a node lists or a histogram, made from its own rows."""
        cdef Basis basis = parent.basis
        if node.n_rows <= sizes.small:
            return self.sort_columns(node, parent)
        if not self.tally.is_fine_enough(&basis, node):
            basis = basis_of(node)
        node.histogram = self.counter.create(node, basis, parent)
        self.counter.count(<Histogram*>node.histogram, node, 1)
        return 0

    cdef int sort_columns(self, Node* node, const Histogram* parent) except -1 nogil:
        cdef Py_ssize_t j, n_columns = parent.n_columns if parent else self.table.n_columns
        node.lists = make_lists(node.n_rows, n_columns)
        for j in range(n_columns):
            self.interrupt.count(node.n_rows)
            add_list(
                <Lists*>node.lists, self.table, self.sorter, parent.columns[j] if parent else j,
                &self.sample.rows[node.start],
            )
        return 0
