"""What a worker does with one partition in a round. Nothing here searches for a split."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.rows.part_cells import PartCells
from fasttree._core.rows.part_rows import PartRows
from fasttree._types import Floats
from fasttree.partitioned.bins import BinnedPartition, widest
from fasttree.partitioned.loading import HeldCells, blocks_in
from fasttree.partitioned.requests import narrowed
from fasttree.partitioned.stored import Stored
from fasttree.partitioned.summary import Summaries, summarise
from fasttree.tree.criteria import Criterion

Integers = NDArray[np.int64]
Sums = Integers  # (lines, statistics), in fixed point

ROOT = 0  # its number. A left child keeps its parent's, so that numbers stay few


class TreeKind(NamedTuple):
    criterion: Criterion
    n_classes: int
    wants_squares: bool


class TreeState(NamedTuple):
    """One tree in one partition: the arguments of `PartRows`. Trees may share the last two."""

    kind: TreeKind
    positions: Stored  # "rows" and "bounds"
    target: Stored
    weights: Stored | None

    def arrays(self) -> tuple[NDArray[np.int32], Integers, NDArray[Any], NDArray[Any] | None]:
        positions, weights = self.positions.get(), _array_of(self.weights)
        return positions["rows"], positions["bounds"], self.target.get()[0], weights

    def open(self) -> PartRows:
        return PartRows(*self.arrays(), self.kind.n_classes)


class State(NamedTuple):
    """The trees that still grow, by their index; and what the driver is told of the last step."""

    trees: dict[int, TreeState]
    report: list[Any]


class Started(NamedTuple):
    root: Summaries
    are_whole: bool  # whether the weights are counts, or there are none


class Jobs(NamedTuple):
    """One tree's part in a pass, as `PartCells` takes it."""

    tree: int
    numbers: Integers
    scales: Floats
    jobs: Integers
    shape: tuple[int, int]  # of the sums
    ranges: Floats | None = None


class Looked(NamedTuple):
    """The answer of `PartCells.look_into`."""

    sums: Sums
    ends: Floats
    singles: list[tuple[Integers, Floats, Sums]]  # of each partition


class Routes(NamedTuple):
    """One tree's splits to carry out. Their right children get the numbers from `first_new` on."""

    tree: int
    numbers: Integers
    first_new: int
    jobs: Integers
    sides: NDArray[np.uint8]
    cuts: Floats


class Routed(NamedTuple):
    children: Summaries  # the left ones, and then the right ones
    nearest: Floats  # the highest value that was seen to go left, and the lowest to go right


def start(trees: Sequence[tuple[TreeKind, tuple[int, int], bool]], arrays: Iterable[Any]) -> State:
    """Each tree comes with its `Recipe.keys`, and whether it may split.

    `arrays` are each one's rows, and then its target and its weights if no earlier tree had them.
    """
    state, given = State({}, []), iter(arrays)
    targets: dict[tuple[int, bool], Stored] = {}
    weights: dict[int, Stored | None] = {-1: None}
    for index, (kind, (target_key, weights_key), may_split) in enumerate(trees):
        rows = next(given)
        if (key := (target_key, kind.n_classes > 0)) not in targets:
            dtype = np.uint16 if kind.n_classes else np.float64
            targets[key] = Stored({0: np.ascontiguousarray(next(given), dtype)})
        if weights_key not in weights:
            new = narrowed(next(given))
            weights[weights_key] = Stored({0: new if new.dtype == np.uint8 else new.astype(float)})
        own = _array_of(held := weights[weights_key])
        rows = rows if own is None else rows.compress(own.take(rows) > 0)
        bounds = np.array([[0, len(rows)]], np.int64)
        part = PartRows(rows, bounds, targets[key].get()[0], own, kind.n_classes)
        root = _summaries(kind, part, bounds, np.array([ROOT], np.int64))
        state.report.append(Started(root, own is None or own.dtype == np.uint8))
        if may_split:
            positions = Stored({"rows": rows, "bounds": bounds})
            state.trees[index] = TreeState(kind, positions, targets[key], held)
    return state


def count(asked: Sequence[Jobs], state: State, binned: BinnedPartition, held: HeldCells) -> Any:
    cells, answers = _open(binned, held), []
    for tree, numbers, scales, jobs, shape, _ in asked:
        answers.append(sums := np.zeros(shape, np.int64))
        cells.count(state.trees[tree].open(), numbers, scales, jobs, sums)
    return answers


def look(asked: Sequence[Jobs], state: State, binned: BinnedPartition, held: HeldCells) -> Any:
    cells, answers = _open(binned, held), []
    for tree, numbers, scales, jobs, shape, ranges in asked:
        assert ranges is not None
        sums, ends = np.zeros(shape, np.int64), np.tile([np.inf, -np.inf], (shape[0], 1))
        rows = state.trees[tree].open()
        singles = cells.look_into(rows, numbers, scales, jobs, ranges, sums, ends)
        answers.append(Looked(sums, ends, [singles]))
    return answers


def route(
    asked: tuple[Sequence[Routes], Collection[int]],
    state: State,
    binned: BinnedPartition,
    held: HeldCells,
) -> State:
    """`asked` also names the trees that will be asked about again."""
    cells, (all_routes, growing) = _open(binned, held), asked
    trees, report = {tree: state.trees[tree] for tree in growing}, []
    for tree, numbers, first_new, jobs, sides, cuts in all_routes:
        before = state.trees[tree]
        _, old, target, weights = before.arrays()
        rows, n_left, nearest = cells.route(before.open(), numbers, jobs, sides, cuts)
        middles = old[numbers, 0] + n_left
        bounds = np.vstack([old[:first_new], np.column_stack([middles, old[numbers, 1]])])
        bounds[numbers, 1] = middles
        children = np.append(numbers, first_new + np.arange(len(numbers)))
        part = PartRows(rows, bounds, target, weights, before.kind.n_classes)
        report.append(Routed(_summaries(before.kind, part, bounds, children), nearest))
        if tree in growing:
            trees[tree] = before._replace(positions=Stored({"rows": rows, "bounds": bounds}))
    return State(trees, report)


def report(state: State) -> list[Any]:
    return state.report


def add_started(first: list[Started], second: list[Started]) -> list[Started]:
    with np.errstate(all="ignore"):  # the driver refuses what is out of range
        return [
            Started(a.root + b.root, a.are_whole and b.are_whole)
            for a, b in zip(first, second, strict=True)
        ]


def add_counted(first: list[Sums], second: list[Sums]) -> list[Sums]:
    return [_added(a, b) for a, b in zip(first, second, strict=True)]


def add_looked(first: list[Looked], second: list[Looked]) -> list[Looked]:
    return [
        Looked(_added(a.sums, b.sums), widest(a.ends, b.ends), a.singles + b.singles)
        for a, b in zip(first, second, strict=True)
    ]


def add_routed(first: list[Routed], second: list[Routed]) -> list[Routed]:
    return [
        Routed(a.children + b.children, widest(a.nearest[:, ::-1], b.nearest[:, ::-1])[:, ::-1])
        for a, b in zip(first, second, strict=True)
    ]


def _array_of(stored: Stored | None) -> NDArray[Any] | None:
    return None if stored is None else stored.get()[0]


def _added(first: Sums, second: Sums) -> Sums:
    return np.add(first, second, out=second if second.flags.writeable else None)


def _summaries(kind: TreeKind, rows: PartRows, bounds: Integers, numbers: Integers) -> Summaries:
    n_rows = bounds[numbers, 1] - bounds[numbers, 0]
    return summarise(rows, numbers, n_rows, kind.criterion, kind.wants_squares)


def _open(binned: BinnedPartition, held: HeldCells) -> PartCells:
    """Of the cells themselves, only the pages that are looked into are ever read."""
    bins = list(binned.bins.get().values())
    return PartCells(FeatureMatrix(blocks_in(held)), bins, binned.widths)
