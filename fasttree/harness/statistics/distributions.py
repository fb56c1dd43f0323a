"""Tails of Student's t and of the binomial.

SciPy has them, but importing it takes longer than evaluating a tree on most tables.
"""

import math
from functools import lru_cache

_TINY = 1e-300


def t_p_value(t: float, degrees: float) -> float:
    """The chance of a value further from zero than `t`."""
    return _incomplete_beta(degrees / 2, 0.5, degrees / (degrees + t * t))


@lru_cache(maxsize=256)
def t_critical(level: float, degrees: float) -> float:
    """The `t` whose two-sided p-value is `level`, by bisection. There is at least one degree."""
    low, high = 0.0, 1 / level
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if t_p_value(middle, degrees) > level else (low, middle)
    return high


def sign_p_value(wins: int, losses: int) -> float:
    """The chance that a fair coin gives a result at least as uneven."""
    if wins == losses:
        return 1.0
    return min(1.0, 2 * _incomplete_beta(max(wins, losses), min(wins, losses) + 1, 0.5))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularized incomplete beta function, as a continued fraction (DLMF 8.17.22)."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):  # the fraction converges quickly only below this point
        return 1 - _incomplete_beta(b, a, 1 - x)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    # Lentz's method, which keeps the ratios of successive numerators and of denominators.
    fraction, numerators, denominators = 1.0, 1.0, 0.0
    for step in range(1, 1_000_000):
        m = step // 2
        term = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term *= x / ((a + step - 1) * (a + step))
        numerators = (1 + term / numerators) or _TINY
        denominators = 1 / ((1 + term * denominators) or _TINY)
        fraction *= numerators * denominators
        if abs(numerators * denominators - 1) < 1e-15:
            break
    return front / fraction
