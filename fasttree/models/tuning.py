"""Chooses a tree's size by cross-validation inside its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.pruning import node_losses
from fasttree.data.vectors import Floats
from fasttree.models.protocol import InnerSplits, Rows
from fasttree.tree.flat import Tree
from fasttree.tree.pruning import (
    PRUNING_TIE,
    Subtrees,
    best_at,
    impurity_gains,
    misclassification_gains,
    predictions,
)
from fasttree.tree.threads import run_all

Fold = Callable[[], Sequence[Rows]]  # gives the training and test rows, at need: they are many

N_FOLDS = 10

# The curve is noisy, so each price is judged with its neighbours: a bell curve over log(price).
LOG_STEP = 0.05
BELL_WIDTH = 0.5
BELL_REACH = 40  # in steps
BELL = np.exp(-0.5 * (np.arange(-BELL_REACH, BELL_REACH + 1) * LOG_STEP / BELL_WIDTH) ** 2)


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
    present = np.arange(len(target)) if rows is None else np.asarray(rows, np.intp)
    if weights is not None:
        present = present[weights[present] > 0]
    whole = grow_rows(present, n_threads)
    subtrees_of = _by_misclassification if is_classifier else partial(_by_variance, whole)
    full = subtrees_of(whole)
    n_leaves = full.leaf_sums(np.ones(whole.node_count)).astype(np.intp)
    folds = _make_folds(present, target, seed, inner_splits)
    if not folds:
        unknown = np.full(len(n_leaves), np.nan)
        return full.subtree(0), PruningCurve(full.alphas, n_leaves, unknown, unknown, 0)

    # Standard errors square the weights and the squared errors; these units keep that in range.
    weight_unit = 1.0 if weights is None else weights[present].max()
    unit = 1.0 if is_classifier else 2.0 ** int(np.frexp(np.ptp(target[present]))[1])
    # A size is the best over a range of prices, and stands for the range's geometric middle.
    middles = np.append(np.sqrt(full.alphas[:-1]) * np.sqrt(full.alphas[1:]), np.inf)
    ladder = _ladder(full.alphas)

    def score(fold: Fold) -> tuple[Floats, Floats, Floats]:
        train, test = fold()
        tree = grow_rows(train, max(1, n_threads // len(folds)))
        tested = np.ones(len(test)) if weights is None else weights[test] / weight_unit
        losses = node_losses(
            tree.children_left,
            tree.children_right,
            predictions(tree) / unit,
            apply_rows(tree, test),
            target[test] / unit,
            tested,
            is_classifier,
        )
        subtrees = subtrees_of(tree)
        sums = np.array([subtrees.leaf_sums(column) for column in losses.T])
        return (
            sums.take(best_at(subtrees.alphas, middles), axis=1),
            sums[0, best_at(subtrees.alphas, ladder)],
            np.array([tested.sum(), np.square(tested).sum()]),
        )

    scored = zip(*run_all(score, folds, n_threads), strict=True)
    by_size, by_price, tested = (np.sum(parts, axis=0) for parts in scored)
    errors, standard_errors = _means_and_standard_errors(by_size, *tested)
    smoothed = np.convolve(by_price.clip(0), BELL, "valid")
    chosen = int(best_at(full.alphas, ladder[BELL_REACH + _last_within(smoothed, smoothed.min())]))
    if rule == "1se":
        best = _last_within(errors, errors.min())
        chosen = max(chosen, _last_within(errors, errors[best] + standard_errors[best]))
    curve = PruningCurve(full.alphas, n_leaves, errors * unit**2, standard_errors * unit**2, chosen)
    return full.subtree(chosen), curve


def _by_misclassification(tree: Tree) -> Subtrees:
    return Subtrees(tree, misclassification_gains(tree))


def _by_variance(whole: Tree, tree: Tree) -> Subtrees:
    """Where the target scatters more, chance alone gains more, so a split there costs more."""
    scatter = np.sqrt(tree.impurity) / (np.sqrt(whole.impurity[0]) or 1.0)
    return Subtrees(tree, impurity_gains(tree), scatter.clip(np.finfo(float).tiny))


def _make_folds(
    rows: Rows, target: NDArray[Any], seed: int, inner_splits: InnerSplits | None
) -> list[Fold]:
    n_folds = min(N_FOLDS, len(rows))
    if n_folds < 2:
        return []
    if inner_splits:
        return [partial(tuple, split) for split in inner_splits(rows, n_folds, seed)]
    fold_of = _deal(target[rows], n_folds, np.random.default_rng(seed))

    def split(fold: int) -> tuple[Rows, Rows]:
        is_held_out = fold_of == fold
        return rows[~is_held_out], rows.compress(is_held_out)

    return [partial(split, fold) for fold in range(n_folds)]


def _deal(target: NDArray[Any], n_folds: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Shuffles the rows, sorts them by target, and deals them out, each round in a new order."""
    n_rows = len(target)
    shuffled = rng.permutation(n_rows)
    order = shuffled[np.argsort(target[shuffled], kind="stable")]
    rounds = np.tile(np.arange(n_folds), (-(-n_rows // n_folds), 1))
    fold_of = np.empty(n_rows, np.uint8)
    fold_of[order] = rng.permuted(rounds, axis=1).ravel()[:n_rows]
    return fold_of


def _ladder(alphas: Floats) -> Floats:
    """Prices evenly spaced in log, reaching so far past `alphas` that the bell clears both ends."""
    lowest, highest = np.log(alphas[[1, -1]]) if len(alphas) > 1 else (0.0, 0.0)
    n_steps = round((highest - lowest) / LOG_STEP)
    return np.exp(highest + LOG_STEP * np.arange(-n_steps - 2 * BELL_REACH, 2 * BELL_REACH + 1))


def _means_and_standard_errors(
    sums: Floats, weight: float, squared_weight: float
) -> tuple[Floats, Floats]:
    """Of the held-out rows' losses, from the three sums of `node_losses`."""
    loss, weighted_loss, squared_loss = sums
    means = loss.clip(0) / weight
    scatter = squared_loss - 2 * means * weighted_loss + means**2 * squared_weight
    return means, np.sqrt(scatter.clip(0)) / weight


def _last_within(errors: Floats, limit: float) -> int:
    """The last is the smallest tree."""
    return int(np.flatnonzero(errors <= limit * (1 + PRUNING_TIE))[-1])
