"""The folds in which a tree tunes itself. They respect whatever the outer splits do."""

from functools import partial

import numpy as np

from fasttree.data.coding import Codes
from fasttree.harness.resampling.methods import TimeSplit
from fasttree.harness.resampling.splits import Scheme
from fasttree.harness.target import Rows, Target
from fasttree.models.fold_assignment import Population
from fasttree.models.inner_folds import by_groups
from fasttree.models.protocol import InnerSplits


def make_inner_splits(
    scheme: Scheme, target: Target, groups: Codes | None, gap: int
) -> InnerSplits | None:
    """How a model that tunes itself must split its training rows, if not at random."""
    if scheme is Scheme.TIME:
        return partial(_forward_folds, groups, gap)
    if groups is None and scheme is Scheme.BOOTSTRAP:
        groups = np.arange(len(target.values))  # a row's copies must not test each other
    return None if groups is None else by_groups(groups, target.values, target.classes is not None)


def _forward_folds(
    groups: Codes | None, gap: int, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    """Without groups the folds are views of `rows`, so those that are never used cost nothing."""
    rows = np.sort(rows)
    if groups is None:
        periods = TimeSplit(min(n_folds, len(rows) - 1)).periods(len(rows))
        return [(rows[: start - gap], rows[start:stop]) for start, stop in periods if start > gap]
    population = Population.unstratified(len(rows), groups[rows])
    splits = TimeSplit(min(n_folds, len(rows) - 1), gap=gap).make_splits(population)
    return [(rows[train], rows[split.test]) for split in splits if len(train := split.train())]
