"""From an estimator's arguments to requests for trees, and from a grown tree to the model's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree._arrays import looked_up, positions, scattered
from fasttree._types import Floats, Rows
from fasttree._wording import argument
from fasttree.models import parameters, scaling
from fasttree.models.settings import FittedSettings
from fasttree.schema.costs import Costs
from fasttree.schema.target import Target
from fasttree.tree.criteria import Criterion, criterion_named
from fasttree.tree.flat import Tree
from fasttree.tree.levels import LevelCounts, RareLevels, rare_levels
from fasttree.tree.limits import FeatureSampling
from fasttree.tree.linear import LinearSettings
from fasttree.tree.medians import by_target, with_medians
from fasttree.tree.monotonic import monotonic_values
from fasttree.tree.pruning import prune_at
from fasttree.tree.requests import Request
from fasttree.tree.tables import OpenTable

if TYPE_CHECKING:
    from fasttree.models.trees import DecisionTree


@dataclass(frozen=True, eq=False)
class Grower:
    """One way of growing, on any rows of the table. Self-tuning completes `settings`."""

    model: DecisionTree
    table: OpenTable
    target: Target  # its weights include the class weights
    settings: FittedSettings
    seed: int
    rare_levels: RareLevels = ()
    tests_levels: bool = False  # as in `FeatureSampling`
    exponent: int = 0  # the target was divided by this power of two
    linear: LinearSettings | None = None

    @property
    def criterion(self) -> Criterion:
        return criterion_named(self.model.criterion)

    @property
    def ccp_alpha(self) -> float:
        return self._scaled_impurity(self.model.ccp_alpha)

    def count(self, rows: Rows | None) -> int:
        """How many of the rows have a positive weight."""
        if (weights := self.target.weights) is None:
            return self.table.n_rows if rows is None else len(rows)
        return int(np.count_nonzero(weights if rows is None else weights[rows]))

    def present(self, rows: Rows | None) -> Rows:
        """The rows that have a positive weight."""
        rows = positions(self.target.values, np.int32) if rows is None else rows
        return rows if self.target.weights is None else rows[self.target.weights[rows] > 0]

    def with_settings(self, **changes: Any) -> Grower:
        return replace(self, settings=replace(self.settings, **changes))

    def with_class_weight(self, class_weight: Any, rows: Rows | None) -> Grower:
        codes, weights, classes = self.target.values, self.target.weights, self.target.labels
        chosen = slice(None) if rows is None else rows
        held = None if weights is None else weights[chosen]
        totals = np.bincount(codes[chosen], held, len(classes)).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            factors = parameters.weigh_classes(class_weight, classes, totals)
            if not np.isfinite((factors * totals).sum()):
                raise ValueError(
                    f"with {argument('class_weight')}, the weights are more than a float can hold"
                )
        weights = (
            looked_up(factors, codes) if weights is None else looked_up(factors, codes) * weights
        )
        weighted = replace(self, target=replace(self.target, weights=weights))
        return weighted.with_settings(class_weight=tuple(factors.tolist()))

    def with_sums(self, rows: Rows | None, split_columns: int, leaf_columns: int) -> Grower:
        table, present = self.table.features, self.present(rows)
        linear = LinearSettings.for_rows(table, present, split_columns, leaf_columns)
        return replace(self, linear=linear)

    def without_rare_levels(self, counts: LevelCounts, min_rows: int) -> Grower:
        """`counts` are the table's `level_counts` of the training rows."""
        rare = rare_levels(counts, min_rows)
        return replace(self, rare_levels=rare).with_settings(min_level_rows=min_rows)

    def scaled_for_pruning(self, rows: Rows | None) -> Grower:
        """Targets of an extreme size are scaled, for as long as their errors are added up."""
        if not (self.criterion.ignores_offset and (self.model._tunes or self.model.ccp_alpha)):
            return self
        present = self.present(rows)
        if not (exponent := scaling.extreme_exponent(self.target.values[present])):
            return self
        values = scaling.scaled(self.target.values[present], -exponent)
        values = scattered(values, present, self.target.values)
        return replace(self, target=replace(self.target, values=values), exponent=exponent)

    def request(self, rows: Rows | None, n_rows: int | None = None) -> Request:
        """A limit that is a share of the rows counts among `n_rows`, by default these."""
        settings, is_random = self.settings, self.model.splitter == "random"
        limits = parameters.limits_of(self.model, n_rows or self.count(rows))
        if self.exponent:
            decrease = self._scaled_impurity(limits.min_impurity_decrease)
            limits = replace(limits, min_impurity_decrease=decrease)
        if self.linear and self.linear.min_samples_leaf > limits.min_samples_leaf:
            limits = replace(limits, min_samples_leaf=self.linear.min_samples_leaf)
        sampling = costs = None
        if settings.max_features or is_random or self.tests_levels:
            # All columns are drawn too, or a forest would give every tie to the last one.
            n_drawn = settings.max_features or len(self.table.columns)
            seed = self.seed % (2**64 - 1)
            sampling = FeatureSampling(n_drawn, is_random, seed, self.tests_levels)
        if settings.lookahead and settings.costs:
            # Row by actual class. The weights hold the factors, so they must not count twice.
            matrix = self._costs.expected(np.eye(self.target.n_classes))
            costs = matrix / self._costs.class_factors()[:, np.newaxis]
        return Request(
            self._target_by_costs if settings.costs else self.target,
            self.criterion,
            limits,
            rows,
            sampling,
            np.array(settings.monotonic_cst, np.int8) if settings.monotonic_cst else None,
            linear=self.linear,
            rare_levels=self.rare_levels,
            lookahead=settings.lookahead,
            costs=costs,
        )

    def for_tuning(self, grown: Tree, rows: Callable[[], Rows], n_threads: int) -> Tree:
        """Pruned by any `ccp_alpha`. If it is tuned for medians, it gets those of its `rows`."""
        if not (self.settings.has_medians and self.criterion.is_of_sums):
            return prune_at(self.unpruned(grown), self.ccp_alpha)
        tree = prune_at(grown, self.ccp_alpha)
        leaves_of = partial(self.table.look_up, tree, None, n_threads=n_threads)
        return self.unpruned(
            with_medians(tree, self.target, by_target(self.target, rows()), leaves_of)
        )

    def unpruned(self, grown: Tree) -> Tree:
        """With the statistics of its own rows, clipped to any monotonic constraints."""
        if self.settings.costs:
            factors, is_whole = self._costs.class_factors(), self.target.weights is None
            grown = _without_class_factors(grown, factors, self.criterion, is_whole)
        if constraints := self.settings.monotonic_cst:
            grown = grown.replace(values=monotonic_values(grown, grown.values_at(), constraints))
        return grown

    def pruned(self, grown: Tree) -> Tree:
        """By `ccp_alpha`, and in the target's own units."""
        return scaling.scaled_tree(
            prune_at(self.unpruned(grown), self.ccp_alpha),
            self.exponent,
            self.criterion.kernel.target_power,
        )

    def _scaled_impurity(self, amount: float) -> float:
        exponent = -self.criterion.kernel.target_power * self.exponent
        return float(scaling.scaled(float(amount), exponent)) if exponent else amount

    @property
    def _costs(self) -> Costs:
        return Costs(self.target.n_classes, self.settings.costs or ())

    @cached_property
    def _target_by_costs(self) -> Target:
        """Its weights steer growth to the costly classes."""
        factors = looked_up(self._costs.class_factors(), self.target.values)
        weights = self.target.weights
        return replace(self.target, weights=factors if weights is None else factors * weights)


def _without_class_factors(
    tree: Tree, factors: Floats, criterion: Criterion, is_whole: bool
) -> Tree:
    """The same splits, with the statistics that the nodes have before their classes are weighted.

    `is_whole` says that every row then weighs 1, so that rounding can restore the exact counts.
    """
    shares = tree.class_shares
    nodes = shares.entry_rows()
    weights = shares.weights * tree.weighted_n_node_samples[nodes] / factors[shares.classes]
    weights = weights.round() if is_whole else weights
    totals = np.bincount(nodes, weights, tree.node_count)
    terms = criterion.kernel.class_impurities(weights / totals[nodes])
    return tree.replace(
        values=shares._replace(weights=weights).take(tree.leaf_nodes),
        weighted_n_node_samples=totals,
        impurity=np.bincount(nodes, terms, tree.node_count).clip(0) + 0.0,
    )
