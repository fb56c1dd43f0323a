"""A table in files, whose pieces the workers read for themselves."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import is_on_workers
from fasttree._wording import counted, quoted
from fasttree.io import Table
from fasttree.io.plan import TablePlan
from fasttree.io.table import describe_features
from fasttree.partitioned.loading import Loaded, Part, load, shared_spellings
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Tasks, current_client
from fasttree.schema.coding import factorize
from fasttree.schema.columns import Columns
from fasttree.schema.file_column import plainest
from fasttree.schema.levels import typed_value


class _Told(NamedTuple):
    n_file_rows: int
    left_out: NDArray[np.intp]
    set_aside: dict[Any, np.dtype[Any]]
    extra: dict[Any, np.dtype[Any]]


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
    schema, name, tasks = plan.schema, str(plan.schema.target_name), Tasks(current_client())
    shared = tasks.share(plan)
    parts = tasks.submit(_read_piece, [(shared, index) for index in range(len(plan.pieces))])
    like = Columns(schema.columns) if schema.knows_levels else None
    loaded = load(tasks, parts, like, are_files=True)
    store, pieces = loaded.store, loaded.told
    store.columns.file_style = schema.file_style
    starts = np.cumsum([0, *(piece.n_file_rows for piece in pieces)])
    left_out = np.concatenate(
        [p.left_out + start for p, start in zip(pieces, starts, strict=False)]
    )
    y = loaded.series("y")
    y.name = name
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
        set_aside=_other_columns(loaded, "set_aside"),
        extra=_other_columns(loaded, "extra"),
        n_file_rows=int(starts[-1]),
        _names=[*map(str, store.columns.names), name],
        _account=describe_features(lazy["X"], None, store.n_missing),
    )


def _read_piece(plan: TablePlan, index: int) -> Part:
    table = plan.read(index)
    is_left_out = np.ones(table.n_file_rows, bool)
    is_left_out[table.rows] = False
    roles = {"set_aside": table.set_aside, "extra": table.extra}
    beside = {(role, key): cells for role, own in roles.items() for key, cells in own.items()}
    types = ({key: cells.dtype for key, cells in own.items()} for own in roles.values())
    told = _Told(table.n_file_rows, is_left_out.nonzero()[0], *types)
    return Part.of(table.X, {"y": table.y} | beside, len(plan.pieces), told)


def _other_columns(loaded: Loaded, role: str) -> dict[Any, Any]:
    """Numbers and dates that are set aside may stay on the workers."""
    columns = {}
    filled = [piece for piece in loaded.told if piece.n_file_rows > len(piece.left_out)]
    for key in getattr(filled[0], role):
        has_objects = any(getattr(piece, role)[key].hasobject for piece in filled)
        need = f"the column {quoted(key)}" if has_objects or role == "extra" else ""
        series = loaded.series((role, key), need)
        if has_objects:
            columns[key] = _one_column(series.astype(object).to_numpy(object, na_value=None))
        else:
            columns[key] = series if is_on_workers(series) else series.to_numpy()
    return columns


def _one_column(cells: NDArray[Any]) -> NDArray[Any]:
    """A group that two parts spell in two ways must not be on both sides of a split."""
    distinct, codes = factorize(cells)
    spelled: dict[Any, str] = shared_spellings(cell for cell in distinct if isinstance(cell, str))
    if spelled:  # a part that had no other text was read as numbers
        by_value = {typed_value(text): text for text in spelled.values()}
        for cell in distinct:
            if isinstance(cell, int | float):
                spelled[cell] = by_value.get(typed_value(cell), plainest(str(cell)))
    return np.array([spelled.get(cell, cell) for cell in distinct], object)[codes]
