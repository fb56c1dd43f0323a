"""Grows a tree one node at a time, and sends rows down it."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._tolerances import WEIGHT_TIE, split_priority, steady_gain
from fasttree.reference.criteria import CRITERIA, Criterion
from fasttree.reference.linear import LinearNode, Term, as_terms, sum_at, tested_cells
from fasttree.reference.sampling import LEFT_SEED, THRESHOLD_SEED, draw_columns, random_bits
from fasttree.reference.splits import Cell, Rules, ScoredSplit, Threshold, best_split, rule_as_given
from fasttree.tree.flat import LEAF, UNDEFINED, Tree
from fasttree.tree.formulas import with_formulas
from fasttree.tree.linear import LinearSettings
from fasttree.tree.requests import NO_ROWS, Request
from fasttree.tree.splits import GivenSplit
from fasttree.tree.training import TrainingTable

_NO_THRESHOLD = Threshold()


@dataclass
class _Node:
    n_rows: int
    weight: float
    impurity: float
    value: list[float]
    feature: int = UNDEFINED
    cut: Threshold = _NO_THRESHOLD
    levels: dict[int, bool] = field(default_factory=dict)  # whether each level seen goes left
    missing_left: bool = False
    saw_missing: bool = False
    terms: Sequence[Term] = ()


class _Leaf(NamedTuple):
    path: str  # from the root, such as "LRL"; sorted paths are in depth-first order
    rows: list[int]
    seed: int
    min_value: float = -math.inf
    max_value: float = math.inf


def grow(table: TrainingTable, request: Request, n_threads: int = 1) -> Tree:
    """The tree that `fasttree.tree.growth.grow` must give. It always uses one thread."""
    target, rows, limits, sampling = request.target, request.rows, request.limits, request.sampling
    monotonic_cst, weights = request.monotonic_cst, target.weights
    is_categorical = [n_levels > 0 for n_levels in table.n_levels]
    columns = _columns(table.blocks, is_categorical)
    directions = [0] * len(columns) if monotonic_cst is None else monotonic_cst.tolist()
    targets = target.values.tolist()
    row_weights = [1.0] * len(targets) if weights is None else weights.tolist()
    chosen = range(len(targets)) if rows is None else rows.tolist()
    root_rows = [row for row in chosen if row_weights[row] > 0]
    if not root_rows:
        raise ValueError(NO_ROWS)

    def measure(members: list[int]) -> Criterion:
        held = [targets[row] for row in members], [row_weights[row] for row in members]
        return CRITERIA[request.criterion.name](*held, target.n_classes)

    nodes: dict[str, _Node] = {}
    splittable: list[tuple[float, _Leaf, Criterion, ScoredSplit]] = []
    root = measure(root_rows)
    min_decrease = _times(limits.min_impurity_decrease, 1 / root.target_unit, root.target_power)
    min_weight = limits.min_weight_fraction_leaf * root.weight * root.weight_unit

    def add_leaf(leaf: _Leaf) -> Criterion:
        here = measure(leaf.rows)
        impurity = _times(here.impurity, here.target_unit, here.target_power)
        weight = here.weight * here.weight_unit
        nodes[leaf.path] = _Node(len(leaf.rows), weight, impurity, here.value)
        return here

    def search(leaf: _Leaf) -> None:
        here, n_rows = add_leaf(leaf), len(leaf.rows)
        if here.is_pure or len(leaf.path) == limits.max_depth or n_rows < limits.min_samples_split:
            return
        cells = [[column[row] for row in leaf.rows] for column in columns]
        searched: Sequence[int] = range(len(columns))
        if sampling is not None and sampling.max_features is not None:
            varies = [len(set(column)) > 1 for column in cells]
            searched = draw_columns(varies, sampling.max_features, leaf.seed)
        rules = Rules(limits.min_samples_leaf, min_weight / here.weight_unit, directions, *leaf[3:])
        own = sampling and sampling._replace(seed=random_bits(leaf.seed, THRESHOLD_SEED))
        split = best_split({j: cells[j] for j in searched}, is_categorical, here, rules, own)
        if split and request.linear:
            asked = request._replace(rows=np.array(leaf.rows))
            node = LinearNode(table, asked, request.linear, cells, searched, here, rules)
            split = node.improved(split)
        if split is None:
            return
        share = here.weight / root.weight * (here.weight_unit / root.weight_unit)
        # Decreases are in the root's units.
        share *= (here.target_unit / root.target_unit) ** here.target_power
        if (split.gain + here.tie) * share >= min_decrease:
            gain = steady_gain(split.gain / here.gain_unit) * here.gain_unit if split.gain else 0.0
            heapq.heappush(splittable, (-split_priority(gain * share), leaf, here, split))

    def children_of(leaf: _Leaf, here: Criterion, split: ScoredSplit) -> list[_Leaf]:
        read = {term[0] for term in split.terms} or {split.column}
        by_column = {j: [columns[j][row] for row in leaf.rows] for j in read}
        cells = tested_cells(split, by_column, request.linear)
        sides = _split_node(nodes[leaf.path], split, cells, here)
        members = [[i for i, left in enumerate(sides) if left == side] for side in (True, False)]
        value_limits = [leaf[3:], leaf[3:]]
        if direction := 0 if split.terms else directions[split.column]:
            middle = sum(here.value_of(here.sum_up(own)) / 2 for own in members)
            value_limits = [(leaf.min_value, middle), (middle, leaf.max_value)][::direction]
        return [
            _Leaf(
                leaf.path + "LR"[side],
                [leaf.rows[i] for i in members[side]],
                random_bits(leaf.seed, LEFT_SEED + side),
                *value_limits[side],
            )
            for side in range(2)
        ]

    def follow(leaf: _Leaf, given: GivenSplit | None) -> None:
        here = add_leaf(leaf)
        if given is None:
            return
        cells = [columns[given.feature][row] for row in leaf.rows]
        rule = rule_as_given(given, cells)
        if isinstance(rule, bool):
            follow(leaf, given.left if rule else given.right)
        else:
            left, right = children_of(leaf, here, ScoredSplit(0.0, given.feature, rule))
            follow(left, given.left)
            follow(right, given.right)

    first = _Leaf("", root_rows, sampling.seed if sampling else 0)
    if request.given is not None:
        follow(first, request.given)
        return _flatten(nodes, request.linear)
    search(first)
    while splittable and (len(nodes) + 1) // 2 != limits.max_leaf_nodes:
        for child in children_of(*heapq.heappop(splittable)[1:]):
            search(child)
    tree = _flatten(nodes, request.linear)
    return with_formulas(tree, table, request, lambda rows: apply(tree, table.blocks, rows))


def _times(number: float, factor: float, power: int) -> float:
    """One factor at a time, since their power alone may overflow."""
    return math.prod([factor] * power, start=number)


def apply(
    tree: Tree, blocks: Sequence[NDArray[Any]], rows: NDArray[np.integer] | None = None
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
            is_sum = features[node] == len(cells)
            cell = sum_at(tree, node, cells) if is_sum else cells[features[node]]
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


def _split_node(
    node: _Node, split: ScoredSplit, cells: Sequence[Cell], here: Criterion
) -> list[bool]:
    """Records the split in the node, and tells which of its rows go left."""
    sides = split.rule.sides(cells)
    side_of = dict(zip(cells, sides, strict=True))
    node.feature, node.terms = split.column, split.terms
    if isinstance(split.rule, Threshold):
        node.cut = split.rule
    else:
        codes = sorted(int(cell) for cell in side_of if cell is not None)
        node.levels = {code: side_of[code] for code in codes}
    node.saw_missing = None in side_of
    lead = math.fsum(w if left else -w for w, left in zip(here.weights, sides, strict=True))
    node.missing_left = side_of.get(None, lead > WEIGHT_TIE * here.weight and not split.terms)
    return sides


def _flatten(by_path: dict[str, _Node], linear: LinearSettings | None) -> Tree:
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
        fills=linear and linear.fills,
        sums=as_terms([node.terms for node in nodes])
        if linear and linear.split_columns > 1
        else None,
    )
