"""How well an algorithm's prediction intervals did on the tested rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree._arrays import in_memory
from fasttree._types import Floats
from fasttree.harness.results.run import Run
from fasttree.models.calibration import weighted_quantiles


@dataclass(frozen=True)
class IntervalScores:
    """An evaluation's `prediction_intervals`. Shares and means are weighted as the rows are.

    Attributes
    ----------
    asked : float
        The coverage that was asked for.
    coverage : float
        The share of the tested rows that lay in their interval, ends included.
    mean_width : float
        Of the intervals.
    one_width : float
        The width that would cover as many rows, if it were the same for all and centred on their
        predictions.
    coverage_by_fifth : tuple of float
        The coverage of the fifth of the rows with the lowest predictions, and so on up.
    """

    asked: float
    coverage: float
    mean_width: float
    one_width: float
    coverage_by_fifth: tuple[float, ...]


class TestedIntervals(NamedTuple):
    """The tested rows that have a weight, from the lowest prediction to the highest."""

    actual: Floats
    predicted: Floats
    low: Floats
    high: Floats
    weights: Floats

    def parts(self, n_parts: int) -> list["TestedIntervals"]:
        """Of equally many rows."""
        return [TestedIntervals(*part) for part in np.array_split(np.array(self), n_parts, axis=1)]

    def mean(self, values: Floats) -> float:
        """NaN if there are no rows."""
        return (
            float((values * (self.weights / self.weights.sum())).sum()) if len(values) else np.nan
        )

    @property
    def coverage(self) -> float:
        is_covered = (self.low <= self.actual) & (self.actual <= self.high)
        return float(np.average(is_covered, weights=self.weights)) if len(is_covered) else np.nan


def tested_intervals(run: Run, name: str) -> TestedIntervals | None:
    if (ends := run.interval_ends(name)) is None:
        return None
    ends, answers = (
        in_memory(ends, "testing intervals"),
        run.answers(name).in_memory("testing intervals"),
    )
    weights = np.ones(len(ends)) if answers.weights is None else answers.weights
    # Equal predictions come in a random order, since the table's own may follow the target.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))
    rows = rows[answers.predicted[rows].argsort(kind="stable")]
    columns = answers.actual, answers.predicted, *ends.T, weights / (weights.max() or 1)
    return TestedIntervals(*(column[rows] for column in columns))


def interval_scores(run: Run, name: str) -> IntervalScores | None:
    if run.coverage is None or (tested := tested_intervals(run, name)) is None:
        return None
    coverage, one_width = tested.coverage, np.nan
    with np.errstate(over="ignore"):
        mean_width = tested.mean(tested.high - tested.low)
        if len(errors := np.abs(tested.actual - tested.predicted)):
            one_width = 2 * weighted_quantiles(errors, tested.weights, np.array([coverage]))[0]
    by_fifth = tuple(part.coverage for part in tested.parts(5))
    return IntervalScores(run.coverage, coverage, mean_width, float(one_width), by_fifth)
