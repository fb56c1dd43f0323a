"""What each row of a small node adds to a tally, which search/tally.pxd describes."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport bit_length, bits_of
from fasttree._core.common.node cimport FixedPointScale, Moments
from fasttree._core.search.node_stats cimport REGRESSION_STATS, ROWS, SQUARES, SUM, WEIGHT
from fasttree._core.search.tally cimport (
    MAX_TALLY_CLASSES, MAX_TALLY_WEIGHT, SUM_BITS, PAIR_BITS, PAIR_COSTS, WEIGHT_BITS,
)


cdef enum:
    FEW_ROWS = 8


cdef struct Targets:
    # The arguments of the inner loop.
    const double* targets
    const double* weights
    Py_ssize_t n
    Moments moments
    double unit
    tally_t* amounts
    tally_t total


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_tally_targets)
    """
    void tally_targets_on "ft_tally_targets_on"(int simd_level, Targets* job)


cdef inline tally_t rounded(double number) noexcept nogil:
    """The addition rounds it, and leaves it in the low bits."""
    return bits_of(number + 1.5 * 2.0**52) - bits_of(1.5 * 2.0**52)


cdef inline void tally_targets "ft_tally_targets"(void* pointer) noexcept nogil:
    cdef Targets job = (<Targets*>pointer)[0]
    cdef double weight, offset
    cdef Py_ssize_t i
    for i in range(job.n):
        weight = job.weights[i] if job.weights else 1
        offset = job.targets[i] * job.moments.scale - job.moments.mean
        job.amounts[i] = (rounded(offset * weight * job.unit) << WEIGHT_BITS) + rounded(weight)
        job.total += job.amounts[i]
    (<Targets*>pointer).total = job.total


@cython.final
cdef class Tallies:
    """For rows with whole weights."""

    def __cinit__(self, TreeRows rows not None, int simd_level):
        self.rows, self.splits.simd_level = rows, simd_level
        self.amounts = new_array(MAX_TALLY_WEIGHT, "u8")

    cdef bint load(self, const Node* node) noexcept nogil:
        """Sets the amounts, and describes the node in `splits`. False if its sums do not fit."""
        if node.weight > MAX_TALLY_WEIGHT:
            return False
        self.splits.weight, self.splits.impurity = <Py_ssize_t>node.weight, node.impurity
        if not self.rows.is_regression:
            return self.load_few_classes(node) or self.load_classes(node)
        cdef Targets job = Targets(
            self.rows.targets_from(node.start), self.rows.weights_from(node.start), node.n_rows,
            node.moments, 2.0**SUM_BITS / (node.moments.deviation * node.weight),
            &self.amounts[0], 0,
        )
        if node.n_rows < FEW_ROWS:
            tally_targets(&job)
        else:
            tally_targets_on(self.splits.simd_level, &job)
        self.splits.total = job.total
        return True

    cdef bint load_few_classes(self, const Node* node) noexcept nogil:
        """In one pass, where each class can have a field of PAIR_BITS."""
        if not (0 < node.n_classes <= 64 // PAIR_BITS and node.weight < 1 << PAIR_BITS):
            return False
        cdef const double* weights = self.rows.weights_from(node.start)
        cdef const int32_t* labels = &self.rows.labels[node.start]
        cdef tally_t* amounts = &self.amounts[0]
        cdef tally_t total = 0
        cdef int32_t label = labels[0]
        cdef Py_ssize_t i, shift = 0
        for i in range(node.n_rows):
            shift, label = shift + PAIR_BITS * (labels[i] != label), labels[i]
            amounts[i] = (<tally_t><Py_ssize_t>weights[i] if weights else 1ULL) << shift
            total += amounts[i]
        memset(self.splits.widths, PAIR_BITS, MAX_TALLY_CLASSES)
        self.splits.total, self.splits.n_classes = total, node.n_classes
        self.splits.is_pair = node.n_classes == 2
        return True

    cdef bint load_classes(self, const Node* node) noexcept nogil:
        cdef const double* weights = self.rows.weights_from(node.start)
        cdef tally_t* amounts = &self.amounts[0]
        cdef tally_t weight, class_total, total = 0
        cdef Py_ssize_t i, stop, start = 0, stat = 0, shift = 0, n = node.n_rows
        cdef int width, least = PAIR_BITS
        while start < n:
            if shift >= 64 or stat == MAX_TALLY_CLASSES:
                return False
            stop = self.rows.class_end(node.start + start, node.start + n) - node.start
            class_total = 0
            for i in range(start, stop):
                weight = <int32_t>weights[i] if weights else 1
                amounts[i] = weight << shift
                class_total += weight
            self.splits.widths[stat] = width = max(bit_length(class_total), least)
            total += class_total << shift
            start, shift, stat, least = stop, shift + width, stat + 1, 0
        self.splits.total, self.splits.n_classes = total, stat
        self.splits.is_pair = self.splits.widths[0] == PAIR_BITS and total < PAIR_COSTS
        return shift <= 64

    cdef void lay_out(self, NodeStats stats) noexcept nogil:
        """Says which statistics the loaded node has."""
        stats.n_weights = 1 if stats.is_regression else self.splits.n_classes
        stats.n_stats = REGRESSION_STATS if stats.is_regression else stats.n_weights + 1

    cdef void describe(self, const Node* node, NodeStats stats) noexcept nogil:
        """After `lay_out`, describes the loaded node in the units of `spread`."""
        cdef FixedPointScale scale = self.rows.criterion.scale_of(node)
        stats.weight, stats.impurity = node.weight, node.impurity
        stats.moments, stats.scale = node.moments, scale
        self.spread(self.splits.total, &stats.totals[0])
        stats.set_units(scale)

    cdef void spread(self, tally_t tally, sum_t* sums) noexcept nogil:
        """As the statistics of `NodeStats`. The weight stands in for the size."""
        cdef Py_ssize_t stat
        cdef sum_t weight = 0
        if self.rows.is_regression:
            sums[<int>WEIGHT] = sums[<int>ROWS] = tally & MAX_TALLY_WEIGHT
            sums[<int>SUM] = (<int64_t>tally >> WEIGHT_BITS) * (1 << 60 - SUM_BITS)
            sums[<int>SQUARES] = 0
            return
        for stat in range(self.splits.n_classes):
            sums[stat] = tally & (<tally_t>1 << self.splits.widths[stat]) - 1
            tally, weight = tally >> self.splits.widths[stat], weight + sums[stat]
        sums[self.splits.n_classes] = weight
