"""For the oblique forests: the best of some random splits, of columns and of fitted sums of them.

The candidates are fitted and compared on a sample of the node's rows, a round of lanes at a time.
Only the winner meets all the rows, with the very arithmetic of a prediction.
"""

cimport cython
from libc.math cimport INFINITY, fabsf
from libc.stdint cimport uint64_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport bit_length
from fasttree._core.common.draws cimport THRESHOLD_SEED, random_below, random_bits
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.data.matrix cimport ColumnBuffer
from fasttree._core.linear.algebra cimport single
from fasttree._core.linear.candidate_rows cimport draw_rows
from fasttree._core.linear.candidates cimport (
    COLUMN_DRAW, SCORE_ENTROPY, SCORE_GINI, SCORE_SQUARES, try_candidates,
)
from fasttree._core.linear.lanes cimport copy_to_lane
from fasttree._core.linear.slopes cimport take_out_slope
from fasttree._core.linear.term cimport NO_LEVEL

import numpy as np

from fasttree._core.criteria.entropy import Entropy

cdef enum:
    MIN_ROWS = 16  # in smaller nodes, which are most, sums cost time and add no accuracy
    MIN_SINGLES_OF_NUMBERS = 4
    MIN_TELLING_ROWS = 4  # with fewer, the column is too sparse to be judged by a sample
    LARGE_ROWS = 2048  # in smaller nodes, a few rows that hold all the variance are mere outliers
    MIN_SUMS = 4  # lanes of a round that single columns leave
    SPARE_COLUMNS = 4  # that a round draws for its sums, beyond two for each single column
    ROWS_PER_LEVEL = 32  # that are read for a candidate's keys
    MAX_LEVELS_PER_ROW = 16  # with more, clearing their keys would cost more than the rows
    CACHE_LINE = 64

# Of a large node's variance. A sample with less has missed a few rows that hold nearly all of it.
cdef float LEAST_SEEN = 0.04


cdef inline float variance_seen(const Candidates* job) noexcept nogil:
    """Of the sample's targets, whose unit is the node's deviation."""
    cdef float total = 0, squares = 0
    cdef Py_ssize_t i
    for i in range(job.n_rows):
        total += job.weights[i] * job.targets[i]
        squares += job.weights[i] * job.targets[i] * job.targets[i]
    return (squares - total * total / job.n_rows) / job.n_rows


cdef inline Py_ssize_t count_telling(const Candidates* job, Py_ssize_t lane) noexcept nogil:
    """The rows in which a candidate's heaviest column is not at the end where most rows are."""
    cdef Py_ssize_t i, j, heaviest = 0, n_low = 0, n_high = 0
    for j in range(job.n_columns):
        if fabsf(job.factors[j][lane]) > fabsf(job.factors[heaviest][lane]):
            heaviest = j
    for i in range(job.n_rows):
        n_low += job.scaled[i][heaviest] == 0
        n_high += job.scaled[i][heaviest] == 1
    return job.n_rows - max(n_low, n_high)


@cython.final
cdef class ObliqueSearch:
    """It tries about `max_features` columns, and some sums. `settings` is a `LinearSettings`."""

    def __cinit__(
        self, NodeColumns columns not None, SplitRules rules not None, Partition partition not None,
        Py_ssize_t max_features, settings,
    ):
        rows, matrix = columns.rows, columns.matrix
        if max_features < 1 or settings.split_columns < 2 or settings.leaf_columns:
            raise ValueError("random splits need a column, sums of two, and no formulas")
        self.rows, self.columns, self.partition = rows, columns, partition
        self.sum_columns = SumColumns(matrix, settings.fills, settings.n_levels)
        self.keys, self.values = LevelKeys(rows, matrix), new_array(0, "f8")
        self.n_rounds = (min(2 * max_features, matrix.n_columns) - 1) // LANES + 1
        self.n_singles = min((max_features - 1) // self.n_rounds + 1, LANES - MIN_SUMS)
        self.n_sums = self.n_singles
        if rows.is_regression:  # lanes that would be idle cost nothing, and here they add accuracy
            self.n_singles = max(self.n_singles, MIN_SINGLES_OF_NUMBERS)
            self.n_sums = 2 * self.n_singles
        self.sampler = ColumnSampler(columns, min(2 * self.n_singles + SPARE_COLUMNS, <int>LANES))
        self.drawn, self.rules = SearchRequest(LANES), rules
        self.room = np.zeros(sizeof(Candidates) + CACHE_LINE, np.uint8)
        self.job = <Candidates*>(&self.room[0] + -<size_t>&self.room[0] % CACHE_LINE)
        self.job.most_terms, self.job.min_count = settings.split_columns, rules.min_samples_leaf
        # The more sums are tried, the better the best of them fits the sample by chance.
        self.job.charge = (bit_length(self.n_rounds * self.n_rounds) - 1) / 4.0
        self.job.scoring = SCORE_SQUARES if rows.is_regression else (
            SCORE_ENTROPY if isinstance(rows.criterion, Entropy) else SCORE_GINI
        )

    cdef bint find_split(self, const Node* node, SplitInfo split) except -1 nogil:
        """Also gives the partition each row's side. False leaves the node to `RandomSearch`."""
        cdef uint64_t seed = random_bits(node.seed, THRESHOLD_SEED)
        cdef Py_ssize_t turn
        split.slope.weight = 0
        if node.n_rows < MIN_ROWS:
            return False
        if node.n_rows > self.values.shape[0]:
            with gil:
                self.values = new_array(node.n_rows + node.n_rows // 16, "f8")
        draw_rows(self.job, self.rows, node, self.positions, self.indices)
        if self.rows.is_regression and node.n_rows >= LARGE_ROWS and (
            variance_seen(self.job) < LEAST_SEEN
        ):
            return False
        self.winner.gain, self.job.min_share = -INFINITY, self.rules.min_weight_leaf / node.weight
        for turn in range(self.n_rounds):
            self.job.seed = random_bits(seed, ~turn)  # `RandomSearch` counts upwards
            self.draw_columns(node)
            if not self.job.n_columns:
                break
            self.job.n_singles = min(self.n_singles, self.job.n_columns)
            self.job.n_sums = min(self.n_sums, LANES - self.job.n_singles)
            try_candidates(self.rows.simd_level, self.job)
            self.keep_best()
        cdef Py_ssize_t n_cells = self.sampler.n_steps * self.job.n_rows
        self.sampler.reset()
        self.columns.interrupt.count(LANES * (node.n_rows + n_cells))
        if self.job.n_rows < node.n_rows and self.winner.n_telling < MIN_TELLING_ROWS:
            return False
        return self.winner.gain > -INFINITY and self.take_winner(node, split)

    cdef void draw_columns(self, const Node* node) noexcept nogil:
        """Fills the lanes with further random columns that vary in the sample."""
        cdef Py_ssize_t order, n = 0
        self.drawn.n_columns = 0
        while self.sampler.top_up(node, self.drawn):
            for order in range(n, self.drawn.n_columns):
                self.drawn.columns[n] = self.drawn.columns[order]
                n += self.read_column(node, self.drawn.columns[n], n)
            self.drawn.n_columns = n
        self.job.n_columns = n

    cdef bint read_column(self, const Node* node, int32_t column, Py_ssize_t lane) noexcept nogil:
        """False if it is constant. Levels give their keys or, for a sum, one level as 1 or 0."""
        cdef const ColumnBuffer* own = &self.columns.matrix.columns[column]
        cdef double* cells = &self.job.cells[0][lane]
        cdef Py_ssize_t i, n = self.job.n_rows, n_levels = self.sum_columns.n_levels[column]
        cdef double cell
        cdef bint is_single = lane < self.n_singles
        if not copy_to_lane(own, self.indices, n, cells):
            if n == node.n_rows:
                self.columns.mark_constant(column)
            return False
        self.job.fills[lane], self.job.levels[lane] = self.sum_columns.fills[column], NO_LEVEL
        if not n_levels:
            return True
        cdef Py_ssize_t row = random_below(random_bits(self.job.seed, COLUMN_DRAW + lane), n)
        if is_single and 2 < n_levels <= MAX_LEVELS_PER_ROW * <Py_ssize_t>node.n_rows:
            self.labels[lane] = self.rows.class_at(self.positions[row])
            self.keys.count(
                node, column, self.labels[lane], ROWS_PER_LEVEL * n_levels, &self.values[0]
            )
            for i in range(n):
                cells[i * LANES] = self.keys.key_of(cells[i * LANES], self.positions[i])
            return True
        for i in range(row, row + n):  # a missing value has no level to be a term
            cell = cells[(i if i < n else i - n) * LANES]
            if 0 <= cell < MISSING_RANK:
                self.job.fills[lane], self.job.levels[lane] = 0, <int32_t>cell
                return True
        return False

    cdef void keep_best(self) noexcept nogil:
        """Makes the round's best the winner, in the columns' own units, if it is better."""
        cdef const Candidates* job = self.job
        cdef Winner* winner = &self.winner
        cdef Py_ssize_t j, k, lane = 0
        cdef float factor, total = 0
        cdef double weight
        for k in range(1, job.n_singles + job.n_sums):
            lane = k if job.gains[k] >= job.gains[lane] else lane
        if not job.gains[lane] > winner.gain:
            return
        winner.gain, winner.n_terms, winner.threshold = job.gains[lane], 0, job.thresholds[lane]
        winner.n_telling = count_telling(job, lane)
        if lane < job.n_singles and job.levels[lane] == NO_LEVEL:
            winner.column, winner.label = self.drawn.columns[lane], self.labels[lane]
            winner.missing_left = job.missing_left[lane]
            winner.threshold = 2 * (job.lows[lane] / 2 + winner.threshold * job.half_widths[lane])
            return
        for j in range(job.n_columns):
            total += fabsf(job.factors[j][lane])
        for j in range(job.n_columns):
            factor = job.factors[j][lane]
            if factor and job.half_widths[j]:
                weight = single(factor / (2 * job.half_widths[j]))
                winner.terms[winner.n_terms] = Term(
                    weight, self.drawn.columns[j], <int32_t>job.levels[j], fabsf(factor) / total
                )
                winner.threshold += weight * job.lows[j]
                winner.n_terms += 1
        if not winner.n_terms:
            winner.gain = -INFINITY

    cdef bint take_winner(self, const Node* node, SplitInfo split) except -1 nogil:
        """False if, of all the rows, too few go to one side."""
        cdef const Winner* winner = &self.winner
        cdef const row_t* rows = &self.rows.indices[node.start]
        cdef double* values = &self.values[0]
        cdef Py_ssize_t i, n = node.n_rows
        # A sample's gain is too rough to be held against limits, so the forests have none on it.
        split.gain, split.n_levels, split.missing_left = 0, 0, False
        if winner.n_terms:
            split.column = self.columns.matrix.n_columns
            self.sum_columns.add_up(winner.terms, winner.n_terms, rows, n, values)
        elif self.columns.matrix.columns[winner.column].n_levels:
            split.column = winner.column
            self.keys.count(node, winner.column, winner.label, n, values)
            self.keys.list_sides(winner.threshold, split)
        else:
            split.column, split.missing_left = winner.column, winner.missing_left
            self.columns.matrix.gather(winner.column, rows, n, values)
        self.partition.sides_from_values(node, split, winner.threshold, values)
        if not self.are_sides_allowed(node) or (
            split.below != split.below and not split.n_levels  # only missing values go left
        ):
            return False
        split.n_terms = winner.n_terms
        for i in range(winner.n_terms):
            split.terms[i] = winner.terms[i]
        if self.rows.is_regression and not split.n_levels:
            split.slope = take_out_slope(self.rows, node, values)
        return True

    cdef bint are_sides_allowed(self, const Node* node) noexcept nogil:
        cdef const uint8_t* goes_left = &self.partition.goes_left[0]
        cdef const double* weights = self.rows.weights_from(node.start)
        cdef double left = 0, least = self.rules.min_weight_leaf
        cdef Py_ssize_t i
        cdef row_t n_left = 0
        for i in range(node.n_rows):
            n_left += goes_left[i]
        if least:
            for i in range(node.n_rows):
                left += goes_left[i] * (weights[i] if weights else 1)
        return min(n_left, node.n_rows - n_left) >= self.rules.min_samples_leaf and (
            min(left, node.weight - left) >= least
        )
