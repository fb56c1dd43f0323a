from fasttree._core.common.types cimport Criterion, amount_t

cdef enum:
    LANES = 128
    LANE_STRIDE = 136  # not a power of two, so the planes fall in different cache sets


cdef struct Lanes:
    # Lane j is a split: `left[plane * LANE_STRIDE + j]` sums the rows on its left.
    Criterion criterion
    int n
    Py_ssize_t n_masses
    amount_t* left
    const amount_t* totals
    double mass_unit
    double sum_unit
    double squares_unit
    double impurity
    bint wants_bounds
    double gains[LANE_STRIDE]
    double bounds[LANE_STRIDE]  # on the gain of any split between lanes j and j + 1


cdef void score(Lanes* lanes, int path) noexcept nogil
