"""For `splitter="random"`: one random split of each column, and the best of those."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport bits_of, from_bits, in_order, lowest_bit
from fasttree._core.common.draws cimport (
    drawn_threshold, is_drawn_left, is_missing_drawn_left, split_seed,
)
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.rows.cuts cimport ORDER_SHIFT
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.search.best_split cimport Candidate
from fasttree._core.search.node_stats cimport SUM

import numpy as np

cdef enum:
    KEPT_CELLS = 1 << 16  # of the drawn columns, so that the winner's need not be read again
    FEW_ROWS = 12  # up to here, plain loops beat vector code


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_measure)
    FT_FOR_EACH_SIMD_LEVEL(ft_add_left)
    """
    void measure_on "ft_measure_on"(int simd_level, Draw* draw)
    void add_left_on "ft_add_left_on"(int simd_level, Draw* draw)


cdef inline void measure "ft_measure"(void* pointer) noexcept nogil:
    """Finds the lowest and the highest value, which are not in order if all are missing."""
    cdef Draw* draw = <Draw*>pointer
    cdef int64_t key, is_missing, lowest = INT64_MAX, highest = INT64_MIN, has_missing = 0
    cdef Py_ssize_t i
    for i in range(draw.n):
        key = in_order(bits_of(draw.values[i]))
        is_missing = -<int64_t>(draw.values[i] != draw.values[i])
        lowest = min(lowest, key & ~is_missing | INT64_MAX & is_missing)
        highest = max(highest, key & ~is_missing | INT64_MIN & is_missing)
        has_missing |= is_missing
    draw.lowest, draw.highest = from_bits(in_order(lowest)), from_bits(in_order(highest))
    draw.has_missing = has_missing != 0


cdef inline void measure_few(Draw* draw) noexcept nogil:
    cdef double value, lowest = INFINITY, highest = -INFINITY
    cdef Py_ssize_t i, n_missing = 0
    for i in range(draw.n):
        value = draw.values[i]
        lowest = value if value < lowest else lowest
        highest = value if value > highest else highest
        n_missing += value != value
    draw.lowest, draw.highest, draw.has_missing = lowest, highest, n_missing > 0


cdef inline void add_left "ft_add_left"(void* pointer) noexcept nogil:
    cdef Draw draw = (<Draw*>pointer)[0]
    cdef uint64_t left = 0  # tallies may wrap
    cdef Py_ssize_t i
    for i in range(draw.n):
        left += (draw.amounts[i] if draw.amounts else 1) & -<int64_t>(
            not draw.values[i] > draw.threshold if draw.missing_left
            else draw.values[i] <= draw.threshold
        )
    (<Draw*>pointer).left = left


cdef inline sum_t sum_on_left(Draw* draw, const sum_t* amounts, int simd_level) noexcept nogil:
    draw.amounts = amounts
    if draw.n <= FEW_ROWS:
        add_left(draw)
    else:
        add_left_on(simd_level, draw)
    return draw.left


cdef inline Py_ssize_t level_of(double value, double n_levels) noexcept nogil:
    """A missing value is the level after the last."""
    return <Py_ssize_t>(value if value < n_levels else n_levels)


@cython.final
cdef class RandomSearch:
    """For each node: `begin`, `add_column` for each that is drawn, and `find_split`."""

    def __cinit__(
        self, RowSums row_sums not None, BestSplit best not None, TallySearch tally,
        MedianSearch medians, Partition partition not None, InterruptCheck interrupt not None,
    ):
        self.medians = medians
        self.matrix, self.sums, self.tally = row_sums.matrix, SortedSums(row_sums), tally
        self.best, self.partition, self.interrupt = best, partition, interrupt
        self.levels, self.left = Levels(best.stats), new_array(best.stats.totals.shape[0], "i8")
        self.values = self.sides = new_array(0, "f8")
        self.thresholds = new_array(self.matrix.n_columns, "f8")
        self.missing_left = new_array(self.matrix.n_columns, "u1")
        self.is_held = np.zeros(MISSING_RANK // 64 + 1, np.uint64)
        self.goes_right = new_array(MISSING_RANK + 1, "u1")

    cdef int begin(self, const Node* node) except -1 nogil:
        cdef Py_ssize_t size = node.n_rows + node.n_rows // 16
        if node.n_rows > self.sides.shape[0]:
            with gil:
                self.values, self.sides = new_array(KEPT_CELLS + size, "f8"), new_array(size, "f8")
        self.is_pair = self.tally is not None and self.tally.is_free_pair(node)
        self.is_tallied = self.is_pair or self.tally is not None and self.tally.load(node)
        if not self.is_tallied and self.medians is None:
            self.sums.load(node)
            self.best.begin()
        return 0

    cdef double* values_of(self, const Node* node, Py_ssize_t order) noexcept nogil:
        """The columns beyond KEPT_CELLS share one place."""
        if (order + 1) * node.n_rows > KEPT_CELLS:
            return &self.values[<int>KEPT_CELLS]
        return &self.values[order * node.n_rows]

    cdef bint add_column(self, const Node* node, int32_t column, int32_t order) except -1 nogil:
        """Adds the column's random split to the candidates. False if the column is constant.

        A threshold is uniform between the lowest value and the highest, and missing values take a
        random side.
        """
        cdef uint64_t seed = split_seed(node.seed, column)
        cdef double n_levels = self.matrix.columns[column].n_levels
        cdef double* values = self.values_of(node, order)
        cdef const sum_t* amounts
        cdef Py_ssize_t i
        cdef Draw draw
        draw.values, draw.n, draw.threshold, draw.missing_left = values, node.n_rows, 0, False
        self.interrupt.count(node.n_rows)
        self.matrix.gather(column, &self.sums.rows.indices[node.start], node.n_rows, values)
        if n_levels:
            self.draw_levels(&draw, column, seed)
            if self.levels.n < 2:
                return False
            for i in range(draw.n):
                self.sides[i] = self.goes_right[level_of(values[i], n_levels)]
            draw.values = &self.sides[0]
        else:
            if draw.n <= FEW_ROWS:
                measure_few(&draw)
            else:
                measure_on(self.sums.simd_level, &draw)
            if not (draw.lowest < draw.highest or draw.has_missing and draw.lowest == draw.highest):
                return False
            draw.threshold = drawn_threshold(seed, draw.lowest, draw.highest)
            if draw.has_missing:
                draw.missing_left = is_missing_drawn_left(seed, draw.lowest, draw.highest)
        self.thresholds[order], self.missing_left[order] = draw.threshold, draw.missing_left

        if self.is_pair:
            return True
        if self.is_tallied:
            amounts = <const sum_t*>&self.tally.tallies.amounts[0]
            self.tally.cuts.add(
                sum_on_left(&draw, amounts, self.sums.simd_level), <int64_t>order << ORDER_SHIFT
            )
        elif self.medians is not None:
            self.medians.offer_threshold(order, draw.values, draw.threshold, draw.missing_left)
        else:
            self.sum_left(draw)
            self.best.add(&self.left[0], Candidate(0, 0, order, 0, 0, -1))
        return True

    cdef int draw_levels(self, const Draw* draw, int32_t column, uint64_t seed) except -1 nogil:
        """Gives `levels` the codes that the node holds, and each its side in `goes_right`."""
        cdef Py_ssize_t i, level, n = 0, n_levels = self.matrix.columns[column].n_levels
        cdef uint64_t bits = 0
        self.levels.begin(min(draw.n, n_levels + 1))
        if n_levels < 64:  # in a register, no row waits for the last
            for i in range(draw.n):
                bits |= <uint64_t>1 << level_of(draw.values[i], n_levels)
            self.is_held[0] = bits
        else:
            for i in range(draw.n):
                level = level_of(draw.values[i], n_levels)
                self.is_held[level >> 6] |= <uint64_t>1 << (level & 63)
        for i in range(n_levels // 64 + 1):
            bits, self.is_held[i] = self.is_held[i], 0
            while bits:
                self.levels.codes[n] = 64 * i + lowest_bit(bits)
                n, bits = n + 1, bits & (bits - 1)
        for i in range(n):
            self.goes_right[self.levels.codes[i]] = not is_drawn_left(seed, i, n)
        self.levels.n = n
        return 0

    cdef void sum_left(self, Draw draw) noexcept nogil:
        """Sets `left` to the statistics of the draw's left side."""
        cdef Py_ssize_t stat, start = 0, size = self.best.stats.n_stats - 1
        cdef bint is_weighted = self.best.stats.is_weighted
        cdef int simd_level = self.sums.simd_level
        cdef Draw own = draw
        self.left[:size + 1] = 0
        for stat in range(self.best.stats.n_weights):
            own.values, own.n = draw.values + start, self.best.stats.class_ends[stat] - start
            self.left[stat] = sum_on_left(
                &own, &self.sums.weights[start] if is_weighted else NULL, simd_level
            )
            self.left[size] += self.left[stat]
            start += own.n
        if is_weighted and self.best.stats.counts_rows:
            self.left[size] = sum_on_left(&draw, NULL, simd_level)
        if self.best.stats.is_regression:
            self.left[<int>SUM] = sum_on_left(&draw, &self.sums.terms[0], simd_level)

    cdef int find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """Also gives the partition each row's side."""
        cdef Candidate winner
        cdef Py_ssize_t i, order
        cdef Draw draw
        if self.is_pair:
            order = self.best.request.n_columns - 1
            self.tally.decide_pair(node, split)
        elif self.is_tallied:
            self.tally.score()
            order = self.tally.decide(split) >> ORDER_SHIFT
        elif self.medians is not None:
            order, split.n_levels = self.medians.decide(split), 0
        else:
            order = winner.order if self.best.decide(split, &winner) else -1
        if order < 0:
            return 0
        cdef double* values = self.values_of(node, order)
        if values == &self.values[<int>KEPT_CELLS]:
            self.matrix.gather(
                split.column, &self.sums.rows.indices[node.start], node.n_rows, values
            )
        split.missing_left = self.missing_left[order]
        if self.matrix.columns[split.column].n_levels:
            draw.values, draw.n = values, node.n_rows
            self.draw_levels(&draw, split.column, split_seed(node.seed, split.column))
            split.reserve_levels(self.levels.n)
            for i in range(self.levels.n):
                split.levels[i] = self.goes_right[self.levels.codes[i]]
            if self.levels.codes[self.levels.n - 1] == self.matrix.columns[split.column].n_levels:
                self.levels.codes[self.levels.n - 1] = MISSING_RANK
            self.levels.finish_split(split)
        return self.partition.sides_from_values(node, split, self.thresholds[order], values)
