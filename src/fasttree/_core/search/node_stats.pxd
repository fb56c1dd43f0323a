cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport FixedPointScale, Moments
from fasttree._core.common.types cimport row_t, sum_t

# A set of rows is summed up in statistics, of which the last is its size. Classification has the
# weight of each class that the node holds, then the size. Regression has these four.
cdef enum:
    WEIGHT
    SUM
    SQUARES
    ROWS
    REGRESSION_STATS


@cython.final
cdef class NodeStats:
    cdef bint is_regression, is_weighted
    # The size decides emptiness and `min_samples_leaf`. It is the weight, unless this is set.
    cdef bint counts_rows

    cdef double weight, impurity
    cdef Moments moments
    cdef FixedPointScale scale  # of the sums; it may be an ancestor's
    cdef Py_ssize_t n_weights, n_stats  # the first `n_weights` statistics are weights
    cdef int32_t[::1] classes  # the class of each of those
    cdef int32_t[::1] stat_of_class
    cdef row_t[::1] class_ends  # the position, in the node, at which each class's rows end
    cdef sum_t[::1] totals
    # What 1 stands for in a sum, where the node's own weight and spread are 1.
    cdef double weight_unit, sum_unit, squares_unit
    cdef double center_shift  # from the node's own center to that of `scale`, in its own spreads

    cdef void set_units(self, FixedPointScale own) noexcept nogil


cdef inline double spread_in(const FixedPointScale* scale, FixedPointScale own) noexcept nogil:
    """A node's own spread, in the units of an ancestor's scale."""
    return own.spread / scale.spread * (scale.scale / own.scale)


cdef inline sum_t fixed_weight(const FixedPointScale* scale, double weight) noexcept nogil:
    """Rounded up, so that only an empty set has no weight."""
    if scale.is_whole:
        return <int32_t>weight
    return <sum_t>(weight / scale.weight * 2.0**61) + 1


cdef inline double standardized(const FixedPointScale* scale, double target) noexcept nogil:
    return (target * scale.scale - scale.center) * (1 / scale.spread)


cdef inline double weighted_term(
    const FixedPointScale* scale, double score, double weight
) noexcept nogil:
    """What a row with this standardized target adds to SUM."""
    if scale.is_whole:
        return score * (weight * (2.0**60 / scale.weight))
    return score * (2.0**60 * (weight / scale.weight))


cdef inline void add_target(
    const FixedPointScale* scale, sum_t* sums, const double* targets, const double* weights,
    Py_ssize_t i,
) noexcept nogil:
    """Adds row `i` to the four sums. `weights` is NULL where all rows weigh the same."""
    cdef double score = standardized(scale, targets[i])
    cdef double term = weighted_term(scale, score, weights[i] if weights else 1)
    sums[<int>WEIGHT] += fixed_weight(scale, weights[i]) if weights else 1
    sums[<int>SUM] += <sum_t>term
    sums[<int>SQUARES] += <sum_t>(term * score) + 1
    sums[<int>ROWS] += 1
