"""Grows the greedy tree and a searched one, and keeps whichever has the lower training loss."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree.schema.target import Target
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.lookahead.binned import BinnedRows
from fasttree.tree.lookahead.problem import Problem
from fasttree.tree.lookahead.search import search
from fasttree.tree.monotonic import monotonic_values
from fasttree.tree.requests import Request
from fasttree.tree.training import TrainingTable


def grow_with_lookahead(table: TrainingTable, request: Request, n_threads: int = 1) -> Tree:
    """As `grow`, with a training loss that is never higher. The limits must bound the size.

    The loss of classes is the misclassified weight, or its cost by `request.costs`.
    Splits are proposed by the weights alone, so these should already favour the costly classes.
    """
    greedy = grow(table, request, n_threads)
    is_perfect = greedy.impurity[0] > 0 and not greedy.impurity[greedy.leaf_nodes].any()
    is_plain = request.monotonic_cst is None and request.costs is None
    if greedy.n_leaves == 1 or (is_perfect and is_plain):
        return greedy

    target, rows, costs, limits = request.target, request.rows, request.costs, request.limits
    kept = np.arange(table.n_rows, dtype=np.int32) if rows is None else rows.astype(np.int32)
    if (weights := target.weights) is not None:
        kept = kept[weights[kept] > 0]
        weights = (weights[kept] / weights[kept].max()).clip(np.finfo(np.float32).tiny)
    if costs is not None:
        costs = np.ascontiguousarray(costs / (np.abs(costs).max() or 1.0))
    values = target.values[kept]
    units = _Units.of(values, request.criterion) if target.is_regression else _Units()
    values = units.of_targets(values) if target.is_regression else values.astype(np.int32)
    scaled = request._replace(
        target=Target(values, target.classes, weights=weights),
        limits=replace(limits, min_impurity_decrease=units.of_decrease(limits, request.criterion)),
        rows=None,
        costs=costs,
    )
    problem = Problem(BinnedRows(table, kept, n_threads), scaled)
    splits = problem.binned.to_splits(search(problem, request.lookahead, n_threads))
    if splits is None:
        return greedy
    searched = grow(table, request._replace(given=splits), n_threads)
    loss, to_beat = (_mean_loss(tree, scaled, units) for tree in (searched, greedy))
    return searched if loss < to_beat - WEIGHT_TIE else greedy


@dataclass(frozen=True)
class _Units:
    """Brings targets to about the size of 1, in steps that neither overflow nor underflow."""

    magnitude: float = 1.0
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, targets: Floats, criterion: Criterion) -> Self:
        magnitude = float(np.abs(targets).max())
        shrunk = targets / magnitude
        if not criterion.ignores_offset:
            return cls(magnitude, 0.0, float(shrunk.mean()))
        return cls(magnitude, float(shrunk.mean()), float(shrunk.std()) or 1.0)

    def of_targets(self, targets: Floats) -> Floats:
        return (np.asarray(targets, np.float64) / self.magnitude - self.centre) / self.spread

    def of_decrease(self, limits: Limits, criterion: Criterion) -> float:
        decrease = limits.min_impurity_decrease
        for _ in range(criterion.kernel.target_power):
            decrease = decrease / self.magnitude / self.spread
        return decrease


def _mean_loss(tree: Tree, request: Request, units: _Units) -> float:
    """Of what the fitted model predicts, less a term that is the same for every tree."""
    leaves, costs, constraints = tree.leaf_nodes, request.costs, request.monotonic_cst
    shares_of_weight = tree.weighted_n_node_samples[leaves] / tree.weighted_n_node_samples[0]
    if not request.target.is_regression and costs is None and constraints is None:
        return -float(shares_of_weight @ tree.share_of(leaves, tree.majority_class[leaves]))

    actual = predicted = tree.values_at(leaves)
    if constraints is not None:
        predicted = monotonic_values(tree, tree.values_at(), constraints)[leaves]
    if request.target.is_regression:
        means = units.of_targets(actual[:, 0]), units.of_targets(predicted[:, 0])
        return float(shares_of_weight @ list(map(request.criterion.kernel.mean_loss, *means)))
    costs = 1 - np.eye(tree.n_values) if costs is None else costs
    losses = (actual @ costs)[np.arange(len(leaves)), (predicted @ costs).argmin(axis=1)]
    return float(shares_of_weight @ losses)
