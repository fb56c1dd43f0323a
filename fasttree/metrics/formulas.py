"""The arithmetic of the named metrics. Each gives NaN where the tested rows do not define it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.schema.target import Target


@dataclass(frozen=True, eq=False)
class Answers:
    """What an algorithm said about some rows, beside the truth."""

    target: Target
    actual: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: Floats | None
    weights: Floats | None

    @classmethod
    def about(
        cls, target: Target, rows: Rows, predicted: NDArray[Any], probabilities: Floats | None
    ) -> "Answers":
        return cls(target, target.values[rows], predicted, probabilities, target.weights_of(rows))

    def take(self, positions: NDArray[Any] | slice) -> "Answers":
        return Answers(
            self.target,
            self.actual[positions],
            self.predicted[positions],
            None if self.probabilities is None else self.probabilities[positions],
            None if self.weights is None else self.weights[positions],
        )

    def pass_to(
        self, function: Callable[..., float], needs_proba: bool, column: int | None
    ) -> float:
        """`function(actual, predicted)` on labels, or on one or all columns of probabilities."""
        if needs_proba:
            assert self.probabilities is not None
            predicted = self.probabilities[:, slice(None) if column is None else column]
        else:
            predicted = self.target.decode(self.predicted)
        weights = {} if self.weights is None else {"sample_weight": self.weights.copy()}
        # Copies, because the function may write to what it is given.
        return float(function(self.target.decode(self.actual).copy(), predicted.copy(), **weights))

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


def _over_rankings(answers: Answers, area: Callable[[NDArray[Any], NDArray[Any]], float]) -> float:
    """The positive class's `area`, or the mean of each tested class against the rest.

    `area` gets the weight inside and outside the class at each probability, lowest first.
    """
    assert answers.probabilities is not None
    positive = answers.target.positive
    weights = 1.0 if answers.weights is None else answers.weights / answers.weights.sum()
    areas = []
    for code in np.unique(answers.actual) if positive is None else [positive]:
        _, rank = np.unique(answers.probabilities[:, code], return_inverse=True)
        inside = np.bincount(rank, weights * (answers.actual == code))
        outside = np.bincount(rank, weights * (answers.actual != code))
        areas.append(area(inside, outside))
    return mean_of_defined(np.array(areas))


def roc_auc(answers: Answers) -> float:
    def area(inside: Floats, outside: Floats) -> float:
        outranked = np.cumsum(outside) - outside / 2  # a tie counts half
        return (inside * outranked).sum() / (inside.sum() * outside.sum())

    return _over_rankings(answers, area)


def average_precision(answers: Answers) -> float:
    def area(inside: Floats, outside: Floats) -> float:
        inside, outside = inside[::-1], outside[::-1]
        precisions = np.cumsum(inside) / np.cumsum(inside + outside)
        return (inside * precisions)[inside > 0].sum() / inside.sum()

    return _over_rankings(answers, area)


def log_losses(answers: Answers) -> Floats:
    assert answers.probabilities is not None
    given = answers.probabilities[np.arange(len(answers.actual)), answers.actual]
    least = np.finfo(float).eps
    return -np.log(given.clip(least, 1 - least))


def brier_losses(answers: Answers) -> Floats:
    """With two classes, the squared error of one's probability; with more, summed over all."""
    probabilities, positive = answers.probabilities, answers.target.positive
    assert probabilities is not None
    if positive is not None:
        return np.square(probabilities[:, positive] - (answers.actual == positive))
    of_actual = probabilities[np.arange(len(answers.actual)), answers.actual]
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    return squares - 2 * of_actual + 1


def costs(answers: Answers) -> Floats:
    if answers.target.costs is None:
        return (answers.actual != answers.predicted).astype(float)
    return answers.target.costs.of(answers.actual, answers.predicted)


def squared_errors(answers: Answers) -> Floats:
    return np.square(answers.actual - answers.predicted)


def absolute_errors(answers: Answers) -> Floats:
    return np.abs(answers.actual - answers.predicted)


def relative_errors(answers: Answers) -> Floats:
    return absolute_errors(answers) / mape_divisors(answers.actual)


def mape_divisors(actual: Floats) -> Floats:
    return np.abs(actual).clip(np.finfo(float).eps)


def poisson_deviances(answers: Answers) -> Floats:
    """Infinite for an impossible rate. NaN would leave the split out, and flatter the mean."""
    actual, predicted = answers.actual, answers.predicted
    log_term = np.where(actual > 0, actual * np.log(actual / np.abs(predicted)), 0)
    deviances = np.where(predicted < 0, np.inf, 2 * (log_term - actual + predicted))
    return deviances if answers.weights is None else np.where(answers.weights > 0, deviances, 0)


# The metrics that are the mean of a loss for each row.
LOSSES: dict[str, Callable[[Answers], Floats]] = {
    "log_loss": log_losses,
    "brier": brier_losses,
    "cost": costs,
    "mse": squared_errors,
    "mae": absolute_errors,
    "mape": relative_errors,
    "poisson_deviance": poisson_deviances,
}


def mean_loss(name: str, answers: Answers) -> float:
    return answers.mean(LOSSES[name](answers))


def _root_mean_square(answers: Answers, values: Floats) -> float:
    unit = float(np.abs(values).max()) or 1.0  # so that the squares stay in range
    return unit * float(np.sqrt(answers.mean(np.square(values / unit))))


def rmse(answers: Answers) -> float:
    return _root_mean_square(answers, answers.actual - answers.predicted)


def r2(answers: Answers) -> float:
    actual = answers.actual
    present = actual if answers.weights is None else actual[answers.weights > 0]
    if present.min() == present.max():
        return np.nan
    spread = _root_mean_square(answers, actual - answers.mean(actual))
    return float(1 - np.square(rmse(answers) / spread))
