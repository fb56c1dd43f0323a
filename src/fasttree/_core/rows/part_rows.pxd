cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t

from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.common.types cimport row_t, sum_t
from fasttree._core.search.node_stats cimport add_target, fixed_weight


@cython.final
cdef class PartRows:
    cdef const row_t[::1] rows  # by position; a node is a range of positions
    cdef const int64_t[:, ::1] bounds  # by a node's number, its first position and its end
    # By the partition's row. There are labels or targets, and at most one kind of weights.
    cdef const uint16_t[::1] labels
    cdef const double[::1] targets
    cdef const uint8_t[::1] counts
    cdef const double[::1] weights
    cdef Py_ssize_t size, n_classes
    cdef bint is_regression, has_counts, has_weights

    cdef int check_nodes(self, const int64_t[:] numbers) except -1

    cdef inline double weight_at(self, row_t row) noexcept nogil:
        return self.counts[row] if self.has_counts else self.weights[row] if self.has_weights else 1

    cdef inline sum_t amount_at(self, const FixedPointScale* scale, row_t row) noexcept nogil:
        if self.has_counts and scale.is_whole:
            return self.counts[row]
        return fixed_weight(scale, self.weight_at(row))

    cdef inline void add_row(
        self, const FixedPointScale* scale, sum_t* sums, Py_ssize_t n_sums, row_t row
    ) noexcept nogil:
        """For classes, a sum after theirs counts the rows."""
        cdef double weight
        if self.is_regression:
            weight = self.weight_at(row)
            add_target(scale, sums, &self.targets[row], &weight, 0)
            return
        sums[self.labels[row]] += self.amount_at(scale, row)
        if n_sums > self.n_classes:
            sums[self.n_classes] += 1


cdef inline FixedPointScale scale_at(const double[:, ::1] scales, Py_ssize_t i) noexcept nogil:
    return FixedPointScale(
        scales[i, 0], scales[i, 1], scales[i, 2], scales[i, 3], scales[i, 4] != 0
    )
