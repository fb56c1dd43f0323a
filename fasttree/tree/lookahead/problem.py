"""What the search can ask about a node: a candidate's loss, proposals, and greedy subtrees."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.lookahead.objective import Objective
from fasttree._core.lookahead.refit import Refitter
from fasttree._core.lookahead.scored_tree import ScoredTree
from fasttree._core.lookahead.two_levels import MAX_CLASSES, TwoLevelSearch
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree.tree.growth import best_splits, grow
from fasttree.tree.limits import Limits
from fasttree.tree.lookahead.binned import BinnedRows, Rows, spread_sample
from fasttree.tree.lookahead.candidates import Candidate
from fasttree.tree.requests import Request
from fasttree.tree.threads import checkpoint

# A classifier's loss is its errors plus this share of its impurity, which orders equal errors.
IMPURITY_SHARE = 0.01
# Likewise for trees of two levels, with the Gini index.
BOTTOM_GINI_SHARE = 0.3
TOP_GINI_SHARE = 4.0
MIN_ROOT_COLUMNS = 16
MINOR_GAIN_SHARE = 0.04  # of the whole tree's gain


@dataclass(frozen=True)
class Place:
    """A place in the tree: its rows, and the limits on the subtree that may stand there."""

    rows: Rows
    max_depth: int
    max_leaves: int
    lower: float = -np.inf  # on the subtree's means, from monotonic constraints above it
    upper: float = np.inf

    @property
    def n_levels(self) -> int:
        """The depth that a subtree can reach."""
        return min(self.max_depth, self.max_leaves - 1)

    @property
    def has_two_full_levels(self) -> bool:
        """Whether just two levels are left, with room for all four leaves."""
        return self.max_depth == 2 and self.max_leaves >= 4

    @property
    def limits_leaves(self) -> bool:
        return self.max_leaves < min(len(self.rows), 2 ** min(self.max_depth, 32))


class Problem:
    """The request is for all the binned rows, with targets and weights of about the size of 1."""

    def __init__(self, binned: BinnedRows, request: Request) -> None:
        target, limits, monotonic_cst = request.target, request.limits, request.monotonic_cst
        self.binned, self.table, self._request = binned, binned.for_grower(), request
        self.target, self.limits = target, limits
        self.n_rows, self.n_columns = binned.bins.shape
        self.weights = np.ones(self.n_rows) if target.weights is None else target.weights
        self.total_weight = float(self.weights.sum())
        directions = np.zeros(self.n_columns, np.int8) if monotonic_cst is None else monotonic_cst
        self._objective = Objective(
            bins=binned.bins,
            n_bins=binned.n_bins,
            is_categorical=binned.is_categorical.view(np.uint8),
            monotonic_cst=np.ascontiguousarray(directions, np.int8),
            target=target.values,
            weights=self.weights,
            n_classes=target.n_classes,
            costs=request.costs,
            criterion=request.criterion.kernel,
            min_samples_split=limits.min_samples_split,
            min_samples_leaf=limits.min_samples_leaf,
            min_leaf_weight=limits.min_weight_fraction_leaf * self.total_weight,
            min_decrease=limits.min_impurity_decrease * self.total_weight,
            impurity_share=0.0 if target.is_regression else IMPURITY_SHARE,
        )

    def root(self) -> Place:
        max_depth, max_leaves = self.limits.max_depth, self.limits.max_leaf_nodes
        return Place(
            np.arange(self.n_rows, dtype=np.int32),
            min(self.n_rows if max_depth is None else max_depth, self.n_rows),
            min(max_leaves or self.n_rows, self.n_rows),
        )

    def score(self, tree: Candidate, node: Place, n_refits: int = 0) -> Candidate:
        """The tree cut back to all limits, then refitted up to so many times, with its loss."""
        if n_refits and tree.n_leaves > node.max_leaves:
            tree = self.score(tree, node)
        scored = self._scored(tree, node)
        for _ in range(n_refits):
            before = scored.loss
            Refitter(scored).refit(checkpoint)
            if scored.loss >= before:
                break
        feature, goes_left, loss = scored.pruned(node.max_leaves)
        return Candidate(feature, goes_left.view(bool), loss)

    def without_minor_splits(self, tree: Candidate, node: Place) -> Candidate:
        feature, goes_left, _ = self._scored(tree, node).pruned(node.max_leaves, MINOR_GAIN_SHARE)
        return Candidate(feature, goes_left.view(bool))

    def children(self, tree: Candidate, node: Place, max_leaves: tuple[int, int]) -> list[Place]:
        """The places below the tree's root."""
        bounds = [(node.lower, node.upper)] * 2
        if self._request.monotonic_cst is not None:
            bounds = self._scored(tree, node).child_bounds()
        parts = zip(self.binned.divide(tree, node.rows), max_leaves, bounds, strict=True)
        return [Place(rows, node.max_depth - 1, most, *bound) for rows, most, bound in parts]

    def is_pure(self, node: Place) -> bool:
        targets = self.target.values[node.rows]
        return len(targets) < 2 or bool((targets == targets[0]).all())

    def is_perfect(self, tree: Candidate) -> bool:
        """Whether a scored tree has only pure leaves; a regression's loss does not tell."""
        return not self.target.is_regression and tree.loss <= WEIGHT_TIE * self.total_weight

    def best_stumps(self, node: Place, n_rows: int) -> list[Candidate]:
        """The grower's best split of each column, best first, on a sample of so many rows."""
        splits = best_splits(self.table, self._on_sample(node, n_rows))
        return [Candidate.from_split(split) for split in splits]

    def complete(self, node: Place, n_rows: int) -> Candidate:
        """The greedy subtree, grown on a sample of so many rows."""
        if node.n_levels == 0 or len(node.rows) < 2:
            return Candidate.leaf()
        return Candidate.from_tree(grow(self.table, self._on_sample(node, n_rows)))

    def two_level_trees(
        self, node: Place, n_rows: int, columns: list[int], n_trees: int, *, is_top: bool = False
    ) -> list[Candidate]:
        """Good trees of two levels with different roots, from a coarse grid on a sample.

        The first half of many `columns` are tried as roots. If the trees are only the top of a
        deeper one, pure leaves matter more than correct ones.
        """
        rows = spread_sample(node.rows, n_rows)
        weights = self.weights[rows]
        responses, n_classes = self._responses(rows, weights)
        search = TwoLevelSearch(
            self._objective,
            rows,
            np.array(columns, np.int32),
            responses,
            (weights / weights.mean()).astype(np.float32),
            n_classes,
        )
        limits = self._limits_on(rows, node)
        scores, children = search.search(
            min(len(columns), max(MIN_ROOT_COLUMNS, len(columns) // 2)),
            TOP_GINI_SHARE if is_top else BOTTOM_GINI_SHARE,
            max(limits.min_samples_leaf - 0.5, limits.min_weight_fraction_leaf * len(rows)),
            self.table.config.simd_level,
        )

        def stump(index: int, cut: int) -> Candidate:
            if cut < 0:
                return Candidate.leaf()
            return Candidate.stump(columns[index], search.groups[index] <= cut)

        return [
            stump(root, cut).with_children(*(stump(*child) for child in children[root, cut]))
            for root, cut in _good_and_varied(scores, n_trees)
        ]

    def _responses(self, rows: Rows, weights: Floats) -> tuple[Floats, int]:
        """Standardised targets, or classes numbered without gaps, with the lightest as one."""
        target = self.target.values[rows]
        if self.target.is_regression:
            centred = target - np.average(target, weights=weights)
            return centred / (np.abs(centred).max() or 1.0), 0
        class_weights = np.bincount(target, weights, self.target.n_classes)
        kept = np.sort(np.argsort(-class_weights, kind="stable")[:MAX_CLASSES])
        kept = kept[class_weights[kept] > 0]
        numbers = np.full(self.target.n_classes, class_weights[kept].argmin(), np.float64)
        numbers[kept] = np.arange(len(kept))
        return numbers.take(target), len(kept)

    def _on_sample(self, node: Place, n_rows: int) -> Request:
        rows = spread_sample(node.rows, n_rows)
        return self._request._replace(rows=rows, limits=self._limits_on(rows, node))

    def _limits_on(self, sample: Rows, node: Place) -> Limits:
        """The limits that make a subtree of the sample likely to keep the real ones at the node."""
        limits, share = self.limits, len(sample) / len(node.rows)
        changes: dict[str, Any] = {
            "max_depth": node.max_depth,
            "max_leaf_nodes": node.max_leaves if node.limits_leaves else None,
        }
        if share < 1:
            expected = limits.min_samples_leaf * share
            changes["min_samples_leaf"] = math.ceil(expected + math.sqrt(expected * (1 - share)))
            changes["min_samples_split"] = max(2, math.ceil(limits.min_samples_split * share))
        if limits.min_weight_fraction_leaf or limits.min_impurity_decrease:
            ratio = self.total_weight / self.weights[node.rows].sum()
            decrease = limits.min_impurity_decrease
            changes["min_impurity_decrease"] = decrease and decrease * ratio
            changes["min_weight_fraction_leaf"] = min(limits.min_weight_fraction_leaf * ratio, 0.5)
        return replace(limits, **changes)

    def _scored(self, tree: Candidate, node: Place) -> ScoredTree:
        return ScoredTree(
            self._objective, tree.feature, tree.goes_left, node.rows, node.lower, node.upper
        )


def _good_and_varied(scores: NDArray[np.float32], n_wanted: int) -> list[tuple[int, int]]:
    """The (column, cut) of high scores, preferring cuts far from a better one of their column."""
    n_cuts = scores.shape[1]
    cuts = np.arange(n_cuts)
    ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1)
    is_better = ranks[:, np.newaxis, :] < ranks[:, :, np.newaxis]
    distances = np.where(is_better, abs(cuts - cuts[:, np.newaxis]), n_cuts + 1).min(axis=2)
    order = np.lexsort((-distances.ravel(), ((scores.max() - scores) / distances).ravel()))
    return [divmod(at, n_cuts) for at in order[scores.ravel()[order] > 0][:n_wanted].tolist()]
