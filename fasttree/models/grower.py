"""From an estimator's arguments to unpruned trees, on any rows of one prepared table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models import parameters
from fasttree.models.node_values import monotonic_values
from fasttree.models.settings import FittedSettings
from fasttree.models.table import Table
from fasttree.schema.costs import Costs
from fasttree.schema.target import Target
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.flat import Tree
from fasttree.tree.limits import FeatureSampling

# The `splitter` of a forest's tree while it grows: "best", with `FeatureSampling.tests_levels`.
TESTS_LEVELS = "best, on levels that differ"


@dataclass(frozen=True, eq=False)
class Grower:
    """The target's weights include the class weights. Self-tuning completes `settings`."""

    model: Any
    table: Table
    target: Target
    settings: FittedSettings
    seed: int

    @property
    def criterion(self) -> str:
        return parameters.criterion_of(self.model)

    def count(self, rows: Rows | None) -> int:
        """How many of the rows have a positive weight."""
        if self.target.weights is None:
            return self.table.n_rows if rows is None else len(rows)
        return int(
            np.count_nonzero(self.target.weights if rows is None else self.target.weights[rows])
        )

    def present(self, rows: Rows | None) -> Rows:
        """The rows that have a positive weight."""
        rows = np.arange(self.table.n_rows, dtype=np.int32) if rows is None else np.asarray(rows)
        return rows if self.target.weights is None else rows[self.target.weights[rows] > 0]

    def with_settings(self, **changes: Any) -> "Grower":
        return replace(self, settings=replace(self.settings, **changes))

    def without_rare_levels(self, counts: dict[int, NDArray[np.int64]], min_rows: int) -> "Grower":
        """`counts` are the table's `level_counts` of the training rows."""
        rare = {index: (count > 0) & (count < min_rows) for index, count in counts.items()}
        rare = {index: is_rare for index, is_rare in rare.items() if is_rare.any()}
        table = self.table.without_levels(rare) if rare else self.table
        return replace(self, table=table).with_settings(min_level_rows=min_rows)

    def grow(self, rows: Rows | None, n_threads: int) -> Tree:
        """A tree whose statistics are those of its rows, clipped to any monotonic constraints."""
        n_rows, settings = self.count(rows), self.settings
        limits = parameters.limits_of(self.model, n_rows)
        factors, weights = self._cost_weights
        tree = self.table.grow(
            self.target.values,
            criterion=self.criterion,
            n_classes=self.target.n_classes,
            limits=limits,
            weights=weights,
            rows=rows,
            n_threads=n_threads,
            **self._optional_arguments(factors),
        )
        if factors is not None:
            tree = _without_class_factors(
                tree, factors, self.criterion, self.target.weights is None
            )
        if settings.monotonic_cst:
            values = monotonic_values(tree, tree.values_at(), settings.monotonic_cst)
            tree = tree.replace(values=values)
        return tree

    @cached_property
    def _cost_weights(self) -> tuple[Floats | None, Floats | None]:
        """Each class's factor for the costs, and the weights with which the tree is grown."""
        if not self.settings.costs:
            return None, self.target.weights
        factors = Costs(self.target.n_classes, self.settings.costs).class_factors()
        return factors, factors.take(self.target.values) * (
            1.0 if self.target.weights is None else self.target.weights
        )

    def _optional_arguments(self, factors: Floats | None) -> dict[str, Any]:
        settings, is_random = self.settings, self.model.splitter == "random"
        arguments: dict[str, Any] = {}
        tests_levels = self.model.splitter == TESTS_LEVELS
        if settings.max_features or is_random or tests_levels:
            n_drawn = settings.max_features or (self.table.n_columns if is_random else None)
            seed = self.seed % (2**64 - 1)
            arguments["sampling"] = FeatureSampling(n_drawn, is_random, seed, tests_levels)
        if settings.monotonic_cst:
            arguments["monotonic_cst"] = np.array(settings.monotonic_cst, np.int8)
        if settings.lookahead:
            arguments["lookahead"] = settings.lookahead
            if settings.costs and factors is not None:
                # Row by actual class. The weights hold the factors, so they must not count twice.
                matrix = Costs(self.target.n_classes, settings.costs).expected(
                    np.eye(self.target.n_classes)
                )
                arguments["costs"] = matrix / factors[:, np.newaxis]
        return arguments


def _without_class_factors(tree: Tree, factors: Floats, criterion: str, is_whole: bool) -> Tree:
    """The same splits, with the statistics that the nodes have before their classes are weighted.

    `is_whole` says that every row then weighs 1, so that rounding can restore the exact counts.
    """
    shares = tree.class_shares
    nodes = shares.entry_rows()
    weights = shares.weights * tree.weighted_n_node_samples[nodes] / factors[shares.classes]
    weights = weights.round() if is_whole else weights
    totals = np.bincount(nodes, weights, tree.node_count)
    class_impurity = CRITERIA[criterion].class_impurity
    assert class_impurity is not None
    terms = class_impurity(weights / totals[nodes])
    return tree.replace(
        values=shares._replace(weights=weights).take(tree.leaf_nodes),
        weighted_n_node_samples=totals,
        impurity=np.bincount(nodes, terms, tree.node_count).clip(0) + 0.0,
    )
