"""Scores every tree of two levels on a coarse grid, from histograms over pairs of columns.

A column's bins are put in order and merged into at most 16 *groups* of about equal weight. For one
root column, the rows are summed by its group, a second column's group, and class. Running sums
then give both children's histograms for each cut of the root, and so the best split of each child.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort

from fasttree._core.lookahead.objective cimport MISSING_BIN, N_BINS, Objective

import numpy as np

cdef enum:
    GROUPS = 16
    LANES = 16  # second columns that are scored at once, as one vector
    MAX_SUMS = 32

MAX_CLASSES = MAX_SUMS


cdef struct Scan:
    # Pointers, because the loops over them are compiled once for each SIMD level.
    const float* pairs  # [root's group][second column's group][sum][lane]
    const float* whole  # the same, summed over the root's groups
    Py_ssize_t n_sums, n_cuts, n_groups
    bint is_regression
    float impurity_share, min_weight
    float directions[LANES]
    # For each cut of the root, each child and each lane:
    float scores[GROUPS][2][LANES]
    int32_t cuts[GROUPS][2][LANES]  # the child's best cut; -1 if it is best left a leaf


cdef struct KeyedBin:
    double key
    int index


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_scan_pairs)
    """
    void scan_pairs_on "ft_scan_pairs_on"(int simd_level, Scan* scan)


cdef int by_key(const void* a, const void* b) noexcept nogil:
    cdef KeyedBin x = (<const KeyedBin*>a)[0], y = (<const KeyedBin*>b)[0]
    return x.index - y.index if x.key == y.key else 1 if x.key > y.key else -1


cdef inline void score_leaves(
    const Scan* scan, const float* sums, float* scores, float* weights
) noexcept nogil:
    """Higher is better: the weight classified correctly, or the sum of squares explained."""
    cdef float largest[LANES]
    cdef float squares[LANES]
    cdef float value
    cdef Py_ssize_t k, j
    if scan.is_regression:
        for j in range(LANES):
            weights[j], value = sums[j], sums[LANES + j]
            scores[j] = value * value / max(weights[j], scan.min_weight)
        return
    for j in range(LANES):
        weights[j] = largest[j] = squares[j] = 0
    for k in range(scan.n_sums):
        for j in range(LANES):
            value = sums[k * LANES + j]
            weights[j] += value
            squares[j] += value * value
            largest[j] = max(largest[j], value)
    for j in range(LANES):
        scores[j] = largest[j] + scan.impurity_share * squares[j] / max(weights[j], scan.min_weight)


cdef inline void scan_child(
    const Scan* scan, const float* histogram, float* best, int32_t* best_cuts
) noexcept nogil:
    """`histogram` is cumulative: group g holds the sums of all groups up to g."""
    cdef Py_ssize_t size = scan.n_sums * LANES, j
    cdef const float* total = histogram + (scan.n_groups - 1) * size
    cdef const float* left
    cdef float right[MAX_SUMS * LANES]
    cdef float scores[3][LANES]
    cdef float weights[2][LANES]
    cdef int32_t cuts[LANES]
    cdef int32_t cut
    cdef float score, rise
    cdef bint is_better
    score_leaves(scan, total, scores[2], weights[0])
    for j in range(LANES):
        cuts[j] = -1
    for cut in range(scan.n_groups - 1):
        left = histogram + cut * size
        for j in range(size):
            right[j] = total[j] - left[j]
        score_leaves(scan, left, scores[0], weights[0])
        score_leaves(scan, right, scores[1], weights[1])
        for j in range(LANES):
            score = scores[0][j] + scores[1][j]
            rise = right[LANES + j] * weights[0][j] - left[LANES + j] * weights[1][j]
            is_better = (
                (score > scores[2][j])
                & (min(weights[0][j], weights[1][j]) >= scan.min_weight)
                & (rise * scan.directions[j] >= 0)
            )
            scores[2][j] = score if is_better else scores[2][j]
            cuts[j] = cut if is_better else cuts[j]
    for j in range(LANES):
        best[j], best_cuts[j] = scores[2][j], cuts[j]


cdef inline void scan_pairs "ft_scan_pairs"(void* job) noexcept nogil:
    cdef Scan* scan = <Scan*>job
    cdef Py_ssize_t size = scan.n_sums * LANES, cut, group, j, at
    cdef float left[GROUPS * MAX_SUMS * LANES]
    cdef float right[GROUPS * MAX_SUMS * LANES]
    cdef float running[MAX_SUMS * LANES]
    cdef const float* added
    for j in range(scan.n_groups * size):
        left[j] = 0
    for cut in range(scan.n_cuts):
        added = scan.pairs + cut * GROUPS * size
        for j in range(size):
            running[j] = 0
        for group in range(scan.n_groups):
            at = group * size
            for j in range(size):
                running[j] += added[at + j]
                left[at + j] += running[j]
                right[at + j] = scan.whole[at + j] - left[at + j]
        scan_child(scan, left, scan.scores[cut][0], scan.cuts[cut][0])
        scan_child(scan, right, scan.scores[cut][1], scan.cuts[cut][1])


@cython.final
cdef class TwoLevelSearch:
    """Over `columns` of `rows`. Each row has a weight, and a class below `MAX_CLASSES` or a target.

    `groups[i]` gives each bin's group in `columns[i]`, and cut c sends groups 0 to c left.
    """

    cdef Objective objective
    cdef const int32_t[::1] rows
    cdef const int32_t[::1] columns
    cdef const double[::1] responses
    cdef const float[::1] weights
    cdef Py_ssize_t n_sums
    cdef bint is_regression
    cdef readonly object groups
    cdef uint8_t[:, ::1] group_of
    cdef int32_t[::1] n_groups
    cdef int32_t[:, :, ::1] cells  # [block of columns, position, lane]: where the row is summed
    cdef float[:, ::1] wholes

    def __init__(self, Objective objective not None, rows, columns, responses, weights, n_classes):
        cdef Py_ssize_t i, n_blocks = (len(columns) + LANES - 1) // LANES
        if n_classes > MAX_SUMS:
            raise ValueError("there are too many classes")
        self.objective, self.rows, self.columns = objective, rows, columns
        self.responses, self.weights = responses, weights
        self.is_regression, self.n_sums = n_classes == 0, max(n_classes, 2)
        self.group_of = self.groups = np.zeros((len(columns), N_BINS), np.uint8)
        self.n_groups = np.ones(n_blocks * LANES, np.int32)
        self.cells = np.empty((n_blocks, len(rows), LANES), np.int32)
        self.wholes = np.zeros((n_blocks, GROUPS * self.n_sums * LANES), np.float32)
        cdef double[:, :, ::1] histogram = np.zeros((len(columns), N_BINS, 2))
        with nogil:
            self.count_bins(histogram)
            for i in range(self.columns.shape[0]):
                self.merge_bins(i, histogram)
            for i in range(n_blocks):
                self.locate_cells(i)

    cdef void count_bins(self, double[:, :, ::1] histogram) noexcept nogil:
        cdef Py_ssize_t i, position, b
        cdef double weight, response
        for position in range(self.rows.shape[0]):
            weight, response = self.weights[position], self.responses[position]
            for i in range(self.columns.shape[0]):
                b = self.objective.bins[self.rows[position], self.columns[i]]
                histogram[i, b, 0] += weight
                histogram[i, b, 1] += weight * response

    cdef void merge_bins(self, Py_ssize_t i, const double[:, :, ::1] histogram) noexcept nogil:
        """Levels are ordered by their mean response. Missing numbers have the last group."""
        cdef KeyedBin order[N_BINS]
        cdef bint is_categorical = self.objective.is_categorical[self.columns[i]]
        cdef bint has_missing = not is_categorical and histogram[i, <int>MISSING_BIN, 0] > 0
        cdef int b, k, n = 0, group = 0, most = GROUPS - has_missing
        cdef double weight, filled = 0, remaining = 0
        for b in range(N_BINS - has_missing):
            if histogram[i, b, 0] > 0:
                order[n].index = b
                order[n].key = histogram[i, b, 1] / histogram[i, b, 0] if is_categorical else b
                remaining += histogram[i, b, 0]
                n += 1
        if is_categorical:
            qsort(order, n, sizeof(KeyedBin), by_key)
        for k in range(n):
            weight = histogram[i, order[k].index, 0]
            if k and group + 1 < most and (
                n - k < most - group or filled + weight / 2 > remaining / (most - group)
            ):
                group, remaining, filled = group + 1, remaining - filled, 0
            filled += weight
            self.group_of[i, order[k].index] = group
            if k and not is_categorical:  # empty bins join the nearer neighbour
                for b in range(order[k - 1].index + 1, order[k].index):
                    self.group_of[i, b] = self.group_of[i, order[k - 1].index] if (
                        2 * b < order[k - 1].index + order[k].index
                    ) else group
        if n and not is_categorical:
            for b in range(order[n - 1].index, N_BINS):
                self.group_of[i, b] = group
        if has_missing:
            self.group_of[i, <int>MISSING_BIN] = group + 1
        self.n_groups[i] = group + 1 + has_missing

    cdef void locate_cells(self, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t position, lane, i, row, first_sum, size = self.n_sums * LANES
        for position in range(self.rows.shape[0]):
            row = self.rows[position]
            first_sum = 0 if self.is_regression else <Py_ssize_t>self.responses[position]
            for lane in range(LANES):
                i = min(block * LANES + lane, self.columns.shape[0] - 1)  # the last fills the block
                self.cells[block, position, lane] = first_sum * LANES + lane + size * (
                    self.group_of[i, self.objective.bins[row, self.columns[i]]]
                )
            self.add_row(self.wholes, block, block, position)
        for i in range(size, GROUPS * size):
            self.wholes[block, i] += self.wholes[block, i - size]

    cdef inline void add_row(
        self, float[:, ::1] histograms, Py_ssize_t which, Py_ssize_t block, Py_ssize_t position
    ) noexcept nogil:
        cdef float weight = self.weights[position], amount
        cdef Py_ssize_t lane
        for lane in range(LANES):
            histograms[which, self.cells[block, position, lane]] += weight
        if self.is_regression:
            amount = weight * self.responses[position]
            for lane in range(LANES):
                histograms[which, self.cells[block, position, lane] + LANES] += amount

    def search(self, Py_ssize_t n_roots, float impurity_share, float min_weight, int simd_level):
        """For each cut of each of the first `n_roots` columns, the best tree with that root.

        Returns its score, which is 0 if the cut is not allowed, and for each child the index
        into `columns` and the cut; the cut is -1 where the child is a leaf.
        """
        scores = np.zeros((n_roots, GROUPS - 1, 2), np.float32)
        children = np.full((n_roots, GROUPS - 1, 2, 2), -1, np.int32)
        cdef float[:, :, ::1] best = scores
        cdef int32_t[:, :, :, ::1] splits = children
        cdef float[:, ::1] pairs = np.empty((GROUPS, self.wholes.shape[1]), np.float32)
        cdef uint8_t[::1] root_groups = np.empty(self.rows.shape[0], np.uint8)
        cdef Py_ssize_t root, block, position, cut, side, lane, i
        cdef Scan scan
        scan.n_sums, scan.is_regression = self.n_sums, self.is_regression
        scan.impurity_share, scan.min_weight, scan.pairs = impurity_share, min_weight, &pairs[0, 0]
        for root in range(min(n_roots, self.columns.shape[0])):
            PyErr_CheckSignals()
            with nogil:
                scan.n_cuts = self.n_groups[root] - 1
                for position in range(self.rows.shape[0]):
                    root_groups[position] = self.group_of[
                        root, self.objective.bins[self.rows[position], self.columns[root]]
                    ]
                for block in range(self.cells.shape[0]):
                    for cut in range(scan.n_cuts + 1):
                        for i in range(pairs.shape[1]):
                            pairs[cut, i] = 0
                    for position in range(self.rows.shape[0]):
                        self.add_row(pairs, root_groups[position], block, position)
                    scan.whole, scan.n_groups = &self.wholes[block, 0], 1
                    for lane in range(LANES):
                        i = min(block * LANES + lane, self.columns.shape[0] - 1)
                        scan.n_groups = max(scan.n_groups, self.n_groups[i])
                        scan.directions[lane] = self.objective.monotonic_cst[self.columns[i]]
                    scan_pairs_on(simd_level, &scan)
                    for cut in range(scan.n_cuts):
                        for side in range(2):
                            for lane in range(min(LANES, self.columns.shape[0] - block * LANES)):
                                if scan.scores[cut][side][lane] > best[root, cut, side]:
                                    best[root, cut, side] = scan.scores[cut][side][lane]
                                    splits[root, cut, side, 0] = block * LANES + lane
                                    splits[root, cut, side, 1] = scan.cuts[cut][side][lane]
                for cut in range(scan.n_cuts):
                    if not self.allows_root(root, cut, min_weight):
                        best[root, cut, 0] = best[root, cut, 1] = 0
        return scores.sum(axis=2), children

    cdef bint allows_root(self, Py_ssize_t root, Py_ssize_t cut, float min_weight) noexcept nogil:
        cdef Py_ssize_t k, block = root // LANES, size = self.n_sums * LANES
        cdef Py_ssize_t left = cut * size + root % LANES, whole = (GROUPS - 1) * size + root % LANES
        cdef float left_weight = 0, weight = 0
        for k in range(1 if self.is_regression else self.n_sums):
            left_weight += self.wholes[block, left + k * LANES]
            weight += self.wholes[block, whole + k * LANES]
        cdef float rise = self.wholes[block, whole + LANES] * left_weight
        rise -= self.wholes[block, left + LANES] * weight
        return (
            min(left_weight, weight - left_weight) >= min_weight
            and rise * self.objective.monotonic_cst[self.columns[root]] >= 0
        )
