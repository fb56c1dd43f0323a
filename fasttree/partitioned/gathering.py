"""Small nodes: their rows are brought to one worker, where the in-memory grower finishes them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.partitioned import settings
from fasttree.partitioned.loading import CellStore, HeldCells, cells_in
from fasttree.partitioned.nodes import Node
from fasttree.partitioned.requests import most_leaves
from fasttree.partitioned.room import check_nodes
from fasttree.partitioned.rows import State
from fasttree.partitioned.stored import Stored
from fasttree.partitioned.tasks import Future, packed
from fasttree.schema.target import Target
from fasttree.tree.flat import Tree
from fasttree.tree.growth import Branch, grow_branch
from fasttree.tree.levels import without_levels
from fasttree.tree.requests import Request
from fasttree.tree.training import TrainingTable

_FEW_CELLS = 1 << 22  # a round takes longer than growing nodes of so many in all
# Of a thread's memory, less what is always in use. Moving and growing take three times the cells.
_MEMORY_SHARE, _USED_BYTES = 0.15, 400_000_000
_GROWING_ROW_BYTES = 24  # the target, the weight and the row's index
# A node of the rounds costs as much as gathering so many cells, and more for each sum of its
# histograms: on the driver, and in each partition.
_NODE_CELLS, _SUM_CELLS, _PARTITION_SUM_CELLS = 12_000, 2, 0.1

Load = list[tuple[int, list[int]]]  # trees, each with the numbers of some of its nodes


class _Seedling(NamedTuple):
    """What to grow below a node."""

    request: Request
    branch: Branch


class Gathering:
    def __init__(self, store: CellStore) -> None:
        import dask

        self.store, self.tasks = store, store.tasks
        self.given_rows = rows = dask.config.get("fasttree.gather-rows", None)
        if rows is not None and (not isinstance(rows, int) or rows < 1):
            raise ValueError(f"fasttree.gather-rows must be a whole number from 1, not {rows!r}")
        # What fits one worker thread, but small enough for each thread to get two nodes or more.
        threads = self.tasks.thread_memory()
        memory = max(min(threads) - _USED_BYTES, min(threads) / 3)
        fitting = int(memory * _MEMORY_SHARE / (store.row_bytes + _GROWING_ROW_BYTES))
        shared = max(store.n_rows // (2 * len(threads)), _FEW_CELLS // len(store.columns))
        self.most_rows = rows or max(1, min(fitting, shared))

    def divide(self, nodes: list[Node]) -> tuple[list[Node], list[Node]]:
        """Those to gather, and those to split in a round, which suits a node of large leaves."""
        n_columns, n_partitions = len(self.store.columns), len(self.store.cells)
        are_few = sum(node.n_rows for node in nodes) * n_columns <= _FEW_CELLS
        column_cells = settings.MAX_BINS * (_SUM_CELLS + _PARTITION_SUM_CELLS * n_partitions)

        def is_gathered(node: Node) -> bool:
            if node.n_rows > self.most_rows:
                return False
            n_splits = most_leaves(node.tree.rules, node.n_rows, node.depth) - 1
            cost = n_splits * (_NODE_CELLS + node.tree.n_searched * node.tree.n_sums * column_cells)
            return bool(self.given_rows or are_few or node.n_rows * n_columns < cost)

        divided: tuple[list[Node], list[Node]] = [], []
        for node in nodes:
            divided[not is_gathered(node)].append(node)
        for node in divided[0]:
            node.difference = None
        return divided

    def grow(self, nodes: Sequence[Node], states: list[Future]) -> Iterator[tuple[int, int]]:
        """Sets each node's `branch`. It gives how many are done, and the depth reached.

        Nodes travel in loads. One pass sends as many loads as make up one table, since many trees
        together would otherwise fill the workers' disks with copies of it.
        """
        tasks, store, n_done, n_nodes, deepest = self.tasks, self.store, 0, 0, 0
        even = -(-_n_rows(nodes) // tasks.n_threads)
        loads = list(packed(nodes, lambda node: node.n_rows, min(self.most_rows, even)))
        for wave in packed(loads, _n_rows, max(store.n_rows, self.most_rows * tasks.n_threads)):
            wave.sort(key=_n_rows, reverse=True)
            asked = tasks.share(list(map(_numbers_by_tree, wave)))
            calls = [(asked, *own) for own in zip(states, store.cells, strict=True)]
            pieces = tasks.divide(tasks.each(_cut_pieces, calls), len(wave))
            n_levels = store.columns.n_levels
            calls = [
                (list(map(_seedling_of, load)), n_levels, *(own[index] for own in pieces))
                for index, load in enumerate(wave)
            ]
            futures = tasks.submit(_grow_branches, calls)
            del pieces, calls  # so that each piece is freed once its branches are grown
            for index, grown in tasks.completed(futures):
                for node, (branch, priorities) in zip(wave[index], grown, strict=True):
                    node.branch, node.priorities = branch, priorities
                    n_done, n_nodes = n_done + 1, n_nodes + branch.node_count
                    deepest = max(deepest, node.depth + branch.max_depth)
                check_nodes(n_nodes)
                yield n_done, deepest


def _n_rows(load: Sequence[Node]) -> int:
    return sum(node.n_rows for node in load)


def _numbers_by_tree(load: list[Node]) -> Load:
    runs = groupby(load, lambda node: node.tree.index)
    return [(tree, [node.number for node in nodes]) for tree, nodes in runs]


def _seedling_of(node: Node) -> _Seedling:
    rules = node.tree.rules
    sampling = rules.sampling and rules.sampling._replace(seed=node.seed)
    request = rules._replace(limits=rules.limits.below(node.depth), sampling=sampling)
    if node.tree.is_weighted:
        request = request._replace(
            target=Target(np.empty(0), rules.target.classes, None, np.ones(0))
        )
    return _Seedling(request, Branch(node.tree.root.weight, node.value_limits))


def _cut_pieces(loads: list[Load], state: State, held: HeldCells) -> list[Stored]:
    """For each load, the partition's rows of one node after another.

    Columns of one type travel as one array, which is named by their indexes.
    """
    cells, pieces = cells_in(held), []
    by_type: dict[Any, list[int]] = {}
    for index, column in cells.items():
        by_type.setdefault(column.dtype, []).append(index)
    for load in loads:
        parts = []
        for tree, numbers in load:
            rows, bounds, target, weights = state.trees[tree].arrays()
            own = np.concatenate([rows[start:stop] for start, stop in bounds[numbers].tolist()])
            own_weights = np.ones(len(own), np.uint8) if weights is None else weights.take(own)
            parts.append((own, np.diff(bounds[numbers])[:, 0], target.take(own), own_weights))
        rows, sizes, target, weights = map(np.concatenate, zip(*parts, strict=True))
        piece: dict[Any, Any] = {"sizes": sizes, "target": target, "weights": weights}
        rows = rows.astype(np.intp)
        for dtype, indexes in by_type.items():
            block = piece[tuple(indexes)] = np.empty((len(indexes), len(rows)), dtype)
            for line, index in zip(block, indexes, strict=True):
                cells[index].take(rows, out=line, mode="clip")
        pieces.append(Stored(piece, travels=True))
    return pieces


def _grow_branches(
    seedlings: list[_Seedling], n_levels: NDArray[np.int32], *stored: Stored
) -> list[tuple[Tree, Floats]]:
    joined, stops = _joined(stored)
    return [
        _grow_branch({name: own[start:stop] for name, own in joined.items()}, n_levels, seedling)
        for seedling, start, stop in zip(seedlings, [0, *stops], stops, strict=False)
    ]


def _joined(stored: Sequence[Stored]) -> tuple[dict[Any, NDArray[Any]], list[int]]:
    """An array for each column, in which the rows of a node lie together; and where each ends.

    One piece is open at a time, since a file that is mapped counts as memory.
    """
    types: dict[Any, Any] = {}
    for name, array in (item for each in stored for item in each.get().items()):
        for index in name if isinstance(name, tuple) else [name]:
            types[index] = np.promote_types(types.get(index, array.dtype), array.dtype)
    sizes = np.array([each.get()["sizes"].copy() for each in stored])
    places = sizes.T.cumsum().reshape(sizes.T.shape).T - sizes
    joined = {name: np.empty(sizes.sum(), own) for name, own in types.items() if name != "sizes"}
    for each, own_places, own_sizes in zip(stored, places, sizes, strict=True):
        shifts = own_places - (own_sizes.cumsum() - own_sizes)
        piece, rows = each.get(), shifts.repeat(own_sizes) + np.arange(own_sizes.sum())
        joined["target"][rows], joined["weights"][rows] = piece["target"], piece["weights"]
        for indexes in (name for name in piece if isinstance(name, tuple)):
            for index, cells in zip(indexes, piece[indexes], strict=True):
                joined[index][rows] = cells
    return joined, sizes.sum(axis=0).cumsum().tolist()


def _grow_branch(
    arrays: dict[Any, NDArray[Any]], n_levels: NDArray[np.int32], seedling: _Seedling
) -> tuple[Tree, Floats]:
    request, branch = seedling
    weights = None if request.target.weights is None else arrays["weights"].astype(np.float64)
    target = Target(arrays["target"], request.target.classes, weights=weights)
    cells = without_levels({i: arrays[i] for i in range(len(n_levels))}, request.rare_levels)
    table = TrainingTable([column[:, np.newaxis] for column in cells.values()], n_levels)
    return grow_branch(table, request._replace(target=target), branch)
