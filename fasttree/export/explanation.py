"""Why the tree gave a row its answer."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fasttree.export import spelling
from fasttree.export.conditions import Condition
from fasttree.export.outline import Outline


@dataclass(frozen=True)
class Explanation:
    """One row's path through the tree, and the training rows that share its leaf."""

    prediction: Any
    conditions: list[str]  # joined by column, in the order in which the tree asks
    leaf: int
    n_rows: int
    counts: dict[Any, float]  # each class's training weight; empty for regression
    _outcome: str

    def __str__(self) -> str:
        return f"{' and '.join(self.conditions) or 'all rows'} -> {self._outcome}"

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"


def explain(model: Any, X: Any) -> list[Explanation]:
    """For each row of `X`, the conditions on its path and its leaf's counts.

    Every condition is true of the row as printed: a threshold gets more digits where it must.
    """
    outline = Outline(model)
    features = model._conform(X)
    leaves = model.apply(features).tolist()
    wanted = set(leaves)
    ends = {visit.node: visit for visit in outline.walk() if visit.node in wanted}
    counts = {leaf: _counts(outline, leaf) for leaf in wanted}
    values = {feature: features.column(feature) for feature in outline.used_features}
    return [
        Explanation(
            outline.prediction(leaf),
            [_as_met(met, float(values[j][row])) for j, met in ends[leaf].path.items()],
            leaf,
            int(outline.tree.n_node_samples[leaf]),
            dict(counts[leaf]),
            outline.outcome(ends[leaf]),
        )
        for row, leaf in enumerate(leaves)
    ]


def _counts(outline: Outline, leaf: int) -> dict[Any, float]:
    total = float(outline.tree.weighted_n_node_samples[leaf])
    weights = [float(f"{share * total:.12g}") for share in outline.shares(leaf)]
    whole = all(weight.is_integer() for weight in weights)
    return dict(zip(outline.classes, map(int, weights) if whole else weights, strict=True))


def _as_met(condition: Condition, value: float) -> str:
    name = spelling.plain(condition.column.name)
    if condition.is_categorical and not value >= 0:
        return f"{name} is missing or new"
    if math.isnan(value):
        return f"{name} is missing"
    low, high = (cut and cut.respecting(value) for cut in (condition.low, condition.high))
    return replace(condition, low=low, high=high).describe(say_missing=False)
