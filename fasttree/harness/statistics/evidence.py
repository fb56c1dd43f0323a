"""What the tested rows say of one score, and of the difference between two."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fasttree._types import Floats
from fasttree.harness.statistics import dependence, significance, steps
from fasttree.harness.statistics.significance import UNSOUND, Difference, reach, standard_error
from fasttree.harness.statistics.tested_rows import ScoredAnswers, TestedRows
from fasttree.metrics.scorer import Family, Scorer

_TOO_FEW = "the score rests on too few rows or groups"
_LEAST_OF_CORRELATION = 0.9  # the share of its usual error that is always allowed for


@dataclass(eq=False)
class Evidence:
    """One algorithm by one metric. Its answers take memory, so `entry` joins them at need."""

    tested: TestedRows
    scorer: Scorer
    entry: Callable[[], ScoredAnswers]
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
        is_share = (
            self.scorer.family is Family.HITS and self.scorer.is_mean and tested.n_splits == 1
        )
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
        if self.is_baseline and not error.of_rows and self.scorer.family in Family.BY_CLASS:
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
        score, scorer, perfect = self.score, self.scorer, self.scorer.perfect
        if scorer.family in Family.COUNTED:
            n_rows = 1 / (self.step * self.memory)
            if scorer.family in Family.POSITIVE_LABELS | Family.AGREEMENT:
                n_rows /= correction**2  # all splits learn much the same threshold, by luck too
            if (
                scorer.family is Family.AGREEMENT and score < 0
            ):  # as wide as at 0, but to both sides
                margin = significance.wilson(0, n_rows)[1]
                return score - margin, score + margin
            return significance.wilson(score, n_rows) if 0 <= score <= 1 else ()
        if scorer.can_be_zero and not score and not scorer.perfect:
            return (reach(0, steps.mistake(self.tested, self.entry())),)
        if (spread := steps.spread_of_losses(self.tested, self.entry())) is None:
            return ()
        error = math.sqrt(spread.variance * self.memory) * correction
        up = spread.up * self.memory  # in a series, large losses come together
        ratios = max(0, 1 - reach(error, spread.down)), 1 + reach(error, up)
        return tuple(perfect + (score - perfect) * ratio**scorer.loss_power for ratio in ratios)

    def step_against(self, rival: "Evidence") -> float:
        """How fast the variance of the lead over `rival` grows as the lead shrinks."""
        family, excess = self.scorer.family, self.memory - 1
        if family is Family.LOSS and self.scorer.pruning.judges_labels:
            return steps.mistake(self.tested, self.entry()) * self.memory
        if family not in Family.COUNTED:
            # By chance, unrelated series explain one part of each other for each independent row.
            loss = max(abs(each.score - each.scorer.perfect) for each in (self, rival))
            return loss * excess / self.tested.n_rows / 2
        # A share's variance is flat near a half, unless it is a mean over uneven classes.
        both = abs(self.score + rival.score)
        slope = min(1, both if family is Family.AGREEMENT else abs(both - 1))
        if family not in Family.HITS | Family.POSITIVE_RANKS:
            slope += (1 - slope) * self.tested.imbalance
        if excess:  # long memories are underestimated, and on some metrics nothing makes up for it
            slope = 1 + excess * (2 if family in Family.BALANCED | Family.AGREEMENT else 1)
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
    if first.scorer.is_correlation and first.is_baseline != second.is_baseline:
        # A correlation's usual error. The jackknife finds far less if few rows are flagged.
        n_rows = first.tested.n_rows / first.tested.times_tested
        n_rows *= max(1, first.tested.truth.target.n_classes - 1)
        least = _LEAST_OF_CORRELATION * math.sqrt(max(0, 1 - models[0].score ** 2) / n_rows)
        error = replace(error, of_rows=max(error.of_rows, least))
    if abs(lead) <= 1e-12 * size:
        lead = 0.0
    step = max(each.step_against(second if each is first else first) for each in models)
    n_rows = 1 / max(each.step for each in models)
    return result(error.method, *significance.test(lead, error, step, n_rows))
