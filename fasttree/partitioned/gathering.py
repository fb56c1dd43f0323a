"""Small nodes: their rows are brought to one worker, where the in-memory grower finishes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.loading import CellStore, ColumnGroup, joined
from fasttree.partitioned.nodes import Node
from fasttree.partitioned.requests import PackedRequest
from fasttree.partitioned.rows import NodeKey, Positions, Targets, rows_of
from fasttree.partitioned.tasks import Future, Opaque, packed
from fasttree.schema.target import Target
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.levels import without_levels
from fasttree.tree.requests import Request
from fasttree.tree.training import TrainingTable


class Subtree(NamedTuple):
    """What to grow below a node."""

    node: Node
    request: PackedRequest

    @property
    def n_rows(self) -> int:
        return self.node.summary.n_rows


@dataclass(frozen=True, eq=False)
class _Piece:
    """One partition's rows of one node. Columns of one type travel as one array."""

    blocks: list[tuple[list[int], NDArray[Any]]]  # the columns' indexes, and (columns, rows)
    target: NDArray[Any]
    weights: NDArray[np.float64] | None

    def __sizeof__(self) -> int:
        return self.target.nbytes + sum(block.nbytes for _, block in self.blocks)


def finish_subtrees(
    subtrees: Sequence[Subtree],
    store: CellStore,
    positions: list[Future],
    targets: list[Future],
    gather_rows: int,
    progress: Callable[[int], None],
) -> None:
    """Sets each node's `subtree`, and tells `progress` how many are done.

    Nodes travel in loads of up to `gather_rows` rows. One pass sends as many loads as make up one
    table, since the folds together would otherwise fill the workers' disks with copies of it.
    """
    tasks, n_done = store.tasks, 0
    loads = list(packed(subtrees, lambda subtree: subtree.n_rows, gather_rows))
    most_rows = max(store.n_rows, gather_rows * len(tasks.thread_memory()))
    for wave in packed(loads, _n_rows, most_rows):
        wave.sort(key=_n_rows, reverse=True)
        keys = tasks.share([[subtree.node.key for subtree in load] for load in wave])
        calls = [
            (keys, *own, *store.cells(i))
            for i, own in enumerate(zip(positions, targets, strict=True))
        ]
        pieces = tasks.divide(tasks.each(_cut_pieces, calls), len(wave))
        n_levels = store.columns.n_levels
        calls = [
            (Opaque([each.request for each in load]), n_levels, *(own[index] for own in pieces))
            for index, load in enumerate(wave)
        ]
        futures = tasks.submit(_grow_subtrees, calls)
        del pieces, calls  # so that each piece is freed once its subtree is grown
        for index, trees in tasks.completed(futures):
            for subtree, tree in zip(wave[index], trees, strict=True):
                subtree.node.subtree = tree
            progress(n_done := n_done + len(trees))


def _n_rows(load: list[Subtree]) -> int:
    return sum(subtree.n_rows for subtree in load)


def _cut_pieces(
    loads: list[list[NodeKey]], positions: Positions, targets: Targets, *groups: ColumnGroup
) -> list[list[_Piece]]:
    rows = rows_of([key for load in loads for key in load], positions, targets)
    pieces: dict[NodeKey, _Piece] = {}
    for tree in {key.tree for key in rows}:
        cells = without_levels(joined(groups), targets.requests[tree].rare_levels)
        by_type: dict[Any, list[int]] = {}
        for index, column in cells.items():
            by_type.setdefault(column.dtype, []).append(index)
        own = {key: rows[key] for key in rows if key.tree == tree}
        blocks: dict[NodeKey, list[Any]] = {key: [] for key in own}
        for dtype, indexes in by_type.items():
            taken = {key: np.empty((len(indexes), len(own[key])), dtype) for key in own}
            for line, index in enumerate(indexes):  # the column stays in the cache
                for key, block in taken.items():
                    cells[index].take(own[key], out=block[line], mode="clip")
            for key, block in taken.items():
                blocks[key].append((indexes, block))
        pieces |= {key: _Piece(blocks[key], *targets.of(tree, own[key])) for key in own}
    return [[pieces[key] for key in load] for load in loads]


def _grow_subtrees(
    requests: Opaque, n_levels: NDArray[np.int32], *loads: list[_Piece]
) -> list[Tree]:
    return [
        _grow_subtree([load[index] for load in loads], n_levels, request)
        for index, request in enumerate(requests.get())
    ]


def _grow_subtree(
    pieces: list[_Piece], n_levels: NDArray[np.int32], request: PackedRequest
) -> Tree:
    columns: list[list[NDArray[Any]]] = [[] for _ in n_levels]
    for piece in pieces:
        for indexes, block in piece.blocks:
            for index, cells in zip(indexes, block, strict=True):
                columns[index].append(cells)
    blocks = []
    for dtype, run in groupby(columns, lambda parts: np.result_type(*{p.dtype for p in parts})):
        alike = list(run)
        block = np.empty((len(alike), sum(map(len, alike[0]))), dtype)
        for line, parts in zip(block, alike, strict=True):
            np.concatenate(parts, out=line)
        blocks.append(block.T)
    weights = [piece.weights for piece in pieces if piece.weights is not None]
    target = Target(
        np.concatenate([piece.target for piece in pieces]),
        None if request.is_regression else np.arange(request.n_classes),
        weights=np.concatenate(weights) if weights else None,
    )
    return grow(TrainingTable(blocks, n_levels), Request(target, request.criterion, request.limits))
