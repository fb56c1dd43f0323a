"""Intervals for a target of few values, such as a rating or an amount that is mostly 0.

The rows of a large leaf that share a target are all covered, or all missed. The models that
predicted the held-out rows differ a little from the fitted one, so they cannot tell which: an
interval from 0.001 up would miss every 0. The fitted model's own training rows can.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import sample_rows
from fasttree._types import Floats, Rows
from fasttree.models.calibration import Calibration, Estimates
from fasttree.schema.target import Target

_SAMPLE_ROWS = 10_000
# The sample is worth predicting only if so many of so many rows tie. Smaller ties even out.
_TIED_ROWS, _GLANCE_ROWS = 5, 300
# Of the misses that an interval is allowed. Deep trees have ties, but stay well below this.
_SUSPECT_MISSES = 0.75


def covering_ties(
    calibration: Calibration, target: Target, rows: Rows, estimates: Callable[[Rows], Estimates]
) -> Calibration:
    """If it misses a tie among the training `rows`, it is widened to cover enough of them too."""
    if target.weights is not None:
        rows = rows[target.weights[rows] > 0]
    sample = sample_rows(rows, _SAMPLE_ROWS, np.random.default_rng(0))
    actual = target.values[glance := sample[:_GLANCE_ROWS]]
    if not (_has_tie(actual) and _misses_tie(calibration, actual, estimates(glance))):
        return calibration
    sample.sort()
    return calibration.widened_for(
        target.values[sample], estimates(sample), target.weights_of(sample)
    )


def _misses_tie(calibration: Calibration, actual: Floats, estimates: Estimates) -> bool:
    """Whether an interval of 50% or more misses many of the rows, and among them a tie."""
    levels, pairs = calibration.levels, actual + 1j * estimates.predicted
    ends = calibration.quantiles(estimates, levels).T
    is_missed = (actual < ends) | (actual > ends[::-1])  # a line for each low end
    is_suspect = (levels <= 0.25) & (is_missed.mean(axis=1) > _SUSPECT_MISSES * 2 * levels)
    return any(_has_tie(pairs[missed]) for missed in is_missed[is_suspect])


def _has_tie(values: NDArray[Any]) -> bool:
    return bool((np.unique(values, return_counts=True)[1] >= _TIED_ROWS).any())
