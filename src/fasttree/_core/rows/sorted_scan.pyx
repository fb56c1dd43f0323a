"""Gives the screen every split of a small node's ordered columns."""

cimport cython

from fasttree._core.common.types cimport POSITION_MASK, sum_t
from fasttree._core.rows.entries cimport position_of
from fasttree._core.search.request cimport SplitRules
from fasttree._core.search.screen cimport BOUND_TERMS, CLASS_TERMS, WHOLE

import numpy as np

cdef enum:
    MAX_PAIRED_CLASSES = 12  # beyond it, one slower pass beats a pass for each pair of classes
    # If no row is lighter than this, a split inside a run of one class cannot even tie: it loses
    # by at least 2 / 1024**4 = 1.8e-12 with Gini, and by more with entropy.
    MIN_SKIPPED_WEIGHT = WHOLE // 1024


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_scan_pair)
    """
    void scan_pair_on "ft_scan_pair_on"(int simd_level, void* scan)


cdef inline void fill_amounts(SortedScan self, ScanJob* job) noexcept nogil:
    """Each row's weight in the class `stat` and the next; or its weight and its term of SUM."""
    cdef const double* weights = self.sums.rows.weights_from(self.sums.row_sums.start)
    cdef double node_weight = self.stats.weight
    cdef const sum_t* terms = &self.sums.terms[0]
    cdef int32_t* row_weights = &self.row_weights[0]
    cdef int32_t* firsts = &self.first_amounts[0]
    cdef int32_t* seconds = &self.second_amounts[0]
    cdef int32_t i, weight, lightest = WHOLE, first_total = 0, second_total = 0
    cdef int32_t n = self.sums.n_rows
    cdef int32_t row_weight = 0 if self.stats.is_weighted else <uint32_t>WHOLE // <uint32_t>n
    cdef int32_t start = self.stats.class_ends[self.stat - 1] if self.stat else 0
    cdef int32_t middle = self.stats.class_ends[self.stat]
    cdef int32_t stop = self.stats.class_ends[min(self.stat + 1, self.stats.n_weights - 1)]
    cdef bint is_regression = self.stats.is_regression
    for i in range(n):
        weight = row_weight if row_weight else <int32_t>(weights[i] / node_weight * WHOLE)
        row_weights[i], lightest = weight, min(lightest, weight)
        if is_regression:
            firsts[i], seconds[i] = weight, <int32_t>(terms[i] >> 31)
        else:
            firsts[i] = weight if (start <= i) & (i < middle) else 0
            seconds[i] = weight if (middle <= i) & (i < stop) else 0
        first_total, second_total = first_total + firsts[i], second_total + seconds[i]
    job[0] = ScanJob(
        firsts, seconds, row_weights, n, row_weight, is_regression, start, middle, stop,
        self.may_skip and lightest >= MIN_SKIPPED_WEIGHT,
        &self.stats.class_ends[0], self.stats.n_weights,
        &self.screen.firsts[0], &self.screen.seconds[0], &self.screen.ids[0],
        &self.packed_amounts[0], &self.packed_sums[0],
    )
    self.screen.first_total, self.screen.second_total = first_total, second_total


cdef inline void scan_pair(SortedScan self) noexcept nogil:
    cdef ScanJob job
    cdef const entry_t* entries
    cdef Py_ssize_t order, i, n_missing, first, stop, n = 0, n_rows = self.sums.n_rows
    cdef Py_ssize_t fewest = self.min_samples_leaf
    cdef int32_t column, first_sum, second_sum
    cdef int simd_level = self.screen.simd_level
    cdef uint32_t split_id
    fill_amounts(self, &job)
    begin_scans(simd_level, &job)
    for order in range(self.last_order, self.first_order - 1, -1):
        column = self.request.columns[order]
        if self.columns.matrix.columns[column].n_levels:
            continue
        entries = self.columns.entries_of(column)
        split_id = (self.last_order - order) << COLUMN_SHIFT
        n_missing = count_missing(entries, n_rows)
        first, stop = fewest - 1, n_rows - max(n_missing, fewest)
        if first < stop:
            n = scan_column(simd_level, &job, entries, first, stop, split_id, 0, 0, n)
        first, stop = max(fewest - 1 - n_missing, 0), n_rows - n_missing - fewest
        if n_missing and first < stop:
            first_sum = second_sum = 0
            for i in range(n_rows - n_missing, n_rows):
                first_sum += self.first_amounts[position_of(entries[i])]
                second_sum += self.second_amounts[position_of(entries[i])]
            split_id |= MISSING_LEFT
            n = scan_column(
                simd_level, &job, entries, first, stop, split_id, first_sum, second_sum, n
            )
    finish_scans(simd_level, &job, n)
    self.screen.n = n


cdef inline void scan_pair_job "ft_scan_pair"(void* scan) noexcept nogil:
    scan_pair(<SortedScan>scan)


@cython.final
cdef class SortedScan:
    def __cinit__(
        self, SortedSums sums not None, NodeColumns columns not None,
        SearchRequest request not None, SplitRules rules not None,
    ):
        self.sums, self.columns, self.request, self.stats = sums, columns, request, sums.stats
        self.criterion, self.min_samples_leaf = sums.rows.criterion, rules.min_samples_leaf
        self.may_skip = self.criterion.is_strictly_concave and self.criterion.tie <= 1e-12 and not (
            rules.is_monotonic or rules.min_weight_leaf > 0  # these may forbid the run's ends
        )
        self.screen = Screen(self.stats, sums.simd_level)
        self.packed_sums = np.empty(0, "i8")
        self.screen.is_rounded = self.stats.is_weighted
        n_classes = sums.rows.n_classes
        if n_classes > MAX_PAIRED_CLASSES:
            self.class_terms = Screen(self.stats, sums.simd_level)
            self.class_totals, self.class_weights = np.empty((2, n_classes), np.int32)
            self.initial_terms, self.left_terms, self.right_terms = np.empty((3, n_classes), "i8")

    cdef int bound(self, Py_ssize_t first_order, Py_ssize_t last_order) except -1 nogil:
        """Screens this part of the request, from its last column down, for the loaded node."""
        cdef Py_ssize_t stat, n_rows = self.sums.n_rows
        self.first_order, self.last_order = first_order, last_order
        if n_rows + 32 > self.capacity:
            with gil:
                size = max(2 * n_rows, 512) + 32
                self.first_amounts, self.second_amounts = np.zeros(size, "i4"), np.zeros(size, "i4")
                self.row_weights, self.packed_amounts = np.zeros(size, "i4"), np.empty(size, "i8")
                self.capacity = size
        self.screen.reserve(2 * n_rows * (last_order - first_order + 1))
        if self.screen.capacity >= self.packed_sums.shape[0]:
            with gil:
                self.packed_sums = np.empty(self.screen.capacity + 1, "i8")
        self.screen.n_rounded = n_rows
        if self.stats.n_weights > MAX_PAIRED_CLASSES:
            return self.bound_many_classes()
        for stat in range(0, self.stats.n_weights, 2):
            self.stat = stat
            scan_pair_on(self.screen.simd_level, <void*>self)
            self.screen.begin_pair(stat, self.screen.first_total, self.screen.second_total)
            self.criterion.screen(self.screen)
        return 0

    cdef int bound_many_classes(self) except -1 nogil:
        """A row that changes sides changes only its own class's terms, however many there are."""
        cdef Py_ssize_t i, stat, order, n_missing, n_rows = self.sums.n_rows
        cdef int32_t column
        cdef const entry_t* entries
        cdef const double* weights = self.sums.rows.weights_from(self.sums.row_sums.start)
        cdef uint32_t split_id
        self.class_terms.reserve(n_rows)
        self.class_totals[:self.stats.n_weights] = 0
        self.screen.n = self.screen.total_weight = 0
        for i in range(n_rows):
            self.first_amounts[i] = (
                <int32_t>(weights[i] / self.stats.weight * WHOLE) if weights else WHOLE // n_rows
            )
            self.class_totals[self.sums.stat_of_row[i]] += self.first_amounts[i]
            self.screen.total_weight += self.first_amounts[i]
        for stat in range(self.stats.n_weights):
            self.class_terms.seconds[stat] = self.class_totals[stat]
        self.class_terms.n, self.class_terms.step = self.stats.n_weights, CLASS_TERMS
        self.criterion.screen(self.class_terms)
        for stat in range(self.stats.n_weights):
            self.initial_terms[stat] = <int64_t>self.class_terms.right_terms[stat]

        for order in range(self.last_order, self.first_order - 1, -1):
            column = self.request.columns[order]
            split_id = (self.last_order - order) << COLUMN_SHIFT
            if not self.columns.matrix.columns[column].n_levels:
                entries = self.columns.entries_of(column)
                n_missing = count_missing(entries, n_rows)
                self.add_class_changes(entries, 0, split_id)
                if n_missing:
                    self.add_class_changes(entries, n_missing, split_id | MISSING_LEFT)
        self.screen.step = BOUND_TERMS
        self.criterion.screen(self.screen)
        return 0

    cdef void add_class_changes(
        self, const entry_t* entries, Py_ssize_t n_missing, uint32_t split_id
    ) noexcept nogil:
        """Moves the rows left one by one, the last `n_missing` first, and lists the splits.

        Terms are summed as integers, so that taking an old one away leaves no rounding behind.
        """
        cdef Py_ssize_t i, k, stat, position, n_rows = self.sums.n_rows, n = self.screen.n
        cdef Py_ssize_t first = max(self.min_samples_leaf - 1, n_missing)
        cdef Py_ssize_t stop = n_rows - self.min_samples_leaf
        cdef int64_t left = 0, right = 0, term
        cdef int32_t weight = 0
        for stat in range(self.stats.n_weights):
            self.class_weights[stat] = self.left_terms[stat] = 0
            self.right_terms[stat] = self.initial_terms[stat]
            right += self.initial_terms[stat]
        for k in range(stop):
            position = position_of(entries[k - n_missing + (n_rows if k < n_missing else 0)])
            stat = self.sums.stat_of_row[position]
            self.class_weights[stat] += self.first_amounts[position]
            self.class_terms.firsts[k] = self.class_weights[stat]
            self.class_terms.seconds[k] = self.class_totals[stat] - self.class_weights[stat]
        self.class_terms.n = max(stop, 0)
        self.criterion.screen(self.class_terms)
        for k in range(stop):
            i = k - n_missing + (n_rows if k < n_missing else 0)
            position = position_of(entries[i])
            stat, weight = self.sums.stat_of_row[position], weight + self.first_amounts[position]
            term = <int64_t>self.class_terms.left_terms[k]
            left, self.left_terms[stat] = left + term - self.left_terms[stat], term
            term = <int64_t>self.class_terms.right_terms[k]
            right, self.right_terms[stat] = right + term - self.right_terms[stat], term
            if k >= first:
                self.screen.weights[n], self.screen.ids[n] = weight, split_id + i
                self.screen.left_terms[n], self.screen.right_terms[n] = left, right
                n += (entries[i] ^ entries[i + 1]) > POSITION_MASK
        self.screen.n = n
