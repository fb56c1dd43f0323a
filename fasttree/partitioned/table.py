"""A table whose cells are on the workers, with the calls that a model makes on its table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree.partitioned import settings
from fasttree.partitioned.array import PartitionedArray, as_stored
from fasttree.partitioned.layout import Piece
from fasttree.partitioned.lazy import Call
from fasttree.partitioned.loading import CellStore, HeldCells, blocks_in
from fasttree.partitioned.requests import PackedRequest, Packer, located, part_of
from fasttree.partitioned.room import driver_rows
from fasttree.partitioned.stored import Stored
from fasttree.schema.columns import Columns
from fasttree.schema.features import Features
from fasttree.tree.flat import Tree
from fasttree.tree.levels import LevelCounts
from fasttree.tree.requests import LazyRequest, PendingTree
from fasttree.tree.tables import LocalTable
from fasttree.tree.training import affordable_bins

if TYPE_CHECKING:
    from fasttree.partitioned.bins import SharedBins

_POSITION_BYTES = 5  # that a tree keeps of each of its rows


class PartitionedTable:
    """An `OpenTable`. Rows are numbered through the partitions, in their order."""

    def __init__(self, store: CellStore, categorical_features: list[Any] | None = None) -> None:
        self.store, self.categorical_features = store, categorical_features
        self.columns, self.named = store.columns, store.named
        self.n_rows, self.n_columns = self.shape = store.n_rows, len(store.columns)
        # It is entered while trees grow, and gives a function that shows the depth reached.
        self.progress: Callable[[], AbstractContextManager[Callable[[str], None]]] = _silent
        self._bins: SharedBins | None = None  # the first tree that needs them makes them

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{self.n_rows:,} rows of {self.n_columns:,} columns"
        return f"<PartitionedTable: {size} in {len(self.store.cells):,} partitions>"

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this needs the table in memory, and is not supported on partitions")

    features, formulas_at = property(__array__), __array__

    def grow_many(self, requests: Iterable[LazyRequest], n_threads: int = 1) -> list[PendingTree]:
        """Asking for a tree grows its wave. Each can be asked for once, and is then let go."""
        requests = list(requests)
        grown, coming = dict[int, Tree](), enumerate(self.grow_in_waves(requests))

        def take(index: int, n_threads: int) -> Tree:
            while index not in grown:
                grown.update([next(coming)])
            return grown.pop(index)

        return [partial(take, index) for index in range(len(requests))]

    def grow_in_waves(self, requests: Iterable[LazyRequest]) -> Iterator[Tree]:
        """The trees of a wave share the passes over the rows. It ends where memory would."""
        packer, wave = Packer(self.store.layout), list[PackedRequest]()
        most_bytes = max(self.n_rows * self.store.row_bytes, settings.MIN_WAVE_BYTES)
        n_bytes = n_nodes = 0
        for make in requests:
            request = packer.pack(make())
            own_bytes = request.n_rows * _POSITION_BYTES * (request.most_nodes > 2)
            n_bytes, n_nodes = n_bytes + own_bytes, n_nodes + request.most_nodes
            if wave and (n_bytes > most_bytes or n_nodes > settings.WAVE_NODES):
                yield from self._grow(wave)
                n_bytes, n_nodes = own_bytes, request.most_nodes
                packer.forget()
            wave.append(request)
        yield from self._grow(wave) if wave else ()

    def _grow(self, wave: list[PackedRequest]) -> Iterator[Tree]:
        """It empties the wave, and holds no tree that it has given."""
        from fasttree.partitioned.growth import Rounds

        doing = "Growing a tree" if len(wave) == 1 else f"Growing {len(wave):,} trees"
        with self.progress() as show:
            trees = Rounds(self.store, wave, self._bins_for).run(lambda at: show(f"{doing}: {at}"))
        wave.clear()
        while trees:
            yield trees.pop(0)

    def _bins_for(self, n_classes: int) -> "SharedBins":
        from fasttree.partitioned.bins import SharedBins

        max_bins = min(affordable_bins(self.n_columns, n_classes), settings.MAX_BINS)
        self._bins = self._bins or SharedBins.of(self.store, max_bins)
        return self._bins

    def map(self, function: Callable[..., NDArray[Any]], rows: Rows | None, *beside: Any) -> Any:
        """As `LocalTable.map`, in each partition. For rows in memory, the result comes there."""
        layout, (chosen, order) = self.store.layout, located(self.store.layout, rows)
        beside = beside if order is None else tuple(each[order] for each in beside)
        pieces = self._calls(function, None if rows is None else chosen, *beside)
        pieces = [piece._replace(call=Call(as_stored, piece.call)) for piece in pieces]
        calls = [Call.result_of(future) for future in layout.start(pieces)]
        stored = [piece._replace(call=call) for piece, call in zip(pieces, calls, strict=True)]
        # Waiting for all shows an error here, and times the work.
        empties = layout.values([p._replace(call=Call(_no_rows, p.call)) for p in stored])
        pieces = [piece._replace(call=Call(_only_array, piece.call)) for piece in stored]
        result = PartitionedArray(layout, pieces, np.concatenate(empties))
        result.is_kept = True
        if rows is chosen or (rows is None and self.n_rows > driver_rows()):
            return result
        values = result.fetch()
        if order is not None:
            values[order] = values.copy()
        return values

    def _calls(
        self, function: Callable[..., Any], rows: PartitionedArray | None, *beside: Any
    ) -> list[Piece]:
        """One for each piece of the rows, or for each partition; at least one."""
        layout, spans = self.store.layout, self.store.layout.spans
        shared = Call.result_of(layout.tasks.share((function, self.columns, self.named)))
        pieces = layout.all_rows() if rows is None else rows.pieces
        calls, start = [], 0
        for home, size, own, _ in pieces or [Piece(0, 0, Call(np.arange, 0))]:
            local = None if rows is None else Call(np.subtract, own, spans[home][0])
            parts = (part_of(each, start, start + size) for each in beside)
            cells = Call.result_of(self.store.cells[home])
            calls.append(Piece(home, size, Call(_on_partition, shared, cells, local, *parts)))
            start += size
        return calls

    def look_up(
        self, tree: Tree, by_node: NDArray[Any] | None, rows: Rows | None, n_threads: int = 1
    ) -> NDArray[Any]:
        leaves = self.map(partial(_leaves, tree), rows)
        return leaves.astype(np.intp) if by_node is None else by_node.take(leaves)

    def level_counts(self, rows: Rows | None) -> LevelCounts:
        if not self.columns.levels:
            return {}
        chosen = None if rows is None else located(self.store.layout, rows)[0]
        return self.store.layout.total(self._calls(LocalTable.level_counts, chosen), _add_counts)

    def thread_count(self, n_jobs: int | None, n_cells: int) -> int:
        """The workers do the work."""
        return 1

    def take(self, rows: Rows) -> Features:
        """A few rows, in memory."""
        return Features(self.columns, [self.map(_cells, np.asarray(rows))], self.named)

    def at_hand(self, rows: Rows) -> tuple[LocalTable, Rows]:
        return LocalTable(self.take(rows)), np.arange(len(rows))

    def column(self, index: int) -> NDArray[np.float64]:
        """As `Features.column` gives it."""
        return self.map(partial(_column, index), None)


def _silent() -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda doing: None)


def _on_partition(shared: tuple[Any, Columns, bool], held: HeldCells, *arguments: Any) -> Any:
    function, columns, named = shared
    return function(LocalTable(Features(columns, blocks_in(held), named)), *arguments)


def _only_array(stored: Stored) -> NDArray[Any]:
    return stored.get()[0]


def _no_rows(stored: Stored) -> NDArray[Any]:
    return _only_array(stored)[:0].copy()


def _leaves(tree: Tree, table: LocalTable, rows: Rows | None) -> NDArray[Any]:
    return table.look_up(tree, None, rows, 1).astype(np.min_scalar_type(tree.node_count))


def _cells(table: LocalTable, rows: Rows) -> NDArray[np.float64]:
    return np.hstack(table.take(rows).blocks, dtype=np.float64)


def _column(index: int, table: LocalTable, rows: None) -> NDArray[np.float64]:
    return table.features.column(index)


def _add_counts(first: LevelCounts, second: LevelCounts) -> LevelCounts:
    return {index: counts + second[index] for index, counts in first.items()}
