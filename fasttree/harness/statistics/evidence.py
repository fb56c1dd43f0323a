"""What the tested rows say of one score, and of the difference between two."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fasttree._types import Floats
from fasttree.harness.statistics import dependence, significance, steps
from fasttree.harness.statistics.held_out import Entry, HeldOut
from fasttree.harness.statistics.significance import UNSOUND, Difference, reach, standard_error
from fasttree.metrics import formulas
from fasttree.metrics.named import Scorer

_TOO_FEW = "the score rests on too few rows or groups"
_LEAST_OF_MCC = 0.9
_BLIND_TO_SHARES = ("balanced_accuracy", "kappa", "mcc", "roc_auc")


@dataclass(eq=False)
class Evidence:
    """One algorithm by one metric. Its answers take memory, so `entry` joins them at need."""

    tested: HeldOut
    scorer: Scorer
    entry: Callable[[], Entry]
    is_baseline: bool

    @cached_property
    def score(self) -> float:
        return self.tested.score(self.entry())

    @cached_property
    def pseudo_values(self) -> Floats:
        values = self.tested.pseudo_values(self.entry())
        # Zero Rule may have a precision in one split only. That must not stop the test of another.
        return np.where(np.isnan(values), self.score, values) if self.is_baseline else values

    @cached_property
    def memory(self) -> float:
        return dependence.memory(self.tested, self.entry())

    @cached_property
    def step(self) -> float:
        return steps.step(self.tested, self.entry())

    @property
    def is_plain_count(self) -> bool:
        """Whether the score is the share of hits among independent rows that are tested once."""
        tested = self.tested
        is_plain = tested.groups is None and tested.truth.weights is None and not tested.is_serial
        is_share = self.scorer.formula is formulas.accuracy and tested.n_splits == 1
        return is_plain and is_share and (self.is_baseline or self.memory == 1)

    @property
    def why_untested(self) -> str:
        if np.isnan(self.score):
            return "the tested rows do not define the score"
        if np.isinf(self.score):
            return "a score is infinite"
        return UNSOUND.get(self.tested.plan.scheme, "")

    @cached_property
    def interval(self) -> tuple[float, float] | str:
        """A 95% interval, or the reason why there is none."""
        if self.why_untested:
            return self.why_untested
        score, (lowest, highest) = self.score, self.scorer.bounds
        if self.is_plain_count:
            return significance.wilson(score, self.tested.n_rows)
        error = standard_error(self.pseudo_values, abs(score), self.tested, self.memory)
        if error is None:
            return _TOO_FEW
        if self.is_baseline and not error.of_rows and self.scorer.same_as in steps.COUNTED[1:]:
            return "a constant answer gets this score on any rows"
        margin = max(
            error.margin, significance.margin_of_long_blocks(self.pseudo_values, self.tested)
        )
        ends = score - margin, score + margin, *self._ends_from_rows(error.correction)
        if min(ends) == max(ends):
            return "the score is the same on all the tested rows"
        return max(min(ends), float(lowest)), min(max(ends), float(highest))

    def _ends_from_rows(self, correction: float) -> tuple[float, ...]:
        """Stratified folds agree more closely than their rows warrant, and so do a few rows."""
        score, metric = self.score, self.scorer.same_as
        if metric in steps.COUNTED:
            n_rows = 1 / (self.step * self.memory)
            if metric in ("precision", "recall", "f1", "kappa", "mcc"):
                n_rows /= correction**2  # all splits learn much the same threshold, by luck too
            if metric in ("kappa", "mcc") and score < 0:  # as wide as at 0, but to both sides
                margin = significance.wilson(0, n_rows)[1]
                return score - margin, score + margin
            return significance.wilson(score, n_rows) if 0 <= score <= 1 else ()
        if metric in ("cost", "brier") and not score:
            return (reach(0, steps.mistake(self.tested, self.entry())),)
        if (spread := steps.spread_of_losses(self.tested, self.entry())) is None:
            return ()
        error = math.sqrt(spread.variance * self.memory) * correction
        up = spread.up * self.memory  # in a series, large losses come together
        ratios = max(0, 1 - reach(error, spread.down)), 1 + reach(error, up)
        power, perfect = 0.5 if metric == "rmse" else 1, self.perfect
        return tuple(perfect + (score - perfect) * ratio**power for ratio in ratios)

    @property
    def perfect(self) -> float:
        """The score of no loss."""
        scorer = self.scorer
        return float(scorer.same_as == "r2" or "d2_" in scorer.name)

    def step_against(self, rival: "Evidence") -> float:
        """How fast the variance of the lead over `rival` grows as the lead shrinks."""
        metric, excess = self.scorer.same_as, self.memory - 1
        if metric == "cost":
            return steps.mistake(self.tested, self.entry()) * self.memory
        if metric not in steps.COUNTED:
            # By chance, unrelated series explain one part of each other for each independent row.
            loss = max(abs(each.score - each.perfect) for each in (self, rival))
            return loss * excess / self.tested.n_rows / 2
        # A share's variance is flat near a half, unless it is a mean over uneven classes.
        both = abs(self.score + rival.score)
        slope = min(1, both if metric in ("kappa", "mcc") else abs(both - 1))
        if metric not in ("accuracy", "average_precision"):
            slope += (1 - slope) * self.tested.imbalance
        if excess:  # long memories are underestimated, and on some metrics nothing makes up for it
            slope = 1 + excess * (2 if metric in _BLIND_TO_SHARES else 1)
        return self.step * slope


def difference(first: Evidence, second: Evidence) -> Difference:
    """The first's score minus the second's."""
    lead, (lowest, highest) = first.score - second.score, first.scorer.bounds

    def result(
        method: str, p: float = np.nan, low: float = np.nan, high: float = np.nan
    ) -> Difference:
        low, high = np.clip([low, high], lowest - highest, highest - lowest).tolist()
        return Difference(lead, low, high, float(p), float(p), method)

    if reason := first.why_untested or second.why_untested:
        return result(reason)
    if first.is_plain_count and second.is_plain_count:
        answers = first.entry().answers, second.entry().answers
        hits = (each.actual == each.predicted for each in answers)
        return result("McNemar's exact test", *significance.mcnemar(*hits))
    models = [each for each in (first, second) if not each.is_baseline] or [first]
    size = max(abs(first.score), abs(second.score))
    with np.errstate(invalid="ignore"):
        values = first.pseudo_values - second.pseudo_values
    error = standard_error(values, size, first.tested, max(each.memory for each in models))
    if error is None:
        return result(_TOO_FEW)
    if first.scorer.same_as == "mcc" and first.is_baseline != second.is_baseline:
        # A correlation's usual error. The jackknife finds far less if few rows are flagged.
        n_rows = first.tested.n_rows / first.tested.times_tested
        n_rows *= max(1, len(first.tested.truth.target.labels) - 1)
        least = _LEAST_OF_MCC * math.sqrt(max(0, 1 - models[0].score ** 2) / n_rows)
        error = replace(error, of_rows=max(error.of_rows, least))
    if abs(lead) <= 1e-12 * size:
        lead = 0.0
    step = max(each.step_against(second if each is first else first) for each in models)
    n_rows = 1 / max(each.step for each in models)
    return result(error.method, *significance.test(lead, error, step, n_rows))
