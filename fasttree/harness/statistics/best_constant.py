"""Answers that ignore the columns, and the best of them for a metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fasttree._arrays import distinct_sums, repeated
from fasttree._types import Floats
from fasttree._wording import quoted
from fasttree.harness.statistics.tested_rows import ScoredAnswers, TestedRows
from fasttree.metrics.formulas import Answers, mape_divisors, mean_of_defined
from fasttree.metrics.scorer import Scorer

# A named metric's best class is among the largest, or is the cheapest. Any other metric's may be
# any class, or any quantile of a number.
_N_CLASSES_FOR_NAMED = 5
_N_CLASSES_FOR_OTHERS = 100
_QUANTILES = np.linspace(0, 1, 21)

GUESSING = "random guessing"


@dataclass(frozen=True, eq=False)
class ConstantAnswer:
    description: str
    value: float  # a class's index, or a number
    shares: Floats | None = None

    def instead_of(self, answers: Answers) -> Answers:
        """This answer, for the same rows."""
        actual, shares = answers.actual, self.shares
        return replace(
            answers,
            predicted=repeated(np.array(self.value, actual.dtype), actual),
            probabilities=None if shares is None else repeated(shares, actual),
        )


@dataclass(frozen=True, eq=False)
class BestConstant:
    """The one answer, the same in all splits, that scores best. It is picked from the test rows.

    On the few metrics where random guessing can expect more, that takes its place.
    """

    description: str
    score: float
    scores: Floats
    entry: ScoredAnswers = field(repr=False)  # its answers, which take no memory

    @property
    def mean(self) -> float:
        return mean_of_defined(self.scores)


def find_best_constant(scorer: Scorer, tested: TestedRows) -> BestConstant:
    truth = tested.truth
    is_empty = truth.weights is not None and not truth.weights.any()
    constants = [ConstantAnswer("none", 0)] if is_empty else _candidates(scorer, truth)
    rivals = [
        (each.description, ScoredAnswers(scorer, each.instead_of(truth))) for each in constants
    ]
    if scorer.chance:
        guessing = replace(scorer, formula=scorer.chance)
        rivals.append((GUESSING, ScoredAnswers(guessing, constants[0].instead_of(truth))))
    scores = [tested.score(entry) for _, entry in rivals]
    description, entry = rivals[best := _best(scorer, scores)]
    by_split = tested.split_scores(entry)
    return BestConstant(description, scores[best], by_split, replace(entry, scores=by_split))


def _best(scorer: Scorer, scores: Sequence[float]) -> int:
    return int(np.where(np.isnan(scores), -np.inf, scorer.sign * np.array(scores)).argmax())


def score_by_stretch(scorer: Scorer, tested: TestedRows) -> float:
    """The best score of an answer that is constant within each stretch of rows."""
    parts = [tested.truth.take(each) for each in tested.stretches]

    def score(constants: Sequence[ConstantAnswer]) -> float:
        own = [each.instead_of(part) for each, part in zip(constants, parts, strict=True)]
        shares = [each.probabilities for each in own if each.probabilities is not None]
        answers = replace(
            tested.truth,
            predicted=np.concatenate([each.predicted for each in own]),
            probabilities=np.concatenate(shares) if shares else None,
        )
        return tested.score(ScoredAnswers(scorer, answers))

    def best_in(part: Answers) -> ConstantAnswer:
        own = _candidates(scorer, part)
        return own[_best(scorer, [scorer.or_nan(each.instead_of(part)) for each in own])]

    if (positive := tested.truth.target.positive) is None or scorer.needs_proba:
        return score([best_in(part) for part in parts])
    # By precision and the like, it is best to flag only the stretches richest in positives.
    yes, no = ConstantAnswer("", positive), ConstantAnswer("", 1 - positive)
    rates = [part.class_shares()[positive] for part in parts]
    scores = [score([yes if each >= least else no for each in rates]) for least in rates]
    return scores[_best(scorer, scores)]


def majority_or_mean(tested: Answers) -> ConstantAnswer:
    """What Zero Rule would answer, had it seen the tested rows."""
    if tested.target.classes is None:
        mean = tested.mean(tested.actual)
        return ConstantAnswer(f"the mean, {mean:.6g}", mean)
    shares = tested.class_shares()
    return ConstantAnswer("the classes' shares", int(shares.argmax()), shares)


def _candidates(scorer: Scorer, tested: Answers) -> list[ConstantAnswer]:
    if scorer.needs_proba:
        return [majority_or_mean(tested)]
    if tested.target.classes is None:
        return _numbers(scorer, tested)
    target, shares = tested.target, tested.class_shares()
    n_tried = _N_CLASSES_FOR_NAMED if scorer.same_as else _N_CLASSES_FOR_OTHERS
    codes = np.argsort(-shares, kind="stable")[:n_tried].tolist()
    if target.costs is not None:
        codes.append(int(target.costs.cheapest(shares)))
    labels = target.labels
    return [ConstantAnswer(f"always {quoted(labels[code])}", code) for code in dict.fromkeys(codes)]


def _numbers(scorer: Scorer, tested: Answers) -> list[ConstantAnswer]:
    if scorer.best_number == "mean":
        return [majority_or_mean(tested)]
    values = tested.actual
    weights = repeated(np.ones(()), values) if tested.weights is None else tested.weights
    if scorer.best_number == "median of ratios":
        weights = weights / weights.max() / mape_divisors(values)
    values, weights = distinct_sums(values, weights)
    below = np.cumsum(weights)

    def quantile(share: float) -> float:
        return float(values[below.searchsorted(share * below[-1])])

    if scorer.best_number == "median":
        return [ConstantAnswer(f"the median, {quantile(0.5):.6g}", quantile(0.5))]
    shares = [0.5] if scorer.best_number else _QUANTILES
    numbers = dict.fromkeys(map(quantile, shares))
    return [
        majority_or_mean(tested),
        *(ConstantAnswer(f"always {each:.6g}", each) for each in numbers),
    ]
