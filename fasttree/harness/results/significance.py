"""Intervals and tests that allow for splits sharing their training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fasttree.harness.resampling.splits import Plan, Scheme
from fasttree.harness.results.distributions import sign_p_value, t_critical, t_p_value
from fasttree.harness.target import Floats

LEVEL = 0.05
_Z = 1.959963984540054  # the normal quantile at 1 - LEVEL / 2
_ROUNDING = 1e-12
_MAX_OVERLAPPING = 15  # hold-outs that count as draws

_UNSOUND = {
    Scheme.ONE_OUT: "leave-one-out trains almost the same model every time",
    Scheme.BOOTSTRAP: "bootstrap samples overlap in both training and test rows",
    Scheme.TIME: "periods of time are not independent draws",
    Scheme.OTHER: "these splits are neither folds nor hold-outs",
}

Hits = NDArray[np.bool_]


@dataclass(frozen=True)
class Difference:
    """The first algorithm's score minus the second's, with a 95% interval and a two-sided test.

    What cannot soundly be given is NaN, and `method` says why. `adjusted_p_value` allows for the
    other comparisons of the same run, by Holm's method.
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


def difference(
    first: Floats,
    second: Floats,
    plan: Plan,
    widest: float,
    hits: Callable[[], tuple[Hits, Hits]] | None,
    jackknifed: Callable[[], Floats] | None = None,
) -> Difference:
    """Compares two algorithms' scores, split by split.

    No two scores can differ by more than `widest`. `hits` gives the rows that each got right in
    one repeat, if the score is a count of them. On a test set, `jackknifed` gives the difference
    with each block of rows left out in turn.
    """
    paired = ~np.isnan(first) & ~np.isnan(second)
    with np.errstate(invalid="ignore"):
        differences = first[paired] - second[paired]
        mean = float(differences.mean()) if len(differences) else np.nan

    def result(
        method: str, p: float = np.nan, low: float = np.nan, high: float = np.nan
    ) -> Difference:
        low, high = np.clip([low, high], -widest, widest).tolist()
        return Difference(mean, low, high, float(p), float(p), method)

    if not len(differences):
        return result("no split gives both a score")
    if not np.isfinite(mean):
        return result("a score is infinite")
    if plan.scheme in _UNSOUND:
        return result(_UNSOUND[plan.scheme])
    n_draws = _draws(len(differences), plan)
    rounding = _ROUNDING * max(np.abs(first[paired]).max(), np.abs(second[paired]).max())
    if n_draws >= 2 and np.ptp(differences) > rounding:
        error, margin = _corrected_error(differences, plan)
        p_value = t_p_value(mean / error, n_draws - 1)
        return result("corrected paired t-test", p_value, mean - margin, mean + margin)
    if n_draws >= 2 and abs(mean) <= rounding:
        return result("equal scores on every split", 1, min(mean, 0), max(mean, 0))
    # Here the splits show no variance, so the evidence has to come from elsewhere.
    if hits and not plan.n_groups:
        return result("McNemar's exact test", *mcnemar(*hits()))
    if jackknifed:
        return result(*_jackknife_test(mean, jackknifed(), rounding))
    if n_draws >= 2 and plan.scheme is Scheme.FOLDS:
        return result("sign test, as every fold differs by the same amount", 2 ** (1 - n_draws))
    if len(plan.splits) == 1:
        return result("one hold-out shows no variance; use folds or repeats")
    return result("the splits show no variance")


def interval(scores: Floats, plan: Plan, n_counted: int | None) -> tuple[float, float] | None:
    """A 95% interval for the mean score, which may be a plain count over `n_counted` rows."""
    scores = scores[~np.isnan(scores)]
    if plan.scheme in _UNSOUND or not len(scores) or np.isinf(scores).any():
        return None
    mean = float(scores.mean())
    ends: list[float] = []
    if _draws(len(scores), plan) >= 2 and np.ptp(scores) > _ROUNDING * np.abs(scores).max():
        _, margin = _corrected_error(scores, plan)
        ends += mean - margin, mean + margin
    # Stratified folds can agree more closely than the number of rows warrants.
    if n_counted and (ends or not plan.n_groups):
        ends += wilson(mean, n_counted)
    return (min(ends), max(ends)) if ends else None


def jackknife_interval(score: float, jackknifed: Floats) -> tuple[float, float] | None:
    """A 95% interval for a test set's score, from its scores with each block left out in turn."""
    if not (error := _jackknife_error(jackknifed)) > _ROUNDING * abs(score):
        return None
    margin = error * t_critical(LEVEL, len(jackknifed) - 1)
    return score - margin, score + margin


def _jackknife_error(jackknifed: Floats) -> float:
    n_blocks = len(jackknifed)
    if n_blocks < 2 or not np.isfinite(jackknifed).all():
        return np.nan
    return deviation(jackknifed) * (n_blocks - 1) / float(np.sqrt(n_blocks))


def _jackknife_test(
    mean: float, jackknifed: Floats, rounding: float
) -> tuple[str, float, float, float]:
    error, n_blocks = _jackknife_error(jackknifed), len(jackknifed)
    if np.isnan(error):
        return "the score rests on too few test rows", np.nan, np.nan, np.nan
    if error > rounding:
        margin = error * t_critical(LEVEL, n_blocks - 1)
        p_value = t_p_value(mean / error, n_blocks - 1)
        return "paired jackknife over the test rows", p_value, mean - margin, mean + margin
    if abs(mean) <= rounding:
        return "equal scores on all test rows", 1, min(mean, 0), max(mean, 0)
    method = "sign test, as the difference is the same in all blocks of test rows"
    return method, sign_p_value(n_blocks, 0), np.nan, np.nan


def _draws(n_scores: int, plan: Plan) -> float:
    """How many draws the scores count as. Testing the same rows again brings no new evidence."""
    if plan.scheme in (Scheme.FOLDS, Scheme.TEST_SET):
        return n_scores / plan.repeats
    n_disjoint = 1 + 1 / plan.test_to_train
    return min(n_scores, max(n_disjoint, _MAX_OVERLAPPING), plan.n_groups or n_scores)


def _corrected_error(values: Floats, plan: Plan) -> tuple[float, float]:
    """Nadeau and Bengio's standard error of the mean, and half the width of its interval."""
    n_draws = _draws(len(values), plan)
    error = deviation(values) * float(np.sqrt(1 / n_draws + plan.test_to_train))
    return error, error * t_critical(LEVEL, n_draws - 1)


def deviation(values: Floats) -> float:
    """The sample standard deviation, at any scale; 0 for a single value."""
    if len(values) < 2:
        return 0.0 if len(values) else np.nan
    unit = 2.0 ** int(np.frexp(np.abs(values).max())[1] - 1)
    with np.errstate(invalid="ignore"):
        return unit * float(np.std(values / unit, ddof=1))


def wilson(share: float, n_rows: int) -> tuple[float, float]:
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
