"""Numbers with as many digits as a reader can use."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial

from fasttree.metrics.scorer import Scorer

_DIGITS, _MAX_DIGITS = 3, 7


def score_speller(scorer: Scorer, pairs: Iterable[tuple[float, float]]) -> Callable[[float], str]:
    """Three digits, or as many more as tell the two scores of each pair apart."""
    is_bounded = math.isfinite(scorer.bounds[1])
    spell = percentage if scorer.in_percent else _decimals if is_bounded else significant
    pairs = [(a, b) for a, b in pairs if spell(a, _MAX_DIGITS) != spell(b, _MAX_DIGITS)]
    enough = (
        digits
        for digits in range(_DIGITS, _MAX_DIGITS)
        if all(spell(a, digits) != spell(b, digits) for a, b in pairs)
    )
    return partial(spell, digits=next(enough, _MAX_DIGITS))


def percentage(share: float, digits: int = _DIGITS) -> str:
    """It has more digits where it would pass for none or all."""
    if not abs(share) < 10:
        return significant(100 * share, digits) + "%" * math.isfinite(share)
    decimals = digits - 2
    while (near := round(100 * share, decimals)) in (0, 100) and abs(100 * share - near) > 1e-7:
        decimals += 1
    return f"{100 * share:z.{decimals}f}%"


def significant(value: float, digits: int = _DIGITS) -> str:
    if math.isnan(value):
        return "undefined"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    return f"{Decimal(f'{value:.{digits - 1}e}'):,f}"


def to_digits_of(usual: float, value: float) -> str:
    """With the decimals that `usual` would get, so that a column lines up."""
    if not 1e-4 <= usual < 10**_DIGITS:
        return significant(value)
    return f"{value:,.{_DIGITS - 1 - math.floor(math.log10(usual))}f}"


def _decimals(value: float, digits: int = _DIGITS) -> str:
    """For a score that ends at 1, where a millionth is as good as none."""
    if not abs(value) < 1:
        return significant(value, digits)
    return f"{min(value, 1 - 10**-digits) if value < 1 - 1e-12 else value:z.{digits}f}"
