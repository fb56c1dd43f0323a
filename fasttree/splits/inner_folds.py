"""The folds inside a fit's training rows, in which self-tuning makes its choices."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import by_stretch
from fasttree._types import Rows
from fasttree.schema.target import Target
from fasttree.splits.assignment import deal_folds, deal_in_rounds, strata_of
from fasttree.splits.periods import forward_splits
from fasttree.splits.rules import FoldRules, renumbered
from fasttree.splits.split import Split, each_held_out

N_FOLDS = 10  # a fold's tree then has nearly all the rows, so its alphas suit the tree of all

# More held-out rows hardly change the choice, and each fold costs a tree. So `prune="auto"` uses
# as many of the folds as it takes to hold out this many rows,
ENOUGH_HELD_OUT = 10_000
ENOUGH_MINORITY = 300  # and this many that are not of the majority class.

# On a large table even one fold would nearly double the time. So it grows one tree on a sample,
# large enough to show the small splits, and tests it on other rows.
SAMPLE_SHARE = 1 / 6
MIN_SAMPLE_ROWS = 30_000
_MIN_GROUPS_TO_SAMPLE = 10_000  # fewer must be dealt with care, to give even parts
HELD_OUT_FACTOR = 3  # rows to test on are plenty there, so it takes this many times enough

MAX_SORTED_ROWS = 1 << 20  # more are dealt as outer folds are, which takes a byte a row


def inner_folds(
    rows: Rows, target: Target, seed: int, rules: FoldRules, n_folds: int = N_FOLDS
) -> list[Split]:
    """Few rows or groups give fewer folds."""
    groups = None if rules.groups is None or rules.is_forward else renumbered(rules.groups[rows])
    n_folds = min(n_folds, len(rows) if groups is None else int(groups.max()) + 1)
    if n_folds < 2:
        return []
    if rules.is_forward:
        splits = forward_splits(np.sort(rows), min(n_folds, len(rows) - 1), rules)
        return [Split(each.test, train.view) for each in splits if len(train := each.train())]
    if groups is None and len(rows) <= MAX_SORTED_ROWS:
        fold_of_row = deal_in_rounds(target.values[rows], n_folds, np.random.default_rng(seed))
    else:
        rng = np.random.default_rng([seed, 0])
        fold_of_row = deal_folds(strata_of(target.values[rows]), groups, n_folds, rng)
    return each_held_out(fold_of_row, rows)


def enough_folds(rows: Rows, target: Target, seed: int, rules: FoldRules) -> list[Split]:
    """As few folds as give a steady choice: ten on a small table, one part on a large one."""
    n_rows, n_groups = len(rows), rules.n_groups
    needed = ENOUGH_HELD_OUT / n_rows  # as a share of the rows
    if not target.is_regression:
        n_minority = n_rows - int(np.bincount(target.values[rows]).max())
        needed = max(needed, ENOUGH_MINORITY / max(n_minority, 1))
    n_used = min(math.ceil(needed * N_FOLDS), N_FOLDS)
    if n_used > 1 or rules.is_forward or 0 < n_groups < _MIN_GROUPS_TO_SAMPLE:
        return inner_folds(rows, target, seed, rules)[-n_used:]  # in time order, the latest
    sampled = max(SAMPLE_SHARE, MIN_SAMPLE_ROWS / n_rows)
    if rules.groups is None:
        draws = by_stretch(partial(_draws, seed), rows)
    else:
        draws = _draws(seed, 0, n_groups)[rules.groups[rows]]
    train_stop = int(sampled * 2**16)
    test_stop = train_stop + math.ceil(HELD_OUT_FACTOR * needed * 2**16)
    test = rows.compress((train_stop <= draws) & (draws < test_stop))
    return [Split(test, rows.compress(draws < train_stop).view, sample_share=sampled)]


def _draws(seed: int, start: int, stop: int) -> NDArray[np.uint16]:
    """A stretch of the seed's 16-bit random numbers, which needs none of those before it."""
    words = np.random.PCG64(seed).advance(start // 4).random_raw(-(-stop // 4) - start // 4)
    return np.asarray(words, "<u8").view("<u2")[start % 4 :][: stop - start]
