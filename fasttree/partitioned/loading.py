"""Reading each partition once, and settling the columns that all of them share."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.tasks import Future, Tasks
from fasttree.schema.capacity import MAX_LEVELS, MAX_ROWS
from fasttree.schema.columns import Column, Columns, Level, level_order
from fasttree.schema.features import Features
from fasttree.schema.file_column import plainest
from fasttree.schema.ordinals import shared_order
from fasttree.schema.vectors import NOUNS, Vector
from fasttree.tree.levels import Cells

MOST_GROUPS = 32  # of columns. Dask spills each group alone, and a round loads only those it reads
SAMPLED_ROWS = 16_384  # from which the edges of the bins are chosen
SAMPLED_CELLS = 1 << 21


class ColumnGroup(NamedTuple):
    """Some columns of a partition, and the checksum of the whole partition when they were read."""

    checksum: int
    cells: Cells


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


@dataclass(frozen=True, eq=False)
class CellStore:
    """The cells of a table, as results on the workers. Empty partitions are left out."""

    tasks: Tasks
    columns: Columns
    named: bool
    starts: NDArray[np.int64]  # each partition's first row, and last the number of rows
    groups: list[list[Future]]  # for each partition, each `ColumnGroup` of columns
    sample: NDArray[np.float64]  # (columns, rows), drawn evenly from the whole table
    row_bytes: int
    n_missing: int
    checksums: list[int]

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    def cells(
        self, partition: int, columns: Sequence[int] | None = None
    ) -> list[ColumnGroup | Future]:
        """For `joined`: the groups that hold these columns, or all, after the first checksum."""
        groups = self.groups[partition]
        if columns is not None:
            groups = [groups[i] for i in sorted({column % len(groups) for column in columns})]
        return [ColumnGroup(self.checksums[partition], {}), *groups]

    def slices(self) -> list[slice]:
        """Each partition's rows of the table."""
        return list(map(slice, self.starts[:-1].tolist(), self.starts[1:].tolist()))


@dataclass(frozen=True)
class ColumnGrouping:
    n_columns: int
    n_partitions: int

    @property
    def n_groups(self) -> int:
        return min(self.n_columns, MOST_GROUPS)

    def take_apart(self, features: Features | None, vectors: Any) -> list[Any]:
        """What a worker makes of a partition that it has read; `features` is None if it is empty.

        `vectors` are for the driver: the target, the weights and the like.
        """
        if not features:
            return [vectors, None, None, *[ColumnGroup(0, {})] * self.n_groups]
        views = [cells for block in features.blocks for cells in block.T]
        cells = list(map(_own_cells, views, features.columns))
        n_sampled = min(SAMPLED_ROWS, SAMPLED_CELLS // self.n_columns) // self.n_partitions
        survey = _survey(features, cells, max(1, n_sampled))
        numbered = list(enumerate(cells))
        groups = [dict(numbered[group :: self.n_groups]) for group in range(self.n_groups)]
        return [
            vectors,
            survey,
            survey.checksum,
            *(ColumnGroup(survey.checksum, g) for g in groups),
        ]


def load(
    tasks: Tasks,
    parts: list[Future],
    grouping: ColumnGrouping,
    like: Columns | None = None,
    *,
    are_files: bool = False,
) -> tuple[CellStore, list[Any]]:
    """The store, and each partition's vectors. `like` are the columns of a fitted model.

    `parts` are results of `grouping.take_apart`. The list is emptied, so that they can be freed.
    """
    by_part = tasks.divide(parts, 3 + grouping.n_groups)
    try:
        surveys = tasks.fetch([own[1] for own in by_part])
        vectors = tasks.fetch([own[0] for own in by_part])
    except BaseException:
        for future in chain(*by_part):  # or the traceback would keep the reading going
            future.release()
        raise
    by_part = [own for own, survey in zip(by_part, surveys, strict=True) if survey]
    surveys = [survey for survey in surveys if survey]
    starts = np.cumsum([0, *(survey.n_rows for survey in surveys)])
    if not 0 < starts[-1] <= MAX_ROWS:
        limit = f"X has {starts[-1]:,} rows, and the limit is {MAX_ROWS:,}"
        raise ValueError(limit if surveys else "X has no rows")

    tasks.anchors = [own[2] for own in by_part]
    if are_files and not like:
        surveys = _in_one_spelling(surveys)
    columns = like or Columns(_shared_column(index, surveys) for index in range(grouping.n_columns))
    store = CellStore(
        tasks,
        columns,
        surveys[0].named,
        starts,
        _conformed(tasks, [own[3:] for own in by_part], surveys, columns),
        _even_sample(surveys),
        max(1, sum(survey.n_bytes for survey in surveys) // int(starts[-1])),
        sum(sum(survey.n_missing) for survey in surveys),
        [survey.checksum for survey in surveys],
    )
    return store, vectors


def joined(groups: Sequence[ColumnGroup]) -> Cells:
    """The cells of `CellStore.cells`. If Dask read them again, they must still match the target."""
    if len({group.checksum for group in groups}) > 1:
        raise RuntimeError(
            "a worker was lost, and a partition that was read again held other rows or another "
            "order of rows; save the table as Parquet first, and do not change it during a fit"
        )
    return dict(sorted(item for group in groups for item in group.cells.items()))


def _own_cells(cells: NDArray[Any], column: Column) -> NDArray[Any]:
    """A view of a larger array would keep all of that in memory after Dask has spilled the rest."""
    if column.kind == "categorical" and cells.dtype.kind == "f":
        return np.nan_to_num(cells, nan=-1).astype(np.int32)
    is_whole = getattr(cells.base, "nbytes", None) == cells.nbytes
    dtype = np.uint8 if cells.dtype.kind == "b" else cells.dtype
    return cells.astype(dtype, order="C", copy=not is_whole)


def _survey(features: Features, cells: list[NDArray[Any]], n_sampled: int) -> Survey:
    n_rows, columns = features.n_rows, features.columns
    n_missing = [
        int(np.count_nonzero(own < 0 if column.kind == "categorical" else own != own))
        for column, own in zip(columns, cells, strict=True)
    ]
    rows = np.random.default_rng(0).choice(n_rows, min(n_sampled, n_rows), replace=False)
    sample = np.array([own[rows] for own in cells], np.float64)
    n_bytes = sum(own.nbytes for own in cells)
    checksum = zlib.crc32(repr([(column.kind, column.levels) for column in columns]).encode())
    for own in cells:
        checksum = zlib.crc32(own.data, checksum)
    return Survey(n_rows, n_bytes, columns, features.named, n_missing, sample, checksum)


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


def _conformed(
    tasks: Tasks, groups: list[list[Future]], surveys: Sequence[Survey], shared: Columns
) -> list[list[Future]]:
    """The groups, with the codes of the shared levels wherever a partition had its own."""
    n_groups = len(groups[0])
    places, calls = [], []
    shared_future = tasks.share(shared)
    for partition, survey in enumerate(surveys):
        for group in range(n_groups):
            own = {index: survey.columns[index] for index in range(group, len(shared), n_groups)}
            if differing := {i: column for i, column in own.items() if column != shared[i]}:
                places.append((partition, group))
                calls.append((survey.checksum, groups[partition][group], differing, shared_future))
    futures = tasks.each(_recode, calls, [partition for partition, _ in places])
    for (partition, group), future in zip(places, futures, strict=True):
        groups[partition][group] = future
    return groups


def _recode(
    checksum: int, group: ColumnGroup, own: dict[int, Column], shared: Columns
) -> ColumnGroup:
    cells = joined([ColumnGroup(checksum, {}), group])
    recoded = dict(cells)
    for index, column in own.items():
        wanted, n_rows = shared[index], len(cells[index])
        if column.kind == wanted.kind == "categorical":
            vector = Vector(cells[index], "categorical", column.levels)
            recoded[index] = vector.codes_among(wanted.levels)
        elif wanted.kind == "categorical":  # here, and below, all its cells are missing
            recoded[index] = np.full(n_rows, -1, np.int8)
        elif column.kind != wanted.kind:
            recoded[index] = np.full(n_rows, np.nan, np.float32)
    return ColumnGroup(checksum, recoded)
