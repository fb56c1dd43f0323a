"""Answers that ignore the columns, and the best of them for a metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fasttree._types import Floats
from fasttree._wording import quoted
from fasttree.harness.statistics.held_out import Entry, HeldOut
from fasttree.metrics.formulas import Answers, mape_divisors, mean_of_defined
from fasttree.metrics.named import Scorer, score_or_nan

# A named metric's best class is among the largest, or is the cheapest. Any other metric's may be
# any class, or any quantile of a number.
_N_CLASSES_FOR_NAMED = 5
_N_CLASSES_FOR_OTHERS = 100
_QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class Constant:
    description: str
    value: float  # a class's index, or a number
    shares: Floats | None = None

    def instead_of(self, answers: Answers) -> Answers:
        """This answer, for the same rows."""
        n_rows, shares = len(answers.actual), self.shares
        return replace(
            answers,
            predicted=np.broadcast_to(np.array(self.value, answers.actual.dtype), n_rows),
            probabilities=None
            if shares is None
            else np.broadcast_to(shares, (n_rows, len(shares))),
        )


@dataclass(frozen=True, eq=False)
class BestConstant:
    """The one answer, the same in all splits, that scores best. It is picked from the test rows.

    On the few metrics where random guessing can expect more, that takes its place.
    """

    description: str
    score: float
    scores: Floats
    answer: Constant = field(repr=False)
    is_guessing: bool = False

    @property
    def mean(self) -> float:
        return mean_of_defined(self.scores)


def find_best_constant(scorer: Scorer, tested: HeldOut) -> BestConstant:
    truth = tested.truth
    if truth.weights is not None and not truth.weights.any():
        return BestConstant("none", np.nan, np.full(tested.n_splits, np.nan), Constant("none", 0))
    constants = _candidates(scorer, truth)
    rivals = [*((scorer, each) for each in constants), (guessing(scorer), constants[0])]
    scores = [tested.score(Entry(own, each.instead_of(truth))) for own, each in rivals]
    best = _best(scorer, scores)
    own, answer = rivals[best]
    by_split = tested.split_scores(Entry(own, answer.instead_of(truth)))
    description = answer.description if own is scorer else "random guessing"
    return BestConstant(description, scores[best], by_split, answer, own is not scorer)


def guessing(scorer: Scorer) -> Scorer:
    """Gives any answers the score that random guesses can expect."""
    return replace(scorer, formula=partial(_chance_score, scorer))


def _best(scorer: Scorer, scores: Sequence[float]) -> int:
    merits = np.array(scores) * (1 if scorer.greater_is_better else -1)
    return int(np.where(np.isnan(merits), -np.inf, merits).argmax())


def score_by_stretch(scorer: Scorer, tested: HeldOut) -> float:
    """The best score of an answer that is constant within each stretch of rows."""
    parts = [tested.truth.take(each) for each in tested.stretches]
    lengths = [len(part.actual) for part in parts]

    def score(constants: Sequence[Constant]) -> float:
        values = np.array([each.value for each in constants], tested.truth.actual.dtype)
        shares = [each.shares for each in constants if each.shares is not None]
        probabilities = np.repeat(shares, lengths, axis=0) if shares else None
        answers = replace(
            tested.truth, predicted=values.repeat(lengths), probabilities=probabilities
        )
        return tested.score(Entry(scorer, answers))

    def best_in(part: Answers) -> Constant:
        own = _candidates(scorer, part)
        return own[_best(scorer, [score_or_nan(scorer, each.instead_of(part)) for each in own])]

    if (positive := tested.truth.target.positive) is None or scorer.needs_proba:
        return score([best_in(part) for part in parts])
    # By precision and the like, it is best to flag only the stretches richest in positives.
    yes, no = Constant("", positive), Constant("", 1 - positive)
    rates = [_class_shares(part)[positive] for part in parts]
    scores = [score([yes if each >= least else no for each in rates]) for least in rates]
    return scores[_best(scorer, scores)]


def majority_or_mean(tested: Answers) -> Constant:
    """What Zero Rule would answer, had it seen the tested rows."""
    if tested.target.classes is None:
        mean = tested.mean(tested.actual)
        return Constant(f"the mean, {mean:.6g}", mean)
    shares = _class_shares(tested)
    return Constant("the classes' shares", int(shares.argmax()), shares)


def _candidates(scorer: Scorer, tested: Answers) -> list[Constant]:
    if scorer.needs_proba:
        return [majority_or_mean(tested)]
    if tested.target.classes is None:
        return _numbers(scorer, tested)
    target, shares = tested.target, _class_shares(tested)
    n_tried = _N_CLASSES_FOR_NAMED if scorer.same_as else _N_CLASSES_FOR_OTHERS
    codes = np.argsort(-shares, kind="stable")[:n_tried].tolist()
    if target.costs is not None:
        codes.append(int(target.costs.cheapest(shares)))
    labels = target.labels
    return [Constant(f"always {quoted(labels[code])}", code) for code in dict.fromkeys(codes)]


def _chance_score(scorer: Scorer, answers: Answers) -> float:
    """What random guesses can expect, for the metrics on which they beat every constant.

    It is NaN for the others. Without it, a model of noise would often win on these.
    """
    target = answers.target
    if target.classes is None or not len(answers.actual):
        return np.nan
    if scorer.same_as == "mcc":
        return 0.0
    if scorer.same_as == "f1" and target.positive is None:
        return 1 / len(np.unique(answers.actual))
    if scorer.same_as != "average_precision":
        return np.nan
    n_rows, shares = len(answers.actual), _class_shares(answers)
    shares = shares[shares > 0] if target.positive is None else shares[target.positive]
    # A random ranking lifts a class's share towards 1, and the more so the fewer the rows.
    lift = ((1 / np.arange(1, n_rows + 1)).sum() - 1) / max(1, n_rows - 1)
    return float(np.mean(shares + (1 - shares) * lift)) if np.any(shares) else np.nan


def _class_shares(tested: Answers) -> Floats:
    totals = np.bincount(tested.actual, tested.weights, len(tested.target.labels))
    return totals / (totals.sum() or 1)


def _numbers(scorer: Scorer, tested: Answers) -> list[Constant]:
    if scorer.same_as in ("mse", "rmse", "r2", "poisson_deviance"):
        return [majority_or_mean(tested)]
    values = tested.actual
    weights = np.ones(len(values)) if tested.weights is None else tested.weights
    if scorer.same_as == "mape":
        weights = weights / weights.max() / mape_divisors(values)
    order = np.argsort(values)
    below = np.cumsum(weights[order])

    def quantile(share: float) -> float:
        return float(values[order[below.searchsorted(share * below[-1])]])

    if scorer.same_as == "mae":
        return [Constant(f"the median, {quantile(0.5):.6g}", quantile(0.5))]
    shares = [0.5] if scorer.same_as == "mape" else _QUANTILES
    numbers = dict.fromkeys(map(quantile, shares))
    return [majority_or_mean(tested), *(Constant(f"always {each:.6g}", each) for each in numbers)]
