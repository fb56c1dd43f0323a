"""Grows an oblique forest's trees: a few to choose the size of the nodes, and then the others."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fasttree._core.fitted.sum_forest import SumTree
from fasttree._types import Floats, Rows
from fasttree.models import node_size
from fasttree.models.grower import Grower
from fasttree.models.tenths import TREES_PER_TURN, Tenths
from fasttree.tree.flat import Tree
from fasttree.tree.requests import PendingTree, Request
from fasttree.tree.sum_ensemble import pack_with_sums
from fasttree.tree.threads import run_all


class ObliqueMembers:
    """`sizes` are the `min_samples_split` to choose from; with none, it is the grower's.

    The choice suits a forest of `n_to_suit` trees, of which these may be only the first.
    """

    def __init__(
        self,
        grower: Grower,
        rows: Rows,
        tenths: Tenths,
        seeds: Sequence[int],
        sizes: Sequence[int],
        n_to_suit: int,
    ) -> None:
        self._grower, self._tenths, self._seeds, self._sizes = grower, tenths, seeds, sizes
        self._shared = _with_own_levels(grower, rows).request(rows)
        self.min_samples_split = sizes[0] if sizes else self._shared.limits.min_samples_split
        self._n_to_suit = n_to_suit
        n_tried = node_size.n_trial_trees(n_to_suit, len(rows), grower.target.task)
        n_paired = len(seeds) - len(seeds) % TREES_PER_TURN
        self._n_tried = min(n_tried, n_paired) if len(sizes) > 1 else 0

    def request(self, index: int) -> Request:
        """Once the size is chosen, a tree is grown no further than that."""
        shared = self._shared
        assert shared.sampling
        return shared._replace(
            limits=replace(shared.limits, min_samples_split=self.min_samples_split),
            rows=self._tenths.taken(index),
            sampling=shared.sampling._replace(seed=self._seeds[index]),
        )

    def packed(
        self, trees: Sequence[PendingTree], n_threads: int, on_tree: Callable[[], None]
    ) -> list[SumTree]:
        grower, n_tried = self._grower, self._n_tried

        def grown(index: int) -> Tree:
            n_at_once = n_tried if index < n_tried else len(trees) - n_tried
            tree = grower.unpruned(trees[index](max(1, n_threads // n_at_once)))
            on_tree()
            return tree

        def tried(index: int) -> tuple[Tree, Floats]:
            tree, cells, rows = grown(index), grower.table.features, self._tenths.left_out(index)
            return tree, node_size.errors_by_size(
                tree, self._sizes, cells.blocks, grower.target, rows
            )

        def finished(index: int) -> SumTree:
            tree = self._cut(first.pop(index)[0] if index < n_tried else grown(index))
            # Slopes change the targets on the way down, so the leaves do not give the rest.
            return pack_with_sums(tree, keeps_inner=grower.target.is_regression)

        if first := dict(enumerate(run_all(tried, range(n_tried), n_threads))):
            errors = [own for _, own in first.values()]
            self.min_samples_split = node_size.best_size(self._sizes, errors, self._n_to_suit)
        return run_all(finished, range(len(trees)), n_threads)

    def _cut(self, tree: Tree) -> Tree:
        """A node's draws depend only on its path, so this is the tree that the size would give."""
        is_split = tree.is_split & (tree.n_node_samples >= self.min_samples_split)
        return tree if is_split.sum() == tree.n_leaves - 1 else tree.keep_splits(is_split)


def _with_own_levels(grower: Grower, rows: Rows) -> Grower:
    """The search goes by how many levels a column has, and no other row may change that."""
    assert grower.linear
    n_levels = grower.linear.n_levels.copy()
    for column, counts in grower.table.level_counts(rows).items():
        n_levels[column] = max(int(np.count_nonzero(counts)), 1)
    return replace(grower, linear=replace(grower.linear, n_levels=n_levels))
