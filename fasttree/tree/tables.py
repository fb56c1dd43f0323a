"""All that a model does with the cells of a table, and the back end that does it in memory."""

import threading
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, Protocol

from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.schema.columns import Columns
from fasttree.schema.features import Features
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.levels import Cells, LevelCounts, RareLevels, count_levels, without_levels
from fasttree.tree.lookahead import grow_with_lookahead
from fasttree.tree.requests import LazyRequest, PendingTree
from fasttree.tree.threads import thread_count
from fasttree.tree.training import TrainingTable


class OpenTable(Protocol):
    """A table in memory or in partitions. The target is not part of it. No `rows` are all."""

    columns: Columns
    named: bool
    n_rows: int

    @property
    def features(self) -> Features:
        """The cells, for what works only in memory."""

    def grow_many(self, requests: Iterable[LazyRequest], n_threads: int) -> list[PendingTree]:
        """A tree for each request. `n_threads` are those that the caller spends on all of them."""

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int
    ) -> NDArray[Any]:
        """The item of `by_node` at each row's leaf; for None, the leaf itself."""

    def formulas_at(self, tree: Tree, nodes: Rows, rows: Rows | None) -> Floats:
        """For each row, what the formula of the node beside it predicts."""

    def take(self, rows: Rows) -> Features:
        """A few rows, in memory."""

    def at_hand(self, rows: Rows) -> tuple["LocalTable", Rows]:
        """A table in memory that has these few rows, and their places in it."""

    def map(self, function: Callable[..., NDArray[Any]], rows: Rows | None, *beside: Any) -> Any:
        """A line for each of the rows, as `LocalTable.map` gives it."""

    def level_counts(self, rows: Rows | None) -> LevelCounts: ...

    def thread_count(self, n_jobs: int | None, n_cells: int) -> int:
        """How many threads of this process should work on so many of its cells."""


class LocalTable:
    """Each tree is grown when it is asked for, so that callers can use and free one at a time."""

    grow = staticmethod(grow)  # the reference replaces it
    thread_count = staticmethod(thread_count)

    def __init__(self, features: Features) -> None:
        self.features, self.columns, self.named = features, features.columns, features.named
        self.n_rows = features.n_rows

    @cached_property
    def training(self) -> TrainingTable:
        """A prediction never needs it."""
        return TrainingTable(self.features.blocks, self.columns.n_levels)

    def grow_many(self, requests: Iterable[LazyRequest], n_threads: int) -> list[PendingTree]:
        tables: dict[RareLevels, TrainingTable] = {(): self.training}
        making, requests = threading.Lock(), list(requests)
        n_waiting = len(requests)
        self.training.n_trees += n_waiting

        def grow_one(make_request: LazyRequest, own_threads: int) -> Tree:
            nonlocal n_waiting
            request = make_request()
            with making:
                if (table := tables.get(request.rare_levels)) is None:
                    table = tables[request.rare_levels] = self._without(request.rare_levels)
                    table.n_trees = n_waiting
                n_waiting -= 1
                for other in tables.values():  # each has expected this tree
                    if other is not table:
                        other.count_tree(0)
                table.binning_threads = max(table.binning_threads, n_threads)
            grow_tree = grow_with_lookahead if request.lookahead else self.grow
            return grow_tree(table, request, own_threads)

        return [partial(grow_one, each) for each in requests]

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int
    ) -> NDArray[Any]:
        return tree.look_up(by_node, self.features.blocks, rows, n_threads)

    def formulas_at(self, tree: Tree, nodes: Rows, rows: Rows | None) -> Floats:
        return tree.formulas_at(nodes, self.features.blocks, rows)

    def take(self, rows: Rows) -> Features:
        return self.features.take(rows)

    def at_hand(self, rows: Rows) -> tuple["LocalTable", Rows]:
        return self, rows

    def map(self, function: Callable[..., NDArray[Any]], rows: Rows | None, *beside: Any) -> Any:
        """The function gives each row's line from that row alone, and its items of `beside`."""
        return function(self, rows, *beside)

    def level_counts(self, rows: Rows | None) -> LevelCounts:
        return count_levels(self._cells(), self.columns.levels, rows)

    def _without(self, rare: RareLevels) -> TrainingTable:
        columns = without_levels(self._cells(), rare).values()
        return TrainingTable([column[:, None] for column in columns], self.columns.n_levels)

    def _cells(self) -> Cells:
        return dict(enumerate(column for block in self.features.blocks for column in block.T))
