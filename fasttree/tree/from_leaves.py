"""The statistics of a tree's splits, from those of its leaves. A forest keeps only the latter."""

from collections.abc import Callable

import numpy as np

from fasttree._core.fitted.nodes import average_up, sum_up
from fasttree._types import Floats, Indices
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import Tree


def _squared_error(shares: Floats, means: Floats, parent_means: Floats) -> Floats:
    return shares * (means - parent_means) * (means - parent_means)


def _poisson(shares: Floats, means: Floats, parent_means: Floats) -> Floats:
    ratios = means / parent_means
    return shares * parent_means * np.where(ratios > 0, ratios * np.log(ratios) - (ratios - 1), 1)


# What a child adds to its parent's impurity, by having another mean than the parent.
_EXCESS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "squared_error": _squared_error,
    "poisson": _poisson,
}


def follows_from_leaves(criterion: Criterion) -> bool:
    return criterion.task == "classification" or criterion.name in _EXCESS


def with_sums(tree: Tree) -> Tree:
    """With the rows and the weight of each split."""
    n_rows, weights = tree.n_node_samples.astype(np.uintp), tree.weighted_n_node_samples.copy()
    sum_up(tree.children_right, n_rows)
    sum_up(tree.children_right, weights)
    return tree.replace(n_node_samples=n_rows.view(np.intp), weighted_n_node_samples=weights)


def completed(tree: Tree, criterion: Criterion) -> Tree:
    """From a tree whose splits' statistics are 0; of classes, its leaves' impurities too."""
    right, tree = tree.children_right, with_sums(tree)
    with np.errstate(all="ignore"):
        if criterion.task == "classification":
            return tree.replace(impurity=_class_impurities(tree, criterion))
        return _with_means(tree, right, criterion)


def _class_impurities(tree: Tree, criterion: Criterion) -> Floats:
    shares = tree.class_shares
    terms = criterion.kernel.class_impurities(shares.weights)
    return np.bincount(shares.entry_rows(), terms, tree.node_count).clip(0) + 0.0


def _with_means(tree: Tree, right: Indices, criterion: Criterion) -> Tree:
    parents, weights = tree.parents, tree.weighted_n_node_samples
    shares, means = weights / weights[parents], tree.values_at()[:, 0].copy()
    average_up(right, shares, means)
    excess = np.fmax(_EXCESS[criterion.name](shares, means, means[parents]), 0)
    impurity = tree.impurity + np.bincount(parents[1:], excess[1:], tree.node_count)
    average_up(right, shares, impurity)
    return tree.replace(values=means[:, np.newaxis], impurity=impurity)
