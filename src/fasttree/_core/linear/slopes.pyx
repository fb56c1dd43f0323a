"""Fits a straight line along the values that a node splits, and leaves its rows the residuals."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from fasttree._core.common.cpu cimport bits_of, from_bits, in_order
from fasttree._core.linear.algebra cimport BLOCK, single
from fasttree._core.linear.term cimport slope_part

cdef double PRIOR_ROWS = 2  # a slope is shrunk as if so many more rows showed none
cdef double LARGEST = 1e280  # of a target or a slope's part, so that no path's sum overflows


cdef struct Line:
    const double* values
    double* targets
    const double* weights  # NULL for 1 each
    const Node* node
    Slope slope


cdef struct Sums:
    # Of the weight, and of that times x, x squared, y, and x times y; BLOCK rows side by side.
    double weight[BLOCK]
    double x[BLOCK]
    double xx[BLOCK]
    double y[BLOCK]
    double xy[BLOCK]


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_fit_line)
    """
    void fit_line_on "ft_fit_line_on"(int simd_level, Line* line)


cdef Slope take_out_slope(TreeRows rows, const Node* node, const double* values) noexcept nogil:
    """Its weight is 0 if there is none. Only finite values fit it, and missing ones get no part."""
    cdef Line line = Line(
        values, rows.targets_from(node.start), rows.weights_from(node.start), node,
        Slope(0, 0, 0, 0),
    )
    fit_line_on(rows.simd_level, &line)
    return line.slope


cdef inline void add_row(
    Sums* sums, Py_ssize_t k, double x, double y, double weight
) noexcept nogil:
    weight = weight if x - x == 0 else 0
    x = x if x - x == 0 else 0
    sums.weight[k] += weight
    sums.x[k] += weight * x
    sums.xx[k] += weight * x * x
    sums.y[k] += weight * y
    sums.xy[k] += weight * x * y


cdef inline double total_of(const double* parts) noexcept nogil:
    return ((parts[0] + parts[4]) + (parts[2] + parts[6])) + (
        (parts[1] + parts[5]) + (parts[3] + parts[7])
    )


cdef inline void fit_line "ft_fit_line"(void* pointer) noexcept nogil:
    cdef Line line = (<Line*>pointer)[0]
    cdef Py_ssize_t i, k, block, n = line.node.n_rows
    cdef int64_t key, is_finite, lowest = INT64_MAX, highest = INT64_MIN
    cdef Sums sums
    for i in range(n):
        key = in_order(bits_of(line.values[i]))
        is_finite = -<int64_t>(fabs(line.values[i]) < INFINITY)
        lowest = min(lowest, key & is_finite | INT64_MAX & ~is_finite)
        highest = max(highest, key & is_finite | INT64_MIN & ~is_finite)
    cdef double low = from_bits(in_order(lowest)) + 0.0, high = from_bits(in_order(highest)) + 0.0
    if not 1 / LARGEST < high - low < LARGEST:
        return

    # x runs from 0 to 1, y is the target's distance from the mean, and the weights add up to 1.
    cdef double x_unit = 1 / (high - low), share = 1 / line.node.weight
    cdef double scale = line.node.moments.scale, mean = line.node.moments.mean
    for k in range(BLOCK):
        sums.weight[k] = sums.x[k] = sums.xx[k] = sums.y[k] = sums.xy[k] = 0
    for block in range(n // BLOCK):
        for k in range(BLOCK):
            i = block * BLOCK + k
            add_row(
                &sums, k, (line.values[i] - low) * x_unit, line.targets[i] * scale - mean,
                line.weights[i] * share if line.weights else share,
            )
    for i in range(n - n % BLOCK, n):
        add_row(
            &sums, i % BLOCK, (line.values[i] - low) * x_unit, line.targets[i] * scale - mean,
            line.weights[i] * share if line.weights else share,
        )
    cdef double weight = total_of(sums.weight), x = total_of(sums.x) / weight
    cdef double scatter = total_of(sums.xx) - weight * x * x
    cdef double rise = (total_of(sums.xy) - x * total_of(sums.y)) / scatter / scale
    cdef Slope slope = Slope(
        single(rise * (n / (n + PRIOR_ROWS)) * x_unit), min(low + x * (high - low), high), low, high
    )
    if not (scatter > 1e-12 and max(fabs(rise), fabs(mean / scale), fabs(slope.weight)) < LARGEST):
        return
    for i in range(n):
        line.targets[i] -= slope_part(slope, line.values[i])
    (<Line*>pointer).slope = slope
