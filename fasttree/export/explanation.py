"""Why the tree gave a row its answer."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.export import spelling
from fasttree.export.conditions import Condition
from fasttree.export.outline import Outline, TreeOutline, Visit
from fasttree.export.sums import Sum, Term

_MAX_CLASSES_LISTED = 100  # beyond this, counts of 0 are left out


@dataclass(frozen=True)
class Explanation:
    """One row's path through the tree, and the training rows that share its leaf.

    Attributes
    ----------
    prediction : label or float
        What `predict` gives.
    conditions : list of str
        With exact thresholds, joined by column, in the order in which the tree asks. One on a sum
        ends with the sum's value and the row's own.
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
    if whole.is_forest and not whole.is_oblique:  # that has no SHAP values to point to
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
    asked = {feature for end in ends.values() for feature in end.features}
    values = {feature: features.column(feature) for feature in asked}
    return [
        ends[leaf].explain({feature: values[feature].item(row) for feature in ends[leaf].features})
        for row, leaf in enumerate(leaves.tolist())
    ]


class _LeafWording:
    """What the rows of one leaf share."""

    def __init__(self, outline: TreeOutline, visit: Visit) -> None:
        self.node, self.support = visit.node, outline.support(visit.node)
        self.prediction, self.outcome = outline.prediction(visit.node), outline.outcome(visit)
        sums = [each for each in (*visit.path, self.prediction) if isinstance(each, Sum)]
        self.features = {each for each in visit.path if isinstance(each, int)}
        self.features |= {term.feature for each in sums for term in each.terms}
        self.n_rows = int(outline.tree.n_node_samples[visit.node])
        self.counts = _counts(outline, visit.node) if outline.classes else {}
        self.probability = outline.probability(visit.node) if outline.classes else None
        self.wordings = [
            (condition, condition.describe(say_missing=False), _when_missing(condition))
            for condition in visit.path.values()
        ]

    def explain(self, cells: dict[int, float]) -> Explanation:
        """`cells` are a row's, in the columns of `features`."""
        conditions = []
        for condition, known, missing in self.wordings:
            if condition.sum:
                value = _within(condition, condition.sum.total(cells))
                conditions.append(f"{known} (it is {value} for {_cells(condition.sum, cells)})")
            else:
                conditions.append(missing if math.isnan(cells[condition.feature]) else known)
        prediction, outcome = self.prediction, self.outcome
        if isinstance(prediction, Sum):
            outcome = _worked_out(prediction, cells, self.support)
            prediction = prediction.value(cells)
        return Explanation(
            prediction,
            conditions,
            self.node,
            self.n_rows,
            self.counts.copy(),
            outcome,
            self.probability,
        )


def _worked_out(formula: Sum, cells: dict[int, float], support: str) -> str:
    lowest, highest = formula.held_to or (0, 0)
    numbers = formula.total(cells), formula.value(cells)
    total, value = (spelling.to_scale(number, highest - lowest) for number in numbers)
    held = "" if total == value else f", and is held to {value}"
    return f"{value} ({support}): {formula} is {total} for {_cells(formula, cells)}{held}"


def _within(condition: Condition, value: float) -> str:
    """A sum's value in few digits, but enough that it still meets the condition."""
    if math.isnan(value):
        return "undefined"
    low = condition.low.value if condition.low else -math.inf
    high = condition.high.value if condition.high else math.inf
    return spelling.short_number(value, *(math.nextafter(end, math.inf) for end in (low, high)))


def _cells(terms: Sum, cells: dict[int, float]) -> str:
    """Such as `area = 200 in place of 250, town = b`."""
    return ", ".join(dict.fromkeys(_cell(term, cells[term.feature]) for term in terms.terms))


def _cell(term: Term, cell: float) -> str:
    column, name = term.column, spelling.operand(term.column.name)
    if column.has_levels:
        level = spelling.level(column.levels[int(cell)]) if cell >= 0 else "missing or new"
        return f"{name} = {level}"
    own = "missing" if math.isnan(cell) else spelling.number(cell)
    used = spelling.number(term.value(cell))
    return f"{name} = {own}" if own == used else f"{name} = {used} in place of {own}"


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
