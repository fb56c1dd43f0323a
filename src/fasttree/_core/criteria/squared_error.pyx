"""Squared error. A gain is a share of the node's variance.

The bound, in the terms of base.pyx: the gain is `E² / (m_left m_right)`, where `E` is how far the
left side's sum of targets exceeds what the node's mean would give. Let the range's targets have the
weighted sum `S` and sum of squares `Q`. Plot the left sum against the left weight as the split
moves through the range. By the Cauchy-Schwarz inequality, it stays within `sqrt(kQ - S²) / 2` of
the straight line between the two edges. The gain is convex in the sum and the weight, so its
highest value in that band is at one of the four corners.

At a column's ends one side is empty, and a corner's gain is infinite. There a second bound serves:
no split gains more than giving `L`, `R` and each row of the range a leaf of its own.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from fasttree._core.common.cpu cimport bits_of, from_bits
from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.criteria.base cimport (
    LANE_STRIDE, Criterion, Lanes, Sides, RangeSums, or_tiny, padded_lanes, read_stat,
    read_range_sums, read_weights,
)
from fasttree._core.search.node_stats cimport SUM
from fasttree._core.search.tally cimport (
    SUM_BITS, TALLY_BLOCK, TalliedSplits, tallied_sum, tallied_weight,
)
from fasttree._core.search.screen cimport WHOLE, Screen, find_top, minus, steps_above, whole_blocks


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_score)
    FT_FOR_EACH_SIMD_LEVEL(ft_score_tallies)
    FT_FOR_EACH_SIMD_LEVEL_FUSED(ft_screen)
    """
    void score_on "ft_score_on"(int simd_level, void* lanes)
    void score_tallies_on "ft_score_tallies_on"(int simd_level, TalliedSplits* splits)
    void screen_on "ft_screen_on"(int simd_level, void* screen)


cdef class SquaredError(Criterion):
    def __cinit__(self, double tie):
        self.is_regression, self.scores_tallies, self.target_power = True, True, 2

    cdef double impurity_of(
        self, const Node* node, double variance, const double* targets, const double* weights
    ) noexcept nogil:
        return variance / node.moments.scale / node.moments.scale

    cdef FixedPointScale scale_of(self, const Node* node) noexcept nogil:
        return FixedPointScale(
            node.weight, node.moments.scale, node.moments.mean, node.moments.deviation,
            node.is_whole,
        )

    cdef double gain_unit(self, const Node* node, double scale) noexcept nogil:
        cdef double deviation = node.moments.deviation * (scale / node.moments.scale)
        return deviation * deviation

    cdef double max_gain(self, double impurity) noexcept nogil:
        return 1

    cdef double summed_impurity(self, double total, double weight) noexcept nogil:
        return -total * total / weight

    cdef double leaf_loss(self, double total, double weight, double prediction) noexcept nogil:
        return prediction * (prediction * weight - 2 * total)

    cdef void score(self, Lanes lanes) noexcept nogil:
        score_on(lanes.simd_level, <void*>lanes)

    cdef void screen(self, Screen screen) noexcept nogil:
        screen_on(screen.simd_level, <void*>screen)

    cdef void score_tallies(self, TalliedSplits* splits) noexcept nogil:
        score_tallies_on(splits.simd_level, splits)


cdef inline void score_job "ft_score"(void* lanes) noexcept nogil:
    score_lanes(<Lanes>lanes)


cdef inline void screen_job "ft_screen"(void* screen) noexcept nogil:
    screen_splits(<Screen>screen)


cdef inline void score_lanes(Lanes lanes) noexcept nogil:
    cdef double mean = lanes.stats.totals[<int>SUM] * lanes.stats.sum_unit
    cdef double excess[LANE_STRIDE]  # of the left sum over what the node's mean would give
    cdef double inverse[LANE_STRIDE]
    cdef double w, s, q, band, first, last, at_corners, if_fitted
    cdef Sides weight, total
    cdef RangeSums between
    cdef Py_ssize_t j, n = padded_lanes(lanes)
    read_weights(&weight, lanes)
    read_stat(&total, lanes, SUM, lanes.stats.sum_unit)
    for j in range(n):
        excess[j] = fabs(total.left[j] * weight.right[j] - total.right[j] * weight.left[j])
        inverse[j] = 1 / or_tiny(weight.left[j] * weight.right[j])
        lanes.gains[j] = excess[j] * excess[j] * inverse[j]
    if not lanes.wants_bounds:
        return

    excess[n] = inverse[n] = 0
    read_range_sums(&between, lanes)
    for j in range(n):
        w, s, q = between.weight[j], between.sum[j], between.squares[j]
        band = 0.5 * sqrt(max(w * q - s * s, 0.0)) + 1e-20
        first, last = excess[j] + band, excess[j + 1] + band
        at_corners = max(first * first * inverse[j], last * last * inverse[j + 1])
        # The corners say nothing at a column's ends. This does: fit each row between exactly.
        if_fitted = (
            excess[j] * excess[j] * inverse[j] * weight.right[j]
            + excess[j + 1] * excess[j + 1] * inverse[j + 1] * weight.left[j + 1]
            + (q - mean * (2 * s - w * mean))
        )
        lanes.bounds[j] = min(at_corners, if_fitted)


cdef inline void score_tallies_job "ft_score_tallies"(void* pointer) noexcept nogil:
    cdef TalliedSplits splits = (<TalliedSplits*>pointer)[0]
    cdef double total = splits.weight, mean = tallied_sum(splits.total) / total, left, excess
    cdef double unit = (total / 2.0**SUM_BITS)**2, least = splits.min_weight
    cdef double gain
    cdef int64_t top = -1  # as bits, whose maximum vectorises
    cdef Py_ssize_t j
    for j in range((splits.n + TALLY_BLOCK - 1) & -<Py_ssize_t>TALLY_BLOCK):
        left = tallied_weight(splits.sums[j])
        excess = tallied_sum(splits.sums[j]) - left * mean
        gain = excess * excess * unit / (left * (total - left))
        splits.gains[j] = gain = gain if min(left, total - left) >= least else -1
        top = max(top, bits_of(gain))
    if top >= 0:
        (<TalliedSplits*>pointer).top = max(splits.top, from_bits(top))


cdef inline void screen_splits(Screen screen) noexcept nogil:
    cdef const int32_t* weights = &screen.firsts[0]
    cdef const int32_t* sums = &screen.seconds[0]
    cdef int32_t* bounds = &screen.bounds[0]
    cdef int32_t total_weight = screen.first_total, total = screen.second_total
    cdef float unit = 1.0 / WHOLE, rounding = 1e-6 + 6.0 * screen.n_rounded / WHOLE
    cdef float left, right, excess
    cdef Py_ssize_t i
    for i in range(whole_blocks(screen.n)):
        left, right = weights[i] * unit, minus(total_weight, weights[i]) * unit
        excess = sums[i] * unit * right - minus(total, sums[i]) * unit * left
        excess = max(excess, -excess) + rounding
        bounds[i] = steps_above(
            excess * excess / max(left * right * <float>0.99999, <float>1e-30)
        )
    find_top(screen)
