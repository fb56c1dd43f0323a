"""Whether a column has moved: each share that its profile holds, against that in the new rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.models.profile import LEVELS, Profile
from fasttree.schema.columns import Column

# Cohen's h, the change in 2 asin(sqrt(share)): from 50% to 60%, from 5% to 10%, or from 0 to 1%.
# Less is not worth telling, however many rows prove it.
MIN_SIZE = 0.2
FALSE_ALARMS = 0.05  # at most, over all shares of all columns
_ROUNDING = 2.0**-23  # one table may hold as float32 what the other holds as float64

# What each of a column's shares is of, and the index of its quantile.
_SHARES = [
    ("missing", 0),
    ("rarer levels", 0),
    *((subject, at) for subject in ("below", "above", "level") for at in range(len(LEVELS))),
]

Counts = NDArray[Any]  # of rows, with a line for each column


class Shift(NamedTuple):
    """A change in the share of rows that are missing, lie beyond a value, or have a level."""

    subject: str
    value: float
    before: float
    now: float
    size: float


def largest_shifts(profile: Profile, columns: Sequence[Column], cells: Floats) -> dict[int, Shift]:
    """By the index of each column that has moved by more than chance, and by enough to matter.

    `cells` has a sorted line for each column.
    """
    values, n_rows = profile.quantiles, cells.shape[1]
    is_categorical = np.array([[column.kind == "categorical"] for column in columns])
    is_first = np.c_[np.ones(len(values), bool), values[:, 1:] != values[:, :-1]]
    as_numbers, as_levels = is_first & ~is_categorical, is_first & is_categorical
    applies = np.c_[is_first[:, 0], is_categorical, as_numbers, as_numbers, as_levels]

    def tally(below: Counts, up_to: Counts, n_present: Counts, n_all: int) -> tuple[Counts, Counts]:
        """The rows of each share, and those that it is a share of."""
        at, n_present = (up_to - below) * is_first, n_present[:, np.newaxis]
        n_rarer = n_present - at.sum(1, keepdims=True)
        counts = np.c_[n_all - n_present, n_rarer, below, n_present - up_to, at]
        is_of_present = np.array([subject in ("below", "above") for subject, _ in _SHARES])
        totals = np.where(is_of_present, n_present, n_all)
        return counts.clip(0, totals), totals

    n_before, of_before = tally(
        profile.n_below, profile.n_up_to, profile.n_present, profile.n_sampled
    )
    below, up_to, n_near = _counts_around(values, cells)
    n_now, of_now = tally(below, up_to, n_rows - np.isnan(cells).sum(1), n_rows)
    applies &= (of_before > 0) & (of_now > 0)
    needed = np.log(applies.sum(1) * len(columns) / FALSE_ALARMS)
    # New rows bring new levels, about as often as a training row's level was its own (Good-Turing).
    n_levels = np.array([len(column.levels) for column in columns])
    slack = np.minimum(profile.n_alone / profile.n_sampled, n_levels / profile.n_rows)

    # From here on the arrays are flat, with an item for each share that applies.
    column, share = places = np.nonzero(applies)
    n_doubtful = np.c_[np.zeros((len(values), 2)), n_near, n_near, np.zeros_like(n_near)][places]
    of_before, of_now = of_before[places], of_now[places]
    before = n_before[places] / of_before
    now = before.clip(n_now[places] / of_now, (n_now[places] + n_doubtful) / of_now)
    least = before.clip(now - slack[column], now + slack[column])
    is_sure = _size(before, least) >= MIN_SIZE
    is_sure &= _surprise(before, of_before, least, of_now) > needed[column]

    sizes, sure, shifts = _size(before, now), np.flatnonzero(is_sure), {}
    # Of equal ones, that which has grown says more.
    ranked = sure[np.lexsort([now[sure] < before[sure], -sizes[sure].round(9)])]
    for best in ranked[np.unique(column[ranked], return_index=True)[1]]:
        index, (subject, at) = int(column[best]), _SHARES[share[best]]
        numbers = values[index, at], before[best], now[best], sizes[best]
        shifts[index] = Shift(subject, *map(float, numbers))
    return shifts


def _counts_around(values: Floats, cells: Floats) -> tuple[Counts, Counts, Counts]:
    """The cells below and up to each value, and those that may be that value, rounded otherwise.

    The latter are counted as equal to it, and may be taken for either side.
    """
    with np.errstate(over="ignore"):
        ends = np.sort([values * (1 - _ROUNDING), values * (1 + _ROUNDING)], axis=0)
    starts, stops = np.stack([ends[0], values], 1), np.stack([ends[1], values], 1)
    low = np.array([line.searchsorted(one) for line, one in zip(cells, starts, strict=True)])
    high = np.array(
        [line.searchsorted(one, "right") for line, one in zip(cells, stops, strict=True)]
    )
    return low[:, 0], high[:, 0], (high - low)[:, 0] - (high - low)[:, 1]


def _size(before: Floats, now: Floats) -> Floats:
    return 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before)))


def _surprise(before: Floats, of_before: Counts, now: Floats, of_now: Counts) -> Floats:
    """The log likelihood ratio. If nothing has moved, it passes x with a chance under 2/e^x."""
    pooled = (before * of_before + now * of_now) / (of_before + of_now)
    with np.errstate(all="ignore"):  # a share of 0 adds nothing
        terms = [
            total * own * np.log(own / common)
            for share, total in ((before, of_before), (now, of_now))
            for own, common in ((share, pooled), (1 - share, 1 - pooled))
        ]
    return np.nansum(terms, axis=0)
