"""One column as it comes from a file: numbers, dates, or text as codes into its levels."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind


def tidy(text: str) -> str:
    """Drop what nobody means as part of a name or a value: padding, and the accents' form."""
    text = unicodedata.normalize("NFC", text.strip("\0\ufeff").strip())
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


@dataclass(frozen=True, eq=False)
class Cells:
    """A gap is NaN, or the code -1 where the kind is categorical."""

    name: str
    values: NDArray[Any]
    kind: Kind = "numeric"
    levels: Sequence[str] = ()

    @classmethod
    def of_text(cls, name: str, texts: Sequence[str | None]) -> "Cells":
        levels = [text for text in dict.fromkeys(texts) if text is not None]
        code: dict[str | None, int] = {None: -1}
        code.update((level, index) for index, level in enumerate(levels))
        codes = np.fromiter(map(code.__getitem__, texts), np.int32, len(texts))
        return cls(name, codes, "categorical", levels)

    @property
    def is_text(self) -> bool:
        return self.kind == "categorical"

    def gaps(self) -> NDArray[np.bool_]:
        return self.values < 0 if self.is_text else np.isnan(self.values)

    @cached_property
    def n_gaps(self) -> int:
        return int(np.count_nonzero(self.gaps()))

    def counts(self) -> NDArray[np.intp]:
        """How many cells hold each level."""
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def is_whole(self) -> bool:
        """Whether every cell that is no gap holds a whole number that a float spells exactly."""
        if self.kind != "numeric" or self.values.dtype.kind != "f":
            return self.kind == "numeric"
        known = self.values[~self.gaps()]
        return bool(((known == np.floor(known)) & (np.abs(known) <= 2.0**53)).all())

    def look_up(self, per_level: Sequence[Any], gap: Any, dtype: Any) -> NDArray[Any]:
        """Each cell's entry in a list that has one for each level."""
        return np.array([*per_level, gap], dtype)[self.values]

    def respell(self, spell: Callable[[str], str | None]) -> "Cells":
        """Rename the levels in use, merging and sorting them; None makes a level a gap."""
        used = zip(self.levels, self.counts().tolist(), strict=True)
        spelled = [spell(level) if count else None for level, count in used]
        levels = sorted({level for level in spelled if level is not None})
        code: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
        codes = self.look_up([code.get(level, -1) for level in spelled], -1, np.int32)
        return replace(self, values=codes, levels=levels)

    def take(self, rows: NDArray[np.intp]) -> "Cells":
        """The cells of some rows, which ascend, without the levels that only the others held."""
        if len(rows) == len(self.values):
            return self
        part = replace(self, values=self.values[rows])
        return part.respell(str) if self.is_text else part
