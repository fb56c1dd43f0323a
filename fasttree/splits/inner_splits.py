"""The folds in which a tree tunes itself. They respect whatever the outer splits do."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Rows
from fasttree.schema.target import Target
from fasttree.splits.inner_folds import GroupedFolds
from fasttree.splits.periods import forward_splits
from fasttree.splits.plan import InnerSplits, Scheme


def make_inner_splits(
    scheme: Scheme, target: Target, groups: Codes | None, gap: int, times: NDArray[Any] | None
) -> InnerSplits | None:
    """How a model that tunes itself must split its training rows, if not at random."""
    if scheme is Scheme.TIME:
        return partial(_forward_folds, groups, gap, times)
    if groups is None and scheme is Scheme.BOOTSTRAP:
        groups = np.arange(len(target.values))  # a row's copies must not test each other
    return (
        None if groups is None else GroupedFolds(groups, target.values, target.classes is not None)
    )


def _forward_folds(
    groups: Codes | None, gap: int, times: NDArray[Any] | None, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    splits = forward_splits(np.sort(rows), min(n_folds, len(rows) - 1), gap, groups, times)
    return [(train, split.test) for split in splits if len(train := split.train())]
