"""A table whose cells are on the workers, with the calls that a model makes on its table."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree.partitioned.loading import CellStore, ColumnGroup, joined
from fasttree.partitioned.requests import PackedRequest, PartRows, RowSet
from fasttree.schema.columns import Columns
from fasttree.schema.features import Features
from fasttree.tree.flat import Tree
from fasttree.tree.levels import LevelCounts, count_levels
from fasttree.tree.requests import LazyRequest, PendingTree

if TYPE_CHECKING:
    from fasttree.partitioned.bins import SharedBins


class PartitionedTable:
    """An `OpenTable`. Rows are numbered through the partitions, in their order."""

    def __init__(self, store: CellStore, categorical_features: list[Any] | None = None) -> None:
        self.store, self.categorical_features = store, categorical_features
        self.columns, self.named = store.columns, store.named
        self.n_rows, self.n_columns = self.shape = store.n_rows, len(store.columns)
        self.bins: SharedBins | None = None  # the first tree that needs them makes them
        # It is entered while trees grow, and gives a function that shows the depth reached.
        self.progress: Callable[[], AbstractContextManager[Callable[[str], None]]] = _silent
        self._level_counts: dict[RowSet, LevelCounts] = {}

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{self.n_rows:,} rows of {self.n_columns:,} columns"
        return f"<PartitionedTable: {size} in {len(self.store.groups):,} partitions>"

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this needs the table in memory, and is not supported on partitions")

    features, formulas_at = property(__array__), __array__

    def grow_many(self, requests: Iterable[LazyRequest], n_threads: int = 1) -> list[PendingTree]:
        """Grows all the trees now, in the same passes over the rows."""
        from fasttree.partitioned.growth import Rounds

        arrays: list[NDArray[Any]] = []
        packed = [PackedRequest.of(make(), self.store, arrays) for make in requests]
        distinct = list(dict.fromkeys(packed))
        with self.progress() as show:
            trees = dict(zip(distinct, Rounds(self, distinct, arrays).run(show), strict=True))
        return [_pending(trees[each]) for each in packed]

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int = 1
    ) -> NDArray[Any]:
        leaves = np.zeros(self.n_rows if rows is None else len(rows), np.uint8)
        if tree.node_count > 1:
            chosen, used = RowSet.of(rows, None, self.store), np.unique(tree.stored["feature"])
            arguments = self.store.tasks.share(tree), self.n_columns
            leaves = _in_order_of(rows, self._on_rows(_apply, chosen, used.tolist(), *arguments))
        return leaves.astype(np.intp) if by_node is None else by_node.take(leaves)

    def level_counts(self, rows: Rows | None) -> LevelCounts:
        """They are kept, since the harness plans each fit twice."""
        if not (levels := {index: range(len(own)) for index, own in self.columns.levels.items()}):
            return {}
        store, chosen = self.store, RowSet.of(rows, None, self.store)
        if chosen not in self._level_counts:
            calls = [
                (own, levels, *store.cells(partition, list(levels)))
                for partition, own in enumerate(chosen.parts)
            ]
            self._level_counts[chosen] = store.tasks.total(_count_levels, calls, _add_counts)
        return self._level_counts[chosen]

    def thread_count(self, n_jobs: int | None, n_cells: int) -> int:
        """The workers do the work, and each further thread would hold a fold's rows here."""
        return 1

    def take(self, rows: Rows) -> Features:
        """A few rows, in memory."""
        rows = np.asarray(rows)
        cells = self._on_rows(_take, RowSet.of(rows, None, self.store), None)
        return Features(self.columns, [_in_order_of(rows, cells)], self.named)

    def column(self, index: int) -> NDArray[np.float64]:
        """A whole column on the driver, as `Features.column` gives it."""
        cells = self._on_rows(_column, RowSet.of(None, None, self.store), [index], index)
        return Features([self.columns[index]], [cells[:, np.newaxis]]).column(0)

    def map(self, function: Callable[[Features], NDArray[Any]]) -> NDArray[Any]:
        """`function` of each partition, end to end."""
        shared = self.store.tasks.share((function, self.columns, self.named))
        return self._on_rows(_map, RowSet.of(None, None, self.store), None, shared)

    def _on_rows(
        self,
        function: Callable[..., NDArray[Any]],
        chosen: RowSet,
        columns: Sequence[int] | None,
        *arguments: Any,
    ) -> NDArray[Any]:
        """A pass in which each partition answers for its chosen rows, in ascending order."""
        store = self.store
        partitions = [index for index, own in enumerate(chosen.parts) if own.n_rows] or [0]
        calls = [(chosen.parts[i], *arguments, *store.cells(i, columns)) for i in partitions]
        return np.concatenate(store.tasks.fetch(store.tasks.each(function, calls, partitions)))


def _silent() -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda doing: None)


def _pending(tree: Tree) -> PendingTree:
    return lambda n_threads: tree


def _in_order_of(rows: Rows | None, answers: NDArray[Any]) -> NDArray[Any]:
    if rows is not None and (rows[1:] < rows[:-1]).any():
        answers[np.argsort(rows, kind="stable")] = answers.copy()
    return answers


def _apply(own: PartRows, tree: Tree, n_columns: int, *groups: ColumnGroup) -> NDArray[Any]:
    cells = joined(groups)
    unread = np.broadcast_to(np.uint8(0), own.size)
    blocks = [cells.get(index, unread)[:, np.newaxis] for index in range(n_columns)]
    return tree.apply(blocks, own.rows()).astype(np.min_scalar_type(tree.node_count))


def _take(own: PartRows, *groups: ColumnGroup) -> NDArray[np.float64]:
    rows = own.rows()
    return np.column_stack([cells[rows].astype(np.float64) for cells in joined(groups).values()])


def _column(own: PartRows, index: int, *groups: ColumnGroup) -> NDArray[Any]:
    return joined(groups)[index]


def _map(own: PartRows, shared: tuple[Any, Columns, bool], *groups: ColumnGroup) -> NDArray[Any]:
    function, columns, named = shared
    blocks = [cells[:, np.newaxis] for cells in joined(groups).values()]
    return function(Features(columns, blocks, named))


def _count_levels(own: PartRows, levels: dict[int, range], *groups: ColumnGroup) -> LevelCounts:
    return count_levels(joined(groups), levels, own.rows())


def _add_counts(first: LevelCounts, second: LevelCounts) -> LevelCounts:
    return {index: counts + second[index] for index, counts in first.items()}
