"""What a node's rows weigh and predict, in a form that adds up over partitions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.schema.target import Target
from fasttree.tree.criteria import Criterion
from fasttree.tree.growth import grow
from fasttree.tree.limits import ONE_LEAF
from fasttree.tree.requests import Request
from fasttree.tree.training import blank_table


@dataclass(frozen=True, eq=False)
class NodeSummary:
    """The mean is `origin + offset`, which keeps its digits where targets lie far from zero."""

    criterion: Criterion
    n_rows: int = 0
    weight: float = 0.0
    class_weights: Floats | None = None
    lowest: float = math.inf
    highest: float = -math.inf
    origin: float = 0.0
    offset: float = 0.0
    variance: float = 0.0
    deviance: float = 0.0  # the impurity under a regression criterion other than squared error

    @classmethod
    def of(
        cls, target: NDArray[Any], weights: Floats | None, criterion: Criterion, n_classes: int
    ) -> "NodeSummary":
        if not (n_rows := len(target)):
            return cls(criterion)
        weight = float(n_rows if weights is None else weights.sum())
        if not criterion.kernel.is_regression:
            class_weights = np.bincount(target, weights, n_classes).astype(np.float64)
            return cls(criterion, n_rows, weight, class_weights)
        shares = None if weights is None else weights / weight

        def mean(values: Floats) -> float:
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

    def __add__(self, other: "NodeSummary") -> "NodeSummary":
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        n_rows, weight = self.n_rows + other.n_rows, self.weight + other.weight
        if self.class_weights is not None and other.class_weights is not None:
            return NodeSummary(
                self.criterion, n_rows, weight, self.class_weights + other.class_weights
            )
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        p, q = heavy.weight / weight, light.weight / weight
        step = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        means, weights = np.array([[heavy.mean, light.mean], [heavy.weight, light.weight]])
        return NodeSummary(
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
            return self.variance if self.criterion.is_variance else self.deviance
        classes = np.arange(len(weights))
        return _impurity(Target(classes, classes, weights=weights), self.criterion)

    @property
    def is_pure(self) -> bool:
        if self.class_weights is None:
            return self.lowest == self.highest
        return np.count_nonzero(self.class_weights) == 1


def _impurity(target: Target, criterion: Criterion) -> float:
    """The grower knows each criterion's impurity, so it is asked."""
    leaf = grow(blank_table(len(target.values)), Request(target, criterion, ONE_LEAF))
    return float(leaf.impurity[0])


def _deviance(target: NDArray[Any], weights: Floats | None, criterion: Criterion) -> float:
    """Like a variance, it is the sum of that within the partitions and that of their means."""
    return 0.0 if criterion.is_variance else _impurity(Target(target, weights=weights), criterion)
