"""Calibrates a regression forest's quantiles, on a sample of its training rows.

A row is predicted by the trees that did not draw it, nor any row of its group. With large groups,
or rows in time order, there are no such trees, so two small forests are grown on inner folds.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import is_on_workers
from fasttree._types import Floats, Rows
from fasttree.models.base import Prepared
from fasttree.models.calibration import Calibration, Estimates, calibrate, relative_weights
from fasttree.models.tenths import TREES_PER_TURN, Tenths
from fasttree.splits.inner_folds import MAX_SORTED_ROWS, inner_folds
from fasttree.splits.rules import FoldRules
from fasttree.tree.ensemble import Ensemble
from fasttree.tree.sum_ensemble import SumEnsemble

# Predicting all rows by all trees would add a tenth to the fit. So half of the trees are asked,
# though no fewer than these, which adds up to a point to a coverage of 90%.
_MIN_ASKED_TREES = 50
# The sample has these rows, and a share of the table.
_MIN_SAMPLE_ROWS = 1000
_SAMPLE_SHARE = 1 / 3
_MAX_SAMPLE_ROWS = 10_000  # they give a coverage of 90% to a third of a point
_SHUFFLED_ROWS = 1 << 16  # of a huge table, from which it is taken
# One tree in 20 draws none of three rows. Nearly all rows must be in groups so small.
_SMALL_GROUP_ROWS = 3
_MIN_SMALL_SHARE = 0.9
# Each fold's forest has this share of the trees, on about half of the rows.
_N_FOLDS = 2
_FOLD_TREES_SHARE = 1 / 20
_MIN_FOLD_TREES = 2  # one has no spread
# Of an oblique forest's errors; the estimate is rough if its trees are few.
_MIN_KEPT_VARIANCE = 0.5


def suits_out_of_bag(rules: FoldRules, rows: Rows) -> bool:
    if rules.is_forward or rules.groups is None:
        return not rules.is_forward
    sizes = np.bincount(rules.groups[rows])
    return bool(sizes[sizes <= _SMALL_GROUP_ROWS].sum() >= _MIN_SMALL_SHARE * len(rows))


class OutOfBagSample:
    """Some of the `rows`, evenly spaced in the given order, and the trees that left each out."""

    def __init__(self, prepared: Prepared, rows: Rows, rules: FoldRules, n_trees: int) -> None:
        self._n_asked = min(n_trees, max(_MIN_ASKED_TREES, n_trees // 2))
        self._prepared, self._groups = prepared, rules.groups
        weights = None if is_on_workers(rows) else prepared.target.weights_of(rows)  # there, even
        self._rows, self._weights = _sample_of(rows, weights)
        self._places = self._rows if rules.groups is None else rules.groups[self._rows]
        self._is_drawn: dict[int, NDArray[np.bool_]] = {}

    def note(self, index: int, counts: Floats) -> None:
        """`counts` say how often the tree drew each row of the table."""
        if index < self._n_asked:
            by_place = counts if self._groups is None else np.bincount(self._groups, counts)
            self._is_drawn[index] = by_place[self._places].astype(bool)

    def calibration(
        self, ensemble: Ensemble, counts_of: Callable[[int], Floats], n_threads: int
    ) -> Calibration | None:
        """`counts_of` is asked about the trees that were not noted as they grew."""
        indexes, table = range(self._n_asked), self._prepared.table
        for index in indexes - self._is_drawn.keys():
            self.note(index, counts_of(index))
        is_out = ~np.array([self._is_drawn[index] for index in indexes])
        asked = Ensemble(ensemble.trees[: self._n_asked], None, None)
        local, rows = table.at_hand(self._rows)
        found = asked.means_and_spreads(local.features.blocks, rows, n_threads, is_out)
        is_kept = ~np.isnan(found[0])
        return calibrate(
            self._prepared.target.values[self._rows[is_kept]],
            Estimates(*found.compress(is_kept, axis=1)),
            None if self._weights is None else self._weights[is_kept],
            None if self._groups is None else self._places[is_kept],
        )


def calibration_on_tenths(
    prepared: Prepared, ensemble: SumEnsemble, tenths: Tenths, rules: FoldRules, n_threads: int
) -> Calibration | None:
    """For an oblique forest: each tenth is predicted by the trees that left it out."""
    target, by_turn = prepared.target, defaultdict(list)
    for index, member in enumerate(ensemble.members):
        by_turn[tenths.turn_of(index)].append(member)
    parts = [tenths.left_out(turn * TREES_PER_TURN) for turn in by_turn]
    if not len(held_out := np.concatenate(parts)):
        return None
    turns = np.zeros(len(target.values), np.int8)
    turns[held_out] = np.repeat(list(by_turn), list(map(len, parts)))
    sample, weights = _sample_of(held_out, target.weights_of(held_out))
    found, blocks = np.empty((2, len(sample))), prepared.table.features.blocks
    for turn, members in by_turn.items():
        is_tested, asked = turns[sample] == turn, SumEnsemble(members, None, None)
        found[:, is_tested] = asked.means_and_spreads(blocks, sample[is_tested], n_threads)
    actual, excess = target.values[sample], (len(by_turn) - 1) / len(ensemble)
    estimates = _as_by_all_trees(actual, Estimates(*found), weights, excess)
    return calibrate(
        actual, estimates, weights, None if rules.groups is None else rules.groups[sample]
    )


def _as_by_all_trees(
    actual: Floats, estimates: Estimates, weights: Floats | None, excess: float
) -> Estimates:
    """The mean of a few trees errs more than that of all, by `excess` of one tree's variance.

    Taking that off the errors brings a 90% interval about a point nearer to its aim.
    """
    halves = actual / 2 - estimates.predicted / 2  # whole errors may overflow
    shares = relative_weights(weights, len(actual))
    shares /= 2 * shares.sum()
    error, spread = (float((abs(each) * shares).sum()) for each in (halves, estimates.spreads / 2))
    ratio = min(spread / error, 10.0) if error else 0.0
    kept = max(1 - excess * ratio**2, _MIN_KEPT_VARIANCE) ** 0.5
    return estimates._replace(predicted=estimates.predicted + 2 * (1 - kept) * halves)


def calibration_on_folds(
    prepared: Prepared,
    rows: Rows,
    rules: FoldRules,
    n_trees: int,
    estimates: Callable[[int, Rows, Rows], Estimates],
) -> Calibration | None:
    """`estimates` grows so many trees on the first rows, and is asked about the second."""
    target = prepared.target
    if not (folds := inner_folds(rows, target, prepared.seed, rules, _N_FOLDS)):
        return None
    held_out, rng = np.concatenate([fold.test for fold in folds]), np.random.default_rng(0)
    # An evenly spaced sample could follow a period.
    n_rows = len(held_out)
    is_small = n_rows <= MAX_SORTED_ROWS
    places = rng.permutation(n_rows) if is_small else rng.choice(n_rows, _SHUFFLED_ROWS, False)
    places, weights = _sample_of(places, target.weights_of(held_out[places]))
    sample, ends = held_out[places], np.cumsum([fold.n_test for fold in folds])
    n_fold_trees = max(_MIN_FOLD_TREES, round(n_trees * _FOLD_TREES_SHARE))
    found = np.empty((2, len(sample)))
    for number, fold in enumerate(folds):
        is_tested = ends.searchsorted(places, "right") == number
        found[:, is_tested] = estimates(n_fold_trees, fold.train(), sample[is_tested])
    groups = None if rules.groups is None else rules.groups[sample]
    return calibrate(target.values[sample], Estimates(*found), weights, groups)


def _sample_of(rows: Rows, weights: Floats | None) -> tuple[Rows, Floats | None]:
    """A row's chance follows its weight, lest the sample miss the few rows that matter."""
    size = min(_MIN_SAMPLE_ROWS + int(len(rows) * _SAMPLE_SHARE), _MAX_SAMPLE_ROWS)
    if len(rows) <= size:
        return np.asarray(rows), weights
    if weights is None:
        taken = np.ceil((np.arange(size) + 0.5) * (len(rows) / size)).astype(np.intp) - 1
    else:
        ends = np.cumsum(weights / weights.max())
        taken = ends.searchsorted((np.arange(size) + 0.5) * (ends[-1] / size))
    places, counts = np.unique(taken, return_counts=True)
    return rows[places], counts.astype(float)
