"""A table whose cells are in memory: a workbook's sheet, or a file that was transposed."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fasttree._wording import option
from fasttree.io import layout
from fasttree.io.options import Options
from fasttree.io.source import Chunks, Request, Source
from fasttree.schema import arrow
from fasttree.schema.coding import factorize
from fasttree.schema.file_column import FileColumn, text_column
from fasttree.schema.spellings import USUAL_MARKERS
from fasttree.schema.vectors import as_array, of_array

# The row and column of a merged range's first cell, and of its last.
MergedRange = tuple[tuple[int, int], tuple[int, int]]

_SAMPLE_ROWS = 300
_DAY_0 = dt.datetime(1899, 12, 30)
_SOURCE_TYPES = {int: float, dt.date: dt.datetime}  # the types that read alike


class Grid(Source):
    """The rows have one length. `unit` is what a row was in the user's file."""

    def __init__(
        self,
        rows: list[list[Any]],
        options: Options,
        unit: str,
        merged: Sequence[MergedRange] = (),
    ) -> None:
        super().__init__(options)
        self._unit = unit
        filled = (i for i in range(options.skip or 0, len(rows)) if not _is_blank(rows[i]))
        if (start := next(filled, None)) is None:
            past = f" after {option('skip', options.skip)}" if options.skip else ""
            raise ValueError(f"the table is empty{past}")
        top = [_spelled(row) for row in rows[start : start + _SAMPLE_ROWS]]
        found = layout.find_layout(top, len(top[0]), options, unit)
        self._start, self._n_under_header = start + found.n_above, found.n_under_header
        n_below = layout.count_below(map(_spelled, rows[: self._start : -1]), found)
        self.notes += found.notes
        if footer := [_spelled(row) for row in rows[len(rows) - n_below :] if not _is_blank(row)]:
            self.notes.append(layout.left_out(footer, unit, "below"))
        self._rows = rows[: len(rows) - n_below]
        fill_merged(self._rows, merged)
        self.first_row = _spelled(rows[self._start])
        self.header, self.is_header_certain = found.header, found.is_header_certain

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        rows = self._rows[self._first_of_data() :]
        yield [
            self._column([row[i] for row in rows], kind == "categorical") for i, kind in requests
        ]

    def locate(self, row: int, cell: str) -> str:
        return f"{self._unit} {self._first_of_data() + row + 1}"

    def _first_of_data(self) -> int:
        return self._start + bool(self.header) + self._n_under_header

    def _column(self, cells: list[Any], as_text: bool) -> pa.Array | FileColumn:
        """Numbers, dates and times keep their values. Booleans are levels, as they are in text."""
        if not as_text and dt.datetime in (types := _types(cells)) and len(types) > 1:
            cells = _as_dates(cells)
        types = _types(cells)
        if len(types) != 1:
            return arrow.from_texts(_spelled(cells))
        values = [None if isinstance(cell, str | bool) else cell for cell in cells]
        typed = of_array(as_array(values), "a column")
        others = {str(cell).strip() for cell in cells if isinstance(cell, str | bool)}
        if not as_text and others <= USUAL_MARKERS | self.options.markers:
            return FileColumn(
                typed.cells.astype(np.float64),
                typed.kind,
                source_type=typed.source_type,
                missing_text=frozenset(others),
                file_scale=1 / 3600 if typed.source_type == "duration" else 1,
            )
        texts, codes = factorize(np.array(_spelled(cells), object))
        column = text_column(texts.tolist(), codes)
        if as_text:
            return replace(column, source_type=typed.source_type)
        return replace(column, typed_cells=typed)


def _types(cells: list[Any]) -> set[type]:
    return {_SOURCE_TYPES.get(cls, cls) for cls in set(map(type, cells))} - {str, bool}


def _as_dates(cells: list[Any]) -> list[Any]:
    """Dates that lost their format are counts of days, and a date of 0 arrives as midnight."""
    days = [cell.toordinal() - _DAY_0.toordinal() for cell in cells if isinstance(cell, dt.date)]
    numbers = [cell for cell in cells if type(cell) in (int, float)]
    low, high = max(min(days) - 366, 3000), min(max(days) + 366, 10**5)
    if not all(low < number < high for number in numbers):  # then they are other numbers
        return cells

    def as_date(cell: Any) -> Any:
        if type(cell) in (int, float):
            return _DAY_0 + dt.timedelta(milliseconds=round(cell * 864e5))
        return "" if cell == dt.time(0) else cell

    return list(map(as_date, cells))


def fill_merged(rows: list[list[Any]], merged: Sequence[MergedRange]) -> None:
    """A merged cell's value belongs to every cell that it covers."""
    for (top, left), (bottom, right) in merged:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])


def _spelled(row: Sequence[Any]) -> list[str]:
    return [cell if type(cell) is str else _spell(cell) for cell in row]


def _spell(cell: Any) -> str:
    """A workbook holds the label 1 as 1.0."""
    if isinstance(cell, dt.timedelta):
        return _spell(cell.total_seconds())
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _is_blank(row: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)
