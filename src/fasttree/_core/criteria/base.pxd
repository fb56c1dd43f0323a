cimport cython
from libc.math cimport M_LN2
from libc.stdint cimport int64_t, uint64_t

from fasttree._core.common.cpu cimport bits_of, from_bits
from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.search.node_stats cimport SQUARES, SUM, WEIGHT, NodeStats
from fasttree._core.search.tally cimport TalliedSplits
from fasttree._core.search.screen cimport Screen

cdef enum:
    LANES = 128
    LANE_STRIDE = 136  # not a power of two, so the statistics fall in different cache sets


@cython.final
cdef class Lanes:
    # Candidate splits side by side, one to a vector lane.
    cdef NodeStats stats
    cdef int n, simd_level
    cdef sum_t[:, ::1] left  # by statistic and lane: the sums of the rows on the left
    cdef bint wants_bounds
    cdef double gains[LANE_STRIDE]
    cdef double bounds[LANE_STRIDE]  # on the gain of any split between lanes j and j + 1

    cdef int reserve(self) except -1 nogil


cdef class Criterion:
    cdef readonly double tie  # gains this close are equal
    cdef readonly bint is_regression
    # Classes: whether a split inside a run of one class surely gains less than one at its ends.
    cdef bint is_strictly_concave
    cdef bint scores_tallies  # it has `score_tallies`
    cdef readonly int target_power  # the impurity grows as this power of the targets' size

    cdef double add_class(self, double impurity, double old, double new) noexcept nogil
    cdef double class_term(self, double share) noexcept nogil
    cdef double side_cost(self, double share, double terms) noexcept nogil
    cdef double impurity_of(
        self, const Node* node, double variance, const double* targets, const double* weights
    ) noexcept nogil
    cdef FixedPointScale scale_of(self, const Node* node) noexcept nogil
    cdef double gain_unit(self, const Node* node, double scale) noexcept nogil
    cdef double max_gain(self, double impurity) noexcept nogil
    cdef double summed_impurity(self, double total, double weight) noexcept nogil
    cdef double leaf_loss(self, double total, double weight, double prediction) noexcept nogil
    cdef bint allows_leaf(self, double total) noexcept nogil
    cdef void score(self, Lanes lanes) noexcept nogil
    cdef void screen(self, Screen screen) noexcept nogil
    cdef double whole_impurity(self, const Py_ssize_t* ends, Py_ssize_t n) noexcept nogil
    cdef void score_tallies(self, TalliedSplits* splits) noexcept nogil


# Tools for `score`. Their loops run over whole blocks of lanes and have no branch, so that they
# vectorise; they read through pointers, since the compiler cannot tell views apart.

cdef struct Sides:
    double left[LANE_STRIDE]
    double right[LANE_STRIDE]


cdef struct RangeSums:
    # Regression: the sums of the rows between each lane and the next.
    double weight[LANE_STRIDE]
    double sum[LANE_STRIDE]
    double squares[LANE_STRIDE]


cdef inline Py_ssize_t padded_lanes(Lanes lanes) noexcept nogil:
    return (lanes.n + 7) & ~7


cdef inline void to_sides(
    Sides* sides, const sum_t* left, sum_t total, double unit, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):  # unsigned: spare lanes hold stale sums, which may wrap
        sides.left[j] = left[j] * unit
        sides.right[j] = <sum_t>(<uint64_t>total - <uint64_t>left[j]) * unit
    sides.left[n] = sides.right[n] = 0


cdef inline void read_stat(Sides* sides, Lanes lanes, Py_ssize_t stat, double unit) noexcept nogil:
    to_sides(sides, &lanes.left[stat, 0], lanes.stats.totals[stat], unit, padded_lanes(lanes))


cdef inline void read_weights(Sides* sides, Lanes lanes) noexcept nogil:
    """Each side's share of the node's weight."""
    cdef uint64_t left[LANE_STRIDE]
    cdef uint64_t total = 0
    cdef const sum_t* sums
    cdef Py_ssize_t stat, j, n = padded_lanes(lanes)
    for j in range(n):
        left[j] = 0
    for stat in range(lanes.stats.n_weights):
        total, sums = total + lanes.stats.totals[stat], &lanes.left[stat, 0]
        for j in range(n):
            left[j] += sums[j]
    to_sides(sides, <sum_t*>left, total, lanes.stats.weight_unit, n)


cdef inline void read_steps(double* out, Lanes lanes, Py_ssize_t stat, double unit) noexcept nogil:
    cdef const uint64_t* left = <const uint64_t*>&lanes.left[stat, 0]
    cdef Py_ssize_t j
    for j in range(padded_lanes(lanes)):
        out[j] = <sum_t>(left[j + 1] - left[j]) * unit


cdef inline void read_range_sums(RangeSums* between, Lanes lanes) noexcept nogil:
    read_steps(between.weight, lanes, WEIGHT, lanes.stats.weight_unit)
    read_steps(between.sum, lanes, SUM, lanes.stats.sum_unit)
    # The squares are rounded up, since bounds subtract nearly equal numbers from them.
    read_steps(between.squares, lanes, SQUARES, lanes.stats.squares_unit * (1 + 1e-13))


cdef inline double or_tiny(double weight) noexcept nogil:
    """A weight that can be divided by, even for an empty side."""
    return weight + 1e-100


cdef inline double vector_log(double x) noexcept nogil:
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
