"""What each row adds to a node's sums, for a caller in Python."""

from libc.stdint cimport int64_t

from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.search.node_stats cimport REGRESSION_STATS, ROWS, add_target, fixed_weight

import numpy as np


def weight_amounts(tuple units, const double[::1] weights not None):
    """A (rows, 1) array of the weights in these units, which `scale_of` gives."""
    cdef FixedPointScale scale = FixedPointScale(units[0], units[1], units[2], units[3], False)
    cdef int64_t[:, ::1] amounts = np.empty((weights.shape[0], 1), np.int64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(weights.shape[0]):
            amounts[i, 0] = fixed_weight(&scale, weights[i])
    return amounts.base


def target_amounts(tuple units, const double[::1] targets not None, const double[::1] weights):
    """Each row's statistics for regression, less the last, which counts rows."""
    if weights is not None and weights.shape[0] != targets.shape[0]:
        raise ValueError("there must be one weight for each target")
    cdef FixedPointScale scale = FixedPointScale(units[0], units[1], units[2], units[3], False)
    cdef int64_t[:, ::1] amounts = np.empty((targets.shape[0], <int>ROWS), np.int64)
    cdef int64_t sums[REGRESSION_STATS]
    cdef Py_ssize_t i, stat
    cdef bint is_weighted = weights is not None
    with nogil:
        for i in range(targets.shape[0]):
            sums[:] = [0, 0, 0, 0]
            add_target(&scale, sums, &targets[i], &weights[i] if is_weighted else NULL, 0)
            for stat in range(<int>ROWS):
                amounts[i, stat] = sums[stat]
    return amounts.base
