"""The top of a tree as the driver holds it, and joining it with its subtrees into a flat tree."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttree import _tolerances as tolerances
from fasttree.partitioned.rows import NodeKey
from fasttree.partitioned.summary import Summary
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import STORED, Tree


@dataclass(eq=False)
class Node:
    """A leaf, unless it gets either `children` and a `split`, or a `subtree`."""

    key: NodeKey
    depth: int
    summary: Summary
    split: dict[str, Any] = field(default_factory=dict)  # its items of the tree's stored arrays
    children: tuple["Node", ...] = ()
    subtree: Tree | None = None

    def depth_first(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)


def assemble(root: Node) -> Tree:
    """Depth-first order keeps each subtree in one piece, so the arrays are joined end to end."""
    arrays: dict[str, list[Any]] = {name: [] for name in STORED}
    values: list[Any] = []
    for node in root.depth_first():
        summary = node.summary
        own = {
            "is_split": bool(node.children),
            "impurity": summary.impurity,
            "n_node_samples": summary.n_rows,
            "weighted_n_node_samples": summary.weight,
        }
        for name, items in (node.subtree.stored if node.subtree else own | node.split).items():
            arrays[name].append(np.atleast_1d(np.asarray(items, STORED[name].stored_as)))
        if node.subtree:
            values.append(node.subtree.stored_values)
        elif summary.class_weights is None:
            values.append([[summary.mean]])
        elif not node.children:
            held, n_classes = summary.class_weights.nonzero()[0], len(summary.class_weights)
            offsets = np.array([0, len(held)])
            values.append(
                ClassWeights(
                    offsets, held.astype(np.uint16), summary.class_weights[held], n_classes
                )
            )
    stored: dict[str, Any] = {
        name: np.concatenate(parts) if parts else [] for name, parts in arrays.items()
    }
    is_regression = root.summary.class_weights is None
    return Tree.from_stored(
        values=np.concatenate(values) if is_regression else _joined(values), levels=None, **stored
    )


def _joined(parts: list[ClassWeights]) -> ClassWeights:
    counts = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return ClassWeights(
        counts.cumsum(dtype=np.intp),
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.weights for part in parts]),
        parts[0].n_classes,
    )


def decrease_of(impurity: Any, shares: Any, is_regression: bool) -> tuple[float, float]:
    """What a split takes off the tree's impurity, and the tolerance of that.

    The arguments are of the node and its two children; `shares` are of the tree's weight.
    """
    tie = tolerances.CLASS_SPLIT_TIE
    if is_regression:
        tie = tolerances.REGRESSION_SPLIT_TIE * impurity[0]
    return sum(shares[i] * (impurity[0] - impurity[i]) for i in (1, 2)), tie * shares[0]


def best_first(tree: Tree, n_splits: int, is_regression: bool) -> list[int]:
    """The nodes that growing best first would split, of those that `tree` splits, in that order."""
    left, right = tree.children_left, tree.children_right
    impurity, shares = tree.impurity, tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]

    def entry(node: int) -> tuple[float, int]:
        own = [node, left[node], right[node]]
        decrease, tie = decrease_of(impurity[own], shares[own], is_regression)
        return -tolerances.split_priority(decrease if decrease > tie else 0), node

    waiting = [entry(0)] if tree.is_split[0] else []
    taken: list[int] = []
    while waiting and len(taken) < n_splits:
        taken.append(node := heapq.heappop(waiting)[1])
        for child in (left[node], right[node]):
            if tree.is_split[child]:
                heapq.heappush(waiting, entry(child))
    return taken
