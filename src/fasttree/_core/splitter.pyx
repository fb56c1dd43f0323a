"""The coarse calls that the recursion makes: search a batch of nodes, and split it."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from fasttree._core.batch cimport Batch, release
from fasttree._core.bin_search cimport BinSearch
from fasttree._core.binning cimport Bins
from fasttree._core.contest cimport Contest
from fasttree._core.cpu cimport best_path
from fasttree._core.histogram cimport Counter, Histogram
from fasttree._core.levels cimport LevelSearch
from fasttree._core.list_search cimport ListSearch
from fasttree._core.lists cimport Lists, add_list, make_lists, split_lists
from fasttree._core.memory cimport Scratch
from fasttree._core.partition cimport Partition
from fasttree._core.sample cimport Sample
from fasttree._core.sorting cimport Sorter
from fasttree._core.table cimport Table
from fasttree._core.tally cimport Basis, Tally, basis_of
from fasttree._core.types cimport Moments, Node


@cython.final
cdef class Splitter:
    """One thread's tools for one tree. `bins` may be None if the root is a small node."""

    cdef Sample sample
    cdef Table table
    cdef Tally tally
    cdef Sorter sorter
    cdef Counter counter
    cdef BinSearch bin_search
    cdef ListSearch list_search
    cdef Partition partition
    cdef Scratch move_memory
    cdef int path

    def __cinit__(self, Sample sample not None, Table table not None, Bins bins, int path, rules):
        if sample.n_table_rows != table.n_rows or not 0 <= path <= best_path():
            raise ValueError("the target does not match the table, or the CPU lacks this path")
        if bins is not None and bins.table is not table:
            raise ValueError("the bins are another table's")
        self.sample, self.table, self.path = sample, table, path
        self.tally, self.sorter, self.move_memory = Tally(sample), Sorter(path), Scratch()
        levels = LevelSearch(Contest(self.tally, path), self.sorter, rules)
        self.list_search = ListSearch(table, levels)
        self.partition = Partition(sample, table, bins, path)
        if bins is not None:
            self.counter = Counter(bins, self.tally)
            self.bin_search = BinSearch(self.counter, levels)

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
        """Counts one part of the columns; other threads may count the rest meanwhile."""
        cdef Histogram* histogram = <Histogram*>root.first.histogram
        cdef Py_ssize_t n = self.table.n_columns
        with nogil:
            self.counter.count(
                histogram, root.first, 1, n * part // n_parts, n * (part + 1) // n_parts
            )

    def search(self, Batch batch not None, const uint8_t[::1] is_open, Py_ssize_t small_rows):
        """Finds the best split of each open node of a root's batch, or of one from `split`."""
        cdef Py_ssize_t i
        if len(is_open) != batch.n:
            raise ValueError("there must be one flag for each node")
        with nogil:
            if batch.n == 1 and is_open[0] and self.counter is None:
                self.sort_columns(batch.first, NULL)
            for i in range(batch.n):
                if i % 2 == 0 and batch.n > 1 and batch.first[i].histogram:
                    self.hand_down_histogram(&batch.first[i], &is_open[i], small_rows)
                if is_open[i] and batch.first[i].histogram:
                    self.bin_search.search(&batch.first[i])
                elif is_open[i]:
                    self.list_search.search(&batch.first[i])
                if batch.first[i].gain < 0:
                    release(&batch.first[i])

    def split(self, Batch batch not None, const Py_ssize_t[::1] chosen):
        """The children of the chosen nodes: left, right, left, right."""
        cdef Batch children = Batch(2 * len(chosen))
        cdef Py_ssize_t i
        cdef Node* node
        for i in range(len(chosen)):
            if not (0 <= chosen[i] < batch.n and batch.first[chosen[i]].gain >= 0):
                raise ValueError("a chosen node has no split")
        with nogil:
            for i in range(chosen.shape[0]):
                node = &batch.first[chosen[i]]
                self.partition.split(node, children.first + 2 * i)
                if node.lists:
                    self.hand_down_lists(node)
                node.children[0].histogram, node.histogram = node.histogram, NULL
                release(node)
        return children

    cdef int hand_down_lists(self, Node* parent) except -1 nogil:
        cdef const Lists* lists = <Lists*>parent.lists
        cdef Node* children = parent.children
        if children[0].is_pure and children[1].is_pure:
            return 0
        children[0].lists = make_lists(children[0].n_rows, lists.n_columns)
        children[1].lists = make_lists(children[1].n_rows, lists.n_columns)
        split_lists(
            lists, <uint8_t*>self.partition.side_memory.data,
            <uint32_t*>self.move_memory.reserve((lists.n_rows + 32) * sizeof(uint32_t)),
            <Lists*>children[0].lists, <Lists*>children[1].lists, self.path,
        )
        return 0

    cdef int hand_down_histogram(
        self, Node* children, const uint8_t* is_open, Py_ssize_t small_rows
    ) except -1 nogil:
        """Counts only the smaller child: the parent's histogram less that is the larger one's."""
        cdef Histogram* parent = <Histogram*>children[0].histogram
        cdef int side = children[1].n_rows > children[0].n_rows
        cdef Node* larger = &children[side]
        cdef Node* smaller = &children[1 - side]
        cdef bint counts_smaller = is_open[1 - side] and smaller.n_rows > small_rows
        cdef bint counts_larger = is_open[side] and larger.n_rows > small_rows
        children[0].histogram = NULL
        try:
            if counts_smaller:
                self.count(smaller, parent)
            elif is_open[1 - side]:
                self.sort_columns(smaller, parent)

            if counts_larger and self.tally.is_fine_enough(&parent.basis, larger):
                if counts_smaller and self.tally.is_fine_enough(&parent.basis, smaller):
                    self.counter.subtract(parent, <Histogram*>smaller.histogram)
                else:
                    self.counter.count(parent, smaller, -1, 0, parent.n_columns)
                larger.histogram, parent = parent, NULL
            elif counts_larger:
                self.count(larger, parent)
            elif is_open[side]:
                self.sort_columns(larger, parent)
        finally:
            free(parent)
        return 0

    cdef int count(self, Node* node, const Histogram* parent) except -1 nogil:
        cdef Basis basis = parent.basis
        if not self.tally.is_fine_enough(&basis, node):
            basis = basis_of(node)
        node.histogram = self.counter.create(node, basis, parent)
        self.counter.count(<Histogram*>node.histogram, node, 1, 0, parent.n_columns)
        return 0

    cdef int sort_columns(self, Node* node, const Histogram* parent) except -1 nogil:
        cdef Py_ssize_t j, n_columns = parent.n_columns if parent else self.table.n_columns
        node.lists = make_lists(node.n_rows, n_columns)
        for j in range(n_columns):
            add_list(
                <Lists*>node.lists, self.table, self.sorter, parent.columns[j] if parent else j,
                &self.sample.rows[node.start],
            )
        return 0
