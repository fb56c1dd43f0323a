"""The top of a tree as the driver holds it, and joining it with its subtrees into a flat tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttree._tolerances import split_priority
from fasttree._types import Floats
from fasttree.partitioned.rows import NodeKey
from fasttree.partitioned.summary import NodeSummary
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import STORED, Tree


@dataclass(eq=False)
class Node:
    """A leaf, unless it gets either `children` and a `split`, or a `subtree`."""

    key: NodeKey
    depth: int
    summary: NodeSummary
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
            values.append(ClassWeights.from_dense(summary.class_weights[np.newaxis]))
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


def decreases_of(
    impurities: Floats, shares: Floats, means: Floats, criterion: Criterion
) -> tuple[Floats, Floats]:
    """What each split takes off the tree's impurity, and the tolerance of that.

    `impurities` and `shares` of the tree's weight have three lines: the nodes and their children.
    """
    decreases = (shares[1:] * (impurities[0] - impurities[1:])).sum(axis=0)
    return decreases, criterion.kernel.ties(means, impurities[0]) * shares[0]


def priorities_of(tree: Tree, criterion: Criterion) -> Floats:
    """Of each split, for the best-first order."""
    splits, weights = tree.split_nodes, tree.weighted_n_node_samples
    families = np.array([splits, splits + 1, tree.children_right[splits]])
    means = (
        tree.values_at(splits)[:, 0] if criterion.kernel.is_regression else np.zeros(len(splits))
    )
    decreases, ties = decreases_of(
        tree.impurity[families], weights[families] / weights[0], means, criterion
    )
    return np.array([split_priority(each) for each in np.where(decreases > ties, decreases, 0)])
