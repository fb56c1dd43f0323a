"""The folds in which a tree chooses its size. They respect whatever the outer splits do."""

from functools import partial

import numpy as np

from fasttree.data.coding import Codes
from fasttree.harness.resampling.fold_assignment import Population, renumbered
from fasttree.harness.resampling.methods import KFold, TimeSplit
from fasttree.harness.resampling.splits import Scheme
from fasttree.harness.target import Rows, Target
from fasttree.models.tuning import InnerSplits


def make_inner_splits(
    scheme: Scheme, target: Target, groups: Codes | None, gap: int
) -> InnerSplits | None:
    """How a model that tunes itself must split its training rows, if not at random."""
    if scheme is Scheme.TIME:
        return partial(_forward_folds, groups, gap)
    if groups is None and scheme is Scheme.BOOTSTRAP:
        groups = np.arange(len(target.values))  # a row's copies must not test each other
    return None if groups is None else partial(_grouped_folds, target, groups)


def _grouped_folds(
    target: Target, groups: Codes, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    codes = renumbered(groups[rows])
    if not codes.any():
        return []
    folds = KFold(min(n_folds, int(codes.max()) + 1), seed=seed)
    population = folds._population(Target(target.values[rows], target.classes), codes)
    return [(rows[split.train()], rows[split.test]) for split in folds._splits(population)]


def _forward_folds(
    groups: Codes | None, gap: int, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    rows = np.sort(rows)
    population = Population.unstratified(len(rows), None if groups is None else groups[rows])
    splits = TimeSplit(min(n_folds, len(rows) - 1), gap=gap)._splits(population)
    return [(rows[train], rows[split.test]) for split in splits if len(train := split.train())]
