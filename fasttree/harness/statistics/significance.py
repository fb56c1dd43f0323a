"""Tests and intervals of the held-out rows' score.

A jackknife over blocks of rows gives the variance that the rows show. It is widened where splits
share training rows. Then Wilson's idea guards against what a few rows cannot show: see `steps`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.harness.statistics.distributions import sign_p_value, t_critical, t_p_value
from fasttree.harness.statistics.tested_rows import TestedRows
from fasttree.splits.plan import Scheme

LEVEL = 0.05
_Z = 1.959963984540054  # the normal quantile at 1 - LEVEL / 2
_ROUNDING = 1e-12
_MAX_OVERLAPPING = 15  # hold-outs that count as draws
_N_LONG_BLOCKS = 5
_USUAL_FOLDS = 10  # more folds of the same rows bring no more degrees of freedom
_GROWTH = 0.07  # of the error with more folds, as a power; fitted to stumps on noise

UNSOUND = {
    Scheme.ONE_OUT: "leave-one-out trains almost the same model every time",
    Scheme.BOOTSTRAP: "bootstrap samples overlap in both training and test rows",
    Scheme.OTHER: "these splits are neither folds nor hold-outs",
}

Hits = NDArray[np.bool_]


@dataclass(frozen=True)
class Difference:
    """One algorithm's score minus another's. What cannot soundly be given is NaN.

    Attributes
    ----------
    mean : float
        The difference of the two headline scores.
    low, high : float
        Its 95% interval, for this pair alone.
    p_value : float
        Of a two-sided test of no difference.
    adjusted_p_value : float
        It allows for the other comparisons of the same run, by Holm's method.
    method : str
        The name of the test, or why there is none.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> lead = ft.evaluate(tree, table.X, table.y).versus_baseline
    >>> round(lead.mean, 2), lead.is_clear, lead.method
    (0.53, True, 'corrected paired t-test')
    """

    mean: float
    low: float
    high: float
    p_value: float
    adjusted_p_value: float
    method: str

    @property
    def is_clear(self) -> bool:
        """Whether the adjusted test rejects equality at 5%, and no interval spans zero."""
        return self.adjusted_p_value < LEVEL and not self.low <= 0 <= self.high


@dataclass(frozen=True)
class StandardError:
    """A standard error: as the tested rows show it, and its factor for shared training rows."""

    of_rows: float
    correction: float
    degrees: float
    method: str

    @property
    def margin(self) -> float:
        return self.of_rows * self.correction * t_critical(LEVEL, self.degrees)


def standard_error(
    values: Floats, size: float, tested: TestedRows, memory: float
) -> StandardError | None:
    """From the jackknife's pseudo-values, whose rounding is that of scores of this `size`."""
    if len(values) < 2 or not np.isfinite(values).all():
        return None
    plan, n_blocks = tested.plan, len(values) / len(tested.blocks)
    varies = np.ptp(values) > _ROUNDING * n_blocks * size
    error = deviation(values) / math.sqrt(n_blocks) if varies else 0.0
    if tested.is_serial:
        return StandardError(
            error, 1, n_blocks - 1, "paired jackknife over blocks of consecutive rows"
        )
    if tested.n_splits == 1:
        error *= math.sqrt(memory)
        return StandardError(error, 1, n_blocks - 1, "paired jackknife over the test rows")
    n_draws: float = tested.n_pooled
    if plan.scheme is Scheme.HOLD_OUT:  # testing the same rows again brings no new evidence
        n_disjoint = 1 + 1 / plan.test_to_train
        n_draws = min(n_draws, max(n_disjoint, _MAX_OVERLAPPING), plan.rules.n_groups or n_draws)
    if n_draws < 2:
        return None
    error *= math.sqrt(tested.n_pooled / n_draws)
    ratio, growth = plan.test_to_train, 1.0
    degrees = n_draws - 1
    if plan.scheme is Scheme.FOLDS:
        # More folds make the models more alike, so that all find the same accident of the sample.
        growth = max(1, min(n_draws, n_blocks) / _USUAL_FOLDS) ** _GROWTH
        degrees = min(degrees, _USUAL_FOLDS - 1)
    correction = math.sqrt(1 + n_draws * ratio)  # Nadeau and Bengio's
    return StandardError(error, correction * growth, degrees, "corrected paired t-test")


def margin_of_long_blocks(values: Floats, tested: TestedRows) -> float:
    """A score can drift for longer than a block lasts, though its lead over a rival does not."""
    if not tested.is_serial or len(values) < 2 * _N_LONG_BLOCKS:
        return 0.0
    means = np.array([each.mean() for each in np.array_split(values, _N_LONG_BLOCKS)])
    return deviation(means) / math.sqrt(_N_LONG_BLOCKS) * t_critical(LEVEL, _N_LONG_BLOCKS - 1)


def test(
    lead: float, error: StandardError, step: float, n_rows: float
) -> tuple[float, float, float]:
    """The p-value and the interval of a lead that rests on `n_rows`.

    Were there no lead, the variance would be greater by `step` times the lead.
    """
    if not lead and not error.of_rows:
        return 1.0, 0.0, 0.0
    p_values = [min(1, 2 ** (1 - n_rows))]  # so many coins can all fall the same way
    if error.of_rows:
        p_values.append(t_p_value(lead / error.of_rows / error.correction, error.degrees))
    if without_lead := math.hypot(error.of_rows, math.sqrt(step) * math.sqrt(abs(lead))):
        p_values.append(math.erfc(abs(lead) / without_lead / math.sqrt(2)))
    margin = max(error.margin, reach(error.of_rows, step)) or np.nan
    return max(p_values), lead - margin, lead + margin


def reach(error: float, step: float) -> float:
    """How far a 95% interval goes on a side where each further row adds `step`, as in Wilson's."""
    shift = _Z**2 * step / 2
    return shift + math.hypot(shift, _Z * error)


def deviation(values: Floats) -> float:
    """The sample standard deviation, at any scale; 0 for a single value."""
    if len(values) < 2:
        return 0.0 if len(values) else np.nan
    unit = 2.0 ** int(np.frexp(np.abs(values).max())[1] - 1)
    with np.errstate(invalid="ignore"):
        return unit * float(np.std(values / unit, ddof=1))


def wilson(share: float, n_rows: float) -> tuple[float, float]:
    prior = _Z**2 / n_rows
    middle = (share + prior / 2) / (1 + prior)
    margin = _Z * float(np.sqrt((share * (1 - share) + prior / 4) / n_rows)) / (1 + prior)
    return min(middle - margin, share), max(middle + margin, share)


def mcnemar(first: Hits, second: Hits) -> tuple[float, float, float]:
    """The exact p-value, and Bonett and Price's interval for the difference in accuracy."""
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    p_value = sign_p_value(wins, losses)
    n_rows = len(first) + 2
    middle = (wins - losses) / n_rows
    margin = _Z * np.sqrt(((wins + losses + 2) / n_rows - middle**2) / n_rows)
    return p_value, middle - margin, middle + margin


def holm(family: Sequence[Difference]) -> list[Difference]:
    """The same differences, with p-values adjusted for how many of them were tested."""
    tested = [i for i, member in enumerate(family) if not np.isnan(member.p_value)]
    adjusted = list(family)
    highest = 0.0
    for rank, i in enumerate(sorted(tested, key=lambda i: family[i].p_value)):
        highest = max(highest, (len(tested) - rank) * family[i].p_value)
        adjusted[i] = replace(family[i], adjusted_p_value=min(highest, 1.0))
    return adjusted
