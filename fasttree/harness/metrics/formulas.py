"""The arithmetic of the named metrics. Each gives NaN where the tested rows do not define it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.harness.target import Floats, Target


@dataclass(frozen=True, eq=False)
class Answers:
    """What an algorithm said about some rows, beside the truth."""

    target: Target
    actual: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: Floats | None
    weights: Floats | None

    def mean(self, values: NDArray[Any]) -> float:
        if self.weights is None:
            return float(values.mean())
        return float((values * self.weights).sum() / self.weights.sum())

    def class_totals(self) -> tuple[Floats, Floats, Floats]:
        """Each class's weight that is rightly predicted, that is there, and that is predicted."""
        n_classes = len(self.target.labels)
        right = self.actual == self.predicted
        hits = right if self.weights is None else right * self.weights
        return (
            np.bincount(self.actual, hits, n_classes).astype(float),
            np.bincount(self.actual, self.weights, n_classes).astype(float),
            np.bincount(self.predicted, self.weights, n_classes).astype(float),
        )

    def class_shares(self) -> tuple[Floats, Floats, Floats]:
        right, there, predicted = self.class_totals()
        return right / there.sum(), there / there.sum(), predicted / predicted.sum()


def mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _over_classes(answers: Answers, values: Floats) -> float:
    """The positive class's value, or with more than two classes the plain mean."""
    positive = answers.target.positive
    return mean_of_defined(values) if positive is None else float(values[positive])


def accuracy(answers: Answers) -> float:
    return answers.mean(answers.actual == answers.predicted)


def balanced_accuracy(answers: Answers) -> float:
    right, there, _ = answers.class_totals()
    return mean_of_defined(right / there)


def precision(answers: Answers) -> float:
    right, _, predicted = answers.class_totals()
    return _over_classes(answers, right / predicted)


def recall(answers: Answers) -> float:
    right, there, _ = answers.class_totals()
    return _over_classes(answers, right / there)


def f1(answers: Answers) -> float:
    right, there, predicted = answers.class_totals()
    return _over_classes(answers, 2 * right / (there + predicted))


def kappa(answers: Answers) -> float:
    right, there, predicted = answers.class_shares()
    chance = (there * predicted).sum()
    return float((right.sum() - chance) / (1 - chance)) if chance < 1 else np.nan


def mcc(answers: Answers) -> float:
    right, there, predicted = answers.class_shares()
    spread = (1 - np.square(there).sum()) * (1 - np.square(predicted).sum())
    if spread <= 0:
        return np.nan
    return float((right.sum() - (there * predicted).sum()) / np.sqrt(spread))


def roc_auc(answers: Answers) -> float:
    """With more than two classes, the mean of each tested class against the rest."""
    assert answers.probabilities is not None
    positive = answers.target.positive
    weights = 1.0 if answers.weights is None else answers.weights / answers.weights.sum()
    areas = []
    for code in np.unique(answers.actual) if positive is None else [positive]:
        _, rank = np.unique(answers.probabilities[:, code], return_inverse=True)
        inside = np.bincount(rank, weights * (answers.actual == code))
        outside = np.bincount(rank, weights * (answers.actual != code))
        outranked = np.cumsum(outside) - outside / 2  # a tie counts half
        areas.append((inside * outranked).sum() / (inside.sum() * outside.sum()))
    return mean_of_defined(np.array(areas))


def log_loss(answers: Answers) -> float:
    assert answers.probabilities is not None
    given = answers.probabilities[np.arange(len(answers.actual)), answers.actual]
    least = np.finfo(float).eps
    return answers.mean(-np.log(given.clip(least, 1 - least)))


def _root_mean_square(answers: Answers, values: Floats) -> float:
    unit = float(np.abs(values).max()) or 1.0  # so that the squares stay in range
    return unit * float(np.sqrt(answers.mean(np.square(values / unit))))


def mse(answers: Answers) -> float:
    return answers.mean(np.square(answers.actual - answers.predicted))


def rmse(answers: Answers) -> float:
    return _root_mean_square(answers, answers.actual - answers.predicted)


def mae(answers: Answers) -> float:
    return answers.mean(np.abs(answers.actual - answers.predicted))


def r2(answers: Answers) -> float:
    actual = answers.actual
    present = actual if answers.weights is None else actual[answers.weights > 0]
    if present.min() == present.max():
        return np.nan
    spread = _root_mean_square(answers, actual - answers.mean(actual))
    return float(1 - np.square(rmse(answers) / spread))
