"""The arithmetic of the named metrics. Each gives NaN where the tested rows do not define it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import distinct_sums, in_memory, is_on_workers, per_row, positions
from fasttree._types import Floats, Rows
from fasttree._wording import counted
from fasttree.schema.target import Target

# From each class's rightly predicted, actual and predicted weight, to a score for each class or one
# for all. The classes are the last axis, so that pruning can score all sizes of a tree at once.
ConfusionFormula = Callable[[Floats, Floats, Floats], Floats]

EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Answers:
    """What an algorithm said about some rows, beside the truth."""

    target: Target
    actual: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: Floats | None = None
    weights: Floats | None = None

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

    def in_memory(self, purpose: str = "a metric of your own") -> "Answers":
        arrays = self.actual, self.predicted, self.probabilities, self.weights
        return Answers(self.target, *(in_memory(each, purpose) for each in arrays))

    def pass_to(
        self, function: Callable[..., float], needs_proba: bool, column: int | None
    ) -> float:
        """`function(actual, predicted)` on labels, or on one or all columns of probabilities."""
        if is_on_workers(self.actual):
            return self.in_memory().pass_to(function, needs_proba, column)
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
        n_classes = self.target.n_classes
        right = self.actual == self.predicted
        hits = right if self.weights is None else right * self.weights
        return (
            np.bincount(self.actual, hits, n_classes).astype(float),
            np.bincount(self.actual, self.weights, n_classes).astype(float),
            np.bincount(self.predicted, self.weights, n_classes).astype(float),
        )

    def class_shares(self) -> Floats:
        totals = np.bincount(self.actual, self.weights, self.target.n_classes)
        return totals / (totals.sum() or 1)


def row_by_row(losses: Callable[[Answers], Floats]) -> Callable[[Answers], Floats]:
    """For a function that indexes its arrays in ways that those on a cluster do not take."""

    @wraps(losses)
    def of_any(answers: Answers) -> Floats:
        arrays = answers.actual, answers.predicted, answers.probabilities
        if not is_on_workers(*arrays):
            return losses(answers)
        return per_row(partial(_of_arrays, of_any, answers.target.without_rows()), *arrays)

    return of_any


def _of_arrays(losses: Callable[[Answers], Floats], target: Target, *arrays: Any) -> Floats:
    return losses(Answers(target, *arrays))


def mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def accuracy(answers: Answers) -> float:
    return answers.mean(answers.actual == answers.predicted)


def precision(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return right / predicted


def recall(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return right / actual


def f1(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return 2 * right / (actual + predicted)


def kappa(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    chance = _coincidence(actual, predicted)
    return np.where(chance < 1, (_sum(right / _sum(actual)) - chance) / (1 - chance), np.nan)


def mcc(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    lead = _sum(right / _sum(actual)) - _coincidence(actual, predicted)
    spread = (1 - _coincidence(actual, actual)) * (1 - _coincidence(predicted, predicted))
    return np.where(spread > 0, lead / np.sqrt(spread), np.nan)


def _coincidence(one: Floats, other: Floats) -> Floats:
    """The chance that a row drawn from each has the same class."""
    return _sum((one / _sum(one)) * (other / _sum(other)))


def _sum(by_class: Floats) -> Floats:
    return by_class.sum(axis=-1, keepdims=True)


def _over_rankings(answers: Answers, area: Callable[[NDArray[Any], NDArray[Any]], float]) -> float:
    """The positive class's `area`, or the mean of each tested class against the rest.

    `area` gets the weight inside and outside the class at each probability, lowest first.
    """
    assert answers.probabilities is not None
    positive = answers.target.positive
    weights = 1.0 if answers.weights is None else answers.weights / answers.weights.sum()
    areas = []
    for code in np.unique(answers.actual) if positive is None else [positive]:
        sides = weights * (answers.actual == code), weights * (answers.actual != code)
        areas.append(area(*distinct_sums(answers.probabilities[:, code], *sides)[1:]))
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


@row_by_row
def log_losses(answers: Answers) -> Floats:
    assert answers.probabilities is not None
    given = answers.probabilities[np.arange(len(answers.actual)), answers.actual]
    return -np.log(given.clip(EPSILON, 1 - EPSILON))


@row_by_row
def brier_losses(answers: Answers) -> Floats:
    """With two classes, the squared error of one's probability; with more, summed over all."""
    probabilities, positive = answers.probabilities, answers.target.positive
    assert probabilities is not None
    if positive is not None:
        return np.square(probabilities[:, positive] - (answers.actual == positive))
    of_actual = probabilities[np.arange(len(answers.actual)), answers.actual]
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    return squares - 2 * of_actual + 1


@row_by_row
def costs(answers: Answers) -> Floats:
    if answers.target.costs is None:
        return (answers.actual != answers.predicted).astype(float)
    return answers.target.costs.of(answers.actual, answers.predicted)


def scaled_squares(values: Floats) -> Floats:
    """In the unit of the largest, so that they stay in range. It overwrites `values`."""
    values /= max(values.max(), -values.min())
    return np.square(values, out=values)


def scaled_squared_errors(answers: Answers) -> Floats:
    return scaled_squares(answers.actual - answers.predicted)


def absolute_errors(answers: Answers) -> Floats:
    return np.abs(answers.actual - answers.predicted)


def relative_errors(answers: Answers) -> Floats:
    return absolute_errors(answers) / mape_divisors(answers.actual)


def mape_divisors(actual: Floats) -> Floats:
    return np.abs(actual).clip(EPSILON)


def poisson_deviances(answers: Answers) -> Floats:
    """Infinite for an impossible rate. NaN would leave the split out, and flatter the mean."""
    actual, predicted = answers.actual, answers.predicted
    log_term = np.where(actual > 0, actual * np.log(actual / np.abs(predicted)), 0)
    deviances = np.where(predicted < 0, np.inf, 2 * (log_term - actual + predicted))
    return deviances if answers.weights is None else np.where(answers.weights > 0, deviances, 0)


def mean_of(losses: Callable[[Answers], Floats], answers: Answers) -> float:
    return answers.mean(losses(answers))


def mse(answers: Answers) -> float:
    return answers.mean(np.square(answers.actual - answers.predicted))


def _root_mean_square(answers: Answers, values: Floats) -> float:
    unit = np.abs(values).max()  # so that the squares stay in range
    return unit * np.sqrt(answers.mean(np.square(values / unit))) if 0 < unit < np.inf else unit


def rmse(answers: Answers) -> float:
    return float(_root_mean_square(answers, answers.actual - answers.predicted))


def r2(answers: Answers) -> float:
    present = answers.actual if answers.weights is None else answers.actual[answers.weights > 0]
    if (lowest := present.min()) == (highest := present.max()):
        return np.nan
    unit = 2.0 ** (np.frexp(max(-lowest, highest))[1] - 1)  # exact, and keeps the sums in range
    actual = answers.actual / unit
    error = _root_mean_square(answers, actual - answers.predicted / unit)
    return float(1 - np.square(error / _root_mean_square(answers, actual - answers.mean(actual))))


def check_mape(y: Floats, weights: Floats | None) -> None:
    """One target of 0 would outweigh all other rows in the mean absolute percentage error."""
    if n_zeros := int(np.count_nonzero((y if weights is None else y[weights > 0]) == 0)):
        raise ValueError(
            f"mape divides by the target, which is 0 in {counted(n_zeros, 'row')}; use mae"
        )


def check_poisson(y: Floats, weights: Floats | None) -> None:
    if y.min() < 0:
        raise ValueError(
            f"poisson_deviance is for counts and rates, but y goes down to {y.min():g} "
            f"at row {y.argmin()}"
        )


# What random guesses can expect. Without these, a model of noise would often beat every constant.


def mcc_by_chance(answers: Answers) -> float:
    return 0.0


def f1_by_chance(answers: Answers) -> float:
    return 1 / len(np.unique(answers.actual)) if answers.target.positive is None else np.nan


def average_precision_by_chance(answers: Answers) -> float:
    n_rows, shares, positive = len(answers.actual), answers.class_shares(), answers.target.positive
    shares = shares[shares > 0] if positive is None else shares[positive]
    # A random ranking lifts a class's share towards 1, and the more so the fewer the rows.
    lift = ((1 / (positions(answers.actual) + 1)).sum() - 1) / max(1, n_rows - 1)
    return float(np.mean(shares + (1 - shares) * lift)) if np.any(shares) else np.nan


# The loss of one more row of the wrong class.


def log_loss_of_mistake(answers: Answers) -> float:
    given = answers.probabilities
    return 1.0 if given is None else -np.log((1 - given.max(axis=1)).clip(EPSILON)).mean()


def highest_cost(answers: Answers) -> float:
    costs = answers.target.costs
    return max([1, *(cost for _, _, cost in (costs.listed if costs else ()))])


# The rows that a score rests on, from a class's actual and predicted rows.


def actual_rows(actual: Floats, predicted: Floats) -> Floats:
    return actual


def predicted_rows(actual: Floats, predicted: Floats) -> Floats:
    return predicted


def mean_rows(actual: Floats, predicted: Floats) -> Floats:
    return (actual + predicted) / 2


def geometric_mean_rows(actual: Floats, predicted: Floats) -> Floats:
    return np.sqrt(actual * predicted)
