"""What each mistake costs, and the decisions that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree._wording import listed, quoted

_MIN_CLASS_FACTOR = 2.0**-20  # so that a class whose mistakes are free still counts in the shares


def check_costs(costs: Any) -> None:
    """Raises ValueError unless `costs` is `{(actual, predicted): cost}`, whatever the classes."""
    if not isinstance(costs, Mapping):
        raise ValueError(f"costs must be a dict {{(actual, predicted): cost}}, not {costs!r:.60}")
    for pair, cost in costs.items():
        is_pair = isinstance(pair, tuple) and len(pair) == 2
        if not (is_pair and all(isinstance(one, str | int | float | np.generic) for one in pair)):
            raise ValueError(f"costs must be keyed by pairs (actual, predicted), not {pair!r}")
        is_number = isinstance(cost, int | float | np.integer | np.floating)
        if not is_number or isinstance(cost, bool) or not 0 <= cost < 1e100:
            raise ValueError(
                f"the cost of predicting {quoted(pair[1])} for {quoted(pair[0])} must be a finite "
                f"number that is not negative, not {cost!r:.40}"
            )


@dataclass(frozen=True)
class Costs:
    """`{(actual, predicted): cost}` over class indexes. Other mistakes cost 1, right answers 0.

    Only the listed pairs are stored, since a matrix would grow with the square of the classes.
    """

    n_classes: int
    listed: tuple[tuple[int, int, float], ...]  # actual class, predicted class and cost
    positive: int | None = None  # of two classes, the one that loses a tie

    @classmethod
    def from_labels(
        cls,
        costs: Mapping[tuple[Any, Any], float],
        classes: NDArray[Any],
        positive: int | None = None,
    ) -> Self:
        check_costs(costs)
        index_of = {label: index for index, label in enumerate(classes.tolist())}
        for label in (label for pair in costs for label in pair if label not in index_of):
            raise ValueError(
                f"costs has {quoted(label)}, which is not one of the classes, {listed(index_of)}"
            )
        triples = ((index_of[a], index_of[p], float(cost)) for (a, p), cost in costs.items())
        return cls(len(classes), tuple(sorted(triples)), positive)

    @classmethod
    def at_threshold(cls, threshold: float, positive: int) -> Self:
        """The costs that make the positive one of two classes cheapest above this probability."""
        miss, false_alarm = (positive, 1 - positive), (1 - positive, positive)
        return cls(2, ((*miss, 1 - threshold), (*false_alarm, threshold)), positive)

    @property
    def preference(self) -> NDArray[np.intp]:
        """The classes in the order in which they win a tie: sorted, but the positive one last."""
        return np.arange(self.n_classes)[:: -1 if self.positive == 0 else 1]

    def of(self, actual: NDArray[Any], predicted: NDArray[Any]) -> Floats:
        """The cost of each prediction."""
        costs: Floats = (actual != predicted).astype(np.float64)
        if self.listed:
            keys, values = self._sorted_keys
            wanted = actual.astype(np.int64) * self.n_classes + predicted.astype(np.int64)
            found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            costs = np.where(keys[found] == wanted, values[found], costs)
        return costs

    @cached_property
    def _sorted_keys(self) -> tuple[NDArray[np.int64], Floats]:
        actual, predicted, costs = map(np.array, zip(*sorted(self.listed), strict=True))
        return actual.astype(np.int64) * self.n_classes + predicted, costs

    def expected(self, probabilities: Floats) -> Floats:
        """For each row of class probabilities, the expected cost of predicting each class."""
        expected = probabilities.sum(axis=-1, keepdims=True) - probabilities
        # Listed classes are summed afresh: correcting the line above would lose a tiny cost.
        for predicted in {predicted for _, predicted, _ in self.listed}:
            column = self.of(np.arange(self.n_classes), np.array(predicted))
            expected[..., predicted] = probabilities @ column
        return expected

    def cheapest(self, probabilities: Floats) -> NDArray[np.intp]:
        """For each row, the class of lowest expected cost."""
        expected, order = self.expected(probabilities), self.preference
        tie = WEIGHT_TIE * expected.max(axis=-1, keepdims=True)
        is_cheapest = expected <= expected.min(axis=-1, keepdims=True) + tie
        cheapest: NDArray[np.intp] = order[is_cheapest[..., order].argmax(axis=-1)]
        return cheapest

    def class_factors(self) -> Floats:
        """Weights that steer growth to the costly classes: each one's mean cost of a mistake."""
        n_others = self.n_classes - 1
        n_listed = np.bincount([a for a, p, _ in self.listed if a != p], minlength=self.n_classes)
        regrets = (n_others - n_listed).astype(np.float64)
        for actual, predicted, cost in self.listed:
            regrets[actual] += cost if actual != predicted else -cost * n_others
        if regrets.max() <= 0:
            return np.ones(self.n_classes)
        factors: Floats = (regrets / regrets.max()).clip(_MIN_CLASS_FACTOR)
        return factors
