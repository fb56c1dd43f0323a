"""What a worker does with one partition in a round. Nothing here searches for a split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.rows.fixed_point import target_amounts, weight_amounts
from fasttree._core.rows.range_sums import (
    add_amounts,
    count_classes,
    find_slices,
    rows_by_node,
    split_rows,
)
from fasttree._types import Floats, Rows
from fasttree.partitioned.bins import BinnedPartition, as_floats
from fasttree.partitioned.loading import ColumnGroup, joined
from fasttree.partitioned.requests import PackedRequest, PartRows
from fasttree.partitioned.summary import NodeSummary

Sums = NDArray[np.int64]  # (ranges, statistics), in a node's units
Units = tuple[float, ...]  # of a node's fixed-point sums

ROOT = 1  # the rows that a tree does not train on have the number 0


class NodeKey(NamedTuple):
    """A left child keeps its parent's number, so that numbers stay small."""

    tree: int
    number: int


class Route(NamedTuple):
    """A split to carry out. A categorical one has `goes_left` for each level, and missing last."""

    node: NodeKey
    right_number: int
    column: int
    highest_left: float
    missing_go_to_left: bool
    goes_left: NDArray[np.bool_] | None


class Routed(NamedTuple):
    left: NodeSummary
    right: NodeSummary
    below: float  # the highest value that went left
    above: float  # the lowest that went right; NaN if there was none


class Question(NamedTuple):
    """Asks for slices of some ranges of a column, or with `n_slices` 0 for the rows in them."""

    node: NodeKey
    column: int
    lows: Floats
    highs: Floats
    n_slices: int


class Ranges(NamedTuple):
    """Ranges of a column's values: the sums of their rows, and bounds on their values."""

    sums: Sums
    lowest: Floats
    highest: Floats

    def take(self, chosen: Any) -> "Ranges":
        return Ranges(self.sums[chosen], self.lowest[chosen], self.highest[chosen])


@dataclass(frozen=True, eq=False)
class Targets:
    """One partition's share of the targets and weights, and each tree's rows and request."""

    arrays: list[NDArray[Any]]
    rows: list[PartRows]
    requests: list[PackedRequest]

    def __sizeof__(self) -> int:
        n_bytes = sum(array.nbytes for array in self.arrays)
        return n_bytes + sum(len(rows.packed) for rows in self.rows)

    def of(self, tree: int, rows: Rows) -> tuple[NDArray[Any], Floats | None]:
        request = self.requests[tree]
        target = self.arrays[request.target].take(rows)
        if request.class_weights is not None:
            return target, np.array(request.class_weights).take(target)
        return target, None if request.weights is None else self.arrays[request.weights].take(rows)

    def summary(self, tree: int, rows: Rows) -> NodeSummary:
        request = self.requests[tree]
        return NodeSummary.of(*self.of(tree, rows), request.criterion, request.n_classes)


@dataclass(frozen=True, eq=False)
class Positions:
    """For each tree, the number of each row's node; and what the driver is told of the move."""

    numbers: list[NDArray[Any]]
    report: list[Any]

    def __sizeof__(self) -> int:
        return sum(numbers.nbytes for numbers in self.numbers)


def rows_of(
    nodes: Iterable[NodeKey], positions: Positions, targets: Targets
) -> dict[NodeKey, Rows]:
    """The partition's rows of these nodes, with their repeats."""
    by_tree = defaultdict(set)
    for tree, number in nodes:
        by_tree[tree].add(number)
    found = {}
    for tree, numbers in by_tree.items():
        of_row, chosen = positions.numbers[tree], targets.rows[tree]
        ordered, starts = rows_by_node(of_row, max(int(of_row.max()), *numbers) + 1)
        for number in numbers:
            rows = ordered[starts[number] : starts[number + 1]]
            found[NodeKey(tree, number)] = (
                np.repeat(rows, chosen.counts()[rows]) if chosen.count_type else rows
            )
    return found


def start(targets: Targets) -> Positions:
    numbers = [(rows.counts() > 0).view(np.uint8) for rows in targets.rows]
    roots = [targets.summary(i, rows.rows()) for i, rows in enumerate(targets.rows)]
    return Positions(numbers, roots)


def route(
    routes: Sequence[Route], positions: Positions, targets: Targets, *groups: ColumnGroup
) -> Positions:
    cells, numbers, report = joined(groups), list(positions.numbers), []
    for tree in {each.node.tree for each in routes}:
        most = max(each.right_number for each in routes if each.node.tree == tree)
        numbers[tree] = numbers[tree].astype(np.min_scalar_type(most))  # a copy: tasks are pure
    rows_by_key = rows_of([each.node for each in routes], positions, targets)
    for each in routes:
        tree, rows = each.node.tree, rows_by_key[each.node]
        if each.goes_left is None:
            column = cells[each.column] = as_floats(cells[each.column])
            left, right, below, above = split_rows(
                column, rows, each.highest_left, each.missing_go_to_left
            )
        else:
            is_left = each.goes_left.take(cells[each.column].take(rows))
            left, right, below, above = rows.compress(is_left), rows.compress(~is_left), 0.0, 0.0
        numbers[tree][right] = each.right_number
        report.append(
            Routed(targets.summary(tree, left), targets.summary(tree, right), below, above)
        )
    return Positions(numbers, report)


def report(positions: Positions) -> list[Any]:
    return positions.report


def add_routed(first: list[Routed], second: list[Routed]) -> list[Routed]:
    return [
        Routed(
            a.left + b.left, a.right + b.right, np.fmax(a.below, b.below), np.fmin(a.above, b.above)
        )
        for a, b in zip(first, second, strict=True)
    ]


def add_each(first: list[Any], second: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(first, second, strict=True)]


class _NodeRows:
    """One node's rows in the partition, with what each adds to a sum."""

    def __init__(self, rows: Rows, units: Units, targets: Targets, tree: int) -> None:
        request, (target, weights) = targets.requests[tree], targets.of(tree, rows)
        self.rows, self.n_sums = rows, request.n_sums
        if not request.is_regression:
            self.firsts = target.astype(np.uint16)
            self.amounts = None if weights is None else weight_amounts(units, weights)
        else:
            self.firsts = np.zeros(len(rows), np.uint16)
            self.amounts = target_amounts(units, target.astype(np.float64, copy=False), weights)

    def add(self, groups: NDArray[Any], rows: Rows, sums: Sums, chosen: Any = slice(None)) -> Sums:
        if self.amounts is None:
            count_classes(groups, rows, self.firsts[chosen], sums)
        else:
            add_amounts(groups, rows, self.firsts[chosen], self.amounts[chosen], sums)
        return sums

    def sums(self, groups: NDArray[Any], n_groups: int, chosen: NDArray[np.intp]) -> Sums:
        """Of some of its rows, given the group of each of those."""
        sums = np.zeros((n_groups, self.n_sums), np.int64)
        return self.add(groups, np.arange(len(chosen)), sums, chosen)


def _node_rows(
    units: dict[NodeKey, Units], positions: Positions, targets: Targets
) -> dict[NodeKey, _NodeRows]:
    rows = rows_of(units, positions, targets)
    return {key: _NodeRows(rows[key], own, targets, key.tree) for key, own in units.items()}


def histograms(
    asked: tuple[dict[NodeKey, Units], list[int]],
    positions: Positions,
    targets: Targets,
    binned: BinnedPartition,
) -> list[Sums]:
    """For each node, the sums of all columns' bins. `asked` also says where each column begins."""
    units, starts = asked
    nodes = _node_rows(units, positions, targets).values()
    sums = [np.zeros((starts[-1], node.n_sums), np.int64) for node in nodes]
    for bins, first, stop in zip(binned.bins, starts, starts[1:], strict=False):
        for node, own in zip(nodes, sums, strict=True):  # the column stays in the cache
            node.add(bins, node.rows, own[first:stop])
    return sums


def refine(
    asked: tuple[dict[NodeKey, Units], list[Question]],
    positions: Positions,
    targets: Targets,
    *groups: ColumnGroup,
) -> list[tuple[bool, Ranges]]:
    """For each question, whether it is answered by slices; and those, or each distinct value."""
    units, questions = asked
    cells, nodes, answers = joined(groups), _node_rows(units, positions, targets), []
    cells = {column: as_floats(cells[column]) for column in {each.column for each in questions}}
    for key, column, lows, highs, n_slices in questions:
        node = nodes[key]
        chosen, slices, *ends = find_slices(cells[column], node.rows, lows, highs, n_slices or 1)
        if n_slices:
            answers.append((True, Ranges(node.sums(slices, len(ends[0]), chosen), *ends)))
        else:
            values = cells[column].take(node.rows.take(chosen)).astype(np.float64)
            distinct, codes = np.unique(values, return_inverse=True)
            sums = node.sums(codes.astype(np.uint32), len(distinct), chosen)
            answers.append((False, Ranges(sums, distinct, distinct)))
    return answers


def add_answers(
    first: list[tuple[bool, Ranges]], second: list[tuple[bool, Ranges]]
) -> list[tuple[bool, Ranges]]:
    return [
        (is_sliced, _add_slices(a, b) if is_sliced else _add_values(a, b))
        for (is_sliced, a), (_, b) in zip(first, second, strict=True)
    ]


def _add_slices(a: Ranges, b: Ranges) -> Ranges:
    return Ranges(a.sums + b.sums, np.minimum(a.lowest, b.lowest), np.maximum(a.highest, b.highest))


def _add_values(a: Ranges, b: Ranges) -> Ranges:
    if not (len(a.sums) and len(b.sums)):
        return a if len(a.sums) else b
    values, codes = np.unique(np.append(a.lowest, b.lowest), return_inverse=True)
    sums = np.zeros((len(values), a.sums.shape[1]), np.int64)
    sums[codes[: len(a.sums)]] = a.sums
    sums[codes[len(a.sums) :]] += b.sums
    return Ranges(sums, values, values)
