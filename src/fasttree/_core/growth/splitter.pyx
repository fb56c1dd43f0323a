"""The few calls that the recursion makes: load open nodes, split them a level, and unload them."""

cimport cython
from libc.math cimport INFINITY, frexp, isfinite, ldexp, nearbyint
from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memcpy

from fasttree._core.common.buffers cimport dtype_of, new_array
from fasttree._core.common.cpu cimport AVX512
from fasttree._core.common.draws cimport LEFT_SEED, random_bits
from fasttree._core.common.node cimport NO_HISTOGRAM, Moments
from fasttree._core.common.types cimport MAX_SORTED_ROWS
from fasttree._core.rows.node_columns cimport NodeColumns

import numpy as np

cdef enum:
    # Sorting a node costs more than counting it, and pays off over the levels below.
    SMALL_ROWS_PER_LEVEL = 128
    SMALL_ROWS_PER_CLASS = 10  # and level: a histogram's cost grows with the classes
    PAYING_LEVELS = 4
    PAYING_LEVELS_AVX512 = 6  # there, a sorted column is scanned and split in registers

cdef Node probe
cdef object NODE = dtype_of(<Node[:1]>&probe)


cpdef Py_ssize_t small_node_rows(
    Py_ssize_t levels_left, Py_ssize_t n_classes, int simd_level
) noexcept nogil:
    """Up to this size, a node is sorted rather than counted into a histogram."""
    cdef Py_ssize_t per_level = max(SMALL_ROWS_PER_LEVEL, SMALL_ROWS_PER_CLASS * n_classes)
    cdef Py_ssize_t n_levels = PAYING_LEVELS_AVX512 if simd_level == AVX512 else PAYING_LEVELS
    return min(min(levels_left, n_levels) * per_level, MAX_SORTED_ROWS)


cdef inline double steady_gain(double gain) noexcept nogil:
    """As `tolerances.steady_gain`."""
    return gain if gain >= 2.0**-16 else nearbyint(gain * 2.0**40) * 2.0**-40


cdef inline double priority_of(double decrease) noexcept nogil:
    """As `tolerances.split_priority`."""
    cdef int exponent
    cdef double mantissa = frexp(decrease, &exponent)
    return ldexp(nearbyint(mantissa * 2.0**24), exponent - 24)


@cython.final
cdef class OpenNode:
    """A node that waits to be searched, by any thread, once."""

    @property
    def n_rows(self):
        return self.node.n_rows

    @property
    def is_small(self):
        return bool(self.node.is_small)

    @property
    def weight(self):
        return self.node.weight

    @property
    def scale(self):
        """The power of two that its targets are multiplied by."""
        return self.node.moments.scale

    @property
    def priority(self):
        """Best first: the lowest priority of the splits above it."""
        return self.node.priority

    def drop_histogram(self):
        """Saves its memory; the node will be counted afresh."""
        if not self.is_taken and self.node.histogram != NO_HISTOGRAM:
            self.histograms.returned.append(self.node.histogram)
            self.node.histogram = NO_HISTOGRAM


def root_of(
    TreeRows rows not None, bint is_small, uint64_t seed, value_limits=(-INFINITY, INFINITY)
):
    """The node that holds all rows."""
    cdef OpenNode root = OpenNode()
    cdef Node* node = &root.node
    if not rows.n_rows:
        raise ValueError("a tree needs rows")
    root.rows, node.n_rows, node.histogram = rows, rows.n_rows, NO_HISTOGRAM
    (node.min_value, node.max_value), node.priority = value_limits, INFINITY
    node.is_small, node.seed = is_small, seed
    with nogil:
        rows.describe(node, Moments(1, 0, 1))
    if not isfinite(node.weight):
        raise ValueError("The weights are so large that their sum is not finite.")
    return root


@cython.final
cdef class Splitter:
    """One thread's open nodes. `small_rows` fixes the size of a small node, unless it is None."""

    def __cinit__(self, NodeSearch search not None, small_rows):
        self.search, self.rows, self.records = search, search.rows, Records()
        self.level, self.next_level = new_array(64, NODE), new_array(64, NODE)
        self.small_rows = -1 if small_rows is None else min(small_rows, MAX_SORTED_ROWS)
        self.priorities = new_array(64, "f8")

    def begin(self, OpenNode root not None, limits, double tree_weight):
        """Forgets the last tree, but keeps its buffers. The root may be a larger tree's branch."""
        if root.rows is not self.rows:
            raise ValueError("the root is another tree's")
        self.search.begin(limits.min_weight_fraction_leaf * tree_weight)
        self.records.clear()
        self.n_small_rows = root.node.n_rows * root.node.is_small
        self.max_depth = INT32_MAX if limits.max_depth is None else min(limits.max_depth, INT32_MAX)
        self.min_rows, self.n_open = min(limits.min_rows_to_split, 2**31), 0
        self.root_weight, self.root_scale = tree_weight, root.node.moments.scale
        self.min_decrease = limits.min_impurity_decrease
        for _ in range(self.rows.criterion.target_power):
            self.min_decrease *= self.root_scale
        self.is_best_first = limits.max_leaf_nodes is not None

    def load(self, OpenNode open_node not None):
        """Makes it the only open node."""
        self.take(open_node, &self.level[0])
        self.n_open = 1

    def split_level(self, double min_priority=-INFINITY):
        """Splits each open node, or makes it a leaf. Returns the number of children left open.

        Best first, a split below `min_priority` is not taken.
        """
        self.min_priority = min_priority
        with nogil:
            self.split_open_nodes()
        return self.n_open

    def split_subtree(self):
        """Splits level after level, until none is left. It lets go of the GIL only once."""
        self.min_priority = -INFINITY
        with nogil:
            while self.n_open:
                self.split_open_nodes()

    cdef int split_open_nodes(self) except -1 nogil:
        cdef Py_ssize_t i, n = self.n_open
        if 2 * n > self.next_level.shape[0]:
            with gil:
                self.next_level = new_array(8 * n, NODE)
        if self.is_best_first and n > self.priorities.shape[0]:
            with gil:
                self.priorities = new_array(4 * n, "f8")
        self.n_open, self.n_next, self.n_priorities = 0, 0, 0
        for i in range(n):
            self.split_node(&self.level[i])
        self.level, self.next_level = self.next_level, self.level
        self.search.columns.next_level()
        self.n_open = self.n_next
        return 0

    def last_priorities(self):
        """Best first: for each split of the last level, the lowest priority on its path."""
        return np.array(self.priorities[:self.n_priorities])

    def unload(self):
        """Hands out the open nodes, so that any thread may go on with them."""
        open_nodes = [self.hand_out(&self.level[i]) for i in range(self.n_open)]
        self.n_open = 0
        return open_nodes

    def count_part(self, OpenNode root not None, Py_ssize_t n_parts, Py_ssize_t part):
        """Adds a part of the root's rows to its histogram. Other threads may add the others."""
        cdef Histograms histograms = self.search.histograms
        cdef Py_ssize_t n = self.rows.n_rows
        if root.rows is not self.rows or root.node.n_rows != n or not 0 <= part < n_parts:
            raise ValueError("this is no part of the root")
        if root.is_taken or root.node.is_pure or histograms is None:
            return
        self.search.columns.list_all()
        cdef int slot = histograms.create(
            &root.node, self.rows.criterion.scale_of(&root.node), self.search.columns.varying
        )
        with nogil:
            histograms.count(
                slot, self.search.columns.varying, n * part // n_parts, n * (part + 1) // n_parts, 1
            )
        if root.node.histogram == NO_HISTOGRAM:  # the GIL keeps the other threads out
            root.histograms, root.node.histogram = histograms, slot
        else:
            root.histograms.merge(root.node.histogram, histograms, slot, 1)
            histograms.is_used[slot] = False

    cdef int take(self, OpenNode open_node, Node* node) except -1:
        """Moves the node's columns and histogram into this thread's buffers."""
        if open_node.is_taken or open_node.rows is not self.rows or self.n_open:
            raise ValueError("the node was taken before, or is another tree's, or others are open")
        if not open_node.node.is_small and self.search.large is None:
            raise ValueError("a large node needs bins")
        open_node.is_taken, node[0] = True, open_node.node
        cdef NodeColumns columns = self.search.columns
        columns.parents.n = node.columns_at = 0
        columns.parents.push(columns.n_marks)
        if open_node.marks is None:
            for word in range(columns.n_marks):
                columns.parents.words[word] = (
                    <uint64_t>1 << min(columns.matrix.n_columns - 32 * word, 32)
                ) - 1
        elif len(open_node.marks) == 4 * columns.n_marks:
            memcpy(&columns.parents.words[0], <const char*>open_node.marks, 4 * columns.n_marks)
        else:
            raise ValueError("the node is another table's")
        if self.search.histograms is not None:
            self.search.histograms.free_returned()
        if node.histogram != NO_HISTOGRAM and open_node.histograms is not self.search.histograms:
            node.histogram = self.search.histograms.move_from(open_node.histograms, node.histogram)
        return 0

    cdef OpenNode hand_out(self, const Node* node):
        cdef OpenNode open_node = OpenNode()
        cdef const char* marks = <char*>&self.search.columns.parents.words[node.columns_at]
        open_node.node, open_node.rows = node[0], self.rows
        open_node.node.is_sorted, open_node.histograms = False, self.search.histograms
        open_node.marks = marks[:4 * self.search.columns.n_marks]
        return open_node

    cdef bint is_open(self, const Node* node) noexcept nogil:
        """Whether the limits let the node's split be searched."""
        return not node.is_pure and node.n_rows >= self.min_rows and node.depth < self.max_depth

    cdef double decrease(self, const Node* node, double gain) noexcept nogil:
        """What this gain takes off the tree's impurity, with targets in the root's scale."""
        return (
            gain * (node.weight / self.root_weight)
            * self.rows.criterion.gain_unit(node, self.root_scale)
        )

    cdef int split_node(self, Node* node) except -1 nogil:
        cdef double gain, priority = INFINITY, tie = self.rows.criterion.tie
        cdef Node children[2]
        cdef bint is_open[2]
        cdef int side
        if self.is_best_first:  # the most that its split could have
            priority = min(node.priority, priority_of(self.decrease(
                node, self.rows.criterion.max_gain(node.impurity) * (1 + 1e-6) + tie
            )))
        if not self.is_open(node) or priority < self.min_priority:
            self.search.free_histogram(node)
            return self.records.add_node(node, False)

        self.search.load(node)
        self.search.find_split(node)
        gain = self.search.split.gain
        if gain >= 0 and self.is_best_first:
            priority = priority_of(self.decrease(node, steady_gain(gain)))
        if gain < 0 or priority < self.min_priority or (
            self.min_decrease > 0 and not self.decrease(node, gain + tie) >= self.min_decrease
        ):
            self.search.release(node)
            return self.records.add_node(node, False)

        self.make_children(node, children, priority)
        if self.is_best_first:
            self.priorities[self.n_priorities] = children[0].priority
            self.n_priorities += 1
        for side in range(2):
            is_open[side] = self.is_open(&children[side])
        self.search.hand_down(node, children, is_open)
        self.search.release(node)
        for side in range(2):
            if is_open[side]:
                if children[side].is_small and not node.is_small:
                    self.n_small_rows += children[side].n_rows
                self.next_level[self.n_next] = children[side]
                self.n_next += 1
            else:
                self.records.add_node(&children[side], False)
        return 0

    cdef int make_children(self, const Node* node, Node* children, double priority) except -1 nogil:
        """Takes the search's split, whose sides the partition holds."""
        cdef Py_ssize_t small_rows = self.small_rows
        cdef Node* child
        cdef int side
        if small_rows < 0 and not node.is_small:
            small_rows = small_node_rows(
                self.max_depth - node.depth - 1, self.search.row_sums.stats.n_weights,
                self.search.partition.simd_level,
            )
        self.search.partition.move_rows(node, children)
        for side in range(2):
            child = &children[side]
            self.rows.describe(child, node.moments)
            child.depth, child.n_left_turns = node.depth + 1, node.n_left_turns + 1 - side
            child.min_value, child.max_value = node.min_value, node.max_value
            child.priority = min(node.priority, priority)
            child.seed = random_bits(node.seed, LEFT_SEED + side)
            child.is_small, child.is_sorted = node.is_small or child.n_rows <= small_rows, False
            child.histogram = NO_HISTOGRAM
        if self.search.rules.is_monotonic:
            self.limit_values(children)
        if not (self.search.split.saw_missing or self.search.split.n_terms):
            self.search.split.missing_left = (
                children[0].weight - children[1].weight > self.search.rules.weight_tie * node.weight
            )
        return self.records.add_split(node, self.search.split, priority)

    cdef void limit_values(self, Node* children) noexcept nogil:
        """Below a monotonic split, each child's values keep to its side of the middle."""
        cdef int direction = self.search.rules.monotonic_cst[self.search.split.column]
        cdef double middle
        if direction:
            middle = self.search.value_of(&children[0]) / 2 + self.search.value_of(&children[1]) / 2
            children[direction < 0].max_value = children[direction > 0].min_value = middle
