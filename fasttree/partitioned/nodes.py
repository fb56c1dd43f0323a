"""The top of a tree as the driver holds it, and joining it with its branches into a flat tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from fasttree._types import Floats
from fasttree.partitioned.requests import PackedRequest
from fasttree.partitioned.rows import ROOT, Started, Sums
from fasttree.partitioned.summary import Summaries, effective_rows
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import STORED, Tree
from fasttree.tree.levels import marks_of


@dataclass(eq=False, slots=True)
class Node:
    """A leaf, unless it gets either `children` and a `split`, or a `branch`."""

    tree: "Top"
    n_rows: int
    weight: float
    impurity: float
    is_pure: bool
    values: Floats  # its classes' weights, or its mean
    moments: tuple[float, float, float]
    effective_rows: float

    number: int = ROOT
    depth: int = 0
    seed: int = 0
    value_limits: tuple[float, float] = -math.inf, math.inf  # from monotonic splits above
    constant: frozenset[int] = frozenset()  # columns, as far as is known
    scale: tuple[float, ...] = ()  # of its sums
    histograms: Sums | None = None  # of all columns, while its children may need them
    # If set, its histograms are these, which are its parent's, less those of the node so numbered.
    difference: tuple[Sums, int] | None = None

    split: dict[str, Any] = field(default_factory=dict)  # its items of the tree's stored arrays
    children: tuple["Node", ...] = ()
    branch: Tree | None = None
    priorities: Any = ()  # of its split, or of those of its branch

    @property
    def value(self) -> float:
        """What a monotonic constraint orders: the mean, or the share of the second class."""
        return float(self.values[-1] / (self.weight if len(self.values) > 1 else 1))

    def depth_first(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)


class Top:
    """One tree while it grows. `is_whole` is as in `TreeRows`."""

    def __init__(
        self, index: int, request: PackedRequest, started: Started, n_columns: int
    ) -> None:
        rules, is_weighted, is_whole = request.rules, request.is_weighted, started.are_whole
        self.index, self.rules, self.n_numbers = index, rules, ROOT + 1
        (self.root,) = self.nodes(started.root)
        self.root.seed = rules.sampling.seed if rules.sampling else 0
        self.n_searched = min(
            n_columns, (rules.sampling and rules.sampling.max_features) or n_columns
        )
        # Whether all columns of the smaller child are less work than the drawn ones of both.
        self.counts_all = 2 * self.n_searched > n_columns
        self.is_weighted, self.is_whole = is_weighted, is_whole and self.root.weight < 2**31
        # Whole weights tell enough of a line's size, unless the limits count rows.
        counts_rows = is_weighted and not (self.is_whole and rules.limits.min_samples_leaf == 1)
        self.n_sums = 4 if rules.target.is_regression else rules.target.n_classes + counts_rows
        self.rare_levels, limits = marks_of(rules.rare_levels), rules.limits
        self.search_kind = (  # trees that have the same can share a `SumSearch`
            (rules.criterion, rules.target.n_classes, is_weighted, limits.min_samples_leaf),
            limits.min_weight_fraction_leaf * self.root.weight,
            rules.monotonic_cst is not None and rules.monotonic_cst.tobytes(),
            bool(rules.sampling and rules.sampling.tests_levels),
        )

    def nodes(self, summaries: Summaries) -> list[Node]:
        numbers = summaries.n_rows, summaries.weights, summaries.impurities, summaries.are_pure
        others = summaries.values, summaries.moments, effective_rows(summaries).tolist()
        lines = zip(*(each.tolist() for each in numbers), *others, strict=True)
        return [Node(self, *line) for line in lines]

    def assemble(self) -> tuple[Tree, Floats]:
        """The tree, and its splits' priorities if it has a limit on its leaves.

        Depth-first order keeps each branch in one piece, so the arrays are joined end to end.
        """
        is_regression, nodes = self.rules.target.is_regression, list(self.root.depth_first())
        parts: list[tuple[dict[str, Any], Any]] = []
        for branch, run in groupby(nodes, lambda node: node.branch):
            own = list(run)
            parts.append((branch.stored, branch.stored_values) if branch else _flat(own))
        stored = {
            name: np.concatenate([np.asarray(part[name], array.stored_as) for part, _ in parts])
            for name, array in STORED.items()
        }
        values = [own for _, own in parts]
        joined = np.concatenate(values) if is_regression else _joined(values)
        tree = Tree.from_stored(values=joined, levels=None, **stored)
        return tree, np.array([priority for node in nodes for priority in node.priorities])


def _flat(nodes: list[Node]) -> tuple[dict[str, Any], Floats | ClassWeights]:
    """The stored arrays and values of nodes that have no branch."""
    stored: dict[str, Any] = {name: [] for name in STORED}
    for node in nodes:
        for name, item in node.split.items():
            stored[name] += item if isinstance(item, list) else [item]
    stored["is_split"] = [bool(node.children) for node in nodes]
    stored["impurity"] = [node.impurity for node in nodes]
    stored["n_node_samples"] = [node.n_rows for node in nodes]
    stored["weighted_n_node_samples"] = [node.weight for node in nodes]
    values = np.array([node.values for node in nodes])
    if nodes[0].tree.rules.target.is_regression:
        return stored, values
    return stored, ClassWeights.from_dense(values[np.logical_not(stored["is_split"])])


def _joined(parts: list[ClassWeights]) -> ClassWeights:
    counts = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return ClassWeights(
        counts.cumsum(dtype=np.intp),
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.weights for part in parts]),
        parts[0].n_classes,
    )
