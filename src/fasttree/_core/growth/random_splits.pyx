"""For `splitter="random"`: one random split of each column, and the best of those."""

cimport cython
from libc.math cimport INFINITY

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.draws cimport is_drawn_left, split_seed
from fasttree._core.search.best_split cimport Candidate


@cython.final
cdef class RandomSearch:
    def __cinit__(
        self, RowSums row_sums not None, BestSplit best not None, Partition partition not None,
        InterruptCheck interrupt not None,
    ):
        self.row_sums, self.best, self.partition = row_sums, best, partition
        self.levels, self.interrupt = Levels(best.stats), interrupt
        self.values = new_array(row_sums.rows.n_rows, "f8")
        self.positions = new_array(row_sums.rows.n_rows + 1, "i4")
        self.left = new_array(best.stats.totals.shape[0], "i8")

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """The request's columns vary. Also gives the partition each row's side."""
        cdef int32_t order
        cdef Candidate winner
        self.row_sums.sum_node(node)
        self.best.begin()
        for order in range(self.best.request.n_columns):
            self.interrupt.count(node.n_rows)
            self.draw_split(node, self.best.request.columns[order], split)
            self.best.add(&self.left[0], Candidate(0, 0, order, 0, 0, -1))
        if not self.best.decide(split, &winner):
            return 0
        self.draw_split(node, split.column, split)
        return self.partition.sides_from_values(node, split, self.threshold)

    cdef int draw_split(self, const Node* node, int32_t column, SplitInfo split) except -1 nogil:
        """The same split each time. Leaves the sums of its left side in `left`."""
        cdef uint64_t seed = split_seed(node.seed, column)
        self.left[:self.best.stats.n_stats] = 0
        split.column, split.n_levels = column, 0
        if self.row_sums.matrix.columns[column].n_levels:
            return self.draw_levels(seed, split)
        self.draw_threshold(node, seed, split)
        return 0

    cdef void draw_threshold(self, const Node* node, uint64_t seed, SplitInfo split) noexcept nogil:
        """Uniform between the lowest value and the highest; missing values take a random side."""
        cdef double lowest = INFINITY, highest = -INFINITY, value
        cdef double share = (seed >> 11) * 2.0**-53
        cdef Py_ssize_t i, n = 0
        self.row_sums.matrix.gather(
            split.column, &self.row_sums.rows.indices[node.start], node.n_rows, &self.values[0]
        )
        for i in range(node.n_rows):
            value = self.values[i]
            lowest = value if value < lowest else lowest
            highest = value if value > highest else highest
        self.threshold = lowest * (1 - share) + highest * share
        if not lowest <= self.threshold < highest:
            self.threshold = lowest
        split.missing_left = lowest < highest and seed & 1
        for i in range(node.n_rows):
            value, self.positions[n] = self.values[i], i
            n += (value <= self.threshold) | (split.missing_left & (value != value))
        self.row_sums.add(&self.left[0], &self.positions[0], n)

    cdef int draw_levels(self, uint64_t seed, SplitInfo split) except -1 nogil:
        cdef Py_ssize_t i, stat, n_stats = self.best.stats.n_stats
        self.row_sums.read_levels(self.levels, split.column)
        split.reserve_levels(self.levels.n)
        for i in range(self.levels.n):
            split.levels[i] = is_drawn_left(seed, i, self.levels.n)
            if split.levels[i]:
                for stat in range(n_stats):
                    self.left[stat] += self.levels.sums[i * n_stats + stat]
        self.levels.finish_split(split)
        return 0
