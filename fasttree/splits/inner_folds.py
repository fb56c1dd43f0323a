"""The folds inside a fit's training rows, in which self-tuning makes its choices."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Rows
from fasttree.splits.assignment import (
    Population,
    deal_folds,
    numeric_strata,
    renumbered,
)
from fasttree.splits.plan import InnerSplits

N_FOLDS = 10

# `prune="auto"` uses as many of the folds as it takes to hold out this many rows,
ENOUGH_HELD_OUT = 10_000
ENOUGH_MINORITY = 300  # and this many that are not of the majority class.

# On a large table it grows one tree on a sample, and tests it on other rows.
SAMPLE_SHARE = 1 / 6
MIN_SAMPLE_ROWS = 30_000
_MIN_GROUPS_TO_SAMPLE = 10_000  # fewer must be dealt with care, to give even parts
HELD_OUT_FACTOR = 3  # rows to test on are plenty there, so it takes this many times enough
# A split's gain by chance is about the same number of rows in a sample, and so a larger share of
# them: that alone gives the exponent 1. With more rows, more of the small splits are real, too.
SAMPLE_ALPHA_EXPONENT = 1.25
SAMPLE_STRENGTH_EXPONENT = 0.5  # for the same reason, a sample's class shares need more shrinkage


class Fold(NamedTuple):
    rows: Callable[[], tuple[Rows, Rows]]  # the training and test rows; they are many, so at need
    alpha_factor: float = 1.0  # from an alpha of the tree of all rows to its like in this fold
    strength_factor: float = 1.0  # the same for the strength of shrinkage


def ten_folds(
    rows: Rows,
    target: NDArray[Any],
    seed: int,
    inner_splits: InnerSplits | None,
    n_used: int = N_FOLDS,
) -> list[Fold]:
    """The last `n_used` of ten folds, which in time order are the latest. Few rows give fewer."""
    n_folds = min(N_FOLDS, len(rows))
    if n_folds < 2:
        return []
    if inner_splits:
        splits = inner_splits(rows, n_folds, seed)
        return [Fold(partial(splits.__getitem__, at)) for at in range(len(splits))[-n_used:]]
    fold_of = _deal(target[rows], n_folds, np.random.default_rng(seed))

    def split(fold: int) -> tuple[Rows, Rows]:
        is_held_out = fold_of == fold
        return rows[~is_held_out], rows.compress(is_held_out)

    return [Fold(partial(split, fold)) for fold in range(n_folds)[-n_used:]]


def enough_folds(
    rows: Rows,
    target: NDArray[Any],
    is_classifier: bool,
    seed: int,
    inner_splits: InnerSplits | None,
) -> list[Fold]:
    """As few folds as give a steady choice: ten on a small table, one part on a large one."""
    n_rows = len(rows)
    needed = ENOUGH_HELD_OUT / n_rows  # as a share of the rows
    if is_classifier:
        n_minority = n_rows - int(np.bincount(target[rows]).max())
        needed = max(needed, ENOUGH_MINORITY / max(n_minority, 1))
    n_used = min(math.ceil(needed * N_FOLDS), N_FOLDS)
    groups = inner_splits.groups if isinstance(inner_splits, GroupedFolds) else None
    n_units = n_rows if groups is None else int(groups.max()) + 1
    if n_used > 1 or (inner_splits and (groups is None or n_units < _MIN_GROUPS_TO_SAMPLE)):
        return ten_folds(rows, target, seed, inner_splits, n_used)
    sampled = max(SAMPLE_SHARE, MIN_SAMPLE_ROWS / n_rows)
    draws = np.random.default_rng(seed).integers(2**16, size=n_units, dtype=np.uint16)
    draws = draws if groups is None else draws[groups[rows]]
    train_stop = int(sampled * 2**16)
    test_stop = train_stop + math.ceil(HELD_OUT_FACTOR * needed * 2**16)
    train, test = (
        rows.compress(draws < train_stop),
        rows.compress((train_stop <= draws) & (draws < test_stop)),
    )
    strength_factor = sampled**-SAMPLE_STRENGTH_EXPONENT if is_classifier else 1.0
    return [Fold(lambda: (train, test), sampled**-SAMPLE_ALPHA_EXPONENT, strength_factor)]


def _deal(target: NDArray[Any], n_folds: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Shuffles the rows, sorts them by target, and deals them out, each round in a new order."""
    n_rows = len(target)
    shuffled = rng.permutation(n_rows)
    order = shuffled[np.argsort(target[shuffled], kind="stable")]
    rounds = np.tile(np.arange(n_folds), (-(-n_rows // n_folds), 1))
    fold_of = np.empty(n_rows, np.uint8)
    fold_of[order] = rng.permuted(rounds, axis=1).ravel()[:n_rows]
    return fold_of


@dataclass(frozen=True, eq=False)
class GroupedFolds:
    """Stratified folds that divide no group. `target` holds class indexes, or numbers."""

    groups: Codes
    target: NDArray[Any]
    is_classifier: bool

    def __call__(self, rows: Rows, n_folds: int, seed: int) -> list[tuple[Rows, Rows]]:
        strata = self.target[rows] if self.is_classifier else numeric_strata(self.target[rows])
        population = Population(strata, renumbered(self.groups[rows]))
        if (n_folds := min(n_folds, population.n_units)) < 2:
            return []
        fold_of = deal_folds(population, n_folds, np.random.default_rng([seed, 0]))
        return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]
