"""The criteria, each described once: for the grower, lookahead, partitions and pruning."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree import _tolerances as tolerances
from fasttree._core.criteria import base
from fasttree._core.criteria.absolute_error import AbsoluteError
from fasttree._core.criteria.entropy import Entropy
from fasttree._core.criteria.gini import Gini
from fasttree._core.criteria.poisson import Poisson
from fasttree._core.criteria.squared_error import SquaredError
from fasttree._wording import option
from fasttree.schema.target import Task


@dataclass(frozen=True, eq=False)
class Criterion:
    name: str
    kernel: base.Criterion  # all its formulas: impurity, gain, bounds, and the loss of a leaf
    _: KW_ONLY
    other_names: tuple[str, ...] = ()
    loss: str | None = None  # the metric that pruning minimizes, if not the task's usual one
    check_target: Callable[[NDArray[Any]], None] | None = None  # raises ValueError
    # Whether sums decide an impurity, as bins, lookahead and partitions need; or else the median.
    is_of_sums: bool = True
    is_variance: bool = False  # the impurity is the variance of the node's targets
    ignores_offset: bool = False  # adding a constant to the target changes no gain

    @property
    def task(self) -> Task:
        return "regression" if self.kernel.is_regression else "classification"

    def __reduce__(self) -> tuple[Callable[[str], "Criterion"], tuple[str]]:
        return criterion_named, (self.name,)


def _check_counts(target: NDArray[Any]) -> None:
    if target.min() < 0 or not np.any(target):
        raise ValueError(
            f"{option('criterion', 'poisson')} needs a y that is never negative, and not all 0"
        )


CRITERIA = {
    each.name: each
    for each in (
        Criterion("entropy", Entropy(tolerances.CLASS_SPLIT_TIE), other_names=("log_loss",)),
        Criterion("gini", Gini(tolerances.CLASS_SPLIT_TIE)),
        Criterion(
            "squared_error",
            SquaredError(tolerances.REGRESSION_SPLIT_TIE),
            other_names=("friedman_mse", "mse"),
            is_variance=True,
            ignores_offset=True,
        ),
        Criterion(
            "absolute_error",
            AbsoluteError(tolerances.REGRESSION_SPLIT_TIE),
            other_names=("mae",),
            loss="mae",
            is_of_sums=False,
            ignores_offset=True,
        ),
        Criterion(
            "poisson",
            Poisson(tolerances.POISSON_SPLIT_TIE),
            loss="poisson_deviance",
            check_target=_check_counts,
        ),
    )
}
BY_ANY_NAME = {name: each for each in CRITERIA.values() for name in (each.name, *each.other_names)}


def criterion_named(name: str) -> Criterion:
    return BY_ANY_NAME[name]
