"""Why the tree gave a row its answer."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.export import spelling
from fasttree.export.conditions import Condition
from fasttree.export.outline import Outline, TreeOutline, Visit

_MAX_CLASSES_LISTED = 100  # beyond this, counts of 0 are left out


@dataclass(frozen=True)
class Explanation:
    """One row's path through the tree, and the training rows that share its leaf.

    Attributes
    ----------
    prediction : label or float
        What `predict` gives.
    conditions : list of str
        With exact thresholds, joined by column, in the order in which the tree asks.
    leaf : int
        What `apply` gives.
    n_rows : int
        The leaf's training rows.
    counts : dict
        Each class's training rows in the leaf, or their `sample_weight`. Above 100 classes it lists
        only those that are present. It is empty for regression.
    probability : float or None
        What `predict_proba` gives the predicted class; None for regression.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> (why,) = ft.explain(model, {"age": [15]})
    >>> why.conditions, why.counts
    (['age <= 40'], {'fell': 2, 'keep': 0})
    """

    prediction: Any
    conditions: list[str]
    leaf: int
    n_rows: int
    counts: dict[Any, float]
    _outcome: str
    probability: float | None = None

    def __str__(self) -> str:
        return f"{' and '.join(self.conditions) or 'all rows'} -> {self._outcome}"

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"


def explain(model: Any, X: Any) -> list[Explanation]:
    """Says why a tree gives each row its answer. For a forest, use its `shap_values`.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    X : table
        The rows, as for `predict`, but in memory.

    Returns
    -------
    list of Explanation
        One for each row.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> ft.explain(model, {"age": [70]})
    [<Explanation: age > 40 -> keep (1 row, 100%)>]
    """
    whole = Outline(model)
    if whole.is_forest:
        raise ValueError(
            "explain follows a row through a single tree, but this is a forest: use its "
            "shap_values, or take one tree from its estimators_"
        )
    outline = whole.single_tree("explain")
    features = model._conform(X)
    leaves = model.apply(features)
    if not len(leaves):
        return []
    paths = outline.walk(only_to=np.unique(leaves).tolist())
    ends = {visit.node: _LeafWording(outline, visit) for visit in paths if visit.is_end}
    asked = {feature for end in ends.values() for feature in end.path}
    values = {feature: features.column(feature) for feature in asked}
    return [
        ends[leaf].explain([values[feature][row] for feature in ends[leaf].path])
        for row, leaf in enumerate(leaves.tolist())
    ]


class _LeafWording:
    """What the rows of one leaf share."""

    def __init__(self, outline: TreeOutline, visit: Visit) -> None:
        self.node, self.path = visit.node, visit.path
        self.prediction, self.outcome = outline.prediction(visit.node), outline.outcome(visit)
        self.n_rows = int(outline.tree.n_node_samples[visit.node])
        self.counts = _counts(outline, visit.node) if outline.classes else {}
        self.probability = outline.probability(visit.node) if outline.classes else None
        self.wordings = [
            (condition.describe(say_missing=False), _when_missing(condition))
            for condition in visit.path.values()
        ]

    def explain(self, values: list[float]) -> Explanation:
        """`values` are a row's, in the columns of `path`."""
        conditions = [
            missing if math.isnan(value) else known
            for (known, missing), value in zip(self.wordings, values, strict=True)
        ]
        return Explanation(
            self.prediction,
            conditions,
            self.node,
            self.n_rows,
            self.counts.copy(),
            self.outcome,
            self.probability,
        )


def _when_missing(condition: Condition) -> str:
    name = spelling.plain(condition.column.name)
    return f"{name} is missing or new" if condition.column.has_levels else f"{name} is missing"


def _counts(outline: TreeOutline, leaf: int) -> dict[Any, Any]:
    shares, total = outline.shares(leaf), outline.tree.weighted_n_node_samples[leaf]
    if factors := outline.values.settings.class_weight:
        total /= shares @ factors
    is_sparse = len(shares) > _MAX_CLASSES_LISTED
    listed = shares.nonzero()[0].tolist() if is_sparse else range(len(shares))
    counts: dict[Any, Any] = {
        outline.classes[k]: float(f"{shares[k] * total:.12g}") for k in listed
    }
    if all(count.is_integer() for count in counts.values()):
        counts = {label: int(count) for label, count in counts.items()}
    return Counter(counts) if is_sparse else counts
