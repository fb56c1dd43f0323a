"""Cost-complexity pruning: the best subtree for each price, `alpha`, of a leaf."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.fitted.pruning import collapse_alphas
from fasttree.tree.flat import LEAF, UNDEFINED, Tree
from fasttree.tree.tolerances import WEIGHT_TIE

PRUNING_TIE = 1e-9  # relative: between two alphas or two errors, and of a gain to its impurity


class Subtrees:
    """The nested subtrees that weakest-link pruning passes through, largest first.

    `gains[node]` is the cost that the node's own split saves, and `sizes[node]` is how many leaves
    it counts as: 1 unless given. Subtree `k` is the smallest of the best from the price `alphas[k]`
    up to the next; `alphas[0]` is 0, and the last is the root.
    """

    def __init__(
        self, tree: Tree, gains: NDArray[np.float64], sizes: NDArray[np.float64] | None = None
    ) -> None:
        self.tree = tree
        sizes = np.ones(len(gains)) if sizes is None else sizes
        collapses = collapse_alphas(tree.children_left, tree.children_right, gains, sizes)
        splits = collapses.nonzero()[0]
        splits = splits[collapses[splits].argsort()]
        prices = np.concatenate(([0.0], collapses[splits]))
        is_step = prices[1:] > prices[:-1] * (1 + PRUNING_TIE)
        self.alphas = np.concatenate(([0.0], prices[1:][is_step]))
        # For each node, the first subtree in which it is not split.
        self._unsplit_from = np.zeros(len(gains), np.intp)
        self._unsplit_from[splits] = is_step.cumsum()

    def subtree(self, index: int) -> Tree:
        return _keep_splits(self.tree, self._unsplit_from > index)

    def leaf_sums(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each subtree, the sum over its leaves of `values`, which has one for each node."""
        left, right = self.tree.children_left, self.tree.children_right
        is_leaf = left == LEAF
        changes = np.where(is_leaf, values, values - values[left] - values[right])
        return np.bincount(self._unsplit_from, changes).cumsum()


def best_at(alphas: NDArray[np.float64], price: ArrayLike) -> Any:
    """Which of the subtrees with these `alphas` is best at a price, or at each of several."""
    return np.searchsorted(alphas / (1 + PRUNING_TIE), price, side="right") - 1


def prune_at(tree: Tree, alpha: float) -> Tree:
    """The best subtree when impurity is the cost. As in scikit-learn, 0 prunes nothing."""
    if alpha == 0:
        return tree
    subtrees = Subtrees(tree, impurity_gains(tree))
    return subtrees.subtree(best_at(subtrees.alphas, alpha))


def pruning_path(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each alpha at which `prune_at` changes, and the weighted mean impurity of its leaves."""
    subtrees = Subtrees(tree, impurity_gains(tree))
    return subtrees.alphas, subtrees.leaf_sums(tree.impurity * _weight_shares(tree))


def merge_leaves(tree: Tree) -> Tree:
    """Makes a leaf of each branch whose leaves all predict the same."""
    predicted = predictions(tree)
    changes = _over_children(tree, lambda node, child: predicted[node] != predicted[child])
    return Subtrees(tree, changes).subtree(0)


def predictions(tree: Tree) -> NDArray[Any]:
    """Each node's class index, or its mean. A tree of one class is a lone leaf: either serves."""
    return tree.heaviest_class if tree.value.shape[2] > 1 else tree.value[:, 0, 0]


def impurity_gains(tree: Tree) -> NDArray[np.float64]:
    """How much each split lowers the weighted mean impurity of the tree's leaves."""
    shares, impurity = _weight_shares(tree), tree.impurity
    gains = _over_children(
        tree, lambda node, child: shares[child] * (impurity[node] - impurity[child])
    )
    return np.where(gains > PRUNING_TIE * shares * impurity, gains, 0.0)


def misclassification_gains(tree: Tree) -> NDArray[np.float64]:
    """How much each split lowers the share of the training weight that is misclassified."""
    shares, value, classes = _weight_shares(tree), tree.value[:, 0, :], tree.heaviest_class

    def corrected(node: NDArray[np.intp], child: NDArray[np.intp]) -> NDArray[np.float64]:
        lead = value[child, classes[child]] - value[child, classes[node]]
        return np.where(lead > WEIGHT_TIE, shares[child] * lead, 0.0)

    return _over_children(tree, corrected)


def _weight_shares(tree: Tree) -> NDArray[np.float64]:
    return tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def _over_children(
    tree: Tree, term: Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[Any]]
) -> NDArray[np.float64]:
    """For each node, the sum of `term(node, child)` over its children."""
    sums = np.zeros(tree.node_count)
    splits = np.flatnonzero(tree.children_left != LEAF)
    for children in (tree.children_left, tree.children_right):
        sums[splits] += term(splits, children[splits])
    return sums


def _keep_splits(tree: Tree, is_split: NDArray[np.bool_]) -> Tree:
    """The tree with only these splits, which must include the ancestors of each."""
    kept = np.zeros(tree.node_count, bool)
    kept[0] = kept[tree.children_left[is_split]] = kept[tree.children_right[is_split]] = True
    nodes = np.flatnonzero(kept)
    renumbered = np.cumsum(kept, dtype=np.intp) - 1

    def at_splits(values: NDArray[Any], at_leaves: float) -> NDArray[Any]:
        return np.where(is_split[nodes], values[nodes], at_leaves)

    n_levels = np.diff(tree.level_offsets)
    kept_levels = np.repeat(is_split, n_levels)
    return replace(
        tree,
        children_left=at_splits(renumbered[tree.children_left], LEAF),
        children_right=at_splits(renumbered[tree.children_right], LEAF),
        feature=at_splits(tree.feature, UNDEFINED),
        threshold=at_splits(tree.threshold, UNDEFINED),
        value_below=at_splits(tree.value_below, UNDEFINED),
        value_above=at_splits(tree.value_above, UNDEFINED),
        missing_go_to_left=at_splits(tree.missing_go_to_left, False),
        saw_missing=at_splits(tree.saw_missing, False),
        is_categorical=at_splits(tree.is_categorical, False),
        impurity=tree.impurity[nodes],
        n_node_samples=tree.n_node_samples[nodes],
        weighted_n_node_samples=tree.weighted_n_node_samples[nodes],
        value=tree.value[nodes],
        level_offsets=np.append(0, at_splits(n_levels, 0)).cumsum(dtype=np.intp),
        level_codes=tree.level_codes[kept_levels],
        level_goes_left=tree.level_goes_left[kept_levels],
    )
