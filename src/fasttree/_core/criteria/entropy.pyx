"""Entropy, in bits.

The bound, in the terms of base.pyx: a side with class weights `v` and total weight `m` costs
`H(v) = m ln m - Σ v_c ln v_c`. Adding rows of several classes costs at least as much as adding each
class alone, summed. And each class's cost is concave in the amount added. So at best, the range's
whole weight `h_c` of class `c` joins one side, and the two sides cost at least

    H(L) + H(R) + Σ_c min(H(L + h_c) - H(L), H(R + h_c) - H(R))

This needs one logarithm that scoring the edges has not already computed. `ln(1 + x) ≥ 2x / (2 + x)`
replaces it.
"""

from libc.math cimport M_LOG2E, log2
from libc.stdint cimport int32_t

from fasttree._core.criteria.base cimport (
    LANE_STRIDE, Criterion, Lanes, Sides, or_tiny, padded_lanes, read_stat, read_weights,
    vector_log,
)
from fasttree._core.search.tally cimport (
    MAX_TALLY_WEIGHT, PAIR_COSTS, TalliedSplits, fill_pair_costs, impurity_from_ends,
    score_class_tallies,
)
from fasttree._core.search.screen cimport ADD_PAIR, Screen, rough_log2, screen_classes, weight_unit


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_score)
    FT_FOR_EACH_SIMD_LEVEL_FUSED(ft_screen)
    """
    void score_on "ft_score_on"(int simd_level, void* lanes)
    void screen_on "ft_screen_on"(int simd_level, void* screen)


cdef class Entropy(Criterion):
    def __cinit__(self, double tie):
        self.is_strictly_concave = self.scores_tallies = True

    cdef double add_class(self, double impurity, double old, double new) noexcept nogil:
        if old > 0 and new > 0:
            return old * (impurity - log2(old)) - new * log2(new)
        return impurity * old

    cdef double class_term(self, double share) noexcept nogil:
        return share * log2(share) if share > 0 else 0

    cdef double side_cost(self, double share, double terms) noexcept nogil:
        return self.class_term(share) - terms

    cdef double summed_impurity(self, double total, double weight) noexcept nogil:
        return -total * log2(total / weight) if total > 0 else 0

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
    cdef Sides weight, logs, cost, share, terms, curvature
    cdef double inside[LANE_STRIDE]
    cdef double moved, to_left, to_right, impurity = lanes.stats.impurity
    cdef Py_ssize_t stat, j, n = padded_lanes(lanes)
    read_weights(&weight, lanes)
    for j in range(n):
        logs.left[j], logs.right[j] = vector_log(weight.left[j]), vector_log(weight.right[j])
        cost.left[j], cost.right[j] = weight.left[j] * logs.left[j], weight.right[j] * logs.right[j]
    logs.right[n] = cost.right[n] = terms.left[n] = terms.right[n] = 0
    if lanes.wants_bounds:
        for j in range(n):
            inside[j] = 0
            curvature.left[j] = 1 / or_tiny(weight.left[j] + weight.left[j + 1])
            curvature.right[j] = 1 / or_tiny(weight.right[j] + weight.right[j + 1])

    for stat in range(lanes.stats.n_weights):
        read_stat(&share, lanes, stat, lanes.stats.weight_unit)
        for j in range(n):
            terms.left[j] = share.left[j] * vector_log(share.left[j])
            terms.right[j] = share.right[j] * vector_log(share.right[j])
            cost.left[j] -= terms.left[j]
            cost.right[j] -= terms.right[j]
        if lanes.wants_bounds:
            # At best, all of the class's rows between the two lanes join the side they cost less.
            for j in range(n):
                moved = share.left[j + 1] - share.left[j]
                to_left = moved * (logs.left[j] + 1 + moved * curvature.left[j]) - (
                    terms.left[j + 1] - terms.left[j]
                )
                to_right = moved * (logs.right[j + 1] + 1 + moved * curvature.right[j]) - (
                    terms.right[j] - terms.right[j + 1]
                )
                inside[j] += max(min(to_left, to_right), 0.0)

    for j in range(n):
        lanes.gains[j] = impurity - (cost.left[j] + cost.right[j]) * M_LOG2E
    if lanes.wants_bounds:
        for j in range(n):
            lanes.bounds[j] = impurity - (cost.left[j] + inside[j] + cost.right[j + 1]) * M_LOG2E


cdef double WHOLE_TERMS[MAX_TALLY_WEIGHT + 1]
for whole in range(1, MAX_TALLY_WEIGHT + 1):
    WHOLE_TERMS[whole] = whole * log2(whole)


cdef inline double whole_term(Py_ssize_t weight) noexcept nogil:
    return WHOLE_TERMS[weight]


cdef inline double whole_cost(Py_ssize_t weight, double terms) noexcept nogil:
    return WHOLE_TERMS[weight] - terms


cdef double pair_costs[PAIR_COSTS]
fill_pair_costs(pair_costs, whole_term, whole_cost)


cdef inline float rough_term(int32_t weight) noexcept nogil:
    return <float>weight * rough_log2(weight)


cdef inline float rough_cost(int32_t weight, float terms) noexcept nogil:
    return rough_term(weight) - terms


cdef inline void screen_splits(Screen screen) noexcept nogil:
    cdef double margin = 1e-4  # for the logarithm; each pair of classes rounds the sums once more
    margin += 1e-6 * screen.stats.n_weights if screen.step == ADD_PAIR else 1e-5
    screen_classes(
        screen, rough_term, rough_cost, screen.stats.impurity + margin, weight_unit(screen)
    )
