"""A request for a tree, as the workers take it: its rules, and recipes for its rows."""

import hashlib
import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import is_on_workers
from fasttree.partitioned.array import PartitionedArray
from fasttree.partitioned.layout import Layout, Piece, placed
from fasttree.partitioned.lazy import Call
from fasttree.schema.target import Target
from fasttree.tree.requests import Request


class Recipe(NamedTuple):
    """For one tree in one partition."""

    rows: Call
    target: Call
    weights: Call | None
    keys: tuple[int, int]  # trees that have the same share their stored target, or weights


@dataclass(frozen=True, eq=False)
class PackedRequest:
    rules: Request  # its target has no values, and it has no rows
    is_weighted: bool
    n_rows: int  # with any that have no weight
    recipes: list[Recipe]  # by partition

    @property
    def most_nodes(self) -> int:
        return 2 * most_leaves(self.rules, self.n_rows, 0)


class Packer:
    """An array that several requests share is sent, and stored, once."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._keys = layout, count()
        self._sent: dict[Any, tuple[int, list[Call], Any]] = {}  # the array keeps its ids in use

    def pack(self, request: Request) -> PackedRequest:
        target, layout = request.target, self._layout
        if request.given or request.lookahead or request.linear or not request.criterion.is_of_sums:
            raise ValueError("a partitioned table grows only greedy trees of plain splits")
        rows, by_home = located(layout, request.rows)[0], defaultdict(list)
        for piece in rows.pieces:
            by_home[piece.home].append(piece.call)
        target_key, targets = self._by_partition(target.values)
        weights_key, weights = self._by_partition(target.weights)
        keys = target_key, weights_key
        recipes = [
            Recipe(Call(_local, start, *by_home[home]), targets[home], weights[home], keys)
            for home, (start, _) in enumerate(layout.spans)
        ]
        blank = Target(np.empty(0), None if target.is_regression else np.arange(target.n_classes))
        rules = request._replace(target=blank, rows=None)
        return PackedRequest(rules, target.weights is not None, len(rows), recipes)

    def forget(self) -> None:
        """Lets go of the arrays so far."""
        self._sent.clear()

    def _by_partition(self, array: Any) -> tuple[int, list[Any]]:
        """A key that equal arrays share, and a call for each partition's part."""
        if array is None:
            return -1, [None] * len(self._layout.spans)
        if is_on_workers(array):
            name: Any = tuple(id(piece.call) for piece in array.pieces)
        else:
            array = np.ascontiguousarray(narrowed(array))
            name = array.dtype, hashlib.sha256(array.data).digest()
        if name not in self._sent:
            parts = [part_of(array, *span) for span in self._layout.spans]
            self._sent[name] = next(self._keys), parts, array
        return self._sent[name][:2]


def part_of(array: Any, start: int, stop: int) -> Call:
    """The call that gives a stretch of an array of either kind."""
    return (
        array.between(start, stop) if is_on_workers(array) else Call(np.asarray, array[start:stop])
    )


def located(layout: Layout, rows: Any) -> tuple[PartitionedArray, NDArray[np.intp] | None]:
    """The rows, or all, in pieces that each lie in their home; and the order that this took."""
    pieces: list[Piece] = layout.all_rows()
    order = None
    if is_on_workers(rows) and all(piece.span == layout.spans[piece.home] for piece in rows.pieces):
        return rows, None
    if rows is not None:
        rows = np.asarray(rows)
        if (rows[1:] < rows[:-1]).any():
            rows = rows[order := rows.argsort(kind="stable")]
        if len(rows) and not 0 <= rows[0] <= rows[-1] < layout.n_rows:
            raise ValueError("a row is outside the table")
        pieces = placed(rows, ((home, *span) for home, span in enumerate(layout.spans)))
    return PartitionedArray.of_positions(layout, pieces), order


def narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """As bytes, if they hold it, as they do a bootstrap's counts and most classes."""
    if array.dtype == np.uint8 or not 0 <= array.min() <= array.max() < 256:
        return array
    as_bytes = array.astype(np.uint8)
    return as_bytes if np.array_equal(as_bytes, array) else array


def most_leaves(rules: Request, n_rows: int, depth: int) -> int:
    """Below a node of so many rows at this depth."""
    limits = rules.limits
    by_depth = math.inf if limits.max_depth is None else 2 ** min(limits.max_depth - depth, 31)
    return int(min(by_depth, limits.max_leaf_nodes or math.inf, n_rows / limits.min_samples_leaf))


def _local(start: int, *rows: NDArray[np.intp]) -> NDArray[np.int32]:
    return (np.concatenate([np.empty(0, np.intp), *rows]) - start).astype(np.int32)
