"""How impure a node's rows are, and how much purer a split leaves them.

`Sums` sum up some of a node's rows: their number first, then what the criterion needs.
"""

import math
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, compress

from fasttree._tolerances import (
    CLASS_SPLIT_TIE,
    MEAN_STEPS,
    ORDERING_CLASSES,
    POISSON_SPLIT_TIE,
    REGRESSION_SPLIT_TIE,
    SHARE_STEPS,
    VALUE_ROUNDING,
    VALUE_TIE,
    WEIGHT_TIE,
)

Sums = list[float]
Keys = Sequence[Sequence[float]]


class Criterion(ABC):
    """The targets of one node, in units of its own so that no scale overflows or vanishes."""

    impurity: float  # in `target_unit` to the power `target_power`
    tie: float  # gains this close are equal
    gain_unit = 1.0  # of which `tie` is a share
    value: list[float]
    value_tie = WEIGHT_TIE  # two results of `value_of` this close are equal
    target_unit = 1.0
    target_power = 0
    one_ordering_is_exact = True
    splits_evenly_at_no_gain = False

    def __init__(self, targets: Sequence[float], weights: Sequence[float]) -> None:
        self.is_pure = len(set(targets)) == 1
        self.weight_unit = _unit(weights)
        self.weights = [max(weight / self.weight_unit, sys.float_info.min) for weight in weights]
        self.weight = math.fsum(self.weights)

    @abstractmethod
    def sum_up(self, members: Sequence[int]) -> Sums:
        """Sums up the rows at these positions in the node."""

    @abstractmethod
    def weight_of(self, sums: Sums) -> float:
        """The weight of the rows that it sums up, in `weight_unit`."""

    @abstractmethod
    def gain(self, left: Sums, right: Sums) -> float | None:
        """The node's impurity minus the weighted mean of its children's; None if forbidden."""

    @abstractmethod
    def value_of(self, sums: Sums) -> float:
        """What a monotonic constraint orders: the mean, or the share of the second class."""

    @abstractmethod
    def distance(self, sums: Sums) -> float:
        """The squared distance of these rows' mean, or class shares, from the node's."""

    @abstractmethod
    def level_keys(self, levels: Sequence[Sums]) -> Keys:
        """For each ordering of the levels that is worth trying, each level's sort key."""


class ClassImpurity(Criterion):
    """Entropy in bits, or Gini. Its sums hold the weight of each class present at the node."""

    tie = CLASS_SPLIT_TIE

    def __init__(
        self,
        measure: Callable[[Sequence[float]], float],
        targets: Sequence[int],
        weights: Sequence[float],
        n_classes: int,
    ) -> None:
        super().__init__(targets, weights)
        self.measure = measure
        slots = {label: slot for slot, label in enumerate(sorted(set(targets)))}
        self.slots = [slots[label] for label in targets]
        self.n_present = len(slots)
        self.one_ordering_is_exact = self.n_present == 2
        self.shares = _shares(self.sum_up(range(len(targets))))
        self.impurity = self.measure(self.shares)
        self.value = [self.shares[slots[k]] if k in slots else 0.0 for k in range(n_classes)]

    def sum_up(self, members: Sequence[int]) -> Sums:
        by_class: list[list[float]] = [[] for _ in range(self.n_present)]
        for member in members:
            by_class[self.slots[member]].append(self.weights[member])
        return [len(members), *map(math.fsum, by_class)]

    def weight_of(self, sums: Sums) -> float:
        return math.fsum(sums[1:])

    def gain(self, left: Sums, right: Sums) -> float:
        children = sum(self.weight_of(side) * self.measure(_shares(side)) for side in (left, right))
        return self.impurity - children / self.weight

    def value_of(self, sums: Sums) -> float:
        return _shares(sums)[1]

    def distance(self, sums: Sums) -> float:
        return math.dist(_shares(sums), self.shares) ** 2

    def level_keys(self, levels: Sequence[Sums]) -> Keys:
        ranked = sorted(range(self.n_present), key=lambda k: -_round(self.shares[k], SHARE_STEPS))
        classes = [1] if self.n_present == 2 else ranked[:ORDERING_CLASSES]
        return [[_round(_shares(level)[k], SHARE_STEPS) for level in levels] for k in classes]


class SquaredError(Criterion):
    """Variance. Its sums hold the weight, and the weighted sum of deviations from the mean."""

    target_power = 2

    def __init__(self, targets: Sequence[float], weights: Sequence[float], n_classes: int) -> None:
        super().__init__(targets, weights)
        self.target_unit = _unit(targets)
        # Measuring from the heaviest row removes a large offset before anything is rounded.
        origin = targets[self.weights.index(max(self.weights))] / self.target_unit
        offsets = [target / self.target_unit - origin for target in targets]
        mean = self._mean(offsets)
        self.deviations = [offset - mean for offset in offsets]
        self.impurity = self._mean([deviation**2 for deviation in self.deviations])
        self.gain_unit, self.tie = self.impurity, REGRESSION_SPLIT_TIE * self.impurity
        self.value = [(origin + mean) * self.target_unit]
        self.spread = math.sqrt(self.impurity)
        self.value_tie = (
            VALUE_TIE * self.spread + VALUE_ROUNDING * abs(origin + mean)
        ) * self.target_unit

    def _mean(self, values: Sequence[float]) -> float:
        return math.fsum(w * x for w, x in zip(self.weights, values, strict=True)) / self.weight

    def sum_up(self, members: Sequence[int]) -> Sums:
        weight = math.fsum(self.weights[member] for member in members)
        total = math.fsum(self.weights[member] * self.deviations[member] for member in members)
        return [len(members), weight, total]

    def weight_of(self, sums: Sums) -> float:
        return sums[1]

    def gain(self, left: Sums, right: Sums) -> float | None:
        # What the children do not keep of the variance is the variance of their means.
        return sum(total * (total / weight) for _, weight, total in (left, right)) / self.weight

    def value_of(self, sums: Sums) -> float:
        return self.value[0] + sums[2] / sums[1] * self.target_unit

    def distance(self, sums: Sums) -> float:
        return (sums[2] / sums[1]) ** 2

    def level_keys(self, levels: Sequence[Sums]) -> Keys:
        spread = self.spread or 1.0
        return [[_round(level[2] / level[1] / spread, MEAN_STEPS) for level in levels]]


class Poisson(SquaredError):
    """Half the Poisson deviance. Its sums hold the weighted sum of the targets as well."""

    target_power = 1

    def __init__(self, targets: Sequence[float], weights: Sequence[float], n_classes: int) -> None:
        super().__init__(targets, weights, n_classes)
        self.targets = [target / self.target_unit for target in targets]
        self.mean = self._mean(self.targets)
        self.spread = math.hypot(self.mean, self.spread)
        self.gain_unit, self.tie = self.mean, POISSON_SPLIT_TIE * self.mean
        self.impurity = 0.0
        if not self.is_pure:
            self.impurity = self._mean([_half_deviance(y, self.mean) for y in self.targets])

    def sum_up(self, members: Sequence[int]) -> Sums:
        total = math.fsum(self.weights[member] * self.targets[member] for member in members)
        return [*super().sum_up(members), total]

    def gain(self, left: Sums, right: Sums) -> float | None:
        if min(left[3], right[3]) <= 1e-12 * (left[3] + right[3]):
            return None  # a child would predict 0, at an infinite deviance
        sides = (side[1] * _half_deviance(side[3] / side[1], self.mean) for side in (left, right))
        return sum(sides) / self.weight


class AbsoluteError(SquaredError):
    """The mean distance from the median. Its sums end with 1 for each row that they hold."""

    target_power = 1
    one_ordering_is_exact = False
    splits_evenly_at_no_gain = True

    def __init__(self, targets: Sequence[float], weights: Sequence[float], n_classes: int) -> None:
        super().__init__(targets, weights, n_classes)
        self.targets = targets
        everyone = self.sum_up(range(len(targets)))
        self.value, self.impurity = [self.value_of(everyone)], self._loss(everyone)
        self.gain_unit, self.tie = self.impurity, REGRESSION_SPLIT_TIE * self.impurity

    def sum_up(self, members: Sequence[int]) -> Sums:
        held = set(members)
        return [*super().sum_up(members), *(row in held for row in range(len(self.weights)))]

    def gain(self, left: Sums, right: Sums) -> float | None:
        return self.impurity - self._loss(left) - self._loss(right)

    def value_of(self, sums: Sums) -> float:
        """Where the weight divides equally between two targets, it is halfway."""
        targets, weights = zip(*sorted(self._rows(sums)), strict=True)
        shares = [weight / sums[1] for weight in accumulate(weights)]
        low = targets[bisect_left(shares, 0.5 - WEIGHT_TIE)]
        high = targets[bisect_right(shares, 0.5 + WEIGHT_TIE)]
        return float(low if low == high else low / 2 + high / 2)

    def level_keys(self, levels: Sequence[Sums]) -> Keys:
        return [[self.value_of(level) for level in levels]]

    def _rows(self, sums: Sums) -> Iterator[tuple[float, float]]:
        return compress(zip(self.targets, self.weights, strict=True), sums[3:])

    def _loss(self, sums: Sums) -> float:
        """What these rows add to the mean absolute error of the node's children."""
        median, unit = self.value_of(sums) / self.target_unit, self.target_unit
        return math.fsum(w * abs(y / unit - median) for y, w in self._rows(sums)) / self.weight


def _half_deviance(actual: float, predicted: float) -> float:
    ratio = actual / predicted
    return predicted * (ratio * math.log(ratio) - (ratio - 1) if ratio else 1)


def _entropy(shares: Sequence[float]) -> float:
    return math.fsum(-share * math.log2(share) for share in shares if 0 < share < 1)


def _gini(shares: Sequence[float]) -> float:
    return math.fsum(share * (1 - share) for share in shares)


def _shares(sums: Sums) -> list[float]:
    total = math.fsum(sums[1:])
    return [weight / total for weight in sums[1:]]


def _round(key: float, steps: float) -> int:
    return math.floor(key * steps + 0.5)


def _unit(values: Sequence[float]) -> float:
    """A power of two near the largest magnitude: dividing by it rounds nothing."""
    return math.ldexp(0.5, math.frexp(max(map(abs, values)))[1])


# Each takes a node's targets, their weights, and the number of classes.
CRITERIA: dict[str, Callable[..., Criterion]] = {
    "entropy": partial(ClassImpurity, _entropy),
    "gini": partial(ClassImpurity, _gini),
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "poisson": Poisson,
}
