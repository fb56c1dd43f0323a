"""The Gini index.

The bound, in the terms of base.pyx: write a row of class `c` as the unit vector `e_c`. A side's
cost `G` is then the sum of its rows' squared distances from its class shares `p`. Rows that weigh
at most `k`, and join a side of weight `m`, add at least `m / (m + k)` of their squared distances
from its old shares. So the two sides cost at least

    G(L) + G(R) + Σ_c h_c min(m_L / (m_L + k) |e_c - p_L|², m_R / (m_R + k) |e_c - p_R|²)
"""

from libc.stdint cimport int32_t

from fasttree._core.criteria.base cimport (
    Criterion, Lanes, Sides, or_tiny, padded_lanes, read_stat, read_weights,
)
from fasttree._core.search.tally cimport (
    PAIR_COSTS, TalliedSplits, fill_pair_costs, impurity_from_ends, score_class_tallies,
)
from fasttree._core.search.screen cimport ADD_PAIR, Screen, screen_classes, weight_unit


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_score)
    FT_FOR_EACH_SIMD_LEVEL_FUSED(ft_screen)
    """
    void score_on "ft_score_on"(int simd_level, void* lanes)
    void screen_on "ft_screen_on"(int simd_level, void* screen)


cdef class Gini(Criterion):
    def __cinit__(self, double tie):
        self.is_strictly_concave = self.scores_tallies = True

    cdef double add_class(self, double impurity, double old, double new) noexcept nogil:
        return old * (old * impurity + 2 * new)

    cdef double class_term(self, double share) noexcept nogil:
        return share * share

    cdef double side_cost(self, double share, double terms) noexcept nogil:
        return max(share - terms / or_tiny(share), 0.0)

    cdef double summed_impurity(self, double total, double weight) noexcept nogil:
        return total * (1 - total / weight)

    cdef void score(self, Lanes lanes) noexcept nogil:
        score_on(lanes.simd_level, <void*>lanes)

    cdef void screen(self, Screen screen) noexcept nogil:
        screen_on(screen.simd_level, <void*>screen)

    cdef double whole_impurity(self, const Py_ssize_t* ends, Py_ssize_t n) noexcept nogil:
        return impurity_from_ends(ends, n, whole_term, whole_cost)

    cdef void score_tallies(self, TalliedSplits* splits) noexcept nogil:
        score_class_tallies(splits, whole_term, whole_cost, pair_costs)


cdef inline void score_job "ft_score"(void* lanes) noexcept nogil:
    score_lanes(<Lanes>lanes)


cdef inline void screen_job "ft_screen"(void* screen) noexcept nogil:
    screen_splits(<Screen>screen)


cdef inline void score_lanes(Lanes lanes) noexcept nogil:
    cdef Sides weight, inverse, purity, share, damping
    cdef double to_left, to_right, impurity = lanes.stats.impurity
    cdef Py_ssize_t stat, j, n = padded_lanes(lanes)
    read_weights(&weight, lanes)
    for j in range(n + 1):
        purity.left[j] = purity.right[j] = 0
    for j in range(n):
        inverse.left[j] = 1 / or_tiny(weight.left[j])
        inverse.right[j] = 1 / or_tiny(weight.right[j])
    inverse.right[n] = 0
    for stat in range(lanes.stats.n_weights):
        read_stat(&share, lanes, stat, lanes.stats.weight_unit)
        for j in range(n):
            to_left, to_right = share.left[j] * inverse.left[j], share.right[j] * inverse.right[j]
            purity.left[j] += to_left * to_left
            purity.right[j] += to_right * to_right
    for j in range(n):
        lanes.gains[j] = impurity - (
            weight.left[j] * (1 - purity.left[j]) + weight.right[j] * (1 - purity.right[j])
        )
    if not lanes.wants_bounds:
        return

    for j in range(n):
        damping.left[j] = weight.left[j] / or_tiny(weight.left[j + 1])
        damping.right[j] = weight.right[j + 1] / or_tiny(weight.right[j])
        lanes.bounds[j] = impurity - (
            weight.left[j] * (1 - purity.left[j]) + weight.right[j + 1] * (1 - purity.right[j + 1])
        )
    for stat in range(lanes.stats.n_weights):
        read_stat(&share, lanes, stat, lanes.stats.weight_unit)
        # A row costs a side at least its damped squared distance from the side's class shares.
        for j in range(n):
            to_left = damping.left[j] * (1 - 2 * share.left[j] * inverse.left[j] + purity.left[j])
            to_right = damping.right[j] * (
                1 - 2 * share.right[j + 1] * inverse.right[j + 1] + purity.right[j + 1]
            )
            lanes.bounds[j] -= (share.left[j + 1] - share.left[j]) * min(to_left, to_right)


cdef inline double whole_term(Py_ssize_t weight) noexcept nogil:
    return weight * weight


cdef inline double whole_cost(Py_ssize_t weight, double terms) noexcept nogil:
    return weight - terms / weight


cdef double pair_costs[PAIR_COSTS]
fill_pair_costs(pair_costs, whole_term, whole_cost)


cdef inline float rough_term(int32_t weight) noexcept nogil:
    return <float>weight * <float>weight


cdef inline float rough_cost(int32_t weight, float terms) noexcept nogil:
    """Less the side's weight. What is left is small with many classes, and so is its rounding."""
    return -terms / <float>max(weight, 1)


cdef inline void screen_splits(Screen screen) noexcept nogil:
    cdef double unit = weight_unit(screen), margin = 1e-6
    if screen.step == ADD_PAIR:  # each pair of classes rounds the sums once more
        margin += 1e-7 * screen.stats.n_weights
    screen_classes(
        screen, rough_term, rough_cost, screen.stats.impurity - screen.total_weight * unit + 1e-12,
        unit * (1 + margin),
    )
