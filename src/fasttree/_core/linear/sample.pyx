"""Some rows of a node, with their columns standardised for a linear fit."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from fasttree._core.common.buffers cimport dtype_of, new_array
from fasttree._core.common.cpu cimport bits_of, from_bits, in_order
from fasttree._core.common.draws cimport random_below, random_bits
from fasttree._core.linear.algebra cimport dot, padded
from fasttree._core.linear.term cimport NO_LEVEL

import numpy as np

cdef enum:
    MIN_LEVEL_ROWS = 4  # on each side; fewer would be fitted one by one

# Within these, and with a spread that floats resolve, no weight or product can overflow.
cdef double MIN_SPREAD = 1e-100, MAX_SPREAD = 1e100, MIN_RELATIVE_SPREAD = 1e-10

cdef Regressor probe
cdef object REGRESSOR = dtype_of(<Regressor[:1]>&probe)


cdef struct Scaling:
    double* values
    const double* weights
    double* spare
    Py_ssize_t n
    double fill
    Regressor* found


cdef struct Products:
    const double* cells
    const Regressor* regressors
    const double* weighted
    Py_ssize_t n, n_regressors
    double* out


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_scale)
    FT_FOR_EACH_SIMD_LEVEL(ft_multiply)
    """
    void scale_on "ft_scale_on"(int simd_level, Scaling* job)
    void multiply_on "ft_multiply_on"(int simd_level, Products* job)


cdef inline void scale "ft_scale"(void* pointer) noexcept nogil:
    cdef Scaling job = (<Scaling*>pointer)[0]
    cdef int64_t key, is_finite, lowest = INT64_MAX, highest = INT64_MIN
    cdef Py_ssize_t i, size = padded(job.n)
    cdef double value, low, high, mean, spread
    job.found.spread = 0
    for i in range(job.n, size):
        job.values[i] = job.values[0]
    for i in range(size):
        value = job.values[i] = job.values[i] if job.values[i] == job.values[i] else job.fill
        key, is_finite = in_order(bits_of(value)), -<int64_t>(fabs(value) < INFINITY)
        lowest = min(lowest, key & is_finite | INT64_MAX & ~is_finite)
        highest = max(highest, key & is_finite | INT64_MIN & ~is_finite)
    low, high = from_bits(in_order(lowest)), from_bits(in_order(highest))
    job.found.low, job.found.high, job.found.mean = low + 0.0, high + 0.0, low
    if not (low < high and high - low < MAX_SPREAD):
        return
    for i in range(size):
        job.values[i] = min(max(job.values[i], low), high) - low
    mean = dot(job.values, job.weights, size) / job.n
    for i in range(size):
        job.values[i] -= mean
        job.spare[i] = job.values[i] * job.weights[i]
    spread = sqrt(dot(job.values, job.spare, size) / job.n)
    job.found.mean = low + mean
    if spread > max(MIN_SPREAD, MIN_RELATIVE_SPREAD * max(-low, high)):
        job.found.spread, value = spread, 1 / spread
        for i in range(size):
            job.values[i] *= value


cdef inline void multiply "ft_multiply"(void* pointer) noexcept nogil:
    cdef Products job = (<Products*>pointer)[0]
    cdef Py_ssize_t i, j, at = -1
    for j in range(job.n_regressors):
        job.out[j] = 0
    for j in range(1, job.n_regressors):
        if job.regressors[j].level == NO_LEVEL:
            job.out[j] = dot(job.cells + job.regressors[j].at, job.weighted, padded(job.n))
            continue
        if job.regressors[j].at != at:  # one pass serves all levels of a column
            at = job.regressors[j].at
            for i in range(job.n):
                job.out[<Py_ssize_t>job.cells[at + i]] += job.weighted[i]
        job.out[j] = job.out[j] / job.regressors[j].spread if job.regressors[j].spread else 0
    job.out[0] = 0


@cython.final
cdef class NodeSample:
    """`draw` its rows, and then `read` their columns. It depends on nothing but the node's rows."""

    def __cinit__(self, SumColumns columns not None, TreeRows rows not None):
        if rows.n_table_rows != columns.matrix.n_rows:
            raise ValueError("the rows are another table's")
        self.columns, self.rows = columns, rows
        self.positions, self.cells = new_array(0, "i4"), new_array(0, "f8")
        self.regressors = new_array(0, REGRESSOR)
        self.regressor_of = np.zeros(np.max(columns.n_levels, initial=1), np.int32)

    cdef int check(self, const int32_t[::1] columns, const uint8_t[::1] goes_left) except -1:
        """The arguments of a caller in Python, whose node holds all rows."""
        if not 0 < len(goes_left) == self.rows.n_rows or not (
            len(columns) and 0 <= min(columns) and max(columns) < self.columns.matrix.n_columns
        ):
            raise ValueError("the sides or the columns are another table's")
        return 0

    cdef int draw(self, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t most) except -1 nogil:
        """About `most` rows. Each class gets an equal part of them, and keeps its weight."""
        cdef Py_ssize_t i, end, size, taken, first = start, stop = start + n_rows, n_classes = 0
        cdef double total = 0, largest = 0
        while first < stop:
            first, n_classes = self.rows.class_end(first, stop), n_classes + 1
        size = padded(min(n_rows, most + n_classes))
        if size > self.positions.shape[0]:
            with gil:
                self.indices, self.weights = new_array(size, "i4"), new_array(size, "f8")
                self.spare, self.positions = new_array(size, "f8"), new_array(size, "i4")
        self.n = 0
        while start < stop:
            end = self.rows.class_end(start, stop)
            size = end - start
            taken = size if n_rows <= most else min(size, (most + n_classes - 1) // n_classes)
            for i in range(taken):
                first = start + i
                if taken < size:  # one from each stretch, unevenly in case the rows have a period
                    first = start + i * size // taken
                    first += random_below(random_bits(0, i), size // taken)
                self.positions[self.n], self.indices[self.n] = first, self.rows.indices[first]
                self.weights[self.n] = <double>size / taken
                self.n += 1
            start = end
        if self.rows.is_weighted:
            for i in range(self.n):
                largest = max(largest, self.rows.weights[self.positions[i]])
            for i in range(self.n):
                self.weights[i] *= self.rows.weights[self.positions[i]] / largest
        for i in range(self.n):
            total += self.weights[i]
        self.n_padded = padded(self.n)
        for i in range(self.n_padded):
            self.weights[i] = self.weights[i] * (self.n / total) if i < self.n else 0
        return 0

    cdef int read(self, const int32_t* columns, Py_ssize_t n_columns) except -1 nogil:
        """Makes regressors of those that a sum may take."""
        cdef Py_ssize_t j, n_regressors = 1
        cdef double fill
        cdef Regressor own = Regressor(0, 0, 0, 1, -1, 0, 0, 0)
        for j in range(n_columns):
            n_regressors += max(min(self.columns.n_levels[columns[j]], self.n), 1)
        if n_regressors > self.regressors.shape[0]:
            with gil:
                self.regressors = new_array(2 * n_regressors, REGRESSOR)
        if n_columns * self.n_padded > self.cells.shape[0]:
            with gil:
                self.cells = new_array(n_columns * self.n_padded, "f8")
        self.regressors[0], self.n_regressors, own.level = own, 1, NO_LEVEL
        for j in range(n_columns):
            own.column, fill = columns[j], self.columns.fills[columns[j]]
            if fill != fill and self.columns.n_levels[own.column] <= 0:
                continue
            self.columns.matrix.gather(own.column, &self.indices[0], self.n, &self.cells[own.at])
            if self.columns.n_levels[own.column] > 0:
                self.read_levels(own)
            elif self.standardise(&self.cells[own.at], fill, &own):
                self.regressors[self.n_regressors] = own
                self.n_regressors += 1
            own.at += self.n_padded
        return 0

    cdef void read_levels(self, Regressor first) noexcept nogil:
        cdef Py_ssize_t i, j, start = self.n_regressors
        cdef double* cells = &self.cells[first.at]
        cdef Regressor* own
        cdef int32_t level, n_levels = self.columns.n_levels[first.column]
        for i in range(self.n):
            if not 0 <= cells[i] < n_levels:
                cells[i] = 0
                continue
            level = <int32_t>cells[i]
            j = self.regressor_of[level]
            if not j:
                j = self.regressor_of[level] = self.n_regressors
                self.regressors[j] = Regressor(0, 0, 0, 1, first.column, level, 0, first.at)
                self.n_regressors += 1
            self.regressors[j].mean += self.weights[i]
            self.regressors[j].n_rows += 1
            cells[i] = j
        for j in range(start, self.n_regressors):
            own = &self.regressors[j]
            self.regressor_of[own.level], own.mean = 0, own.mean / self.n
            if MIN_LEVEL_ROWS <= own.n_rows <= self.n - MIN_LEVEL_ROWS and (
                1e-6 < own.mean < 1 - 1e-6
            ):
                own.spread = sqrt(own.mean * (1 - own.mean))

    cdef bint standardise(self, double* values, double fill, Regressor* found) noexcept nogil:
        """In place, with infinite values held to the finite range. False if they cannot be used."""
        cdef Scaling job = Scaling(values, &self.weights[0], &self.spare[0], self.n, fill, found)
        scale_on(self.rows.simd_level, &job)
        return found.spread > 0

    cdef void values_of(self, Py_ssize_t regressor, double* out) noexcept nogil:
        """Standardised, and padded."""
        cdef Regressor own = self.regressors[regressor]
        cdef const double* cells = &self.cells[own.at]
        cdef double present = (1 - own.mean) / own.spread, absent = -own.mean / own.spread
        cdef Py_ssize_t i
        for i in range(self.n):
            out[i] = cells[i] if own.level == NO_LEVEL else (
                present if cells[i] == regressor else absent
            )
        for i in range(self.n, self.n_padded):
            out[i] = 0

    cdef void correlate(self, const double* values, double* out) noexcept nogil:
        """Each regressor's weighted sum of products with these values, whose mean is 0."""
        cdef Py_ssize_t i
        for i in range(self.n_padded):
            self.spare[i] = values[i] * self.weights[i]
        cdef Products job = Products(
            &self.cells[0], &self.regressors[0], &self.spare[0], self.n, self.n_regressors, out
        )
        multiply_on(self.rows.simd_level, &job)
