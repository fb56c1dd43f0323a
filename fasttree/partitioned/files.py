"""A table in files, whose pieces the workers read for themselves."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted
from fasttree.io import Table
from fasttree.io.plan import TablePlan
from fasttree.io.table import describe_features
from fasttree.partitioned.frames import compact_series, join_series
from fasttree.partitioned.loading import ColumnGrouping, load, shared_spellings
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks, current_client
from fasttree.schema.coding import factorize
from fasttree.schema.columns import Columns
from fasttree.schema.file_column import plainest
from fasttree.schema.levels import typed_value


class _Vectors(NamedTuple):
    y: Any
    set_aside: dict[Any, NDArray[Any]]
    extra: dict[Any, NDArray[Any]]
    n_file_rows: int
    left_out: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class _FileRows:
    """Each row's index among the files' rows, worked out from the few that were left out."""

    n_rows: int
    left_out: NDArray[np.intp]

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Any) -> Any:
        kept_before = self.left_out - np.arange(len(self.left_out))
        return rows + kept_before.searchsorted(rows, side="right")

    def __array__(self, *args: Any, **kwargs: Any) -> NDArray[np.intp]:
        return self[np.arange(self.n_rows)]


def read_partitioned(plan: TablePlan) -> Table:
    """The table, whose `X` is a `PartitionedTable`."""
    schema, name, n_pieces = plan.schema, str(plan.schema.target_name), len(plan.pieces)
    tasks, grouping = Tasks(current_client()), ColumnGrouping(len(schema.columns), n_pieces)
    shared = tasks.share((plan, grouping))
    parts = tasks.submit(_read_piece, [(shared, index) for index in range(n_pieces)])
    like = Columns(schema.columns) if schema.knows_levels else None
    store, pieces = load(tasks, parts, grouping, like, are_files=True)
    store.columns.file_style = schema.file_style
    starts = np.cumsum([0, *(piece.n_file_rows for piece in pieces)])
    left_out = np.concatenate(
        [p.left_out + start for p, start in zip(pieces, starts, strict=False)]
    )
    pieces = [piece for piece in pieces if len(piece.y)]
    y = join_series([piece.y for piece in pieces]).rename(name)
    unlabelled = (
        [f"Left out {counted(len(left_out), 'row')} with no label."] if len(left_out) else []
    )
    lazy: dict[str, Any] = {"X": PartitionedTable(store), "rows": _FileRows(store.n_rows, left_out)}
    return Table(
        **lazy,
        y=y,
        target_name=name,
        task=schema.task,
        notes=[*plan.notes, *unlabelled],
        set_aside=_joined([piece.set_aside for piece in pieces]),
        extra=_joined([piece.extra for piece in pieces]),
        n_file_rows=int(starts[-1]),
        _names=[*map(str, store.columns.names), name],
        _account=describe_features(lazy["X"], None, store.n_missing),
    )


def _read_piece(shared: tuple[TablePlan, ColumnGrouping], index: int) -> list[Any]:
    plan, grouping = shared
    table = plan.read(index)
    is_left_out = np.ones(table.n_file_rows, bool)
    is_left_out[table.rows] = False
    y = compact_series(table.y)
    vectors = _Vectors(y, table.set_aside, table.extra, table.n_file_rows, is_left_out.nonzero()[0])
    return grouping.take_apart(table.X, vectors)


def _joined(pieces: list[dict[Any, NDArray[Any]]]) -> dict[Any, NDArray[Any]]:
    return {name: _one_column([piece[name] for piece in pieces]) for name in pieces[0]}


def _one_column(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    """A group that two parts spell in two ways must not be on both sides of a split."""
    if (cells := np.concatenate(pieces)).dtype != object:
        return cells
    distinct, codes = factorize(cells)
    spelled: dict[Any, str] = shared_spellings(cell for cell in distinct if isinstance(cell, str))
    if spelled:  # a part that had no other text was read as numbers
        by_value = {typed_value(text): text for text in spelled.values()}
        for cell in distinct:
            if isinstance(cell, int | float):
                spelled[cell] = by_value.get(typed_value(cell), plainest(str(cell)))
    return np.array([spelled.get(cell, cell) for cell in distinct], object)[codes]
