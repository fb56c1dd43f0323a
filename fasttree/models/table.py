"""All that a fit does with the cells of its table. Rows in partitions offer the same calls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Indices, Rows
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.lookahead import grow_with_lookahead
from fasttree.tree.training import TrainingTable


class Table(Protocol):
    """Targets and weights stay with the caller. `rows` of None are all rows."""

    n_rows: int
    n_columns: int

    def grow(self, target: NDArray[Any], **arguments: Any) -> Tree:
        """Takes the other arguments of `tree.growth.grow`."""

    def apply(self, tree: Tree, rows: Rows | None, n_threads: int) -> Indices:
        """The leaf that each row reaches."""

    def level_counts(self, rows: Rows | None) -> dict[int, NDArray[np.int64]]:
        """By the index of each categorical column, how many of the rows have each level."""

    def without_levels(self, rare: Mapping[int, NDArray[np.bool_]]) -> "Table":
        """The same table, with missing values in place of the levels that are marked."""


class LocalTable(TrainingTable):
    """A `Table` in this process. The reference estimators give their own two functions."""

    def __init__(
        self,
        blocks: Sequence[NDArray[Any]],
        n_levels: NDArray[np.int32],
        grow: Callable[..., Tree] = grow,
        apply: Callable[..., Indices] = Tree.apply,
    ) -> None:
        super().__init__(blocks, n_levels)
        self._grow, self._apply = grow, apply

    def __reduce__(self) -> tuple[type["LocalTable"], tuple[Any, ...]]:
        return LocalTable, (self.blocks, self.n_levels, self._grow, self._apply)

    def grow(self, target: NDArray[Any], **arguments: Any) -> Tree:
        if "lookahead" in arguments:
            return grow_with_lookahead(self, target, **arguments)
        return self._grow(self, target, **arguments)

    def apply(self, tree: Tree, rows: Rows | None, n_threads: int) -> Indices:
        return self._apply(tree, self.blocks, rows, n_threads)

    def level_counts(self, rows: Rows | None) -> dict[int, NDArray[np.int64]]:
        counts, columns = {}, self._columns()
        for index in np.flatnonzero(self.n_levels).tolist():
            codes = _codes(columns[index] if rows is None else columns[index].take(rows))
            counts[index] = np.bincount(codes + 1, minlength=self.n_levels[index] + 1)[1:]
        return counts

    def without_levels(self, rare: Mapping[int, NDArray[np.bool_]]) -> "LocalTable":
        columns = self._columns()
        for index, is_rare in rare.items():
            new_codes = np.append(np.where(is_rare, -1, np.arange(len(is_rare))), -1)
            narrow = new_codes.astype(np.min_scalar_type(-len(new_codes)))
            columns[index] = narrow.take(_codes(columns[index]))
        blocks = [column[:, np.newaxis] for column in columns]
        return LocalTable(blocks, self.n_levels, self._grow, self._apply)

    def _columns(self) -> list[NDArray[Any]]:
        return [column for block in self.blocks for column in block.T]


def _codes(cells: NDArray[Any]) -> Indices:
    """A categorical column's cells, with -1 for a missing value."""
    return (np.nan_to_num(cells, nan=-1) if cells.dtype.kind == "f" else cells).astype(np.intp)
