"""How close two float sums must be to count as equal. The reference shares these."""

import math

CLASS_SPLIT_TIE = 1e-12  # of impurity
REGRESSION_SPLIT_TIE = 1e-9  # of the node's variance, or of its absolute error
POISSON_SPLIT_TIE = 1e-12  # of the node's mean
WEIGHT_TIE = 1e-12  # of the node's weight: the majority class, the heavier child, a class's share
# Means that a monotonic constraint compares are equal within the sum of these two.
VALUE_TIE = 1e-9  # of the node's standard deviation
VALUE_ROUNDING = 1e-14  # of its mean

# Levels are ordered by keys rounded to these steps, so that equal keys stay equal.
SHARE_STEPS = 2.0**40  # in a class's share of a level
MEAN_STEPS = 2.0**32  # in a standard deviation of the node's targets

EXHAUSTIVE_LEVELS = 10  # up to here every split into two sets of levels is tried
ORDERING_CLASSES = 8  # beyond it, the levels are ordered by each of this many largest classes


def steady_gain(gain: float) -> float:
    """A gain, in the unit of its tie tolerance, without the bits that rounding errors decide.

    Those errors are absolute, so 24 bits of a small gain would keep them.
    """
    return gain if gain >= 2.0**-16 else round(gain * 2.0**40) * 2.0**-40


def split_priority(decrease: float) -> float:
    """A weighted impurity decrease rounded to 24 bits, so that equal ones tie best first."""
    mantissa, exponent = math.frexp(decrease)
    return math.ldexp(round(mantissa * 2**24), exponent - 24) if mantissa else 0.0
