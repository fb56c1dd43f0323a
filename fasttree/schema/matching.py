"""New cells to the numbers that a model was fitted on, whether a frame or a file held them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree._wording import counted, listed, quoted
from fasttree.schema.coding import recode
from fasttree.schema.columns import Column, Columns, FileStyle, Level, level_order
from fasttree.schema.file_column import FileColumn, plainest, text_column, tidy
from fasttree.schema.levels import typed_value
from fasttree.schema.ordinals import as_ranks
from fasttree.schema.parsing import TextParser
from fasttree.schema.spellings import MARKERS_AMONG_NUMBERS
from fasttree.schema.vectors import NOUNS, Vector

_EXAMPLES = 3
_VALUE_TYPES = ("boolean", "number", "date", "time", "duration")


def twin_levels(column: Column) -> set[int]:
    """The codes of levels that differ from another only in how they are spelled, as by spaces.

    A table in memory keeps them apart. They match letter for letter, so a third spelling is new.
    """
    texts = [tidy(str(level)) for level in column.levels]
    texts = list(map(plainest, texts)) if column.is_checked else texts
    counts = Counter(texts)
    return {code for code, text in enumerate(texts) if counts[text] > 1}


class LevelIndex:
    """Finds a cell among a column's levels.

    Text matches the same text. Where the cell or the level was typed, such as a boolean, a number
    or a date, it also matches what spells its value: True matches `yes`, and 7 matches `007`.
    """

    def __init__(self, column: Column) -> None:
        self._column = column
        self._exact = {level: code for code, level in enumerate(column.levels)}

    def code(self, cell: Level, source_type: str) -> int:
        """The index of a cell's level, or -1."""
        if cell in self._exact:
            return self._exact[cell]
        if isinstance(cell, str) and (cell := tidy(cell)) in self._tidied:
            return self._tidied[cell]
        if isinstance(cell, str) and self._column.is_checked and plainest(cell) in self._plainest:
            return self._plainest[plainest(cell)]
        value = self._value(cell, source_type)
        is_typed = source_type in _VALUE_TYPES or not isinstance(cell, str)
        is_true_or_false = str(cell).lower() in ("true", "false")
        codes = [
            code
            for code in self._by_value.get(value, ())
            if is_typed or self._is_typed(code) or (is_true_or_false and self._is_truth(code))
        ]
        if len(codes) > 1 and is_typed:
            raise ValueError(
                f"column {quoted(self._column.name)} holds {cell!r}, which could be any of the "
                f"levels {listed(self._column.levels[code] for code in codes)}; load it as text"
            )
        return codes[0] if len(codes) == 1 else -1

    def could_hold(self, vector: Vector) -> bool:
        """Whether any cell is of a type that the levels have or spell."""
        is_text = {isinstance(level, str) for level in self._column.levels}
        if not is_text or any(isinstance(cell, str) in is_text for cell in vector.levels):
            return True
        if MARKERS_AMONG_NUMBERS.issuperset(vector.levels):
            return True
        types = {value[0] for value in self._by_value if value}
        values = (self._value(cell, vector.source_type) for cell in vector.levels)
        return any(value and value[0] in types for value in values)

    @staticmethod
    def _value(level: Level, source_type: str | None) -> tuple[str, float] | None:
        if not isinstance(level, str) and source_type in _VALUE_TYPES:
            return source_type, level
        return typed_value(level)

    def _is_typed(self, code: int) -> bool:
        return self._column.source_type == "date" or not isinstance(self._column.levels[code], str)

    def _is_truth(self, code: int) -> bool:
        return str(self._column.levels[code]).lower() in ("true", "false")

    @cached_property
    def _tidied(self) -> dict[str, int]:
        twins = twin_levels(self._column)
        return {
            tidy(level): code
            for level, code in self._exact.items()
            if isinstance(level, str) and code not in twins
        }

    @cached_property
    def _plainest(self) -> dict[str, int]:
        return {plainest(level): code for level, code in self._tidied.items()}

    @cached_property
    def _by_value(self) -> dict[tuple[str, float] | None, list[int]]:
        found = defaultdict(list)
        for level, code in self._exact.items():
            if not isinstance(level, str):
                for value_type in _VALUE_TYPES:  # Python's True is 1, and a time is held as hours
                    found[value_type, level].append(code)
            elif value := typed_value(level.strip()):
                found[value].append(code)
        are_booleans = all(value_type == "boolean" for value_type, _ in found)
        are_booleans &= sum(map(len, found.values())) == len(self._exact)
        for (value_type, number), codes in list(found.items()):
            if are_booleans:  # pandas may load them as 1.0 and 0.0
                found["number", number] = codes
            if value_type == "number" and abs(number) < 2**24:  # the same number, held as float32
                found.setdefault((value_type, float(np.float32(number))), codes)
        return dict(found.items())


class ColumnMatcher:
    """Converts the columns of one table, whole or in batches, as a model's were converted.

    A file brings its own `parser`. A frame is read in the style that the model remembers.
    """

    def __init__(self, columns: Sequence[Column], parser: TextParser | None = None) -> None:
        self._columns = columns
        self._style = columns.file_style if isinstance(columns, Columns) else FileStyle()
        self._is_file = parser is not None
        if parser is not None:
            self._parser = parser
        self._indexes: dict[int, LevelIndex] = {}
        self.is_percent = False  # whether the cells that were converted last ended in %
        self.n_unseen: Counter[str | int] = Counter()
        self.unseen: defaultdict[str | int, list[Level]] = defaultdict(list)

    @cached_property
    def _parser(self) -> TextParser:
        return TextParser(FileStyle(self._style.missing, sep=self._style.sep), self._style)

    def convert(self, index: int, vector: Vector, rows: Rows | None = None) -> NDArray[Any]:
        """The numbers or level codes of the model's column at `index`."""
        column, self.is_percent = self._columns[index], False
        if column.has_levels:
            codes = self._codes(index, vector.as_categorical())
            return as_ranks(codes) if column.kind == "ordinal" else codes
        if not isinstance(vector, FileColumn):
            if vector.kind == column.kind and not self._style.missing:
                return vector.cells_in(column.unit)
            vector = self._as_file_column(vector, column)
        parsed = self._parser.clean(vector)
        if parsed.is_text:
            rows = np.arange(len(parsed.cells)) if rows is None else rows
            remedies = ["skip_after_header"] if self._is_file else []
            parsed = self._parser.convert(parsed, column.kind, rows, column, remedies)
            self.is_percent = parsed.is_percent
            return parsed.cells
        if parsed.kind != column.kind and not parsed.is_empty:
            raise self._mismatch(column, NOUNS[parsed.kind], NOUNS[column.kind])
        return parsed.cells_in(column.unit)

    def notes(self) -> list[str]:
        return self._parser.notes() + [
            f"Column {quoted(name)} has levels that the model never saw in {counted(count, 'row')}"
            f", such as {listed(self.unseen[name])}; they count as missing values."
            for name, count in self.n_unseen.items()
        ]

    def _as_file_column(self, vector: Vector, column: Column) -> FileColumn:
        name = str(column.name)
        if vector.kind != "categorical":
            return FileColumn(vector.cells, vector.kind, file_scale=vector.file_scale, name=name)
        if vector.is_of_numbers():
            return FileColumn(vector.numbers(f"column {column.name!r}"), name=name)
        # A frame's numbers are never text, but it may hold dates, times and truth values as text.
        held_numbers = column.kind == "numeric" and column.source_type == "number"
        if held_numbers and self._style.sep is None and not column.is_boolean:
            raise self._mismatch(column, f"categories {_example(vector)}", "numbers")
        return text_column(list(map(str, vector.levels)), vector.cells, name=name)

    def _codes(self, index: int, vector: Vector) -> NDArray[Any]:
        column = self._columns[index]
        if tuple(vector.levels) == column.levels and not self._is_file:
            return vector.cells
        if index not in self._indexes:
            self._indexes[index] = LevelIndex(column)
        levels = self._indexes[index]
        codes = [levels.code(cell, vector.source_type) for cell in vector.levels]
        if self._is_file:
            if markers := self._parser.given_markers:
                pairs = zip(vector.levels, codes, strict=True)
                codes = [-1 if tidy(str(cell)) in markers else code for cell, code in pairs]
            if -1 in codes:
                self._count_unseen(column, vector, codes)
        elif max(codes, default=0) < 0 and not levels.could_hold(vector):
            is_text = isinstance(vector.levels[0], str)
            has, needs = ("text", "numbers") if is_text else ("numbers", "text")
            raise self._mismatch(column, f"{has} {_example(vector)}", needs)
        return recode(vector.cells, codes)

    def _count_unseen(self, column: Column, vector: Vector, codes: list[int]) -> None:
        for cell, code, count in zip(vector.levels, codes, vector.counts().tolist(), strict=True):
            if code < 0 < count and (text := self._parser.clean_level(str(cell))) is not None:
                self.n_unseen[column.name] += count
                examples = self.unseen[column.name]
                if len(examples) < _EXAMPLES and text not in examples:
                    examples.append(text)

    def _mismatch(self, column: Column, has: str, needs: str) -> ValueError:
        wanted = f"the model needs {needs}" if self._is_file else f"held {needs} in training"
        return ValueError(f"column {column.name!r} holds {has}, but {wanted}")


def _example(vector: Vector) -> str:
    return f"such as {max(vector.levels, key=level_order)!r:.40}"
