"""A table whose cells are on the workers, with the calls that a model makes on its table."""

import copy
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.book import RequestBook
from fasttree.partitioned.loading import Group, Store, joined
from fasttree.partitioned.requests import PartRows, RareLevels, RowSet, rare_codes, without_levels
from fasttree.schema.columns import Columns
from fasttree.schema.features import Features
from fasttree.tree.flat import Tree
from fasttree.tree.limits import Limits

Rows = NDArray[np.integer]
Result = TypeVar("Result")


class PartitionedTable:
    """Rows are numbered through the partitions, in their order."""

    def __init__(self, store: Store, categorical_features: list[Any] | None = None) -> None:
        self.store, self.categorical_features = store, categorical_features
        self.columns, self.named = store.columns, store.named
        self.n_rows, self.n_columns = self.shape = store.n_rows, len(store.columns)
        self.n_levels = store.columns.n_levels
        self.book = RequestBook(store)  # the tables that `without_levels` makes share it
        self._rare_levels: RareLevels = {}

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{self.n_rows:,} rows of {self.n_columns:,} columns"
        return f"<PartitionedTable: {size} in {len(self.store.groups):,} partitions>"

    def __array__(self, *args: Any, **kwargs: Any) -> NDArray[Any]:
        raise TypeError("this needs the table in memory, and is not supported on partitions")

    @property
    def growing_seconds(self) -> float:
        """How long the last call of `share_passes` spent on growing its trees."""
        return self.book.seconds

    def share_passes(self, fit: Callable[[], Result]) -> Result:
        """Calls `fit`, and grows all the trees that it asks for in the same passes over the rows.

        `fit` must be deterministic, since it runs more than once. In a dry run, `grow` notes each
        new request and answers with a single leaf. The noted trees are then grown together, and
        the run that finds all its trees ready gives the result. Running the folds side by side
        instead would keep the row indexes of all of them in the driver's memory at once.
        """
        book = self.book
        if book.is_noting:
            return fit()
        book.seconds = 0.0
        while True:
            book.is_noting = True
            try:
                result = fit()
            finally:
                book.is_noting = False
            if not book.waiting:
                return result
            start = perf_counter()
            book.grow_waiting()
            book.seconds += perf_counter() - start

    def grow(
        self,
        target: NDArray[Any],
        *,
        criterion: str,
        n_classes: int,
        limits: Limits,
        weights: NDArray[np.float64] | None = None,
        rows: Rows | None = None,
        n_threads: int = 1,
        **unsupported: Any,
    ) -> Tree:
        """The tree that `tree.growth.grow` gives for the same rows in memory."""
        for name, value in unsupported.items():
            if value is not None:
                raise ValueError(f"{name} is not supported on a partitioned table")
        return self.book.tree(
            target, criterion, n_classes, limits, weights, rows, self._rare_levels
        )

    def apply(self, tree: Tree, rows: Rows | None = None, n_threads: int = 1) -> NDArray[Any]:
        """The leaf that each of these rows reaches."""
        if tree.node_count == 1:
            return np.zeros(self.n_rows if rows is None else len(rows), np.intp)
        chosen = RowSet.of(rows, None, self.store)
        # Each run of `share_passes` asks again, so the leaves are kept, in their smallest type.
        key = tree, chosen, rare_codes(self._rare_levels)
        if (leaves := self.book.leaves.get(key)) is None:
            used = np.unique(tree.stored["feature"]).tolist()
            shared = self.store.tasks.share((tree, self._rare_levels))
            leaves = self._on_rows(_apply, chosen, used, shared, self.n_columns)
            if self.book.is_noting:
                self.book.leaves[key] = leaves
        return _in_order_of(rows, leaves.astype(np.intp))

    def level_counts(self, rows: Rows | None = None) -> dict[int, NDArray[np.int64]]:
        """For each categorical column, how many of these rows hold each level."""
        store, chosen = self.store, RowSet.of(rows, None, self.store)
        n_levels = {index: len(levels) for index, levels in self.columns.levels.items()}
        if n_levels and chosen not in self.book.level_counts:
            calls = [
                (own, n_levels, *store.cells(partition, list(n_levels)))
                for partition, own in enumerate(chosen.parts)
            ]
            self.book.level_counts[chosen] = store.tasks.total(_count_levels, calls, _add_counts)
        counts = self.book.level_counts.get(chosen, {})
        return {i: np.where(self._rare_levels.get(i, False), 0, own) for i, own in counts.items()}

    def without_levels(self, rare: RareLevels) -> "PartitionedTable":
        """The same table, in which the marked levels of each column count as missing."""
        table = copy.copy(self)
        table._rare_levels = self._rare_levels | {
            index: is_rare | self._rare_levels.get(index, False)
            for index, is_rare in rare.items()
            if is_rare.any()
        }
        return table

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


def _in_order_of(rows: Rows | None, answers: NDArray[Any]) -> NDArray[Any]:
    if rows is not None and (rows[1:] < rows[:-1]).any():
        answers[np.argsort(rows, kind="stable")] = answers.copy()
    return answers


def _apply(own: PartRows, shared: tuple[Tree, RareLevels], n_columns: int, *groups: Group) -> Any:
    tree, rare_levels = shared
    cells = without_levels(joined(groups), rare_levels)
    unread = np.broadcast_to(np.uint8(0), own.size)
    blocks = [cells.get(index, unread)[:, np.newaxis] for index in range(n_columns)]
    return tree.apply(blocks, own.rows()).astype(np.min_scalar_type(tree.node_count))


def _take(own: PartRows, *groups: Group) -> NDArray[np.float64]:
    rows = own.rows()
    return np.column_stack([cells[rows].astype(np.float64) for cells in joined(groups).values()])


def _column(own: PartRows, index: int, *groups: Group) -> NDArray[Any]:
    return joined(groups)[index]


def _map(own: PartRows, shared: tuple[Any, Columns, bool], *groups: Group) -> NDArray[Any]:
    function, columns, named = shared
    blocks = [cells[:, np.newaxis] for cells in joined(groups).values()]
    return function(Features(columns, blocks, named))


def _count_levels(own: PartRows, n_levels: dict[int, int], *groups: Group) -> dict[int, Any]:
    cells, rows = joined(groups), own.rows()
    return {
        index: np.bincount(cells[index][rows].astype(np.intp) + 1, minlength=count + 1)[1:]
        for index, count in n_levels.items()
    }


def _add_counts(first: dict[int, Any], second: dict[int, Any]) -> dict[int, Any]:
    return {index: counts + second[index] for index, counts in first.items()}
