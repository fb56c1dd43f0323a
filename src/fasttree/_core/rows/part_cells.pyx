"""What a round does with one partition's cells. It reads their bins, and the cells themselves only
in the few bins that it is asked to look into.

Each call serves many nodes of one tree, by a table of *jobs* with a line of whole numbers for each.
A job names a node by its index in `numbers` and `scales`. Jobs of one column should be neighbours,
so that the column stays in the cache.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from fasttree._core.common.buffers cimport enlarged
from fasttree._core.common.cpu cimport prefetch
from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.common.types cimport row_t, sum_t
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.rows.part_rows cimport PartRows, scale_at
from fasttree._core.rows.range_finder cimport TILE, RangeFinder
from fasttree._core.search.node_stats cimport REGRESSION_STATS, ROWS

import numpy as np

ctypedef fused code_t:
    uint8_t
    uint16_t

cdef enum:
    CACHE_LINE = 64
    CACHED_BYTES = 1 << 22

cdef enum:  # where the rows of a bin go
    RIGHT
    LEFT
    BY_VALUE

SIDES = RIGHT, LEFT, BY_VALUE


@cython.final
cdef class PartCells:
    """`bins` has an array for each column: bytes, or 16 bits for a column of many levels.

    Each of a column's bins must be below its item of `widths`.
    """

    cdef FeatureMatrix matrix
    cdef list bins
    cdef const int64_t[::1] widths

    def __cinit__(self, FeatureMatrix matrix not None, list bins not None, widths):
        self.matrix, self.bins, self.widths = matrix, bins, widths
        if not len(bins) == len(widths) == matrix.n_columns or (
            {len(each) for each in bins} != {matrix.n_rows}
        ):
            raise ValueError("there must be a bin for each cell")

    cdef int check(
        self, PartRows rows, const int64_t[::1] numbers, const int64_t[:, ::1] jobs,
        Py_ssize_t n_items,
    ) except -1:
        cdef Py_ssize_t job
        rows.check_nodes(numbers)
        if rows.size != self.matrix.n_rows or jobs.shape[1] != n_items:
            raise ValueError("the rows are another partition's, or the jobs another call's")
        for job in range(jobs.shape[0]):
            if not (0 <= jobs[job, 0] < numbers.shape[0] and 0 <= jobs[job, 1] < len(self.bins)):
                raise ValueError("a job's node or column is unknown")
        return 0

    def count(
        self, PartRows rows not None, const int64_t[::1] numbers not None,
        const double[:, ::1] scales not None, const int64_t[:, ::1] jobs not None,
        sum_t[:, ::1] sums not None,
    ):
        """Adds to histograms. A job is a node, a column, and the line of its first bin."""
        self.check(rows, numbers, jobs, 3)
        cdef Py_ssize_t job, node, start, n, column = -1, n_sums = sums.shape[1]
        check_sums(rows, numbers, scales, n_sums)
        cdef Amounts amounts = Amounts(rows, numbers, scales, n_sums)
        cdef const uint8_t[::1] narrow = None
        cdef const uint16_t[::1] wide = None
        for job in range(jobs.shape[0]):
            if jobs[job, 1] != column:
                column = jobs[job, 1]
                narrow, wide = by_width(self.bins[column])
                warm(narrow, rows, numbers, jobs, job)
            if not 0 <= jobs[job, 2] <= sums.shape[0] - self.widths[column]:
                raise ValueError("a histogram is outside the sums")
            node = numbers[jobs[job, 0]]
            start, n = rows.bounds[node, 0], rows.bounds[node, 1] - rows.bounds[node, 0]
            if not n:
                continue
            with nogil:
                if wide is None:
                    count_rows(&narrow[0], amounts, start, n, &sums[jobs[job, 2], 0])
                else:
                    count_rows(&wide[0], amounts, start, n, &sums[jobs[job, 2], 0])

    def look_into(
        self, PartRows rows not None, const int64_t[::1] numbers not None,
        const double[:, ::1] scales not None, const int64_t[:, ::1] jobs not None,
        const double[:, ::1] ranges not None, sum_t[:, ::1] sums not None,
        double[:, ::1] ends not None,
    ):
        """Sums the rows whose values lie in some closed ranges, each within one bin.

        `ranges` has their lowest value, highest value and bin. A job is a node, an ordered column,
        the first and the end of its ascending ranges, a number of slices, and a line. Each range is
        cut into that many slices of equal width, whose `sums` and `ends` follow from that line on.

        For a job of 0 slices, its rows are returned: their range, their value and their sums.
        """
        self.check(rows, numbers, jobs, 6)
        cdef Py_ssize_t n_sums = sums.shape[1]
        check_sums(rows, numbers, scales, n_sums)
        if ranges.shape[1] != 3 or ends.shape[1] != 2 or ends.shape[0] != sums.shape[0]:
            raise ValueError("the ranges or the ends have the wrong shape")
        cdef RangeFinder finder = RangeFinder(self.matrix, ranges)
        cdef int64_t[::1] owners = np.empty(TILE, np.int64)
        cdef double[::1] values = np.empty(TILE)
        cdef sum_t[:, ::1] singles = np.empty((TILE, n_sums), np.int64)
        cdef const uint8_t[::1] bins = None
        cdef Py_ssize_t job, i, line, start, stop, n_slices, n_singles = 0, column = -1
        cdef FixedPointScale scale
        for job in range(jobs.shape[0]):
            if jobs[job, 1] != column:
                column = jobs[job, 1]
                bins = self.bins[column]
                warm(bins, rows, numbers, jobs, job)
            finder.begin(jobs[job, 2], jobs[job, 3])
            scale, n_slices = scale_at(scales, jobs[job, 0]), jobs[job, 4]
            if not 0 <= n_slices * (jobs[job, 3] - jobs[job, 2]) < 2**30 or n_slices == 2 or not (
                0 <= jobs[job, 5] <= sums.shape[0] - n_slices * (jobs[job, 3] - jobs[job, 2])
            ):
                raise ValueError("a job's slices are two, or outside the sums")
            start = rows.bounds[numbers[jobs[job, 0]], 0]
            stop = rows.bounds[numbers[jobs[job, 0]], 1]
            with nogil:
                while start < stop:
                    finder.find(column, &bins[0], &rows.rows[start], min(TILE, stop - start))
                    start += TILE
                    if n_slices and finder.n:
                        line = jobs[job, 5]
                        finder.slice(jobs[job, 2], n_slices, &ends[line, 0])
                        finder.add_to(&sums[line, 0], n_sums, rows, &scale)
                        continue
                    if n_singles + finder.n > values.shape[0]:
                        with gil:
                            owners = enlarged(owners.base, 2 * values.shape[0])
                            singles = enlarged(singles.base, 2 * values.shape[0])
                            values = enlarged(values.base, 2 * values.shape[0])
                    for i in range(finder.n):
                        owners[n_singles], values[n_singles] = finder.found[i], finder.values[i]
                        memset(&singles[n_singles, 0], 0, n_sums * sizeof(sum_t))
                        rows.add_row(&scale, &singles[n_singles, 0], n_sums, finder.rows[i])
                        n_singles += 1
        return owners.base[:n_singles], values.base[:n_singles], singles.base[:n_singles]

    def route(
        self, PartRows rows not None, const int64_t[::1] numbers not None,
        const int64_t[:, ::1] jobs not None, const uint8_t[::1] sides not None,
        const double[::1] cuts not None,
    ):
        """Splits nodes. A job is a node, a column, and where the `sides` of its bins begin.

        In a bin that goes BY_VALUE, values up to the job's cut go left. Returns all rows in their
        new order, how many of each job's went left, and the values that it saw next to the cut.
        """
        self.check(rows, numbers, jobs, 3)
        if cuts.shape[0] != jobs.shape[0]:
            raise ValueError("each job needs its cut")
        cdef row_t[::1] moved = np.array(rows.rows), spare = np.empty(len(moved) + 1, np.int32)
        cdef int64_t[::1] n_left = np.zeros(jobs.shape[0], np.int64)
        cdef double[:, ::1] nearest = np.tile([-INFINITY, NAN], (jobs.shape[0], 1))
        cdef const uint8_t[::1] narrow = None
        cdef const uint16_t[::1] wide = None
        cdef Py_ssize_t job, node
        cdef Move move
        move.column, move.right = -1, &spare[0]
        for job in range(jobs.shape[0]):
            if jobs[job, 1] != move.column:
                move.column = jobs[job, 1]
                narrow, wide = by_width(self.bins[move.column])
                warm(narrow, rows, numbers, jobs, job)
            if not 0 <= jobs[job, 2] <= sides.shape[0] - self.widths[move.column]:
                raise ValueError("a job's sides are missing")
            node = numbers[jobs[job, 0]]
            move.n = rows.bounds[node, 1] - rows.bounds[node, 0]
            if not move.n:
                continue
            move.rows, move.sides = &moved[rows.bounds[node, 0]], &sides[jobs[job, 2]]
            move.cut, move.nearest = cuts[job], &nearest[job, 0]
            with nogil:
                if wide is None:
                    n_left[job] = move_rows(&narrow[0], self.matrix, move)
                else:
                    n_left[job] = move_rows(&wide[0], self.matrix, move)
        return moved.base, n_left.base, nearest.base


cdef tuple by_width(bins):
    return (bins, None) if bins.dtype == np.uint8 else (None, bins)


cdef void warm(
    const uint8_t[::1] bins, PartRows rows, const int64_t[::1] numbers, const int64_t[:, ::1] jobs,
    Py_ssize_t first,
) noexcept:
    """Fetches a column into the cache, if its jobs will read most of it in no order."""
    cdef Py_ssize_t line, node, job = first, n_rows = 0
    while job < jobs.shape[0] and jobs[job, 1] == jobs[first, 1]:
        node, job = numbers[jobs[job, 0]], job + 1
        n_rows += rows.bounds[node, 1] - rows.bounds[node, 0]
    if bins is not None and job > first + 1 and CACHED_BYTES > bins.shape[0] < CACHE_LINE * n_rows:
        for line in range(bins.shape[0] // CACHE_LINE):
            prefetch(&bins[line * CACHE_LINE])


cdef int check_sums(
    PartRows rows, const int64_t[::1] numbers, const double[:, ::1] scales, Py_ssize_t n_sums
) except -1:
    if scales.shape[0] != numbers.shape[0] or scales.shape[1] != 5 or not (
        n_sums == REGRESSION_STATS if rows.is_regression else 0 <= n_sums - rows.n_classes <= 1
    ):
        raise ValueError("the scales do not match the nodes, or the sums the target")
    return 0


@cython.final
cdef class Amounts:
    """What the rows of some nodes add to a sum, by position, so that each column streams them."""

    cdef PartRows rows
    cdef uint16_t[::1] labels
    cdef sum_t[:, ::1] amounts  # less the count of rows
    cdef Py_ssize_t n_sums, width

    def __cinit__(
        self, PartRows rows, const int64_t[::1] numbers, const double[:, ::1] scales,
        Py_ssize_t n_sums,
    ):
        cdef Py_ssize_t node, i, stat
        cdef FixedPointScale scale
        cdef sum_t sums[REGRESSION_STATS]
        self.rows, self.n_sums = rows, n_sums
        self.width = ROWS if rows.is_regression else rows.has_counts or rows.has_weights
        self.labels = np.empty(rows.rows.shape[0], np.uint16)
        self.amounts = np.empty((rows.rows.shape[0], max(self.width, 1)), np.int64)
        with nogil:
            for node in range(numbers.shape[0]):
                scale = scale_at(scales, node)
                for i in range(rows.bounds[numbers[node], 0], rows.bounds[numbers[node], 1]):
                    if rows.is_regression:
                        sums[:] = [0, 0, 0, 0]
                        rows.add_row(&scale, sums, n_sums, rows.rows[i])
                        for stat in range(<int>ROWS):
                            self.amounts[i, stat] = sums[stat]
                        continue
                    self.labels[i] = rows.labels[rows.rows[i]]
                    if self.width:
                        self.amounts[i, 0] = rows.amount_at(&scale, rows.rows[i])


cdef void count_rows(
    const code_t* bins, Amounts of, Py_ssize_t start, Py_ssize_t n, sum_t* sums
) noexcept nogil:
    cdef const row_t* rows = &of.rows.rows[start]
    cdef const uint16_t* labels = &of.labels[start]
    cdef const sum_t* amounts = &of.amounts[start, 0]
    cdef Py_ssize_t i, stat, n_sums = of.n_sums
    cdef sum_t* own
    if of.rows.is_regression:
        for i in range(n):
            own = sums + <Py_ssize_t>bins[rows[i]] * REGRESSION_STATS
            for stat in range(<int>ROWS):
                own[stat] += amounts[i * ROWS + stat]
            own[<int>ROWS] += 1
    elif n_sums > of.rows.n_classes:
        for i in range(n):
            own = sums + bins[rows[i]] * n_sums
            own[labels[i]] += amounts[i] if of.width else 1
            own[n_sums - 1] += 1
    elif of.width:
        for i in range(n):
            sums[bins[rows[i]] * n_sums + labels[i]] += amounts[i]
    else:
        for i in range(n):
            sums[bins[rows[i]] * n_sums + labels[i]] += 1


cdef struct Move:
    row_t* rows
    row_t* right  # room for them
    Py_ssize_t n
    Py_ssize_t column
    const uint8_t* sides
    double cut
    double* nearest


cdef Py_ssize_t move_rows(const code_t* bins, FeatureMatrix matrix, Move move) noexcept nogil:
    """Each side's rows keep their order. Returns how many went left."""
    cdef uint8_t sides[TILE]
    cdef uint16_t places[TILE]
    cdef row_t row
    cdef row_t looked_at[TILE]
    cdef double values[TILE]
    cdef Py_ssize_t i, n, n_looked_at, start = 0, n_left = 0, n_right = 0
    while start < move.n:
        n, n_looked_at = min(TILE, move.n - start), 0
        for i in range(n):
            sides[i], places[n_looked_at] = move.sides[bins[move.rows[start + i]]], i
            n_looked_at += sides[i] > LEFT
        for i in range(n_looked_at):
            looked_at[i] = move.rows[start + places[i]]
        matrix.gather(move.column, looked_at, n_looked_at, values)
        for i in range(n_looked_at):
            sides[places[i]] = values[i] <= move.cut
            if values[i] <= move.cut:
                move.nearest[0] = max(move.nearest[0], values[i])
            elif not values[i] >= move.nearest[1]:
                move.nearest[1] = values[i]
        for i in range(n):
            row = move.rows[start + i]
            move.rows[n_left] = move.right[n_right] = row
            n_left, n_right = n_left + sides[i], n_right + 1 - sides[i]
        start += n
    memcpy(move.rows + n_left, move.right, n_right * sizeof(row_t))
    return n_left
