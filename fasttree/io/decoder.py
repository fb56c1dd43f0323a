"""A source's cells as columns. Plain numbers and ISO dates in text skip the parsing rules."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa

from fasttree._core.data.plain_text import Found, parse_numbers
from fasttree._types import Floats
from fasttree.io.cell_text import spell
from fasttree.io.kinds import FEW_LEVELS
from fasttree.io.options import Options
from fasttree.schema import arrow
from fasttree.schema.columns import Kind, Level
from fasttree.schema.file_column import FileColumn, text_column
from fasttree.schema.spellings import USUAL_MARKERS, are_versions

_INFINITIES = frozenset(["inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"])
# As plain integers, which are far quicker to test than the enum's members.
_POINT, _COMMA, _NOT_THOUSANDS, _LEADING_ZERO, _OTHER_TEXT = map(int, Found)
_TRIAL_ROWS = 1000  # show at little cost that a column is text
_DAY_BYTES, _HOUR_BYTES, _MINUTE_BYTES = 10, 13, 16  # of 2024-01-31T09:30
_YEAR_1 = -62135596800e6  # Arrow also takes the year 0
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class ColumnDecoder:
    """Decodes one column's batches. After the first that needs the rules, all text stays text.

    Where the format `is_typed`, text that spells a number is still text.
    """

    def __init__(
        self, name: str, kind: Kind | None, options: Options, sep: str, is_typed: bool
    ) -> None:
        self._name, self._options, self._sep, self._is_typed = name, options, sep, is_typed
        self._as_text, self._is_open = kind == "categorical", kind is None
        self._markers = USUAL_MARKERS | options.markers
        self._found = 0
        self._written: set[str] = set()  # the numbers' texts, while they are few
        self._attempts = [] if self._as_text or is_typed else [self._numbers]
        if not (self._as_text or options.date_format or options.presumed.date_format):
            self._attempts.append(self._dates)

    def decode(self, cells: pa.Array | FileColumn) -> FileColumn:
        if isinstance(cells, FileColumn):
            return replace(cells, name=self._name)
        source_type = arrow.source_type_of(cells.type) if self._is_typed else "text"
        if source_type == "text":
            return self._of_text(cells)
        if self._as_text or source_type == "other":
            texts, codes = spell(cells)
            return text_column(texts.to_pylist(), codes, name=self._name).respell(str)
        cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
        vector = arrow.of_arrow(cells)
        return FileColumn(
            vector.cells.astype(np.float64, copy=False) if source_type == "date" else vector.cells,
            vector.kind,
            source_type=vector.source_type,
            name=self._name,
            file_scale=_TICKS[cells.type.unit] if source_type == "duration" else 1,
        )

    def _of_text(self, texts: pa.Array) -> FileColumn:
        if self._is_open and getattr(texts.type, "ordered", False):  # levels, whatever they spell
            self._attempts = []
        for attempt in self._attempts:
            if not self._found and len(texts) > _TRIAL_ROWS and not attempt(texts[:_TRIAL_ROWS]):
                continue
            if (column := attempt(texts)) and not (self._is_typed and column.is_empty):
                return column
        self._attempts = []
        vector = arrow.of_arrow(texts)
        levels = cast("list[str]", vector.levels)
        return text_column(levels, vector.cells, name=self._name, orders=vector.orders)

    def _numbers(self, texts: pa.Array) -> FileColumn | None:
        numbers = np.empty(len(texts))
        found = parse_numbers(*arrow.text_buffers(texts), numbers)
        self._found |= found
        mark = "," if self._found & _COMMA else "." if self._found & _POINT else None
        if mark and not self._is_decimal_mark(mark):
            return None
        if mark == "." and self._may_be_versions(texts):
            return None
        markers = self._other_cells(texts, numbers) if found & _OTHER_TEXT else frozenset()
        if markers is None:
            return None
        return FileColumn(
            numbers,
            name=self._name,
            text_format=mark,
            source_type="text" if mark == "," else "number",
            missing_text=markers,
            has_leading_zeros=bool(found & _LEADING_ZERO),
            may_have_thousands=mark == "." and not self._found & _NOT_THOUSANDS,
        )

    def _may_be_versions(self, texts: pa.Array) -> bool:
        for n_rows in FEW_LEVELS + 10, _TRIAL_ROWS, len(texts):
            if len(self._written) <= FEW_LEVELS:
                self._written |= _stripped(arrow.of_arrow(texts[:n_rows]).levels) - self._markers
        return len(self._written) <= FEW_LEVELS and are_versions(self._written)

    def _is_decimal_mark(self, mark: str) -> bool:
        given, presumed = self._options.decimal, self._options.presumed.decimal
        if mark == ".":
            return "," not in (given, presumed)
        if self._found & _POINT or given == ".":
            return False
        return given == "," or (self._sep != "," and bool(self._found & _NOT_THOUSANDS))

    def _dates(self, texts: pa.Array) -> FileColumn | None:
        texts = texts.cast(pa.large_string())
        data, offsets = arrow.text_buffers(texts)
        lengths = np.diff(offsets)
        is_long = lengths >= _MINUTE_BYTES  # Arrow also takes a bare hour, which the rules do not
        is_long[is_long] = data[offsets[:-1][is_long] + _HOUR_BYTES] == ord(":")
        is_long |= lengths == _DAY_BYTES  # others may be markers
        days, moments = texts.filter(arrow.from_numpy(is_long)), np.full(len(texts), np.nan)
        for zone in None, "UTC":  # Arrow takes either no zone, or one in each cell
            with suppress(pa.ArrowInvalid):
                moments[is_long] = arrow.of_arrow(days.cast(pa.timestamp("us", zone))).cells
                break
        markers = self._other_cells(texts, moments)
        if markers is None or (moments < _YEAR_1).any() or np.isinf(moments).any():
            return None
        return FileColumn(
            moments, "date", source_type="date", name=self._name, missing_text=markers
        )

    def _other_cells(self, texts: pa.Array, values: Floats) -> frozenset[str] | None:
        """The markers in the cells that were left as NaN, or None if there is other text."""
        rows = np.flatnonzero(np.isnan(values))
        others = arrow.of_arrow(arrow.take(texts, rows))
        if not (found := _stripped(others.levels)) <= self._markers | _INFINITIES:
            return None
        for code, text in enumerate(others.levels):
            if str(text).strip() not in self._markers:
                values[rows[others.cells == code]] = float(text)
        return self._markers & found


def _stripped(levels: Iterable[Level]) -> set[str]:
    return {str(level).strip() for level in levels}
