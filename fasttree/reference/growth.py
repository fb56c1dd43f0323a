"""Grows a tree one node at a time, and sends rows down it."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.reference.criteria import ClassImpurity, Criterion, SquaredError
from fasttree.reference.splits import Cell, Cut, Split, best_split
from fasttree.tree.flat import LEAF, UNDEFINED, Tree
from fasttree.tree.limits import Limits
from fasttree.tree.tolerances import WEIGHT_TIE, split_priority
from fasttree.tree.training import TrainingTable

_NO_CUT = Cut()


@dataclass
class _Node:
    n_rows: int
    weight: float
    impurity: float
    value: list[float]
    feature: int = UNDEFINED
    cut: Cut = _NO_CUT
    levels: dict[int, bool] = field(default_factory=dict)  # whether each level seen goes left
    missing_left: bool = False
    saw_missing: bool = False


def grow(
    table: TrainingTable,
    target: NDArray[Any],
    *,
    criterion: str,
    n_classes: int,
    limits: Limits,
    weights: NDArray[np.float64] | None = None,
    rows: NDArray[np.integer] | None = None,
    n_threads: int = 1,
) -> Tree:
    """The tree that `fasttree.tree.growth.grow` must give. It always uses one thread."""
    is_categorical = [n_levels > 0 for n_levels in table.n_levels]
    columns = _columns(table.blocks, is_categorical)
    targets = target.tolist()
    row_weights = [1.0] * len(targets) if weights is None else weights.tolist()
    given = range(len(targets)) if rows is None else rows.tolist()
    root_rows = [row for row in given if row_weights[row] > 0]
    if not root_rows:
        raise ValueError("There are no rows with a positive weight to grow a tree from.")

    def measure(members: list[int]) -> Criterion:
        held = [targets[row] for row in members], [row_weights[row] for row in members]
        return ClassImpurity(*held, criterion, n_classes) if n_classes else SquaredError(*held)

    # A node is named by its path from the root, such as "LRL". Sorted paths are depth-first.
    nodes: dict[str, _Node] = {}
    splittable: list[tuple[float, str, list[int], Criterion, Split]] = []
    root = measure(root_rows)
    least_decrease = limits.min_impurity_decrease / root.target_unit / root.target_unit
    least_weight = limits.min_weight_fraction_leaf * root.weight * root.weight_unit

    def add_leaf(path: str, members: list[int]) -> None:
        here = measure(members)
        impurity = here.impurity * here.target_unit * here.target_unit
        nodes[path] = _Node(len(members), here.weight * here.weight_unit, impurity, here.value)
        if here.is_pure or len(path) == limits.max_depth or len(members) < limits.min_samples_split:
            return
        cells = [[column[row] for row in members] for column in columns]
        split = best_split(
            cells, is_categorical, here, limits.min_samples_leaf, least_weight / here.weight_unit
        )
        if split is None:
            return
        share = here.weight / root.weight * (here.weight_unit / root.weight_unit)
        share *= (here.target_unit / root.target_unit) ** 2  # decreases are in the root's units
        if (split.gain + here.tie) * share >= least_decrease:
            priority = split_priority(split.gain * share)
            heapq.heappush(splittable, (-priority, path, members, here, split))

    add_leaf("", root_rows)
    while splittable and (len(nodes) + 1) // 2 != limits.max_leaf_nodes:
        _, path, members, here, split = heapq.heappop(splittable)
        cells = [columns[split.column][row] for row in members]
        sides = _split_node(nodes[path], split, cells, here)
        add_leaf(path + "L", list(compress(members, sides)))
        add_leaf(path + "R", list(compress(members, (not left for left in sides))))
    return _flatten(nodes)


def apply(
    tree: Tree,
    blocks: Sequence[NDArray[Any]],
    rows: NDArray[np.integer] | None = None,
    n_threads: int = 1,
) -> NDArray[np.intp]:
    """The leaf that each row reaches, as `Tree.apply` must give it."""
    lefts, rights = tree.children_left.tolist(), tree.children_right.tolist()
    features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
    missing_left = tree.missing_go_to_left.tolist()
    level_sides = {}
    for node in np.flatnonzero(tree.is_categorical).tolist():
        left, right = tree.seen_levels(node)
        level_sides[node] = dict.fromkeys(left.tolist(), True) | dict.fromkeys(
            right.tolist(), False
        )

    leaves = []
    chosen = [block if rows is None else block[rows] for block in blocks]
    for cells in np.hstack(chosen, dtype=np.float64).tolist():
        node = 0
        while lefts[node] != LEAF:
            cell = cells[features[node]]
            if node in level_sides:
                goes_left = level_sides[node].get(cell, missing_left[node])
            else:
                goes_left = missing_left[node] if math.isnan(cell) else cell <= thresholds[node]
            node = lefts[node] if goes_left else rights[node]
        leaves.append(node)
    return np.array(leaves, dtype=np.intp)


def _columns(blocks: Sequence[NDArray[Any]], is_categorical: Sequence[bool]) -> list[list[Cell]]:
    numbers = np.hstack(blocks, dtype=np.float64).T.tolist()
    return [
        [None if math.isnan(x) or (categorical and x < 0) else x + 0.0 for x in column]
        for column, categorical in zip(numbers, is_categorical, strict=True)
    ]


def _split_node(node: _Node, split: Split, cells: list[Cell], here: Criterion) -> list[bool]:
    """Records the split in the node, and tells which of its rows go left."""
    sides = split.rule.sides(cells)
    side_of = dict(zip(cells, sides, strict=True))
    node.feature = split.column
    if isinstance(split.rule, Cut):
        node.cut = split.rule
    else:
        codes = sorted(int(cell) for cell in side_of if cell is not None)
        node.levels = {code: side_of[code] for code in codes}
    node.saw_missing = None in side_of
    lead = math.fsum(w if left else -w for w, left in zip(here.weights, sides, strict=True))
    node.missing_left = side_of.get(None, lead > WEIGHT_TIE * here.weight)
    return sides


def _flatten(by_path: dict[str, _Node]) -> Tree:
    index = {path: position for position, path in enumerate(sorted(by_path))}
    nodes = [by_path[path] for path in index]
    return Tree(
        children_left=np.array([index.get(path + "L", LEAF) for path in index], np.intp),
        children_right=np.array([index.get(path + "R", LEAF) for path in index], np.intp),
        feature=np.array([node.feature for node in nodes], np.intp),
        threshold=np.array([node.cut.threshold for node in nodes], np.float64),
        value_below=np.array([node.cut.below for node in nodes], np.float64),
        value_above=np.array([node.cut.above for node in nodes], np.float64),
        missing_go_to_left=np.array([node.missing_left for node in nodes]),
        saw_missing=np.array([node.saw_missing for node in nodes]),
        is_categorical=np.array([bool(node.levels) for node in nodes]),
        impurity=np.array([node.impurity for node in nodes]),
        n_node_samples=np.array([node.n_rows for node in nodes], np.intp),
        weighted_n_node_samples=np.array([node.weight for node in nodes]),
        value=np.array([[node.value] for node in nodes]),
        level_offsets=np.array([0, *accumulate(len(node.levels) for node in nodes)], np.intp),
        level_codes=np.array([code for node in nodes for code in node.levels], np.int32),
        level_goes_left=np.array([left for node in nodes for left in node.levels.values()], bool),
    )
