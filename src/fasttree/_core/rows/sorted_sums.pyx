"""Exact sums along the sorted columns of a small node. Each row is put in fixed point once.

No bound is computed here, so regression leaves SQUARES at 0.
"""

cimport cython

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.rows.entries cimport position_of, rank_of
from fasttree._core.search.node_stats cimport (
    ROWS, SQUARES, SUM, WEIGHT, fixed_weight, standardized, weighted_term,
)


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_fix_rows)
    """
    void fix_rows_on "ft_fix_rows_on"(int simd_level, void* sums)


cdef inline void fix_rows(SortedSums self) noexcept nogil:
    """Puts each row in fixed point, and sets the node's totals."""
    cdef const double* weights = self.rows.weights_from(self.row_sums.start)
    cdef const double* targets = self.rows.targets_from(self.row_sums.start)
    cdef sum_t* fixed = &self.weights[0]
    cdef sum_t* terms = &self.terms[0]
    cdef FixedPointScale scale = self.stats.scale
    cdef Py_ssize_t i, stat, start = 0, stop, n = self.n_rows
    cdef sum_t total, total_weight = 0
    for stat in range(self.stats.n_weights):
        stop = self.stats.class_ends[stat]
        total = 0 if weights else stop - start
        if weights:
            for i in range(start, stop):
                fixed[i] = fixed_weight(&scale, weights[i])
                total += fixed[i]
        if not targets:
            for i in range(start, stop):
                self.stat_of_row[i] = stat
        self.stats.totals[stat], total_weight, start = total, total_weight + total, stop
    self.stats.totals[self.stats.n_stats - 1] = n if self.stats.counts_rows else total_weight
    if targets:
        total = 0
        for i in range(n):
            terms[i] = <sum_t>weighted_term(
                &scale, standardized(&scale, targets[i]), weights[i] if weights else 1
            )
            total += terms[i]
        self.stats.totals[<int>SUM], self.stats.totals[<int>SQUARES] = total, 0


cdef inline void fix_rows_job "ft_fix_rows"(void* sums) noexcept nogil:
    fix_rows(<SortedSums>sums)


@cython.final
cdef class SortedSums:
    def __cinit__(self, RowSums row_sums not None):
        self.row_sums, self.rows, self.stats = row_sums, row_sums.rows, row_sums.stats
        self.simd_level = row_sums.sorter.simd_level

    cdef int load(self, const Node* node) except -1 nogil:
        """Describes the node in `stats`, with totals in its own units."""
        cdef Py_ssize_t size = max(node.n_rows + node.n_rows // 4, 1024)
        self.n_rows = node.n_rows
        if node.n_rows > self.capacity:
            with gil:
                self.weights, self.terms = new_array(size, "i8"), new_array(size, "i8")
                self.stat_of_row, self.capacity = new_array(size, "i4"), size
        self.row_sums.load(node, self.rows.criterion.scale_of(node))
        fix_rows_on(self.simd_level, <void*>self)
        self.stats.set_units(self.stats.scale)
        return 0

    cdef void add(self, sum_t* sums, const entry_t* entries, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef sum_t total = 0, weight = n
        if self.stats.is_weighted:
            weight = 0
            for i in range(n):
                weight += self.weights[position_of(entries[i])]
        if self.stats.is_regression:
            for i in range(n):
                total += self.terms[position_of(entries[i])]
            sums[<int>WEIGHT] += weight
            sums[<int>SUM] += total
            sums[<int>ROWS] += n
            return
        if self.stats.n_weights == 2:  # in registers, so that no row waits for the last
            for i in range(n):
                total += self.stat_of_row[position_of(entries[i])] * (
                    self.weights[position_of(entries[i])] if self.stats.is_weighted else 1
                )
            sums[0] += weight - total
            sums[1] += total
        else:
            for i in range(n):
                sums[self.stat_of_row[position_of(entries[i])]] += (
                    self.weights[position_of(entries[i])] if self.stats.is_weighted else 1
                )
        sums[self.stats.n_weights] += n if self.stats.counts_rows else weight

    cdef int read_levels(
        self, Levels levels, int32_t column, const entry_t* entries
    ) except -1 nogil:
        cdef Py_ssize_t start = 0, stop, n = self.n_rows
        levels.begin(min(n, self.row_sums.matrix.columns[column].n_levels + 1))
        while start < n:
            stop = start + 1
            while stop < n and rank_of(entries[stop]) == rank_of(entries[start]):
                stop += 1
            self.add(levels.add(rank_of(entries[start])), entries + start, stop - start)
            if self.stats.is_weighted and levels.is_light(levels.n - 1):
                return self.row_sums.read_levels(levels, column)
            start = stop
        return 0
