"""What a node's rows weigh and predict, in a form that adds up over partitions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.training import TrainingTable


@dataclass(frozen=True, eq=False)
class Summary:
    """The mean is `origin + offset`, which keeps its digits where targets lie far from zero."""

    criterion: str
    n_rows: int = 0
    weight: float = 0.0
    class_weights: NDArray[np.float64] | None = None
    lowest: float = math.inf
    highest: float = -math.inf
    origin: float = 0.0
    offset: float = 0.0
    variance: float = 0.0
    deviance: float = 0.0  # the impurity under a regression criterion other than squared error

    @classmethod
    def of(
        cls,
        target: NDArray[Any],
        weights: NDArray[np.float64] | None,
        criterion: str,
        n_classes: int,
    ) -> "Summary":
        if not (n_rows := len(target)):
            return cls(criterion)
        weight = float(n_rows if weights is None else weights.sum())
        if n_classes:
            return cls(
                criterion,
                n_rows,
                weight,
                np.bincount(target, weights, n_classes).astype(np.float64),
            )
        shares = None if weights is None else weights / weight

        def mean(values: NDArray[np.float64]) -> float:
            return float(values.mean() if shares is None else (values * shares).sum())

        lowest, highest = float(target.min()), float(target.max())
        if lowest == highest:
            return cls(criterion, n_rows, weight, None, lowest, highest, lowest)
        origin = mean(target)
        offsets = target - origin
        offset = mean(offsets)
        variance = mean(np.square(offsets - offset))
        deviance = _deviance(target, weights, criterion)
        return cls(
            criterion, n_rows, weight, None, lowest, highest, origin, offset, variance, deviance
        )

    def __add__(self, other: "Summary") -> "Summary":
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        n_rows, weight = self.n_rows + other.n_rows, self.weight + other.weight
        if self.class_weights is not None and other.class_weights is not None:
            return Summary(self.criterion, n_rows, weight, self.class_weights + other.class_weights)
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        p, q = heavy.weight / weight, light.weight / weight
        step = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        means, weights = np.array([[heavy.mean, light.mean], [heavy.weight, light.weight]])
        return Summary(
            self.criterion,
            n_rows,
            weight,
            None,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            heavy.origin,
            heavy.offset + q * step,
            p * heavy.variance + q * light.variance + p * q * step**2,
            p * heavy.deviance + q * light.deviance + _deviance(means, weights, self.criterion),
        )

    @property
    def mean(self) -> float:
        return self.origin + self.offset

    @cached_property
    def impurity(self) -> float:
        if (weights := self.class_weights) is None:
            return self.variance if self.criterion == "squared_error" else self.deviance
        return single_leaf(np.arange(len(weights)), weights, self.criterion, len(weights)).impurity[
            0
        ]

    @property
    def is_pure(self) -> bool:
        if self.class_weights is None:
            return self.lowest == self.highest
        return np.count_nonzero(self.class_weights) == 1


def single_leaf(
    target: NDArray[Any], weights: NDArray[np.float64] | None, criterion: str, n_classes: int
) -> Tree:
    """The grower knows each criterion's impurity, so it is asked."""
    table = TrainingTable([np.zeros((len(target), 1), np.uint8)], np.zeros(1, np.int32))
    limits = Limits(max_depth=0)
    return grow(
        table, target, criterion=criterion, n_classes=n_classes, limits=limits, weights=weights
    )


def _deviance(target: NDArray[Any], weights: NDArray[np.float64] | None, criterion: str) -> float:
    """Like a variance, it is the sum of that within the partitions and that of their means."""
    if criterion == "squared_error":
        return 0.0
    return float(single_leaf(target, weights, criterion, 0).impurity[0])
