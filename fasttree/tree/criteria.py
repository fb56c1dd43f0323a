"""The criteria, each described once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fasttree import _tolerances as tolerances
from fasttree._core.criteria import base
from fasttree._core.criteria.entropy import Entropy
from fasttree._core.criteria.gini import Gini
from fasttree._core.criteria.poisson import Poisson
from fasttree._core.criteria.squared_error import SquaredError
from fasttree._types import Floats


@dataclass(frozen=True)
class Criterion:
    task: Literal["classification", "regression"]
    kernel: base.Criterion  # its sums, impurity, gain and bounds
    other_names: tuple[str, ...] = ()
    loss: str | None = None  # the metric that pruning minimizes, if not the task's usual one
    check_target: Callable[[NDArray[Any]], None] | None = None  # raises ValueError
    # Classes: what a class with this share of a node adds to its impurity.
    class_impurity: Callable[[Floats], Floats] | None = None
    # Regression: the mean loss of rows with the mean `actual`, less what no prediction changes.
    leaf_loss: Callable[[Floats, Floats], Floats] | None = None
    ignores_offset: bool = False  # adding a constant to the target changes no gain


def _check_counts(target: NDArray[Any]) -> None:
    if target.min() < 0 or not np.any(target):
        raise ValueError("criterion='poisson' needs a y that is never negative, and not all 0")


CRITERIA = {
    "entropy": Criterion(
        "classification",
        Entropy(tolerances.CLASS_SPLIT_TIE),
        ("log_loss",),
        class_impurity=lambda share: -share * np.log2(share.clip(1e-300)),
    ),
    "gini": Criterion(
        "classification",
        Gini(tolerances.CLASS_SPLIT_TIE),
        class_impurity=lambda share: share * (1 - share),
    ),
    "squared_error": Criterion(
        "regression",
        SquaredError(tolerances.REGRESSION_SPLIT_TIE),
        ("friedman_mse", "mse"),
        leaf_loss=lambda actual, predicted: predicted * (predicted - 2 * actual),
        ignores_offset=True,
    ),
    "poisson": Criterion(
        "regression",
        Poisson(tolerances.POISSON_SPLIT_TIE),
        loss="poisson_deviance",
        check_target=_check_counts,
        leaf_loss=lambda actual, predicted: predicted - actual * np.log(predicted.clip(1e-300)),
    ),
}
