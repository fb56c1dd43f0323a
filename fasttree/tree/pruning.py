"""Pruning: the best subtree for each alpha, the cost of one more leaf; or for a size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.fitted.pruning import collapse_alphas
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats, Indices
from fasttree.tree.flat import Tree

PRUNING_TIE = 1e-9  # relative: between two alphas or two errors, and of a gain to its impurity


class Subtrees:
    """The nested subtrees that weakest-link pruning passes through, largest first.

    `gains[node]` is the cost that the node's own split saves, and `sizes[node]` is how many leaves
    it counts as: 1 unless given. Subtree `k` is the smallest of the best from `alphas[k]` up to the
    next; `alphas[0]` is 0, and the last subtree is the root.
    """

    def __init__(self, tree: Tree, gains: Floats, sizes: Floats | None = None) -> None:
        self.tree = tree
        sizes = np.ones(len(gains)) if sizes is None else sizes
        collapses = collapse_alphas(tree.children_left, tree.children_right, gains, sizes)
        splits = collapses.nonzero()[0]
        splits = splits[collapses[splits].argsort()]
        alphas = np.concatenate(([0.0], collapses[splits]))
        is_step = alphas[1:] > alphas[:-1] * (1 + PRUNING_TIE)
        self.alphas = np.concatenate(([0.0], alphas[1:][is_step]))
        # For each node, the first subtree in which it is not split.
        self._unsplit_from = np.zeros(len(gains), np.intp)
        self._unsplit_from[splits] = is_step.cumsum()

    def subtree(self, index: int) -> Tree:
        return self.tree.keep_splits(self._unsplit_from > index)

    def leaf_sums(self, values: Floats) -> Floats:
        """For each subtree, the sum over its leaves of `values`, which has one for each node."""
        tree = self.tree
        changes = values - values[tree.children_left] - values[tree.children_right]
        return np.bincount(self._unsplit_from, np.where(tree.is_split, changes, values)).cumsum()

    def leaves_at(self, alpha: float, leaves: Indices) -> Indices:
        """For leaves of the whole tree, those that hold them in the best subtree at `alpha`."""
        is_split = self._unsplit_from > best_at(self.alphas, alpha)
        is_leaf = is_split[self.tree.parents] > is_split
        # The nodes that were pruned away follow their leaf.
        return np.maximum.accumulate(is_leaf * np.arange(len(is_leaf)))[leaves]

    def leaf_ranges(self, alphas: Floats) -> tuple[Indices, Indices]:
        """For each node, the start and stop of the ascending `alphas` at which it is a leaf."""
        firsts = best_at(self.alphas, alphas).searchsorted(np.arange(len(self.alphas)))
        starts = firsts[self._unsplit_from]
        stops = starts[self.tree.parents]
        stops[0] = len(alphas)
        return starts, stops


def best_at(alphas: Floats, alpha: ArrayLike) -> Any:
    """Which of the subtrees with these `alphas` is best at an alpha, or at each of several."""
    return np.searchsorted(alphas / (1 + PRUNING_TIE), alpha, side="right") - 1


def prune_at(tree: Tree, alpha: float) -> Tree:
    """The best subtree when impurity is the cost. As in scikit-learn, 0 prunes nothing."""
    if alpha == 0:
        return tree
    subtrees = Subtrees(tree, impurity_gains(tree))
    return subtrees.subtree(best_at(subtrees.alphas, alpha))


def pruning_path(tree: Tree) -> tuple[Floats, Floats]:
    """Each alpha at which `prune_at` changes, and the weighted mean impurity of its leaves."""
    subtrees = Subtrees(tree, impurity_gains(tree))
    return subtrees.alphas, subtrees.leaf_sums(training_errors(tree) * _weight_shares(tree))


def prune_to_size(tree: Tree, losses: Floats, max_leaves: int) -> Tree:
    """Of the subtrees of at most `max_leaves` whose leaves' `losses` sum lowest, the smallest.

    Cost-complexity pruning may jump over that size. Here the nodes, in their order, are cut into
    runs: from the root or a right child, by left children, down to a leaf. A subtree's first leaf
    is on run 0, and each further one is on the run that follows the last one's descendants.
    """
    starts = np.append(0, tree.leaf_nodes + 1)  # of each run, and then the end of all
    last_leaves = np.where(tree.is_split, tree.children_right, np.arange(tree.node_count))
    while tree.is_split[last_leaves].any():
        last_leaves = last_leaves[last_leaves]
    next_run = starts.searchsorted(last_leaves + 1)
    # lowest[n, run]: the least loss of exactly n leaves that cover all from this run on.
    lowest = np.full((max_leaves + 1, len(starts)), np.inf)
    lowest[0, -1] = 0
    for n in range(1, max_leaves + 1):
        lowest[n, :-1] = np.minimum.reduceat(losses + lowest[n - 1, next_run], starts[:-1])

    best = lowest[:, 0].min()
    n_leaves = int(np.argmax(lowest[:, 0] <= best + PRUNING_TIE * abs(best)))
    is_split, run = np.zeros(tree.node_count, bool), 0
    for n_after in reversed(range(n_leaves)):
        nodes = np.arange(starts[run], starts[run + 1])
        leaf = nodes[np.argmin(losses[nodes] + lowest[n_after, next_run[nodes]])]
        is_split[starts[run] : leaf] = True
        run = next_run[leaf]
    return tree.keep_splits(is_split)


def merge_leaves(tree: Tree, predicted: NDArray[Any]) -> Tree:
    """Makes a leaf of each branch whose nodes all have the same `predicted`."""
    changes = _over_children(tree, lambda node, child: predicted[node] != predicted[child])
    return Subtrees(tree, changes).subtree(0)


def training_errors(tree: Tree) -> Floats:
    """Each node's impurity; or, if it predicts by a formula, that one's mean squared error."""
    return tree.formulas.error if tree.formulas else tree.impurity


def impurity_gains(tree: Tree) -> Floats:
    """How much each split lowers the weighted mean impurity of the tree's leaves."""
    shares, impurity = _weight_shares(tree), training_errors(tree)
    gains = _over_children(
        tree, lambda node, child: shares[child] * (impurity[node] - impurity[child])
    )
    return np.where(gains > PRUNING_TIE * shares * np.abs(impurity), gains, 0.0)


def misclassification_gains(tree: Tree) -> Floats:
    """How much each split lowers the share of the training weight that is misclassified."""
    return loss_gains(tree, tree.majority_class, lambda *pair: -tree.share_of(*pair))


def loss_gains(
    tree: Tree, classes: Indices, mean_loss: Callable[[Indices, Indices], Floats]
) -> Floats:
    """How much each split lowers the mean training loss, if the nodes predict these `classes`.

    `mean_loss(nodes, classes)` is that of each node's rows, were it to predict that class.
    """
    shares = _weight_shares(tree)

    def saved(nodes: Indices, children: Indices) -> Floats:
        saving = np.zeros(len(nodes))
        changed = np.flatnonzero(classes[nodes] != classes[children])
        nodes, children = nodes[changed], children[changed]
        lead = mean_loss(children, classes[nodes]) - mean_loss(children, classes[children])
        saving[changed] = np.where(lead > WEIGHT_TIE, shares[children] * lead, 0.0)
        return saving

    return _over_children(tree, saved)


def _weight_shares(tree: Tree) -> Floats:
    return tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def _over_children(tree: Tree, term: Callable[[Indices, Indices], NDArray[Any]]) -> Floats:
    """For each node, the sum of `term(node, child)` over its children."""
    sums, splits = np.zeros(tree.node_count), tree.split_nodes
    for children in (splits + 1, tree.children_right[splits]):
        sums[splits] += term(splits, children)
    return sums
