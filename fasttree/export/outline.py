"""A fitted model in its user's terms: column names, conditions, labels and counts."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted
from fasttree.export import spelling
from fasttree.export.conditions import Bound, Condition
from fasttree.export.settings import leaf_notes
from fasttree.export.sums import Sum, formula_at, sum_at, sum_notes
from fasttree.io.like import schema_of
from fasttree.models.base import Model
from fasttree.models.node_values import NodeValues
from fasttree.models.oblique_forests import ObliqueForest
from fasttree.schema.columns import Column, Columns
from fasttree.schema.costs import Costs

Depth = int | Literal["auto"] | None

_MAX_ORDER_SHOWN = 30  # levels
_HALF_RANGES: WeakKeyDictionary[NodeValues, tuple[float, float]] = WeakKeyDictionary()


class Outline:
    """A tree or a forest: its columns and classes, and a `TreeOutline` for each of its trees."""

    def __init__(self, model: Any) -> None:
        if not isinstance(model, Model) or model.kind == "zero_rule":
            raise TypeError(f"expected a fasttree tree or forest, not {type(model).__name__}")
        model._check_fitted()
        self.model: Any = model
        self.is_forest = model.kind == "forest"
        self.is_oblique = isinstance(model, ObliqueForest)
        self.columns: Columns = model.columns_
        self.target_name: str | None = model.target_name_
        self.classes: list[Any] = [] if model.task == "regression" else model.classes_.tolist()
        self.costs: Costs | None = model.settings_.decision_costs(len(self.classes))

    @property
    def n_trees(self) -> int:
        return len(self.model.trees_)

    def trees(self) -> Iterator["TreeOutline"]:
        if not self.is_forest and self.model.tree_.slopes:
            raise ValueError(
                "a tree of an oblique regression forest cannot be shown or exported on its own, "
                "since its splits add slopes to its leaves; export the whole forest to Python, or "
                "fit a tree with split_columns and leaf_columns"
            )
        for estimator in self.model._views() if self.is_forest else [self.model]:
            yield TreeOutline(self, estimator.node_values_)

    def single_tree(self, view: str) -> "TreeOutline":
        """The tree, for a `view` that a forest cannot give."""
        if self.is_oblique:
            raise ValueError(
                f"{view} is for a single tree, but this is an oblique forest of "
                f"{counted(self.n_trees, 'tree')}: export it to Python, or see its importances"
            )
        if self.is_forest:
            raise ValueError(
                f"{view} is for a single tree, but this is a forest of "
                f"{counted(self.n_trees, 'tree')}: export it to Python, ONNX or SQL, see its "
                "importances, or take one tree from its estimators_"
            )
        return next(self.trees())

    @cached_property
    def used_features(self) -> list[int]:
        return sorted(schema_of(self.model).used or ())


@dataclass(frozen=True)
class Visit:
    """A node, as a walk from the root meets it."""

    node: int
    depth: int
    parent: int | None
    condition: Condition | None  # of the branch that leads here
    path: dict[int | Sum, Condition]  # all conditions so far, joined by column or sum
    is_end: bool  # a leaf, or a node whose subtree is not shown


def bracketed(conditions: list[str]) -> list[str]:
    """Ready to be joined by "and"."""
    if len(conditions) == 1:
        return conditions
    return [f"({each})" if each.endswith(" or missing") else each for each in conditions]


class TreeOutline:
    """One tree, for the views. Nothing here recurses, so any depth works."""

    def __init__(self, outline: Outline, values: NodeValues) -> None:
        self.values, self.tree = values, values.tree
        self.columns, self.classes = outline.columns, outline.classes
        self.target_name = outline.target_name

    def children(self, node: int) -> tuple[int, int]:
        return node + 1, int(self.tree.children_right[node])

    def is_leaf(self, node: int) -> bool:
        return not self.tree.is_split[node]

    def n_leaves_below(self, node: int) -> int:
        last = node  # a subtree's nodes are consecutive, and end with its rightmost leaf
        while not self.is_leaf(last):
            last = self.children(last)[1]
        return (last - node) // 2 + 1

    def sides(self, node: int) -> tuple[Condition, Condition]:
        """What sends a row left, and what sends it right."""
        tree = self.tree
        feature, tested = int(tree.feature[node]), self.sum(node)
        column = Column(str(tested)) if tested else self.columns[feature]
        missing_left = bool(tree.missing_go_to_left[node])
        threshold = None
        codes: frozenset[int] = frozenset()
        if tree.is_categorical[node]:
            codes = frozenset(tree.seen_levels(node)[missing_left].tolist())
        else:
            around = float(tree.value_below[node]), float(tree.value_above[node])
            threshold = Bound(float(tree.threshold[node]), *around, column)
        return (
            Condition(feature, column, missing_left, high=threshold, codes=codes, sum=tested),
            Condition(feature, column, not missing_left, low=threshold, codes=codes, sum=tested),
        )

    def sum(self, node: int) -> Sum | None:
        """What the node's split tests; None if that is one column."""
        return sum_at(self.tree, self.columns, node)

    def formula(self, node: int) -> Sum | None:
        """What a leaf predicts; None if that is the same for all its rows, and at a split."""
        formula = formula_at(self.tree, self.columns, node) if self.is_leaf(node) else None
        return formula if formula and formula.terms else None

    def walk(
        self, max_depth: int | None = None, only_to: Sequence[int] | None = None
    ) -> Iterator[Visit]:
        """The nodes down to `max_depth`, depth first, left child first.

        With `only_to`, a sorted list of leaves, it visits only the paths to those.
        """
        root = Visit(0, 0, None, None, {}, self.is_leaf(0) or max_depth == 0)
        stack = [(root, self.tree.node_count)]  # each with the node that follows its subtree
        while stack:
            visit, stop = stack.pop()
            yield visit
            if visit.is_end:
                continue
            node, depth = visit.node, visit.depth + 1
            (left, right), (to_left, to_right) = self.children(node), self.sides(node)
            for child, side, end in (right, to_right, stop), (left, to_left, right):
                if only_to is not None and bisect_left(only_to, child) == bisect_left(only_to, end):
                    continue
                joined = side.within(visit.path.get(side.subject))
                # Name no level, and no missing value, that an earlier split has sent elsewhere.
                own = replace(joined, low=side.low, high=side.high)
                path = visit.path | {side.subject: joined}
                is_end = self.is_leaf(child) or depth == max_depth
                stack.append((Visit(child, depth, node, own, path, is_end), end))

    def depth_to_show(self, max_depth: Depth, max_ends: int = 200, deepest: int = 30) -> int | None:
        """Checks `max_depth`. "auto" is the greatest depth within `max_ends` and `deepest`."""
        if max_depth == "auto":
            splits_so_far = np.bincount(self.tree.depths[self.tree.is_split]).cumsum()
            return int((splits_so_far[:deepest] < max_ends).sum())
        if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
            raise ValueError(
                f"max_depth must be a whole number from 0, 'auto' or None, not {max_depth!r}"
            )
        return max_depth

    @cached_property
    def _features_with_missing(self) -> set[int]:
        return set(self.tree.feature[self.tree.saw_missing].tolist())

    @cached_property
    def _split_features(self) -> list[int]:
        """The columns that a split tests alone."""
        return [j for j in np.unique(self.tree.stored["feature"]).tolist() if j < len(self.columns)]

    def branch(self, visit: Visit, max_levels: int | None = None, *, compact: bool = True) -> str:
        """The condition that leads to a node. It mentions missing values if its column had any."""
        if visit.condition is None:
            return "all rows"
        say_missing = visit.condition.feature in self._features_with_missing
        return visit.condition.describe(
            say_missing=say_missing, max_levels=max_levels, compact=compact
        )

    def conditions(self, visit: Visit, max_levels: int | None = None) -> list[str]:
        """All that lead to a node, joined by column, and worded as by `branch`."""
        joined = visit.path.values()
        return bracketed([self.branch(replace(visit, condition=c), max_levels) for c in joined])

    def class_index(self, node: int) -> int:
        return int(self.values.predictions[node])

    def prediction(self, node: int) -> Any:
        """A class, a number, or the `Sum` of a leaf's formula."""
        if self.classes:
            return self.classes[self.class_index(node)]
        if self.is_leaf(node) and (formula := formula_at(self.tree, self.columns, node)):
            return formula if formula.terms else formula.value({})
        return float(self.values.predictions[node])

    def label(self, node: int) -> str:
        """The prediction for reading. Above leaves with formulas, it is the rows' mean."""
        if self.classes or self.formula(node):
            return spelling.plain(self.prediction(node))
        number = self.number(self.prediction(node))
        return f"mean {number}" if self.tree.formulas and not self.is_leaf(node) else number

    def number(self, value: float) -> str:
        """With the digits that the spread of the nodes' means calls for."""
        lowest, highest = self._half_range
        return spelling.to_scale(value, 2 * (highest - lowest))

    def height(self, node: int) -> float:
        """Where the node's mean lies between the lowest, 0, and the highest, 1."""
        lowest, highest = self._half_range
        return (float(self.values.predictions[node]) / 2 - lowest) / (highest - lowest or 1)

    @property
    def _half_range(self) -> tuple[float, float]:
        """Halved, so that no difference overflows. Kept, so that one row never scans the tree."""
        if self.values not in _HALF_RANGES:
            means = self.values.predictions
            _HALF_RANGES[self.values] = float(means.min()) / 2, float(means.max()) / 2
        return _HALF_RANGES[self.values]

    def shares(self, node: int) -> NDArray[np.float64]:
        """Each class's share of the node's training rows, without class weights or shrinkage."""
        return self.values.true_shares(node)

    def probability(self, node: int) -> float:
        """What `predict_proba` gives for the predicted class."""
        return float(self.values.probabilities(node)[self.class_index(node)])

    def support(self, node: int) -> str:
        """The node's rows, and the predicted class's share of them or their share of all rows."""
        rows = self.tree.n_node_samples
        if self.classes:
            share = spelling.percent(self.shares(node)[self.class_index(node)])
        else:
            share = f"{spelling.percent(rows[node] / rows[0])} of all"
        return f"{counted(int(rows[node]), 'row')}, {share}"

    def shrunk(self, node: int) -> str:
        """The probability, where shrinkage sets it apart from the share; otherwise empty."""
        if not (self.classes and self.values.settings.shrinkage):
            return ""
        return f"p = {spelling.probability(self.probability(node))}"

    def hidden(self, visit: Visit) -> str:
        """What lies beyond the end of a cut branch; empty at any other node."""
        if not visit.is_end or self.is_leaf(visit.node):
            return ""
        return f"{self.n_leaves_below(visit.node):,} leaves not shown"

    def outcome(self, visit: Visit) -> str:
        """Such as `setosa (50 rows, 100%)`."""
        node, hidden = visit.node, self.hidden(visit)
        text = f"{self.label(node)} ({self.support(node)}) {self.shrunk(node)}".rstrip()
        return f"{text} ... {hidden}" if hidden else text

    def depth_note(self, max_depth: int | None) -> list[str]:
        if max_depth is None or max_depth >= (depth := self.tree.max_depth):
            return []
        size = f"{self.tree.n_leaves:,} leaves"
        return [f"Cut at depth {max_depth} of {depth:,}; the whole tree has {size}."]

    def order_notes(self) -> list[str]:
        """A reader needs the order to know what `cut <= Good` takes in."""
        notes = []
        for column in self._ordinal_columns:
            levels, half = column.levels, _MAX_ORDER_SHOWN // 2
            ends = [levels] if len(levels) <= _MAX_ORDER_SHOWN else [levels[:half], levels[-half:]]
            order = ", ..., ".join(", ".join(map(spelling.level, end)) for end in ends)
            notes.append(f"The order of {spelling.plain(column.name)} is {order}.")
        return notes

    @cached_property
    def _ordinal_columns(self) -> list[Column]:
        """Those that the tree splits on."""
        used = (self.columns[j] for j in self._split_features)
        return [column for column in used if column.kind == "ordinal"]

    def leaf_notes(self) -> list[str]:
        return leaf_notes(self.values.settings, self.classes, self.columns)

    def sum_notes(self, shown: Iterable[Visit], *, compact: bool) -> list[str]:
        """How to work out the sums and formulas of these nodes."""
        if self.tree.fills is None:
            return []
        nodes = (
            self.formula(visit.node) if visit.is_end else self.sum(visit.node) for visit in shown
        )
        return sum_notes(filter(None, nodes), compact=compact)

    def notes(self, max_depth: int | None) -> list[str]:
        """The lines under a compact view: what it leaves out, rounds or does not mark."""
        notes = [*self.depth_note(max_depth), *self.order_notes(), *self.leaf_notes()]
        return notes + self.condition_notes(max_depth)

    def condition_notes(self, max_depth: int | None, *, has_branches: bool = True) -> list[str]:
        notes = []
        shown = (visit.condition for visit in self.walk(max_depth) if visit.condition)
        if any(condition.is_rounded for condition in shown):
            notes.append("Thresholds are rounded here; the rules and the code have them in full.")
        if not self._features_with_missing.issuperset(self._split_features):
            notes.append(
                "Unless marked, missing values take the branch of more weight (the second if tied)."
                if has_branches
                else "Missing values are mentioned only where the training rows had some."
            )
        rows = self.values.settings.min_level_rows
        if self.tree.is_categorical.any() and rows > 1:
            which = "unordered ones" if self._ordinal_columns else "those"
            rare = f"{which} of fewer than {rows:,} training rows"
            notes.append(f"New levels, and {rare}, count as missing.")
        elif self.tree.is_categorical.any() or self._ordinal_columns:
            notes.append("New levels count as missing.")
        return notes + self.sum_notes(self.walk(max_depth), compact=True)
