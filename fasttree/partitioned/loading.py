"""Reading each partition once, and settling the columns that all of them share."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned import series
from fasttree.partitioned.layout import Layout
from fasttree.partitioned.lazy import Call
from fasttree.partitioned.room import driver_rows
from fasttree.partitioned.series import SeriesPart
from fasttree.partitioned.stored import Stored
from fasttree.partitioned.tasks import Future, Tasks
from fasttree.schema.capacity import MAX_LEVELS, MAX_ROWS
from fasttree.schema.columns import Column, Columns, Level, level_order
from fasttree.schema.features import Features
from fasttree.schema.file_column import plainest
from fasttree.schema.ordinals import shared_order
from fasttree.schema.vectors import NOUNS, Vector
from fasttree.tree.levels import Cells

SAMPLED_ROWS = 16_384  # from which the edges of the bins are chosen
SAMPLED_CELLS = 1 << 21

HeldCells = tuple[Stored, ...]  # a partition's columns by index; later ones replace earlier


@dataclass(frozen=True, eq=False)
class Survey:
    """What the driver learns about one partition that has rows."""

    n_rows: int
    n_bytes: int
    columns: Columns
    named: bool
    n_missing: list[int]
    sample: NDArray[np.float64]  # (columns, a few rows)
    checksum: int
    series: dict[Any, SeriesPart]


class Part(NamedTuple):
    """What a worker makes of a partition that it has read."""

    report: tuple[Survey | None, Any]  # None if it is empty; and what its reader tells the driver
    cells: Stored
    series: Stored

    @classmethod
    def of(
        cls, features: Features | None, beside: Mapping[Any, Any], n_partitions: int, told: Any
    ) -> "Part":
        """`beside` has the series that go with the cells: the target, the weights and the like."""
        if not features:
            return cls((None, told), Stored({}), Stored({}))
        views = [cells for block in features.blocks for cells in block.T]
        cells = list(map(_plain_cells, views, features.columns))
        apart = {name: series.take_apart(values) for name, values in beside.items()}
        n_sampled = min(SAMPLED_ROWS, SAMPLED_CELLS // len(cells)) // n_partitions
        survey = _survey(features, cells, apart, max(1, n_sampled))
        arrays = {name: array for name, (_, array) in apart.items()}
        return cls((survey, told), Stored(dict(enumerate(cells))), Stored(arrays))


@dataclass(frozen=True, eq=False)
class CellStore:
    """The cells of a table, as results on the workers. Empty partitions are left out."""

    layout: Layout
    columns: Columns
    named: bool
    cells: list[Future]  # of `HeldCells`
    sample: NDArray[np.float64]  # (columns, rows), drawn evenly from the whole table
    row_bytes: int
    n_missing: int

    @property
    def tasks(self) -> Tasks:
        return self.layout.tasks

    @property
    def n_rows(self) -> int:
        return self.layout.n_rows


@dataclass(frozen=True, eq=False)
class Loaded:
    store: CellStore
    told: list[Any]  # by each partition's reader, the empty ones' too
    _surveys: list[Survey]
    _series: list[Future]

    def series(self, name: Any, needed_for: str = "") -> Any:
        """A large table's stays on the workers, unless it is `needed_for` something here."""
        layout, parts = self.store.layout, [survey.series[name] for survey in self._surveys]
        calls = [Call.stored_in(future, name) for future in self._series]
        may_stay = layout.n_rows > driver_rows() and not needed_for
        if may_stay and (held := series.on_workers(layout, parts, calls)) is not None:
            return held
        return series.in_driver(layout, parts, calls, needed_for or f"{name!r}, of mixed types,")


def load(
    tasks: Tasks, parts: list[Future], like: Columns | None = None, *, are_files: bool = False
) -> Loaded:
    """`parts` give a `Part` each. `like` are the columns of a fitted model."""
    asked = tasks.submit(attrgetter("report"), [[part] for part in parts])
    try:
        reports = tasks.fetch(asked)
    except BaseException:
        for future in *parts, *asked:  # or the traceback would keep the reading going
            future.release()
        raise
    parts = [part for part, (survey, _) in zip(parts, reports, strict=True) if survey]
    surveys = [survey for survey, _ in reports if survey]
    starts = np.cumsum([0, *(survey.n_rows for survey in surveys)])
    if not 0 < starts[-1] <= MAX_ROWS:
        limit = f"X has {starts[-1]:,} rows, and the limit is {MAX_ROWS:,}"
        raise ValueError(limit if surveys else "X has no rows")

    if are_files and not like:
        surveys = _in_one_spelling(surveys)
    n_columns = len(surveys[0].columns)
    columns = like or Columns(_shared_column(index, surveys) for index in range(n_columns))
    tasks.anchors, shared = parts, tasks.share(columns)
    checked = [(part, survey.checksum) for part, survey in zip(parts, surveys, strict=True)]
    differing = [
        {index: own for index, own in enumerate(survey.columns) if own != columns[index]}
        for survey in surveys
    ]
    calls = [(*each, own, shared) for each, own in zip(checked, differing, strict=True)]
    homes = tasks.even_homes([survey.n_rows for survey in surveys])
    cells = tasks.each(_conformed, calls, homes=homes)
    beside = tasks.each(_series_of, checked, homes=homes)
    tasks.wait(cells)
    tasks.anchors = cells
    store = CellStore(
        Layout(tasks, starts),
        columns,
        surveys[0].named,
        cells,
        _even_sample(surveys),
        max(1, sum(survey.n_bytes for survey in surveys) // int(starts[-1])),
        sum(sum(survey.n_missing) for survey in surveys),
    )
    return Loaded(store, [told for _, told in reports], surveys, beside)


def cells_in(held: HeldCells) -> Cells:
    return {index: cells for stored in held for index, cells in stored.get().items()}


def blocks_in(held: HeldCells) -> list[NDArray[Any]]:
    return [cells[:, np.newaxis] for cells in cells_in(held).values()]


def _plain_cells(cells: NDArray[Any], column: Column) -> NDArray[Any]:
    if column.kind == "categorical" and cells.dtype.kind == "f":
        return np.nan_to_num(cells, nan=-1).astype(np.int32)
    return np.ascontiguousarray(cells, np.uint8 if cells.dtype.kind == "b" else cells.dtype)


def _survey(
    features: Features,
    cells: list[NDArray[Any]],
    beside: dict[Any, tuple[SeriesPart, NDArray[Any]]],
    n_sampled: int,
) -> Survey:
    n_rows, columns = features.n_rows, features.columns
    n_missing = [
        int(np.count_nonzero(own < 0 if column.kind == "categorical" else own != own))
        for column, own in zip(columns, cells, strict=True)
    ]
    rows = np.random.default_rng(0).choice(n_rows, min(n_sampled, n_rows), replace=False)
    sample = np.array([own[rows] for own in cells], np.float64)
    n_bytes = sum(own.nbytes for own in cells)
    parts = {name: part for name, (part, _) in beside.items()}
    levels = [(column.kind, column.levels) for column in columns]
    levels += [part.categories.tolist() for part in parts.values() if part.categories is not None]
    checksum = zlib.crc32(repr(levels).encode())
    for own in *cells, *(array for _, array in beside.values()):
        checksum = zlib.crc32(np.ascontiguousarray(own).view(np.uint8).data, checksum)
    return Survey(n_rows, n_bytes, columns, features.named, n_missing, sample, checksum, parts)


def _even_sample(surveys: Sequence[Survey]) -> NDArray[np.float64]:
    """Partitions of different sizes count in proportion to their rows."""
    sizes = np.array([survey.sample.shape[1] for survey in surveys])
    n_rows = np.array([survey.n_rows for survey in surveys])
    ends = np.repeat(n_rows / sizes, sizes).cumsum()
    drawn = ends.searchsorted((np.arange(len(ends)) + 0.5) * (ends[-1] / len(ends)))
    return np.hstack([survey.sample for survey in surveys])[:, drawn]


def shared_spellings(levels: Iterable[str]) -> dict[str, str]:
    """As within one file, the shortest spelling of a level stands for all."""
    first: dict[str, str] = {}
    return {old: first.setdefault(plainest(old), old) for old in sorted(sorted(levels), key=len)}


def _in_one_spelling(surveys: Sequence[Survey]) -> list[Survey]:
    own = [list(survey.columns) for survey in surveys]
    for index in range(len(own[0])):
        spelled = shared_spellings({str(level) for each in own for level in each[index].levels})
        if all(old == new for old, new in spelled.items()):
            continue
        for columns in own:
            respelled = tuple(spelled[str(level)] for level in columns[index].levels)
            columns[index] = replace(columns[index], levels=respelled, is_padded=True)
    return [
        replace(survey, columns=Columns(columns))
        for survey, columns in zip(surveys, own, strict=True)
    ]


def _shared_column(index: int, surveys: Sequence[Survey]) -> Column:
    """A partition in which the column is all missing has no say in its kind."""
    filled = [each.columns[index] for each in surveys if each.n_missing[index] < each.n_rows]
    first = (filled or [surveys[0].columns[index]])[0]
    if other := next((column for column in filled if column.kind != first.kind), None):
        raise ValueError(
            f"column {first.name!r} holds {NOUNS[first.kind]} in one partition and "
            f"{NOUNS[other.kind]} in another; give its cells one type"
        )
    return replace(
        first,
        levels=_shared_levels(filled or [first]),
        is_boolean=first.is_boolean and all(column.is_boolean for column in filled),
        is_padded=any(column.is_padded for column in filled),
        is_complete=not any(survey.n_missing[index] for survey in surveys),
        largest=max((each.largest for each in filled if each.largest is not None), default=None),
    )


def _shared_levels(columns: Sequence[Column]) -> tuple[Level, ...]:
    name = columns[0].name
    if columns[0].kind == "ordinal":
        return shared_order((column.levels for column in columns), name)
    levels = {level for column in columns for level in column.levels}
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"column {name!r} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}; "
            "leave it out if it is an id, or group its rare levels"
        )
    return tuple(sorted(levels, key=level_order))


def _check_unchanged(part: Part, checksum: int) -> None:
    """If Dask has read the partition again, it must still match all that was made of it."""
    if (survey := part.report[0]) is None or survey.checksum != checksum:
        raise RuntimeError(
            "a worker was lost, and a partition that was read again held other rows or another "
            "order of rows; save the table as Parquet first, and do not change it during a fit"
        )


def _series_of(part: Part, checksum: int) -> Stored:
    _check_unchanged(part, checksum)
    return part.series


def _conformed(part: Part, checksum: int, own: dict[int, Column], shared: Columns) -> HeldCells:
    """With the codes of the shared levels in the columns where the partition had its `own`."""
    _check_unchanged(part, checksum)
    cells, recoded = part.cells.get(), {}
    for index, column in own.items():
        wanted, n_rows = shared[index], len(cells[index])
        if column.kind == wanted.kind == "categorical":
            vector = Vector(cells[index], "categorical", column.levels)
            recoded[index] = vector.codes_among(wanted.levels)
        elif wanted.kind == "categorical":  # here, and below, all its cells are missing
            recoded[index] = np.full(n_rows, -1, np.int8)
        elif column.kind != wanted.kind:
            recoded[index] = np.full(n_rows, np.nan, np.float32)
    return part.cells, Stored(recoded)
