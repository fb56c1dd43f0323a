"""A table as the tree sees it: typed columns over blocks of numbers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttree._wording import listed
from fasttree.schema.columns import Column, Columns, unnamed_columns
from fasttree.schema.containers import NamedColumns, open_container, read_vector
from fasttree.schema.file_column import tidy
from fasttree.schema.matching import ColumnMatcher
from fasttree.schema.ordinals import as_ordinal
from fasttree.schema.vectors import READABLE, MixedCellsError, Vector, as_moments, readable

_FEW_CELLS = 10_000  # copying these is quicker than taking a frame apart


class Features:
    """`blocks` are 2-D numeric arrays that stand side by side.

    A missing value is NaN, or in a categorical column also -1.
    `named` is False where the columns came without names and are matched by position.
    """

    def __init__(
        self, columns: Sequence[Column], blocks: Sequence[NDArray[Any]], named: bool = True
    ) -> None:
        self.columns = columns if isinstance(columns, Columns) else Columns(columns)
        self.blocks = blocks
        self.named = named

    def __repr__(self) -> str:
        return f"<Features: {self.n_rows:,} rows of {listed(self.columns.names)}>"

    def __len__(self) -> int:
        return self.n_rows

    @property
    def n_rows(self) -> int:
        return len(self.blocks[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    def __getitem__(self, rows: Any) -> "Features":
        """Some rows: a slice, indexes or a mask."""
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] in (..., slice(None)):
            rows = rows[0]
        if isinstance(rows, tuple | str | Integral):
            raise TypeError("choose rows by a slice, a list or a mask; np.asarray(X) has the cells")
        return self.take(rows)

    def take(self, rows: Any) -> "Features":
        return Features(self.columns, [block[rows] for block in self.blocks], self.named)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter(np.asarray(self))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """The cells, as objects if any are levels or dates. A numeric `dtype` gives `column`s."""
        if copy is False:
            raise ValueError("the columns cannot be joined without a copy")
        if dtype is None:
            dtype = np.float64 if self.columns.all_numeric else object
        array = np.empty(self.shape, dtype, order="F")
        for index in range(len(self.columns)):
            array[:, index] = self._values(index) if array.dtype == object else self.column(index)
        return array

    def column(self, index: int) -> NDArray[np.float64]:
        """The numbers that the tree sees in a column, with NaN for each missing value."""
        numbers = self._cells[index].astype(np.float64)
        if self.columns[index].kind == "categorical":
            numbers[numbers < 0] = np.nan
        return numbers

    def _values(self, index: int) -> NDArray[Any]:
        vector = self._vector(index)
        if vector.kind == "categorical":
            return np.array([*vector.levels, None], object)[vector.cells]
        if vector.is_boolean:
            return np.where(vector.missing(), np.array(None), vector.cells > 0)
        if vector.kind == "numeric" and self.columns.file_style.sep:
            return self.column(index)  # text holds no integer type, however its numbers are kept
        return as_moments(vector.cells).astype(object) if vector.kind == "date" else vector.cells

    def _vector(self, index: int) -> Vector:
        column, cells = self.columns[index], self._cells[index]
        if column.has_levels and cells.dtype.kind == "f":
            cells = np.nan_to_num(cells, nan=-1).astype(np.int32)
        if column.kind == "ordinal":
            levels = column.levels
            return Vector(cells, "categorical", levels, column.source_type, orders=(levels,))
        return Vector(cells, column.kind, column.levels, column.source_type, column.file_scale)

    @cached_property
    def _cells(self) -> list[NDArray[Any]]:
        return [cells for block in self.blocks for cells in block.T]


def is_auto(categorical_features: Any) -> bool:
    """Whether the columns' types alone say which are categorical."""
    wanted = categorical_features
    return wanted is None or (isinstance(wanted, str) and wanted == "auto")


def to_features(
    X: Any, categorical_features: Any = "auto", max_levels: float = math.inf
) -> Features:
    """Types the columns of a table to learn from. Numbers stay where they lie."""
    table = X if isinstance(X, Features) else open_container(X)
    shape = _shape(table)
    if not shape[1]:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    by_type = is_auto(categorical_features)
    if by_type and _is_numeric_array(table):
        unnamed = unnamed_columns(shape[1], table.dtype.kind == "b")
        features = Features(unnamed, [readable(table)], named=False)
    elif by_type and isinstance(table, Features) and table.columns.n_levels.max() <= max_levels:
        features = table
    else:
        names, named = _names(table)
        chosen = set() if by_type else _chosen(categorical_features, names, named)
        columns, cells = [], []
        for index, name in enumerate(names):
            vector = _read(table, index, name, as_levels=index in chosen)
            if vector.orders and index not in chosen:
                vector = as_ordinal(vector, name)
            elif len(vector.levels) > max_levels:
                raise ValueError(
                    f"column {name!r} has {len(vector.levels):,} levels, and the limit is "
                    f"{max_levels:,}; leave it out if it is an id, or group its rare levels"
                )
            elif vector.levels:
                vector = vector.sorted()
            column = vector.as_column(name)
            own = table.columns[index] if isinstance(table, Features) else None
            if own and (own == column or own.has_levels):  # it knows how its file spelled it
                column = replace(own, kind=column.kind, levels=column.levels)
            columns.append(column)
            cells.append(vector.cells)
        features = _side_by_side(columns, cells, named)
        if isinstance(table, Features):
            features.columns.file_style = table.columns.file_style
    if not features.n_rows:
        raise ValueError("X has no rows")
    return features


def conform(
    X: Any,
    columns: Columns,
    named: bool = True,
    owner: str = "the model",
    matcher: ColumnMatcher | None = None,
) -> Features:
    """`X` in the columns that a model was fitted on: by name if both have names, else in order.

    Other columns are passed over, and a level that the model never saw becomes missing.
    """
    if isinstance(X, Features) and X.columns == columns:
        return X
    table = X if isinstance(X, Features) else open_container(X)
    names, has_names = _names(table)
    places: Sequence[int] = range(len(columns))
    if named and has_names:
        place_of = {name: place for place, name in enumerate(names)}
        if columns.file_style.sep is not None:  # the reader tidied the names of its file
            place_of = {tidy(str(name)): place for name, place in place_of.items()} | place_of
        if absent := [column.name for column in columns if column.name not in place_of]:
            raise ValueError(
                f"X lacks {listed(absent)}, which {owner} was fitted on; it has {listed(names)}"
            )
        places = [place_of[column.name] for column in columns]
    elif len(names) != len(columns):
        raise ValueError(
            f"X has {len(names)} features, but {owner} is expecting {len(columns)} features as "
            "input: it needs the columns that it was fitted on"
        )
    if columns.are_plain_numbers and _is_numeric_array(table):
        return Features(columns, [readable(table)], named)
    matcher = matcher or ColumnMatcher(columns)
    cells = []
    for index, (place, column) in enumerate(zip(places, columns, strict=True)):
        try:
            vector = _read(table, place, column.name, column.has_levels)
        except MixedCellsError:  # as a file's numbers and markers of a missing value may load
            if columns.file_style.sep is None:
                raise
            vector = _read(table, place, column.name, as_levels=True)
        cells.append(matcher.convert(index, vector))
        if column.unit == "file" and column.levels and isinstance(table, Features):
            _check_levels_are_text(cells[-1], column, table, place)
    return _side_by_side(columns, cells, named)


def _check_levels_are_text(codes: NDArray[Any], column: Column, X: Features, place: int) -> None:
    """A column that takes cells as a file has them may have levels that `X` holds as values."""
    own = X.columns[place]
    was_parsed = not own.has_levels and own.source_type in ("text", "duration")
    is_lost = was_parsed and (codes[~X._vector(place).missing()] < 0).any()
    if is_lost or any(marker in column.levels for marker in own.missing_text):
        raise ValueError(
            f"the model's levels of column {column.name!r} are now read as values or as missing; "
            "fit it again, or see read_table's categorical= and missing="
        )


def ready_matrix(X: Any, columns: Columns) -> NDArray[Any] | None:
    """`X` as one block, if it needs no reading: that takes longer than one row's prediction."""
    if not columns.are_plain_numbers:
        return None
    if type(X) is not np.ndarray:
        is_small_frame = hasattr(X, "iat") and X.ndim == 2 and X.size <= _FEW_CELLS
        # The names are compared as spelled, since one may be pandas' NA, which `==` cannot judge.
        if not (is_small_frame and repr(X.columns.tolist()) == repr(columns.names)):
            return None
        X = np.asarray(X.to_numpy())
    return X if X.shape[1:] == (len(columns),) and X.dtype in READABLE else None


def _is_numeric_array(table: Any) -> TypeGuard[NDArray[Any]]:
    return type(table) is np.ndarray and table.dtype.kind in "biuf"


def _shape(table: Features | NamedColumns | NDArray[Any]) -> tuple[int, ...]:
    return (0, len(table.names)) if isinstance(table, NamedColumns) else table.shape


def _names(table: Features | NamedColumns | NDArray[Any]) -> tuple[Sequence[str | int], bool]:
    """The columns' names, and whether they are the table's own."""
    if isinstance(table, NamedColumns):
        return table.names, True
    if isinstance(table, Features):
        return table.columns.names, table.named
    return unnamed_columns(table.shape[1]).names, False


def _read(
    table: Features | NamedColumns | NDArray[Any], index: int, name: str | int, as_levels: bool
) -> Vector:
    if isinstance(table, Features):
        vector = table._vector(index)
    else:
        values = table.columns[index] if isinstance(table, NamedColumns) else table[:, index]
        vector = read_vector(values, f"column {name!r}", as_levels=as_levels)
    return vector.as_categorical() if as_levels else vector


def _side_by_side(columns: Sequence[Column], cells: list[NDArray[Any]], named: bool) -> Features:
    for column, values in zip(columns, cells, strict=True):
        if len(values) != len(cells[0]):
            raise ValueError(
                f"the columns of X differ in length: {columns[0].name!r} has {len(cells[0]):,} "
                f"values, and {column.name!r} has {len(values):,}"
            )
    return Features(columns, [values[:, np.newaxis] for values in cells], named)


def _chosen(wanted: Any, names: Sequence[str | int], named: bool) -> set[int]:
    """The indexes of the columns that `categorical_features` means."""
    wanted = list(wanted)
    if wanted and all(isinstance(one, bool | np.bool_) for one in wanted):
        if len(wanted) != len(names):
            raise ValueError(
                f"categorical_features has {len(wanted)} booleans, but X has {len(names)} columns"
            )
        return {index for index, is_wanted in enumerate(wanted) if is_wanted}
    chosen = set()
    for one in wanted:
        if isinstance(one, Integral) and 0 <= int(one) < len(names):
            chosen.add(int(one))
        elif isinstance(one, str) and one in names:
            chosen.add(names.index(one))
        else:
            known = f"are {listed(names)}" if named else "have no names"
            raise ValueError(
                f"categorical_features has {one!r}, but takes a column's name as text, or its "
                f"index from 0 to {len(names) - 1}; the columns of X {known}"
            )
    return chosen
