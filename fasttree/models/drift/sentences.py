"""How a column has moved, in plain words."""

from collections.abc import Sequence

import numpy as np

from fasttree._types import Floats
from fasttree._wording import listed, quoted
from fasttree.models.drift.shifts import Shift
from fasttree.models.profile import LEVELS
from fasttree.schema.columns import Column, Level

_MEDIAN = LEVELS.tolist().index(0.5)
_MIN_UNIT_RATIO = 1.5
_UNIT_SCATTER = 0.15  # most quantiles must have changed by the same factor, within this share


def describe(
    column: Column, shift: Shift, before: Floats, cells: Floats, unseen: Sequence[Level] | None
) -> str:
    """From its quantiles `before`, its sorted `cells` now, and some new levels; None if unknown."""
    shares = f"in {_percent(shift.now)} of rows, against {_percent(shift.before)} in training"
    if shift.subject == "missing":
        if not column.has_levels or shift.now < shift.before or unseen == []:
            return f"is missing {shares}"
        examples = f" (such as {listed(unseen)})" if unseen else ""
        return f"is missing, or has a level that training never saw{examples}, {shares}"
    new = [f"it has levels that training never saw, such as {listed(unseen)}"] if unseen else []
    if shift.subject == "rarer levels":
        return "; ".join([f"has one of its rarer levels {shares}", *new])
    value = _spelled(column, shift.value)
    if shift.subject == "level":
        return "; ".join([f"is {value} {shares}", *new])
    if column.is_boolean and shift.value == (shift.subject == "below"):
        return f"is {shift.subject == 'above'} {shares}"
    words = {"below": "before", "above": "after"} if column.kind == "date" else {}
    parts = [f"is {words.get(shift.subject, shift.subject)} {value} {shares}"]
    last = np.count_nonzero(~np.isnan(cells)) - 1
    now = cells[(LEVELS * last + 0.5).astype(np.intp)]  # rounded as in the profile
    medians = _spelled(column, now[_MEDIAN]), _spelled(column, before[_MEDIAN])
    # Within the neighbouring quantiles, the medians of two samples differ by chance.
    if medians[0] != medians[1] and not before[_MEDIAN - 1] <= now[_MEDIAN] <= before[_MEDIAN + 1]:
        parts.append("its median is {}, and was {}".format(*medians))
    if column.kind == "numeric" and (ratio := _unit_ratio(before, now)):
        factor = f"{float(f'{max(ratio, 1 / ratio):.2g}'):,g}"
        size = f"{factor} times" if ratio > 1 else f"1/{factor} of"
        parts.append(f"its values are about {size} what they were, as if in another unit")
    return "; ".join(parts + new)


def _unit_ratio(before: Floats, now: Floats) -> float | None:
    with np.errstate(all="ignore"):
        ratios = (now / before)[1:-1]
        ratios = ratios[~np.isnan(ratios)]  # those that were 0 and still are
        if len(ratios) < 2 or not 0 < (ratio := float(np.median(ratios))) < np.inf:
            return None
        is_common = np.mean(np.abs(ratios / ratio - 1) <= _UNIT_SCATTER) >= 0.75
    return ratio if is_common and max(ratio, 1 / ratio) >= _MIN_UNIT_RATIO else None


def _spelled(column: Column, value: float) -> str:
    if column.has_levels:
        return quoted(column.levels[int(value)])
    if column.kind == "date" and abs(value) < 2**63:
        return str(np.datetime_as_string(np.datetime64(int(value), "us"), "auto"))
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def _percent(share: float) -> str:
    """It never rounds to none or to all."""
    return (
        f"{share:.0%}"
        if share in (0, 1) or 0.095 < share < 0.99
        else f"{np.clip(share, 0.001, 0.999):.1%}"
    )
