"""Sums up chosen rows of one node, in the statistics that `NodeStats` lays out."""

cimport cython

from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.search.inheritance cimport are_fine_enough
from fasttree._core.search.node_stats cimport (
    REGRESSION_STATS, add_target, fixed_weight, standardized,
)


@cython.final
cdef class RowSums:
    def __cinit__(
        self, TreeRows rows not None, FeatureMatrix matrix not None, NodeStats stats not None,
        Sorter sorter not None,
    ):
        self.rows, self.matrix, self.stats, self.sorter = rows, matrix, stats, sorter

    cdef void load(self, const Node* node, FixedPointScale scale) noexcept nogil:
        """Describes the node in `stats`, but for its totals.

        Only the classes that it holds get a statistic, since deep nodes hold few.
        """
        cdef Py_ssize_t start = node.start, stop = start + node.n_rows, n = 0
        cdef int32_t label
        self.start, self.n_rows = node.start, node.n_rows
        self.stats.weight, self.stats.impurity = node.weight, node.impurity
        self.stats.moments, self.stats.scale = node.moments, scale
        while start < stop:
            label = self.rows.class_at(start)
            start = self.rows.class_end(start, stop)
            self.stats.classes[n], self.stats.stat_of_class[label] = label, n
            self.stats.class_ends[n] = start - node.start
            n += 1
        self.stats.n_weights = n
        self.stats.n_stats = REGRESSION_STATS if self.stats.is_regression else n + 1

    cdef void sum_node(self, const Node* node) noexcept nogil:
        """Describes the node in `stats`, with totals in its own units."""
        cdef Py_ssize_t stat
        self.load(node, self.rows.criterion.scale_of(node))
        for stat in range(self.stats.n_stats):
            self.stats.totals[stat] = 0
        self.add(&self.stats.totals[0], NULL, node.n_rows)
        self.stats.set_units(self.stats.scale)

    cdef void add(self, sum_t* sums, const row_t* positions, Py_ssize_t n) noexcept nogil:
        """Adds the rows at these positions; if NULL, the node's first `n`."""
        cdef const double* weights = self.rows.weights_from(self.start)
        cdef const double* targets = self.rows.targets_from(self.start)
        cdef FixedPointScale scale = self.stats.scale
        cdef sum_t added[REGRESSION_STATS]
        cdef sum_t weight, total_weight = 0
        cdef Py_ssize_t i, position
        if targets:
            added[:] = [0, 0, 0, 0]
            for i in range(n):
                add_target(&scale, added, targets, weights, positions[i] if positions else i)
            for i in range(REGRESSION_STATS):
                sums[i] += added[i]
            return
        for i in range(n):
            position = positions[i] if positions else i
            weight = fixed_weight(&scale, weights[position]) if weights else 1
            sums[self.stats.stat_of_class[self.rows.labels[self.start + position]]] += weight
            total_weight += weight
        sums[self.stats.n_weights] += n if self.stats.counts_rows else total_weight

    cdef void add_by_group(
        self, sum_t* sums, const row_t* positions, const uint16_t* groups, Py_ssize_t n
    ) noexcept nogil:
        """`sums` holds the statistics of one group after another."""
        cdef const double* weights = self.rows.weights_from(self.start)
        cdef const double* targets = self.rows.targets_from(self.start)
        cdef FixedPointScale scale = self.stats.scale
        cdef Py_ssize_t i, n_stats = self.stats.n_stats, start = self.start
        cdef bint counts_rows = self.stats.counts_rows
        cdef sum_t* own
        cdef sum_t weight
        if targets:
            for i in range(n):
                own = sums + groups[i] * REGRESSION_STATS
                add_target(&scale, own, targets, weights, positions[i])
            return
        for i in range(n):
            own = sums + groups[i] * n_stats
            weight = fixed_weight(&scale, weights[positions[i]]) if weights else 1
            own[self.stats.stat_of_class[self.rows.labels[start + positions[i]]]] += weight
            own[n_stats - 1] += 1 if counts_rows else weight

    cdef int read_levels(self, Levels levels, int32_t column) except -1 nogil:
        """Sums the levels of a categorical column from the node's cells."""
        cdef Py_ssize_t start = 0, stop, n = self.n_rows
        cdef Py_ssize_t n_present = self.sorter.sort_cells(
            self.matrix, column, &self.rows.indices[self.start], n
        )
        cdef int32_t code
        levels.begin(min(n, self.matrix.columns[column].n_levels + 1))
        levels.has_averages = True
        while start < n:
            code, stop = MISSING_RANK, n
            if start < n_present:
                code, stop = <int32_t>self.sorter.values[start], start + 1
                while stop < n_present and self.sorter.values[stop] == code:
                    stop += 1
            self.add(levels.add(code), &self.sorter.items[start], stop - start)
            if levels.is_light(levels.n - 1):
                self.average_last_level(levels, &self.sorter.items[start], stop - start)
            start = stop
        return 0

    cdef void average_last_level(
        self, Levels levels, const row_t* positions, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t i, position, stat, first = (levels.n - 1) * self.stats.n_stats
        cdef double weight = 0, value = 1
        for stat in range(self.stats.n_weights):
            levels.averages[first + stat] = 0
        for i in range(n):
            weight += self.rows.weights[self.start + positions[i]]
        for i in range(n):
            position = self.start + positions[i]
            if self.stats.is_regression:
                value = standardized(&self.stats.scale, self.rows.targets[position]) * (
                    2.0**60 * (self.stats.weight / self.stats.scale.weight)
                )
            stat = self.stats.stat_of_class[self.rows.class_at(position)]
            levels.averages[first + stat] += self.rows.weights[position] / weight * value

    cdef bint is_fine_enough(self, const FixedPointScale* scale, const Node* node) noexcept nogil:
        return are_fine_enough(scale, node, self.rows.criterion)
