"""Grows the greedy tree and a searched one, and keeps whichever has the lower training loss."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.node_values import clip_monotonic
from fasttree._core.lookahead.objective import IMPURITIES
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.lookahead.binned import BinnedRows
from fasttree.tree.lookahead.problem import Problem
from fasttree.tree.lookahead.search import search
from fasttree.tree.training import TrainingTable


def grow_with_lookahead(
    table: TrainingTable,
    target: NDArray[Any],
    *,
    lookahead: int,
    costs: Floats | None = None,
    criterion: str,
    n_classes: int,
    limits: Limits,
    weights: Floats | None = None,
    rows: NDArray[np.integer] | None = None,
    n_threads: int = 1,
    monotonic_cst: NDArray[np.int8] | None = None,
) -> Tree:
    """As `grow`, with a training loss that is never higher.

    The loss of classes is the misclassified weight, or its cost by `costs[actual, predicted]`.
    Splits are proposed by the weights alone, so these should already favour the costly classes.
    """
    if limits.max_depth is None and limits.max_leaf_nodes is None:
        raise ValueError(
            "lookahead searches for a better tree of a given size: set max_depth or max_leaf_nodes"
        )
    if criterion not in IMPURITIES:
        raise ValueError(f"lookahead does not support criterion={criterion!r}")
    task: dict[str, Any] = {
        "criterion": criterion,
        "n_classes": n_classes,
        "monotonic_cst": monotonic_cst,
    }
    grow_tree = partial(
        grow, table, target, limits=limits, weights=weights, rows=rows, n_threads=n_threads, **task
    )
    greedy = grow_tree()
    is_perfect = greedy.impurity[0] > 0 and not greedy.impurity[greedy.leaf_nodes].any()
    if greedy.n_leaves == 1 or (is_perfect and monotonic_cst is None and costs is None):
        return greedy

    kept = np.arange(table.n_rows, dtype=np.int32) if rows is None else rows.astype(np.int32)
    if weights is not None:
        kept = kept[weights[kept] > 0]
        weights = (weights[kept] / weights[kept].max()).clip(np.finfo(np.float32).tiny)
    if costs is not None:
        costs = np.ascontiguousarray(costs / (np.abs(costs).max() or 1.0))
    units = _Units() if n_classes else _Units.of(target[kept], criterion)
    problem = Problem(
        BinnedRows(table, kept, n_threads),
        target[kept].astype(np.int32) if n_classes else units.of_targets(target[kept]),
        weights,
        limits=replace(limits, min_impurity_decrease=units.of_decrease(limits, criterion)),
        costs=costs,
        **task,
    )
    splits = problem.binned.to_splits(search(problem, lookahead, n_threads))
    if splits is None:
        return greedy
    searched = grow_tree(given=splits)
    loss, to_beat = (
        _mean_loss(tree, units=units, costs=costs, **task) for tree in (searched, greedy)
    )
    return searched if loss < to_beat - WEIGHT_TIE else greedy


@dataclass(frozen=True)
class _Units:
    """Brings targets to about the size of 1, in steps that neither overflow nor underflow."""

    magnitude: float = 1.0
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, targets: Floats, criterion: str) -> Self:
        magnitude = float(np.abs(targets).max())
        shrunk = targets / magnitude
        if not CRITERIA[criterion].ignores_offset:
            return cls(magnitude, 0.0, float(shrunk.mean()))
        return cls(magnitude, float(shrunk.mean()), float(shrunk.std()) or 1.0)

    def of_targets(self, targets: Floats) -> Floats:
        return (np.asarray(targets, np.float64) / self.magnitude - self.centre) / self.spread

    def of_decrease(self, limits: Limits, criterion: str) -> float:
        decrease = limits.min_impurity_decrease
        for _ in range(CRITERIA[criterion].kernel.target_power):
            decrease = decrease / self.magnitude / self.spread
        return decrease


def _mean_loss(
    tree: Tree,
    *,
    units: _Units,
    costs: Floats | None,
    criterion: str,
    n_classes: int,
    monotonic_cst: NDArray[np.int8] | None,
) -> float:
    """Of what the fitted model predicts, less a term that is the same for every tree."""
    leaves = tree.leaf_nodes
    shares_of_weight = tree.weighted_n_node_samples[leaves] / tree.weighted_n_node_samples[0]
    if n_classes and costs is None and monotonic_cst is None:
        return -float(shares_of_weight @ tree.share_of(leaves, tree.majority_class[leaves]))

    actual = predicted = tree.values_at(leaves)
    if monotonic_cst is not None:
        directions = np.where(tree.is_split, monotonic_cst[tree.feature.clip(0)], 0)
        means = np.ascontiguousarray(tree.values_at()[:, -1])
        clipped = clip_monotonic(tree.children_right, directions.astype(np.int8), means)[leaves]
        predicted = np.column_stack([1 - clipped, clipped] if n_classes else [clipped])
    if n_classes:
        costs = 1 - np.eye(n_classes) if costs is None else costs
        losses = (actual @ costs)[np.arange(len(leaves)), (predicted @ costs).argmin(axis=1)]
        return float(shares_of_weight @ losses)
    actual, predicted = units.of_targets(actual[:, 0]), units.of_targets(predicted[:, 0])
    leaf_loss = CRITERIA[criterion].leaf_loss
    assert leaf_loss is not None
    return float(shares_of_weight @ leaf_loss(actual, predicted))
