"""A fitted tree in its user's terms: names, conditions, labels and counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np

from fasttree.data.schema import Column
from fasttree.data.wording import counted
from fasttree.export import spelling
from fasttree.export.conditions import Condition, Cut
from fasttree.models.trees import DecisionTree
from fasttree.tree.flat import LEAF, Tree

Depth = int | Literal["auto"] | None


@dataclass(frozen=True)
class Visit:
    """A node, as a walk from the root meets it."""

    node: int
    depth: int
    parent: int | None
    condition: Condition | None  # of the branch that leads here
    path: dict[int, Condition]  # all conditions so far, joined by column
    is_end: bool  # a leaf, or the node at which a branch is cut


class Outline:
    """Reads a fitted model for the views. Nothing here recurses, so any depth works."""

    def __init__(self, model: Any) -> None:
        if not isinstance(model, DecisionTree):
            raise TypeError(f"expected a fasttree decision tree, not {type(model).__name__}")
        model._check_fitted()
        self.tree: Tree = model.tree_
        self.columns: Sequence[Column] = model.columns_
        self.target_name = model.target_name_
        self.classes: list[Any] = model.classes_.tolist() if hasattr(model, "classes_") else []

    def children(self, node: int) -> tuple[int, int]:
        return int(self.tree.children_left[node]), int(self.tree.children_right[node])

    def is_leaf(self, node: int) -> bool:
        return bool(self.tree.children_left[node] == LEAF)

    @cached_property
    def used_features(self) -> list[int]:
        return np.unique(self.tree.feature[self.tree.children_left != LEAF]).tolist()

    @cached_property
    def leaves_below(self) -> list[int]:
        counts = [1] * self.tree.node_count
        for node in np.flatnonzero(self.tree.children_left != LEAF)[::-1].tolist():
            counts[node] = sum(counts[child] for child in self.children(node))
        return counts

    def sides(self, node: int) -> tuple[Condition, Condition]:
        """What sends a row left, and what sends it right."""
        tree = self.tree
        feature = int(tree.feature[node])
        column, missing_left = self.columns[feature], bool(tree.missing_go_to_left[node])
        low = high = None
        codes: frozenset[int] = frozenset()
        if tree.is_categorical[node]:
            codes = frozenset(tree.seen_levels(node)[missing_left].tolist())
        else:
            gap = float(tree.value_below[node]), float(tree.value_above[node])
            low = high = Cut(float(tree.threshold[node]), *gap, is_date=column.kind == "date")
        return (
            Condition(feature, column, missing_left, high=high, codes=codes),
            Condition(feature, column, not missing_left, low=low, codes=codes),
        )

    def walk(self, max_depth: int | None = None) -> Iterator[Visit]:
        """The nodes down to `max_depth`, depth first, left child first."""
        stack = [Visit(0, 0, None, None, {}, self.is_leaf(0) or max_depth == 0)]
        while stack:
            yield (visit := stack.pop())
            if visit.is_end:
                continue
            node, depth = visit.node, visit.depth + 1
            for child, side in zip(self.children(node)[::-1], self.sides(node)[::-1], strict=True):
                joined = side.within(visit.path.get(side.feature))
                # Name no level, and no missing value, that an earlier split has sent elsewhere.
                own = replace(joined, low=side.low, high=side.high)
                is_end = self.is_leaf(child) or depth == max_depth
                stack.append(
                    Visit(child, depth, node, own, visit.path | {side.feature: joined}, is_end)
                )

    def depth_to_show(self, max_depth: Depth, max_ends: int = 200, deepest: int = 30) -> int | None:
        """Check `max_depth`; "auto" is the lowest cut within `max_ends` ends and `deepest`."""
        if max_depth == "auto":
            splits_so_far = np.bincount(self.tree.depths[self.tree.children_left != LEAF]).cumsum()
            return int((splits_so_far[:deepest] < max_ends).sum())
        if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
            raise ValueError(
                f"max_depth must be a whole number from 0, 'auto' or None, not {max_depth!r}"
            )
        return max_depth

    @cached_property
    def _features_with_gaps(self) -> set[int]:
        return set(self.tree.feature[self.tree.saw_missing].tolist())

    def branch(self, visit: Visit, max_levels: int | None = None) -> str:
        """The condition that leads to a node. It mentions gaps if its column had any."""
        if visit.condition is None:
            return "all rows"
        say_missing = visit.condition.feature in self._features_with_gaps
        return visit.condition.describe(say_missing=say_missing, max_levels=max_levels)

    def prediction(self, node: int) -> Any:
        if self.classes:
            return self.classes[self.tree.heaviest_class[node]]
        return float(self.tree.value[node, 0, 0])

    def label(self, node: int) -> str:
        """The prediction for reading; a mean gets the digits that the target's spread calls for."""
        if self.classes:
            return spelling.plain(self.prediction(node))
        lowest, highest = self._half_range
        return spelling.to_scale(self.prediction(node), 2 * (highest - lowest))

    def height(self, node: int) -> float:
        """Where the node's mean lies between the lowest, 0, and the highest, 1."""
        lowest, highest = self._half_range
        return (self.prediction(node) / 2 - lowest) / (highest - lowest or 1)

    @cached_property
    def _half_range(self) -> tuple[float, float]:
        """Halved, so that no difference overflows."""
        return float(self.tree.value.min()) / 2, float(self.tree.value.max()) / 2

    def shares(self, node: int) -> list[float]:
        """Each class's share of the node's weight; empty for regression."""
        return self.tree.value[node, 0].tolist() if self.classes else []

    def support(self, node: int) -> str:
        """The node's rows, and the predicted class's share of them or their share of all rows."""
        rows = self.tree.n_node_samples
        if self.classes:
            share = spelling.percent(self.tree.value[node, 0, self.tree.heaviest_class[node]])
        else:
            share = f"{spelling.percent(rows[node] / rows[0])} of all"
        return f"{counted(int(rows[node]), 'row')}, {share}"

    def hidden(self, visit: Visit) -> str:
        """What lies beyond the end of a cut branch; empty at any other node."""
        if not visit.is_end or self.is_leaf(visit.node):
            return ""
        return f"{self.leaves_below[visit.node]:,} leaves not shown"

    def outcome(self, visit: Visit) -> str:
        """Such as `setosa (50 rows, 100%)`."""
        text = f"{self.label(visit.node)} ({self.support(visit.node)})"
        return f"{text} ... {hidden}" if (hidden := self.hidden(visit)) else text

    def cut_note(self, max_depth: int | None) -> list[str]:
        if max_depth is None or max_depth >= self.tree.max_depth:
            return []
        size = f"{self.tree.n_leaves:,} leaves"
        return [f"Cut at depth {max_depth} of {self.tree.max_depth:,}; the whole tree has {size}."]

    def notes(self, max_depth: int | None) -> list[str]:
        """The lines under a drawn or printed tree: whether it is cut, and what is not marked."""
        notes = self.cut_note(max_depth)
        if self._features_with_gaps != set(self.used_features):
            notes.append(
                "Unless marked, missing values take the heavier branch (on a tie, the second)."
            )
        if self.tree.is_categorical.any():
            notes.append("New levels count as missing.")
        return notes
