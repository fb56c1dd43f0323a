"""The gains of many splits at once, and bounds on the splits between them.

Masses are shares of the node. Each loop runs over lanes and has no branch, so that it vectorises.
docs/algorithm.md derives the bounds.
"""

from libc.math cimport M_LN2, M_LOG2E, fabs, sqrt
from libc.stdint cimport int64_t, uint64_t

from fasttree._core.common.cpu cimport bits_of, from_bits
from fasttree._core.search.node_stats cimport MASS, SQUARES, SUM
from fasttree._core.common.types cimport ENTROPY, GINI

cdef double TINY = 1e-100  # stands in for the mass of an empty side


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_PATH(ft_score)
    """
    void score_on "ft_score_on"(int path, Lanes* job)


cdef struct Sides:
    double left[LANE_STRIDE]
    double right[LANE_STRIDE]


cdef void score(Lanes* lanes, int path) noexcept nogil:
    score_on(path, lanes)


cdef inline void score_lanes "ft_score"(void* job) noexcept nogil:
    cdef Lanes* lanes = <Lanes*>job
    cdef Py_ssize_t n = (lanes.n + 7) & ~7, plane, j
    cdef uint64_t left[LANE_STRIDE]  # unsigned: spare lanes hold stale sums, which may wrap
    cdef uint64_t total = 0
    cdef Sides mass
    for j in range(n):
        left[j] = 0
    for plane in range(lanes.n_masses):
        total += lanes.totals[plane]
        for j in range(n):
            left[j] += lanes.left[plane * LANE_STRIDE + j]
    convert(&mass, <amount_t*>left, total, lanes.mass_unit, n)
    if lanes.criterion == ENTROPY:
        score_entropy(lanes, &mass, n)
    elif lanes.criterion == GINI:
        score_gini(lanes, &mass, n)
    else:
        score_squared_error(lanes, &mass, n)


cdef inline void convert(
    Sides* sides, const amount_t* left, amount_t total, double unit, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        sides.left[j] = left[j] * unit
        sides.right[j] = <amount_t>(<uint64_t>total - <uint64_t>left[j]) * unit
    sides.left[n] = sides.right[n] = 0


cdef inline double log(double x) noexcept nogil:
    """Good to 1e-15, the same on every CPU, and finite at 0, so that 0 log 0 is 0."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL
    cdef uint64_t bits = <uint64_t>bits_of(x) + (one - root_half)
    cdef double exponent = from_bits(<int64_t>(bits >> 52 | 0x4330000000000000ULL)) - (
        2.0**52 + 1023
    )
    cdef double mantissa = from_bits(<int64_t>((bits & 0xFFFFFFFFFFFFFULL) + root_half))
    cdef double s = (mantissa - 1) / (mantissa + 1), z = s * s, z2 = z * z, z4 = z2 * z2
    return exponent * M_LN2 + s * (  # the series of 2 artanh(s)
        (2 + z * (2 / 3.0)) + z2 * (2 / 5.0 + z * (2 / 7.0))
        + z4 * ((2 / 9.0 + z * (2 / 11.0)) + z2 * (2 / 13.0 + z * (2 / 15.0)) + z4 * (2 / 17.0))
    )


cdef inline void score_entropy(Lanes* lanes, const Sides* mass, Py_ssize_t n) noexcept nogil:
    cdef Sides logs, cost, share, terms, curvature
    cdef double inside[LANE_STRIDE]
    cdef double moved, to_left, to_right, impurity = lanes.impurity
    cdef Py_ssize_t plane, j
    for j in range(n):
        logs.left[j], logs.right[j] = log(mass.left[j]), log(mass.right[j])
        cost.left[j], cost.right[j] = mass.left[j] * logs.left[j], mass.right[j] * logs.right[j]
    logs.right[n] = cost.right[n] = terms.left[n] = terms.right[n] = 0
    if lanes.wants_bounds:
        for j in range(n):
            inside[j] = 0
            curvature.left[j] = 1 / (mass.left[j] + mass.left[j + 1] + TINY)
            curvature.right[j] = 1 / (mass.right[j] + mass.right[j + 1] + TINY)

    for plane in range(lanes.n_masses):
        convert(&share, lanes.left + plane * LANE_STRIDE, lanes.totals[plane], lanes.mass_unit, n)
        for j in range(n):
            terms.left[j] = share.left[j] * log(share.left[j])
            terms.right[j] = share.right[j] * log(share.right[j])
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


cdef inline void score_gini(Lanes* lanes, const Sides* mass, Py_ssize_t n) noexcept nogil:
    cdef Sides inverse, purity, share, damping
    cdef double to_left, to_right, impurity = lanes.impurity
    cdef Py_ssize_t plane, j
    for j in range(n + 1):
        purity.left[j] = purity.right[j] = 0
    for j in range(n):
        inverse.left[j], inverse.right[j] = 1 / (mass.left[j] + TINY), 1 / (mass.right[j] + TINY)
    inverse.right[n] = 0
    for plane in range(lanes.n_masses):
        convert(&share, lanes.left + plane * LANE_STRIDE, lanes.totals[plane], lanes.mass_unit, n)
        for j in range(n):
            to_left, to_right = share.left[j] * inverse.left[j], share.right[j] * inverse.right[j]
            purity.left[j] += to_left * to_left
            purity.right[j] += to_right * to_right
    for j in range(n):
        lanes.gains[j] = impurity - (
            mass.left[j] * (1 - purity.left[j]) + mass.right[j] * (1 - purity.right[j])
        )
    if not lanes.wants_bounds:
        return

    for j in range(n):
        damping.left[j] = mass.left[j] / (mass.left[j + 1] + TINY)
        damping.right[j] = mass.right[j + 1] / (mass.right[j] + TINY)
        lanes.bounds[j] = impurity - (
            mass.left[j] * (1 - purity.left[j]) + mass.right[j + 1] * (1 - purity.right[j + 1])
        )
    for plane in range(lanes.n_masses):
        convert(&share, lanes.left + plane * LANE_STRIDE, lanes.totals[plane], lanes.mass_unit, n)
        # A row costs a side at least its damped squared distance from the side's class shares.
        for j in range(n):
            to_left = damping.left[j] * (1 - 2 * share.left[j] * inverse.left[j] + purity.left[j])
            to_right = damping.right[j] * (
                1 - 2 * share.right[j + 1] * inverse.right[j + 1] + purity.right[j + 1]
            )
            lanes.bounds[j] -= (share.left[j + 1] - share.left[j]) * min(to_left, to_right)


cdef inline void score_squared_error(Lanes* lanes, const Sides* mass, Py_ssize_t n) noexcept nogil:
    cdef const amount_t* masses = lanes.left + MASS * LANE_STRIDE
    cdef const amount_t* sums = lanes.left + SUM * LANE_STRIDE
    cdef const amount_t* squares = lanes.left + SQUARES * LANE_STRIDE
    cdef double mass_unit = lanes.mass_unit, sum_unit = lanes.sum_unit
    cdef double squares_unit = lanes.squares_unit, mean = lanes.totals[<int>SUM] * sum_unit
    cdef double excess[LANE_STRIDE]  # of the left sum over what the node's mean would give
    cdef double inverse[LANE_STRIDE]
    cdef double m, s, q, band, first, last, at_corners, if_fitted
    cdef Sides total
    cdef Py_ssize_t j
    convert(&total, sums, lanes.totals[<int>SUM], sum_unit, n)
    for j in range(n):
        excess[j] = fabs(total.left[j] * mass.right[j] - total.right[j] * mass.left[j])
        inverse[j] = 1 / (mass.left[j] * mass.right[j] + TINY)
        lanes.gains[j] = excess[j] * excess[j] * inverse[j]
    if not lanes.wants_bounds:
        return

    excess[n] = inverse[n] = 0
    for j in range(n):
        m = (masses[j + 1] - masses[j]) * mass_unit
        s = (sums[j + 1] - sums[j]) * sum_unit
        q = (squares[j + 1] - squares[j]) * squares_unit * (1 + 1e-13)  # both uses cancel
        band = 0.5 * sqrt(max(m * q - s * s, 0.0)) + 1e-20
        first, last = excess[j] + band, excess[j + 1] + band
        at_corners = max(first * first * inverse[j], last * last * inverse[j + 1])
        # The corners say nothing at a column's ends. This does: fit each row between exactly.
        if_fitted = (
            excess[j] * excess[j] * inverse[j] * mass.right[j]
            + excess[j + 1] * excess[j + 1] * inverse[j + 1] * mass.left[j + 1]
            + (q - mean * (2 * s - m * mean))
        )
        lanes.bounds[j] = min(at_corners, if_fitted)
