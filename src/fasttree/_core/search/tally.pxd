# With whole weights, all the sums of a small node's rows fit one 64-bit word, a *tally*. So one
# addition moves a row to the left side, and a few look-ups give a split's exact gain.
#
# Each class has a field that is just wide enough for its total. With totals of 5 and 2, a row of
# the second class that weighs 1 is 0b01_000. In regression, the weight lies below the sum of the
# standardized targets.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from fasttree._core.common.cpu cimport from_bits

ctypedef uint64_t tally_t

cdef enum:
    WEIGHT_BITS = 12
    MAX_TALLY_WEIGHT = (1 << WEIGHT_BITS) - 1
    MAX_TALLY_CLASSES = 32
    # The first class gets at least this many bits. If two classes need no more each, a side's
    # tally is an index into a table of its costs.
    PAIR_BITS = 6
    PAIR_COSTS = 1 << 2 * PAIR_BITS
    SUM_BITS = 50  # a sum's precision, where the node's weight and spread are 1
    TALLY_BLOCK = 8  # loops may run over whole blocks


cdef struct TalliedSplits:
    # Of the node:
    tally_t total
    Py_ssize_t weight, n_classes
    Py_ssize_t min_weight  # of a side; a lighter one gets the gain -1
    double impurity
    uint8_t widths[MAX_TALLY_CLASSES]
    bint is_pair
    int simd_level
    # Of the splits to score. Neither side is empty, but in the rest of the last block.
    const tally_t* sums  # of the left sides
    double* gains
    Py_ssize_t n
    double top  # scoring raises it to the highest gain


cdef inline double tallied_weight(tally_t sums) noexcept nogil:
    """Regression. Setting the bits of a float vectorises on every CPU, unlike a conversion."""
    return from_bits(<int64_t>(sums & MAX_TALLY_WEIGHT | 0x4330000000000000ULL)) - 2.0**52


cdef inline double tallied_sum(tally_t sums) noexcept nogil:
    return from_bits(<int64_t>(sums >> WEIGHT_BITS ^ 0x4338000000000000ULL)) - 1.5 * 2.0**52


# A tool for `Criterion.score_tallies`.

ctypedef double (*whole_term_t)(Py_ssize_t weight) noexcept nogil
ctypedef double (*whole_cost_t)(Py_ssize_t weight, double terms) noexcept nogil


cdef inline double impurity_from_ends(
    const Py_ssize_t* ends, Py_ssize_t n, whole_term_t term, whole_cost_t cost
) noexcept nogil:
    cdef double terms = term(ends[0])
    cdef Py_ssize_t stat
    for stat in range(1, n):
        terms += term(ends[stat] - ends[stat - 1])
    return cost(ends[n - 1], terms) / ends[n - 1]


cdef inline double score_fields(
    const TalliedSplits* splits, whole_term_t term, whole_cost_t cost, Py_ssize_t n_classes,
    Py_ssize_t least,
) noexcept nogil:
    cdef double left_terms, right_terms, gain, unit = 1.0 / splits.weight, top = splits.top
    cdef Py_ssize_t j, stat, weight, total = splits.weight
    cdef tally_t left, right, mask
    for j in range(splits.n):
        left, right = splits.sums[j], splits.total - splits.sums[j]
        weight, left_terms, right_terms = 0, -0.0, -0.0
        for stat in range(n_classes - 1):
            mask = (<tally_t>1 << splits.widths[stat]) - 1
            weight += left & mask
            left_terms += term(left & mask)
            right_terms += term(right & mask)
            left, right = left >> splits.widths[stat], right >> splits.widths[stat]
        weight += left
        gain = splits.impurity - unit * (
            cost(weight, left_terms + term(left)) + cost(total - weight, right_terms + term(right))
        )
        splits.gains[j] = gain = -1 if least > 1 and min(weight, total - weight) < least else gain
        top = max(top, gain)
    return top


cdef inline void fill_pair_costs(
    double* costs, whole_term_t term, whole_cost_t cost
) noexcept nogil:
    cdef Py_ssize_t sums, first, second
    for sums in range(1, PAIR_COSTS):
        first, second = sums % (1 << PAIR_BITS), sums >> PAIR_BITS
        costs[sums] = cost(first + second, term(first) + term(second))


cdef inline void score_class_tallies(
    TalliedSplits* shared, whole_term_t term, whole_cost_t cost, const double* pair_costs
) noexcept nogil:
    """A side's weight times its impurity is `cost(weight, sum of each class's term)`.

    Constant arguments give the usual cases a loop without branches.
    """
    cdef TalliedSplits splits = shared[0]
    cdef double gain, unit = 1.0 / splits.weight
    cdef Py_ssize_t j
    if splits.min_weight > 1 or splits.n_classes > 3:
        splits.top = score_fields(&splits, term, cost, splits.n_classes, splits.min_weight)
    elif splits.n_classes == 3:
        splits.top = score_fields(&splits, term, cost, 3, 1)
    elif not splits.is_pair:
        splits.top = score_fields(&splits, term, cost, 2, 1)
    else:
        for j in range(splits.n):
            splits.gains[j] = gain = splits.impurity - unit * (
                pair_costs[splits.sums[j]] + pair_costs[splits.total - splits.sums[j]]
            )
            splits.top = max(splits.top, gain)
    shared.top = splits.top
