"""The way from an open source to a `Table`, with or without a model to say what its columns are."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree._wording import counted, option_list, quoted
from fasttree.io import totals
from fasttree.io.names import find, find_all
from fasttree.io.options import several
from fasttree.io.ordinals import given_orders
from fasttree.io.source import Source, Wanted
from fasttree.io.table import Table, describe_features
from fasttree.schema.features import Features
from fasttree.schema.file_column import LARGEST_EXACT, FileColumn
from fasttree.schema.levels import typed_value
from fasttree.schema.target import Task


class Reader(ABC):
    """Holds a source's `wanted` columns by index, while rows are left out and kinds are settled."""

    wanted: Wanted
    target_name: str
    task: Task
    is_target_last = False  # whether the target was chosen for being the last column
    narrows = False  # as in `ColumnBuilder`
    n_empty = 0  # rows
    n_missing: int | None = None  # cells of the features, where they were counted

    def __init__(self, source: Source) -> None:
        source.name_columns()
        self.source, self.options, self.parser = source, source.options, source.parser()
        options, names = source.options, source.names
        self.as_text = find_all(options.categorical, names)
        self.orders = given_orders(options, names)
        if both := [names[index] for index in self.as_text if index in self.orders]:
            raise ValueError(f"{option_list('categorical', 'ordered')} both name {quoted(both[0])}")
        self.dropped = find_all(options.drop, names)
        self.aside = {reference: find(reference, names) for reference in several(options.set_aside)}
        self.copied = {reference: find(reference, names) for reference in several(options.extra)}
        self.columns: dict[int, FileColumn] = {}
        self.rows: Rows = np.arange(0)
        self.own_notes: list[str] = []

    def table(self) -> Table:
        self.hold(self.source.fetch(self.wanted, self.narrows))
        n_file_rows = len(self.rows)
        X, y = self.features_and_target()
        return Table(
            X=X,
            y=y,
            target_name=self.target_name,
            task=self.task,
            set_aside={key: self._complete(index) for key, index in self.aside.items()},
            extra={key: _with_none(self.codes(index)) for key, index in self.copied.items()},
            notes=self.notes(),
            rows=self.rows,
            n_file_rows=n_file_rows,
            _names=self.source.names,
            _account=describe_features(X, self.source.header, self.n_missing, self.n_empty),
            _is_target_last=self.is_target_last,
        )

    @abstractmethod
    def features_and_target(self) -> tuple[Features, NDArray[Any] | None]:
        """From the columns that are held. It also settles `target_name` and `task`."""

    def notes(self) -> list[str]:
        return [*dict.fromkeys(self.source.notes), *self.own_notes]  # it may be read twice

    def hold(self, columns: dict[int, FileColumn], first_row: int = 0) -> None:
        self.columns = columns
        for index in self.orders.keys() & columns.keys():
            columns[index] = replace(columns[index], orders=(self.orders[index],))
        self.rows = np.arange(first_row, first_row + len(next(iter(columns.values())).cells))

    def keep_rows(self, wanted: NDArray[np.bool_]) -> int:
        """Leave out the other rows, and count them."""
        if wanted.all():
            return 0
        rows = np.flatnonzero(wanted)
        self.rows = self.rows[rows]
        for index, column in self.columns.items():
            self.columns[index] = column.take(rows)
        return len(wanted) - len(rows)

    def note_left_out(self, n_rows: int, what: str) -> None:
        if n_rows:
            self.own_notes.append(f"Left out {counted(n_rows, 'row')} {what}.")

    def find_totals(self) -> NDArray[np.bool_]:
        """The rows that sum others, which a typed format lacks and a sample cannot show."""
        if self.source.typed or self.source.n_sampled_parts or not len(self.rows):
            return np.zeros(len(self.rows), bool)
        return totals.find_totals(list(map(self.cleaned, self.columns)))

    def cleaned(self, index: int) -> FileColumn:
        """A column with its levels tidied, and its markers as missing values."""
        return self.columns[index]

    def as_written(self, index: int) -> FileColumn:
        """A column that is read again, as text."""
        return self.parser.clean(self.source.fetch({index: "categorical"})[index].take(self.rows))

    def codes(self, index: int) -> FileColumn:
        """A column of groups or labels, in which no two codes have become one number.

        Long whole numbers are exact. Codes such as `1` and `01`, side by side, stay text.
        """
        column = self.columns.get(index) or self.as_written(index)  # if empty and unnamed
        if not (column.has_leading_zeros or _may_be_rounded(column)):
            return column
        text = self.as_written(index)
        text = replace(text, cells=np.where(column.missing(), -1, text.cells)).respell(str)
        numbers: list[Any] = [(typed_value(level) or (None, None))[1] for level in text.levels]
        if not all(type(number) is int for number in numbers):
            return column
        if len(set(numbers)) < len(numbers) or column.n_missing or max(map(abs, numbers)) >= 2**63:
            return text
        return replace(column, cells=text.look_up(numbers, 0, np.int64))

    def _complete(self, index: int) -> NDArray[Any]:
        """A column that was set aside, which needs a value in every row."""
        if (column := self.codes(index)).n_missing:
            where = self.source.locate(int(self.rows[column.missing().argmax()]), "")
            raise ValueError(
                f"column {quoted(column.name)} needs a value in every row, but {where} has none"
            )
        return column.as_array()


def _may_be_rounded(column: FileColumn) -> bool:
    """Whether floats may have rounded different whole numbers into one."""
    if column.kind != "numeric" or column.cells.dtype != np.float64:
        return False
    sizes = np.abs(column.cells)
    return bool(((sizes >= LARGEST_EXACT) & (sizes < np.inf)).any())


def _with_none(column: FileColumn) -> NDArray[Any]:
    """A column's values, whole numbers as such, and as objects with None if any is missing."""
    values, is_missing = column.as_array(), column.missing()
    if values.dtype.kind == "f" and column.is_whole():
        values = np.nan_to_num(values).astype(bool if column.is_boolean else np.int64)
    return (
        np.where(is_missing, np.array(None), values.astype(object)) if is_missing.any() else values
    )
