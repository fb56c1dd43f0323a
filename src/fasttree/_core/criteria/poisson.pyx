"""Half the Poisson deviance. A gain is in units of the node's mean.

A side with the share `w` of the node's weight and `s` of its sum of targets gains `s ln(s / w)`.

The bound, in the terms of base.pyx: that gain `g` is convex, so the four corners of
squared_error.pyx bound it, provided that no corner has a negative sum. In the second bound, the
range's rows gain `Σ w_i y_i ln y_i`. By Jensen's inequality that is at most `S ln(Q / S)`, so the
gain is at most

    g(L) + g(R) + S ln(Q / S)
"""

from libc.math cimport INFINITY, M_LN2, hypot, log, sqrt
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.criteria.base cimport (
    Criterion, Lanes, Sides, RangeSums, or_tiny, padded_lanes, read_stat, read_range_sums,
    read_weights, vector_log,
)
from fasttree._core.search.node_stats cimport SUM
from fasttree._core.search.screen cimport (
    WHOLE, Screen, find_top, minus, rough_log2, steps_above, whole_blocks,
)

cdef double MIN_SUM_SHARE = 1e-12  # a child with less would predict 0, at an infinite deviance


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_score)
    FT_FOR_EACH_SIMD_LEVEL_FUSED(ft_screen)
    """
    void score_on "ft_score_on"(int simd_level, void* lanes)
    void screen_on "ft_screen_on"(int simd_level, void* screen)


cdef class Poisson(Criterion):
    def __cinit__(self, double tie):
        self.is_regression, self.target_power = True, 1

    cdef double impurity_of(
        self, const Node* node, double variance, const double* targets, const double* weights
    ) noexcept nogil:
        cdef double ratio, total = 0
        cdef Py_ssize_t i
        for i in range(node.n_rows):
            ratio = targets[i] * node.moments.scale / node.moments.mean
            total += (weights[i] if weights else 1) / node.weight * (
                ratio * log(ratio) - (ratio - 1) if ratio > 0 else 1
            )
        return max(total, 0.0) * node.moments.mean / node.moments.scale

    cdef FixedPointScale scale_of(self, const Node* node) noexcept nogil:
        """Not centered, so that a side of zeros sums to exactly 0."""
        return FixedPointScale(
            node.weight, node.moments.scale, 0, hypot(node.moments.mean, node.moments.deviation),
            node.is_whole,
        )

    cdef double gain_unit(self, const Node* node, double scale) noexcept nogil:
        return node.moments.mean * (scale / node.moments.scale)

    cdef double max_gain(self, double impurity) noexcept nogil:
        return INFINITY

    cdef double summed_impurity(self, double total, double weight) noexcept nogil:
        return -total * log(total / weight) if total > 0 else 0

    cdef double leaf_loss(self, double total, double weight, double prediction) noexcept nogil:
        return prediction * weight - total * log(max(prediction, 1e-300))

    cdef bint allows_leaf(self, double total) noexcept nogil:
        return total > 0

    cdef void score(self, Lanes lanes) noexcept nogil:
        score_on(lanes.simd_level, <void*>lanes)

    cdef void screen(self, Screen screen) noexcept nogil:
        screen_on(screen.simd_level, <void*>screen)


cdef inline void score_job "ft_score"(void* lanes) noexcept nogil:
    score_lanes(<Lanes>lanes)


cdef inline void screen_job "ft_screen"(void* screen) noexcept nogil:
    screen_splits(<Screen>screen)


cdef inline double side_gain(double total, double weight) noexcept nogil:
    return total * (vector_log(total) - vector_log(or_tiny(weight)))


cdef inline double at_corners(
    Sides* total, Sides* weight, Py_ssize_t j, double band
) noexcept nogil:
    """The gain at lane `j` if up to `band` of the sum changed sides."""
    cdef double left = total.left[j], right = total.right[j]
    cdef double w_left = weight.left[j], w_right = weight.right[j]
    cdef double gain = max(
        side_gain(left + band, w_left) + side_gain(max(right - band, 0.0), w_right),
        side_gain(max(left - band, 0.0), w_left) + side_gain(right + band, w_right),
    )
    return gain if band <= min(left, right) else INFINITY


cdef inline void score_lanes(Lanes lanes) noexcept nogil:
    cdef double unit = 1.0 / max(lanes.stats.totals[<int>SUM], 1)
    cdef double to_shares = unit / lanes.stats.sum_unit
    cdef double w, s, q, band, if_fitted
    cdef Sides weight, total, gain
    cdef RangeSums between
    cdef Py_ssize_t j, n = padded_lanes(lanes)
    read_weights(&weight, lanes)
    read_stat(&total, lanes, SUM, unit)
    for j in range(n):
        gain.left[j] = side_gain(total.left[j], weight.left[j])
        gain.right[j] = side_gain(total.right[j], weight.right[j])
        lanes.gains[j] = (
            gain.left[j] + gain.right[j]
            if min(total.left[j], total.right[j]) > MIN_SUM_SHARE else -1
        )
    if not lanes.wants_bounds:
        return

    gain.right[n] = 0
    read_range_sums(&between, lanes)
    for j in range(n):
        w, s = between.weight[j], between.sum[j] * to_shares
        q = between.squares[j] * to_shares * to_shares
        band = 0.5 * sqrt(max(w * q - s * s, 0.0)) + 1e-20
        # The corners say nothing at a column's ends. This does: fit each row between exactly.
        if_fitted = gain.left[j] + gain.right[j + 1] + s * (vector_log(q) - vector_log(s))
        lanes.bounds[j] = min(
            max(at_corners(&total, &weight, j, band), at_corners(&total, &weight, j + 1, band)),
            if_fitted,
        )


cdef inline void screen_splits(Screen screen) noexcept nogil:
    """Weights were rounded down, which only raises a gain. The margin covers the sums' rounding."""
    cdef const int32_t* weights = &screen.firsts[0]
    cdef const int32_t* sums = &screen.seconds[0]
    cdef int32_t* bounds = &screen.bounds[0]
    cdef int32_t total_weight = screen.first_total, total = screen.second_total, rest
    if total < 1024 * screen.n_rounded:
        screen.pass_all()
        return
    cdef float unit = M_LN2 / total, offset = log(<double>WHOLE / total)
    cdef float margin = 1e-4 + 200.0 * screen.n_rounded / total
    cdef Py_ssize_t i
    for i in range(whole_blocks(screen.n)):
        rest = minus(total, sums[i])
        bounds[i] = steps_above(max(<float>0, offset + margin + unit * (
            sums[i] * (rough_log2(sums[i]) - rough_log2(weights[i]))
            + rest * (rough_log2(rest) - rough_log2(minus(total_weight, weights[i])))
        )))
        # A side whose weight was rounded away has no bound.
        if (weights[i] == 0) | (weights[i] == total_weight):
            bounds[i] = steps_above(64)
    find_top(screen)
