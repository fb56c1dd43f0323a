"""How the exports that run read each column, so that they see the values that `predict` sees."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fasttree._wording import quoted
from fasttree.export.outline import Outline
from fasttree.schema import spellings
from fasttree.schema.columns import Column, FileStyle, Level
from fasttree.schema.file_column import plainest
from fasttree.schema.levels import ValueType, typed_value
from fasttree.schema.matching import twin_levels

Loader = Literal["DuckDB", "pandas"]

# The text that each of them turns into values, if a whole column of a CSV file is such text.
_CONVERTED_TEXT = {
    "DuckDB": re.compile(r"true|false|t|f|yes|no|(?!0\d+$)[-+.\d].*", re.IGNORECASE),
    "pandas": re.compile(r"true|false|[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE),
}


@dataclass(frozen=True)
class Input:
    """A column that the model reads."""

    column: Column
    file_style: FileStyle

    @cached_property
    def value_type(self) -> ValueType | None:
        """What the column holds, or what most of its levels are or spell; None for plain text."""
        column = self.column
        if column.source_type in ("time", "duration"):
            return column.source_type
        if not column.has_levels:
            return "date" if column.kind == "date" else "boolean" if column.is_boolean else "number"
        types = Counter(typed[0] for typed in self._typed_levels if typed)
        return types.most_common(1)[0][0] if types else None

    @cached_property
    def has_text_levels(self) -> bool:
        """Whether text is matched as it is. Otherwise it is matched by the value that it spells."""
        was_converted = self.column.source_type in ("date", "time", "duration")
        return not was_converted and any(isinstance(level, str) for level in self.column.levels)

    @cached_property
    def level_values(self) -> list[Any]:
        """Each level as a value of `value_type`, or None where it spells none."""
        return [
            typed[1]
            if typed and (typed[0] == self.value_type or not self.has_text_levels)
            else None
            for typed in self._typed_levels
        ]

    @cached_property
    def _typed_levels(self) -> list[tuple[ValueType, float] | None]:
        return list(map(typed_value, self.column.levels))

    @cached_property
    def alike_levels(self) -> tuple[Level, Level] | None:
        """Two levels that spell one value, such as 1 and 01. Only text can tell them apart."""
        first: dict[float, Level] = {}
        for level, value in zip(self.column.levels, self.level_values, strict=True):
            if value is not None and first.setdefault(value, level) != level:
                return first[value], level
        return None

    @cached_property
    def twins(self) -> set[int]:
        """The levels whose spaces count. A cell's are ignored for all the others."""
        return twin_levels(self.column)

    def texts(self, code: int) -> list[str]:
        """The ways in which a file may spell a level, apart from spaces around it."""
        level = str(self.column.levels[code])
        texts = [level]
        if code in self.twins:
            return texts
        if self.column.is_padded:
            texts += [f"'{level}'", f'="{level}"', unicodedata.normalize("NFD", level)]
        if self.column.is_checked:  # the spellings that `plainest` merges, as files have them
            plain = plainest(level)
            texts += [plain, plain.replace(" ", "\u00a0")]
            if self.column.is_padded:
                texts += [plain.replace(" ", space) for space in ("  ", "\u202f")]
            if plain.removeprefix("-").isdecimal():
                texts += [f"{plain}.0", f"{plain}.00"]
        if level.lower() in ("true", "false") and not self.alike_levels:
            texts += [level.lower(), level.title(), level.upper()]
        return list(dict.fromkeys(texts))

    def values(self, code: int) -> list[Any]:
        """The values that a typed cell of a level may have."""
        value = self.level_values[code]
        if value is None or (self.alike_levels and self.has_text_levels):
            return []
        if self.value_type != "number" or abs(value) >= 2**24:
            return [value]
        as_float32 = float(np.float32(value))
        return [value] if as_float32 in self._distinct_values else [value, as_float32]

    @cached_property
    def _distinct_values(self) -> set[Any]:
        return set(self.level_values)

    @property
    def text_format(self) -> str | None:
        """The decimal mark or date format of text that is neither a plain number nor ISO 8601."""
        column = self.column
        if column.source_type != "text" or column.has_levels:
            return None
        return column.text_format or ("." if column.kind == "numeric" else None)

    @property
    def is_from_file(self) -> bool:
        return self.file_style.sep is not None

    @cached_property
    def missing_values(self) -> list[float]:
        """The numbers or dates that stand for a missing value, such as -200."""
        if self.column.has_levels:
            return []  # they are not levels, so they count as missing anyway
        if self.value_type == "date":
            known = spellings.date_spellings(self.text_format, self.file_style.date_format)
        else:
            known = spellings.number_spellings(None, self.file_style.decimal)[:3]
        return sorted(spellings.marker_values(self.file_style.missing or (), known[0], known))

    def check(self, loader: Loader | None = None) -> None:
        """Refuses a column on which an export would not give `predict`'s answers."""
        column, name = self.column, quoted(self.column.name)
        if column.source_type == "other" and {type(level) for level in column.levels} == {str}:
            raise ValueError(
                f"the levels of column {name}, such as {quoted(column.levels[0])}, were objects "
                "that an export cannot recognise: turn them into text, as with astype(str), or "
                "with cat.rename_categories(str) to keep their order, and fit again"
            )
        if not (loader and self.is_from_file and self.alike_levels):
            return
        converts = _CONVERTED_TEXT[loader].fullmatch
        if None not in self.level_values and all(converts(str(level)) for level in column.levels):
            first, second = map(quoted, self.alike_levels)
            raise ValueError(
                f"{loader} loads the levels {first} and {second} of column {name} as one value, so "
                "the export could not tell them apart: respell them in the file, and fit again"
            )


def inputs_of(outline: Outline, loader: Loader | None = None) -> dict[int, Input]:
    """The checked inputs by column index. `loader` is what usually loads a file for the export."""
    columns = outline.columns
    inputs = {j: Input(columns[j], columns.file_style) for j in outline.used_features}
    for each in inputs.values():
        each.check(loader)
    return inputs
