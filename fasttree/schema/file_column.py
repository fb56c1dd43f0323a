"""One named column on its way from a file's cells to a model's numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.schema.coding import recode
from fasttree.schema.columns import Column
from fasttree.schema.vectors import Vector, as_moments

LARGEST_EXACT = 2.0**53  # beyond it, a float does not hold every whole number
_WHOLE_AS_FLOAT = re.compile(r"(-?\d+)\.00?")  # 1.000 may be a thousand


def tidy(text: str) -> str:
    """Drop what nobody means as part of a name or a value: padding, quotes, the accents' form."""
    text = unicodedata.normalize("NFC", text.strip("\0\ufeff").strip())
    if len(text) > 2 and text[:2] == '="' and text[-1] == '"':  # keeps Excel from converting it
        return text[2:-1].strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


def plainest(level: str) -> str:
    """What spellings of one level share, such as 1 and 1.0, or two kinds of space."""
    if whole := _WHOLE_AS_FLOAT.fullmatch(level):
        return whole[1]
    return " ".join(level.replace("\u200b", "").split())


@dataclass(frozen=True, eq=False, kw_only=True)
class FileColumn(Vector):
    """A vector whose levels are all text, and what was seen of the way that it is written."""

    name: str = ""
    levels: Sequence[str] = ()
    text_format: str | None = None  # the decimal mark or the date format
    missing_text: frozenset[str] = frozenset()  # the markers of a missing value that it held
    is_padded: bool = False  # whether `tidy` changed any level
    is_percent: bool = False  # whether cells ended in %
    has_leading_zeros: bool = False  # as in 007, which was read as a number
    may_have_thousands: bool = False  # each point was read as decimal, but has three digits
    # Where a workbook mixes text with numbers or dates: the values of those cells, else NaN.
    typed_cells: Vector | None = None

    @property
    def is_text(self) -> bool:
        return self.kind == "categorical"

    @cached_property
    def n_missing(self) -> int:
        can_miss = self.is_text or self.cells.dtype.kind == "f"
        return int(np.count_nonzero(self.missing())) if can_miss else 0

    @property
    def is_empty(self) -> bool:
        first = Vector(self.cells[:1000], self.kind)  # spares most columns a full pass
        return bool(first.missing().all()) and self.n_missing == len(self.cells)

    def as_column(self, name: str | int) -> Column:
        column = super().as_column(name)
        return replace(
            column,
            source_type="text" if column.has_levels else self.source_type,
            text_format=self.text_format if self.source_type == "text" else None,
            missing_text=tuple(sorted(self.missing_text - {""})),
            is_padded=self.is_padded and column.has_levels,
            is_percent=self.is_percent,
        )

    def is_whole(self) -> bool:
        """Whether every value is a whole number that is held exactly."""
        if self.kind != "numeric" or self.cells.dtype.kind != "f":
            return self.kind == "numeric"
        if (self.cells[:100] > np.floor(self.cells[:100])).any():  # spares most columns a full pass
            return False
        known = self.cells[~self.missing()]
        return bool(((known == np.floor(known)) & (np.abs(known) <= LARGEST_EXACT)).all())

    def look_up(self, per_level: Iterable[Any], missing: Any, dtype: Any) -> NDArray[Any]:
        """Each cell's entry in a list that has one for each level."""
        return np.array([*per_level, missing], dtype)[self.cells]

    def respell(self, spell: Callable[[str], str | None]) -> Self:
        """Rename the levels in use, merging and sorting them; None makes a level missing."""
        used = zip(self.levels, self.counts().tolist(), strict=True)
        spelled = [spell(level) if count else None for level, count in used]
        levels = sorted({level for level in spelled if level is not None})
        code: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
        codes = recode(self.cells, [code.get(level, -1) for level in spelled])
        return replace(self, cells=codes, levels=levels)

    def take(self, rows: NDArray[np.intp] | slice) -> Self:
        """Some rows, without the levels that only the others held."""
        typed = self.typed_cells and replace(self.typed_cells, cells=self.typed_cells.cells[rows])
        part = replace(self, cells=self.cells[rows], typed_cells=typed)
        return part.respell(str) if self.is_text else part

    def as_array(self) -> NDArray[Any]:
        """Numbers, datetimes, or text as objects with None for a missing value."""
        if self.is_text:
            return self.look_up(self.levels, None, object)
        return as_moments(self.cells) if self.kind == "date" else self.cells


def text_column(levels: Sequence[str], codes: NDArray[Any], **fields: Any) -> FileColumn:
    return FileColumn(codes, "categorical", levels=levels, **{"source_type": "text", **fields})
