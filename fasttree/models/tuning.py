"""Chooses a tree's size by cross-validation inside its training rows."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from fasttree.tree.threads import run_all
from numpy.typing import NDArray

from fasttree._core.pruning import node_losses
from fasttree.tree.flat import Tree
from fasttree.tree.pruning import (
    PRUNING_TIE,
    Subtrees,
    best_at,
    impurity_gains,
    misclassification_gains,
)

Rows = NDArray[np.intp]
Floats = NDArray[np.float64]
InnerSplits = Callable[[Rows, int, int], Sequence[tuple[Rows, Rows]]]

N_FOLDS = 10


@dataclass(frozen=True, eq=False)
class PruningCurve:
    """The cross-validated error of each size that pruning can give, largest tree first.

    An error is the share of weight misclassified, or the mean squared error; it is NaN if the rows
    were too few to hold any out. `alphas` are prices of a leaf, in the same units.
    """

    alphas: Floats
    n_leaves: NDArray[np.intp]
    errors: Floats
    standard_errors: Floats
    chosen: int


def tune(
    grow_rows: Callable[[Rows, int], Tree],
    apply_rows: Callable[[Tree, Rows], NDArray[np.intp]],
    target: NDArray[Any],
    weights: Floats | None,
    rows: NDArray[np.integer] | None,
    *,
    is_classifier: bool,
    rule: str,
    seed: int,
    inner_splits: InnerSplits | None,
    n_threads: int,
) -> tuple[Tree, PruningCurve]:
    """Grows a tree on `rows` and prunes it by `rule`, which is "cv" or "1se"."""
    weights = np.ones(len(target)) if weights is None else weights
    present = np.arange(len(target)) if rows is None else np.asarray(rows, np.intp)
    present = present[weights[present] > 0]
    n_folds = min(N_FOLDS, len(present))
    folds: Sequence[tuple[Rows, Rows]] = []
    if n_folds > 1 and inner_splits:
        folds = inner_splits(present, n_folds, seed)
    elif n_folds > 1:
        folds = _stratified_folds(present, target[present], n_folds, seed)

    # Standard errors square the weights and the squared errors; these units keep that in range.
    weight_unit = weights[present].max()
    unit = 1.0 if is_classifier else float(np.ptp(target[present])) or 1.0
    unit = 2.0 ** int(np.frexp(unit)[1] - 1)
    gains = misclassification_gains if is_classifier else impurity_gains

    def grow(train: Rows) -> Subtrees:
        tree = grow_rows(train, max(1, n_threads // (len(folds) + 1)))
        return Subtrees(tree, gains(tree))

    def score(train: Rows, test: Rows) -> tuple[Floats, Floats]:
        subtrees = grow(train)
        tree = subtrees.tree
        losses = node_losses(
            tree.children_left,
            tree.children_right,
            (tree.heaviest_class if is_classifier else tree.value[:, 0, 0]) / unit,
            apply_rows(tree, test),
            target[test] / unit,
            weights[test] / weight_unit,
            is_classifier,
        )
        return subtrees.alphas, np.array([subtrees.leaf_sums(column) for column in losses.T])

    jobs = [partial(grow, present), *(partial(score, *fold) for fold in folds)]
    full, *scored = run_all(operator.call, jobs, n_threads)

    if scored:
        tested = weights[np.concatenate([test for _, test in folds])] / weight_unit
        errors, standard_errors = _pool(full.alphas, scored, tested)
        chosen = _choose(errors, standard_errors, rule)
    else:
        errors = standard_errors = np.full(len(full.alphas), np.nan)
        chosen = 0
    n_leaves = full.leaf_sums(np.ones(full.tree.node_count)).astype(np.intp)
    curve = PruningCurve(full.alphas, n_leaves, errors * unit**2, standard_errors * unit**2, chosen)
    return full.subtree(chosen), curve


def _stratified_folds(
    rows: Rows, target: NDArray[Any], n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    """Shuffles the rows, sorts them by target, and deals them out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    fold_of = np.empty(len(rows), np.uint8)
    fold_of[shuffled[np.argsort(target[shuffled], kind="stable")]] = np.arange(len(rows)) % n_folds
    return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]


def _pool(
    alphas: Floats, scored: Sequence[tuple[Floats, Floats]], weights: Floats
) -> tuple[Floats, Floats]:
    """The mean loss over all held-out rows, and its standard error, for each size.

    A size is the best over a range of prices, and each fold's tree is pruned at its middle.
    """
    middles = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
    loss, weighted_loss, squared_loss = np.sum(
        [sums[:, best_at(prices, middles)] for prices, sums in scored], axis=0
    )
    errors = loss.clip(0) / weights.sum()
    scatter = squared_loss - 2 * errors * weighted_loss + errors**2 * np.square(weights).sum()
    return errors, np.sqrt(scatter.clip(0)) / weights.sum()


def _choose(errors: Floats, standard_errors: Floats, rule: str) -> int:
    """The smallest tree with the lowest error, or within one standard error of it."""

    def smallest_within(limit: float) -> int:
        return int(np.flatnonzero(errors <= limit * (1 + PRUNING_TIE))[-1])

    best = smallest_within(errors.min())
    return smallest_within(errors[best] + standard_errors[best]) if rule == "1se" else best
