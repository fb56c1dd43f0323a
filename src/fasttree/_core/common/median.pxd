# The weighted median of targets that are in ascending order.

from libc.math cimport fabs

from fasttree._core.common.types cimport row_t


cdef struct Spread:
    double weight
    double median
    double error  # the mean distance from the median


cdef inline double halfway(double low, double high) noexcept nogil:
    return low if low == high else low / 2 + high / 2


cdef inline Spread spread_of(
    const double* targets, const double* weights, const row_t* positions, Py_ssize_t n, double tie
) noexcept nogil:
    """Of `n` rows, at least one. `positions` is NULL for the first, and `weights` for equal ones.

    Where the weight divides equally between two targets, within `tie`, the median is halfway.
    """
    cdef Py_ssize_t i, at, lower = (n - 1) // 2, upper = n // 2
    cdef double below = 0, total = n, error = 0, median
    if weights:
        total = 0
        for i in range(n):
            total += weights[positions[i] if positions else i]
        for lower in range(n):
            below += weights[positions[lower] if positions else lower]
            if below >= total * (0.5 - tie):
                break
        upper = lower
        while below <= total * (0.5 + tie) and upper < n - 1:
            upper += 1
            below += weights[positions[upper] if positions else upper]
    if positions:
        lower, upper = positions[lower], positions[upper]
    median = halfway(targets[lower], targets[upper])
    for i in range(n):  # in halves, since a distance may overflow
        at = positions[i] if positions else i
        error += (weights[at] if weights else 1) / total * fabs(targets[at] / 2 - median / 2)
    return Spread(total, median, 2 * error)
