"""How impure a node's rows are, and how much purer a split leaves them.

A tally sums up some of a node's rows: their number first, then what the criterion needs.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence

from fasttree.tree.tolerances import (
    CLASS_SPLIT_TIE,
    MEAN_STEPS,
    ORDERING_CLASSES,
    REGRESSION_SPLIT_TIE,
    SHARE_STEPS,
)

Tally = list[float]


class Criterion(ABC):
    """The targets of one node, in units of its own so that no scale overflows or vanishes."""

    impurity: float  # in `target_unit` squared
    tie: float  # gains this close are equal
    value: list[float]
    target_unit = 1.0
    one_ordering_is_exact = True

    def __init__(self, targets: Sequence[float], weights: Sequence[float]) -> None:
        self.is_pure = len(set(targets)) == 1
        self.weight_unit = _unit(weights)
        self.weights = [max(weight / self.weight_unit, sys.float_info.min) for weight in weights]
        self.weight = math.fsum(self.weights)

    @abstractmethod
    def tally(self, members: Sequence[int]) -> Tally:
        """Sums up the rows at these positions in the node."""

    @abstractmethod
    def weight_of(self, tally: Tally) -> float:
        """The weight of the rows that it sums up, in `weight_unit`."""

    @abstractmethod
    def gain(self, left: Tally, right: Tally) -> float:
        """The node's impurity minus the weighted mean of its children's."""

    @abstractmethod
    def level_keys(self, levels: Sequence[Tally]) -> list[list[int]]:
        """For each ordering of the levels that is worth trying, each level's sort key."""


class ClassImpurity(Criterion):
    """Entropy in bits, or Gini. A tally holds the weight of each class present at the node."""

    tie = CLASS_SPLIT_TIE

    def __init__(
        self, targets: Sequence[int], weights: Sequence[float], name: str, n_classes: int
    ) -> None:
        super().__init__(targets, weights)
        self.measure = {"entropy": _entropy, "gini": _gini}[name]
        slots = {label: slot for slot, label in enumerate(sorted(set(targets)))}
        self.slots = [slots[label] for label in targets]
        self.n_present = len(slots)
        self.one_ordering_is_exact = self.n_present == 2
        self.shares = _shares(self.tally(range(len(targets))))
        self.impurity = self.measure(self.shares)
        self.value = [self.shares[slots[k]] if k in slots else 0.0 for k in range(n_classes)]

    def tally(self, members: Sequence[int]) -> Tally:
        by_class: list[list[float]] = [[] for _ in range(self.n_present)]
        for member in members:
            by_class[self.slots[member]].append(self.weights[member])
        return [len(members), *map(math.fsum, by_class)]

    def weight_of(self, tally: Tally) -> float:
        return math.fsum(tally[1:])

    def gain(self, left: Tally, right: Tally) -> float:
        children = sum(self.weight_of(side) * self.measure(_shares(side)) for side in (left, right))
        return self.impurity - children / self.weight

    def level_keys(self, levels: Sequence[Tally]) -> list[list[int]]:
        ranked = sorted(range(self.n_present), key=lambda k: -_round(self.shares[k], SHARE_STEPS))
        classes = [1] if self.n_present == 2 else ranked[:ORDERING_CLASSES]
        return [[_round(_shares(level)[k], SHARE_STEPS) for level in levels] for k in classes]


class SquaredError(Criterion):
    """Variance. A tally holds the weight, and the weighted sum of deviations from the mean."""

    def __init__(self, targets: Sequence[float], weights: Sequence[float]) -> None:
        super().__init__(targets, weights)
        self.target_unit = _unit(targets)
        # Measuring from the heaviest row removes a large offset before anything is rounded.
        origin = targets[self.weights.index(max(self.weights))] / self.target_unit
        offsets = [target / self.target_unit - origin for target in targets]
        mean = self._mean(offsets)
        self.deviations = [offset - mean for offset in offsets]
        self.impurity = self._mean([deviation**2 for deviation in self.deviations])
        self.tie = REGRESSION_SPLIT_TIE * self.impurity
        self.value = [(origin + mean) * self.target_unit]

    def _mean(self, values: Sequence[float]) -> float:
        return math.fsum(w * x for w, x in zip(self.weights, values, strict=True)) / self.weight

    def tally(self, members: Sequence[int]) -> Tally:
        weight = math.fsum(self.weights[member] for member in members)
        total = math.fsum(self.weights[member] * self.deviations[member] for member in members)
        return [len(members), weight, total]

    def weight_of(self, tally: Tally) -> float:
        return tally[1]

    def gain(self, left: Tally, right: Tally) -> float:
        # What the children do not keep of the variance is the variance of their means.
        return sum(total * (total / weight) for _, weight, total in (left, right)) / self.weight

    def level_keys(self, levels: Sequence[Tally]) -> list[list[int]]:
        spread = math.sqrt(self.impurity) or 1.0
        return [[_round(total / weight / spread, MEAN_STEPS) for _, weight, total in levels]]


def _entropy(shares: Sequence[float]) -> float:
    return math.fsum(-share * math.log2(share) for share in shares if 0 < share < 1)


def _gini(shares: Sequence[float]) -> float:
    return math.fsum(share * (1 - share) for share in shares)


def _shares(tally: Tally) -> list[float]:
    total = math.fsum(tally[1:])
    return [weight / total for weight in tally[1:]]


def _round(key: float, steps: float) -> int:
    return math.floor(key * steps + 0.5)


def _unit(values: Sequence[float]) -> float:
    """A power of two near the largest magnitude: dividing by it rounds nothing."""
    return math.ldexp(0.5, math.frexp(max(map(abs, values)))[1])
