"""From the errors on held-out rows to quantiles of the target. It knows nothing of the model.

A model gives each row a prediction and a spread: any amount that tends to grow with the error. Each
error is divided by a scale, a blend of the row's spread and a constant, and the quantiles of those
ratios are kept, for each of a few bands of the prediction. This is split conformal prediction.
"""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fasttree._types import Codes, Floats
from fasttree._wording import counted, quoted

# The levels below the median that are kept, as far as the rows support them, and their mirror
# images. Between two the quantile is a straight line, which errs outwards in a tail.
_LOW_LEVELS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.375)
# The spread's shares of the scale to choose from. None is 1, since a spread may be 0.
_SPREAD_SHARES = np.array([0, 0.2, 0.5, 0.8, 0.98])
_FEW_BLIND, _MOST_BLIND = 0.01, 0.5  # shares of the rows that have an error and no spread
_CHOOSING_LEVELS = np.array([0.05, 0.95])
_MIN_ROWS_TO_CHOOSE = 200  # fewer would choose by chance, and flatter the coverage
_USUAL_SPREAD_SHARE = 0.5
_ROWS_PER_BAND = 600  # 30 of them lie beyond each end of a 90% interval
_MAX_BANDS = 8
_LARGEST = float(np.finfo(float).max)
_LARGEST_RATIO = 1e99  # a model file takes no more
_ROUNDING = 1e-13  # relative; more than a prediction or a ratio is off by
_LEVEL_DIGITS = 12  # so that a coverage of 0.9 asks for 0.05 itself


class Estimates(NamedTuple):
    """What a model says of some rows. All is finite, and no spread is negative."""

    predicted: Floats
    spreads: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """A quantile is `predicted + ratios[band, level] * scale * error_unit`.

    The scale is `1 - spread_share + spread_share * spread / spread_unit`.
    """

    levels: Floats  # ascending; the rows support none beyond the first and the last
    edges: Floats  # ascending; a prediction on an edge is in the band above it
    ratios: Floats  # a line for each band, which never falls
    error_unit: float
    spread_unit: float
    spread_share: float
    is_never_negative: bool  # the target, and so its quantiles

    def quantiles(self, estimates: Estimates, levels: Floats) -> Floats:
        """Of shape (rows, levels)."""
        self.check_supports(levels)
        predicted, spreads = estimates
        by_band = np.array([np.interp(levels, self.levels, line) for line in self.ratios])
        found = by_band.take(self.edges.searchsorted(predicted, "right"), axis=0)
        with np.errstate(over="ignore"):
            found *= self._scales_of(spreads)[:, np.newaxis]
            found *= self.error_unit
            found += predicted[:, np.newaxis]
        return found.clip(0 if self.is_never_negative else -_LARGEST, _LARGEST, out=found)

    def widened_for(
        self, actual: Floats, estimates: Estimates, weights: Floats | None
    ) -> "Calibration":
        """So that no quantile lies nearer to the median than it does among these rows."""
        predicted, spreads = estimates
        with np.errstate(over="ignore"):
            ratios = (actual / 2 - predicted / 2) / self._scales_of(spreads) / self.error_unit * 2
        ratios = ratios.clip(-_LARGEST_RATIO, _LARGEST_RATIO)
        weights = relative_weights(weights, len(actual))
        theirs = _ratio_table(ratios, predicted, weights, self.levels, self.edges, worth=1.0)
        outwards = np.sign(self.levels - 0.5)
        theirs += outwards * np.abs(theirs) * _ROUNDING
        is_further = outwards * (theirs - self.ratios) > 0
        return replace(self, ratios=np.where(is_further, theirs, self.ratios))

    def check_supports(self, levels: Floats) -> None:
        lowest = float(self.levels[0])
        if min(levels.min(), 1 - levels.max()) >= lowest - 10**-_LEVEL_DIGITS:
            return
        unit = 10.0 ** (math.floor(math.log10(lowest)) - 1)
        shown = math.ceil(round(lowest / unit, 6)) * unit
        raise ValueError(
            f"the model was calibrated on the worth of {counted(round(1 / lowest - 1), 'row')}, "
            f"which supports only quantiles from {shown:.8g} to {1 - shown:.8g}, or a coverage of "
            f"up to {1 - 2 * shown:.8g}; ask for less, or fit on more rows or groups"
        )

    def _scales_of(self, spreads: Floats) -> Floats:
        return _scales(np.minimum(spreads / self.spread_unit, _LARGEST), self.spread_share)


def quantile_levels(quantiles: Any) -> Floats:
    """The argument of `predict_quantiles`, checked."""
    levels = np.atleast_1d(quantiles)
    are_numbers = levels.ndim == 1 and len(levels) and levels.dtype.kind in "iuf"
    if not (are_numbers and ((levels > 0) & (levels < 1)).all()):
        raise ValueError(
            "quantiles must be numbers above 0 and below 1, such as [0.05, 0.5, 0.95], "
            f"not {quantiles!r:.60}"
        )
    return levels.astype(float)


def interval_levels(coverage: Any, name: str = "coverage") -> Floats:
    """The ends of an interval that misses equally often on each side."""
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(f"{name} must be above 0 and below 1, such as 0.9, not {quoted(coverage)}")
    tail = (1 - float(coverage)) / 2
    return np.array([tail, 1 - tail]).round(_LEVEL_DIGITS)


def calibrate(
    actual: Floats, estimates: Estimates, weights: Floats | None = None, groups: Codes | None = None
) -> Calibration | None:
    """From rows that the model had not seen when it made the estimates; None if there are none.

    Rows of unequal weights, or of groups whose errors go together, are worth fewer rows.
    """
    if not len(actual):
        return None
    predicted, spreads = estimates
    halves = actual / 2 - predicted / 2  # whole errors may overflow
    error_unit = float(np.abs(halves).max()) or 1.0
    errors = halves / error_unit * 2
    weights = relative_weights(weights, len(actual))
    spreads = spreads * (spreads > _ROUNDING * np.maximum(np.abs(predicted), np.abs(actual)))
    spread_unit = float(np.add.reduce(spreads * (weights / weights.sum()))) or 1.0
    relative = np.minimum(spreads, min(spread_unit * 1e100, _LARGEST)) / spread_unit
    n_rows = _effective_rows(weights)
    worth = 1.0 if groups is None else min(1.0, _effective_groups(errors, weights, groups) / n_rows)
    n_rows = max(1.0, n_rows * worth)

    shares = _safe_shares(errors, relative, weights)
    share = min(_USUAL_SPREAD_SHARE, float(shares[-1]))
    if share and n_rows >= _MIN_ROWS_TO_CHOOSE:
        share = _narrowest_share(shares, errors, relative, weights)
    levels, edges = _supported_levels(n_rows), np.empty(0)
    if (n_bands := min(int(n_rows) // _ROWS_PER_BAND, _MAX_BANDS)) > 1:
        edges = _band_edges(predicted, weights, n_bands)
    ratios = errors / _scales(relative, share)
    table = _ratio_table(ratios, predicted, weights, levels, edges, worth)
    is_never_negative = bool(actual.min() >= 0)
    return Calibration(levels, edges, table, error_unit, spread_unit, share, is_never_negative)


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """A level that the values are too few for gets the nearest of them."""
    order, weights = values.argsort(), weights / weights.max()
    return _sorted_quantiles(values[order], weights[order], levels, _effective_rows(weights))


def relative_weights(weights: Floats | None, n_rows: int) -> Floats:
    """The heaviest is 1, so that their sum cannot overflow."""
    return np.ones(n_rows) if weights is None else weights / weights.max()


def _scales(relative_spreads: Floats, share: float) -> Floats:
    return share * relative_spreads + (1 - share)


def _effective_rows(weights: Floats) -> float:
    """Kish's number: so many rows of equal weight would give as steady a mean."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _effective_groups(errors: Floats, weights: Floats, groups: Codes) -> float:
    """Likewise, for the share of errors above their median, where those of a group go together."""
    groups = np.unique(groups, return_inverse=True)[1]
    if (n_groups := int(groups.max()) + 1) == 1:
        return 1.0
    signs = np.sign(errors - np.median(errors))
    signs -= np.average(signs, weights=weights)
    scatter = np.square(np.bincount(groups, weights * signs)).sum() * n_groups / (n_groups - 1)
    return float(weights.sum() * (weights * signs**2).sum() / scatter) if scatter else math.inf


def _safe_shares(errors: Floats, relative: Floats, weights: Floats) -> Floats:
    """The few trees that predict a held-out row may all agree and be wrong, where the whole forest
    has a spread. A large share would blow those errors up.
    """
    blind = np.average((relative == 0) & (errors != 0), weights=weights)
    if blind > _MOST_BLIND or not relative.any():
        return _SPREAD_SHARES[:1]
    return _SPREAD_SHARES[:2] if blind > _FEW_BLIND else _SPREAD_SHARES


def _narrowest_share(shares: Floats, errors: Floats, relative: Floats, weights: Floats) -> float:
    """Every share gives scales of mean 1, so the ratios' interval is the mean width."""

    def width(share: float) -> float:
        low, high = weighted_quantiles(errors / _scales(relative, share), weights, _CHOOSING_LEVELS)
        return high - low

    return min(shares.tolist(), key=width)


def _supported_levels(n_rows: float) -> Floats:
    """A new row lies below the lowest of n with a chance of 1 in n + 1."""
    lowest = 1 / (n_rows + 1)
    low = [level for level in (lowest, *_LOW_LEVELS) if lowest <= level < 0.5]
    return np.array(sorted({*low, 0.5, *(1 - level for level in low)}))


def _sorted_quantiles(ascending: Floats, weights: Floats, levels: Floats, n_rows: float) -> Floats:
    """Without weights, the level q is at the rank q (n + 1), so it holds for a new row."""
    ends = weights.cumsum()
    wanted = (levels * (n_rows + 1) - 0.5) * (ends[-1] / n_rows)
    return np.interp(wanted, ends - weights / 2, ascending)


def _band_edges(predicted: Floats, weights: Floats, n_bands: int) -> Floats:
    """Halfway between two predictions: a tree's leaf is near, but not at, that of a fold's tree."""
    order = predicted.argsort()
    ascending, ends = predicted[order], weights[order].cumsum()
    firsts = ascending[ends.searchsorted(np.arange(1, n_bands) * (ends[-1] / n_bands))]
    starts = np.array(sorted(set(ascending.searchsorted(firsts).tolist()) - {0}), np.intp)
    below, above = ascending[starts - 1], ascending[starts]
    return np.maximum(below / 2 + above / 2, np.nextafter(below, above)).clip(max=above)


def _ratio_table(
    ratios: Floats, predicted: Floats, weights: Floats, levels: Floats, edges: Floats, worth: float
) -> Floats:
    """Their quantiles, in a line for each band. Each row counts as `worth` of one."""
    order = ratios.argsort()
    ratios, weights = ratios[order], weights[order]
    pooled = _sorted_quantiles(ratios, weights, levels, max(1.0, _effective_rows(weights) * worth))
    lines = [pooled]
    if len(edges):
        bands = edges.searchsorted(predicted[order], "right")
        lines = [
            _band_quantiles(ratios[rows], weights[rows], levels, worth, pooled)
            for rows in (np.flatnonzero(bands == band) for band in range(len(edges) + 1))
        ]
    return np.maximum.accumulate(lines, axis=1)  # against rounding


def _band_quantiles(
    ascending: Floats, weights: Floats, levels: Floats, worth: float, pooled: Floats
) -> Floats:
    """At a level that its own rows are too few for, a band reaches as far as all together."""
    if not (heaviest := weights.max(initial=0)):
        return pooled
    n_rows = _effective_rows(weights := weights / heaviest) * worth
    own = _sorted_quantiles(ascending, weights, levels, n_rows)
    n_beyond = int(levels.searchsorted(min(1 / (n_rows + 1), 0.5)))
    low, high = slice(n_beyond), slice(len(levels) - n_beyond, None)
    own[low], own[high] = np.minimum(own[low], pooled[low]), np.maximum(own[high], pooled[high])
    return own
