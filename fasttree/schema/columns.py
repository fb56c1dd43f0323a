"""What a model knows about each of its columns."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["numeric", "categorical", "ordinal", "date"]
Level = str | int | float | bool
Unit = Literal["standard", "file"]
SourceType = Literal["number", "boolean", "text", "date", "time", "duration", "other"]


@dataclass(frozen=True)
class Column:
    """A column's name and kind.

    The tree sees only numbers: a level is its index in `levels`, a date is microseconds since
    1970 in UTC, a boolean is 0 or 1, a duration is seconds, a time of day is hours, and a missing
    value is NaN. It splits a categorical column's levels into any two sets, and takes an ordinal
    column's as it takes numbers. The fields after `levels` say how the training cells became those
    numbers.
    """

    name: str | int
    kind: Kind = "numeric"
    levels: tuple[Level, ...] = ()  # sorted if categorical, as declared if ordinal, or else empty
    is_boolean: bool = field(default=False, compare=False)  # a numeric one, for its wording alone
    # "file" takes numbers as a file has them: 50% as 50, a duration as Parquet's ticks or as hours.
    unit: Unit = "standard"
    file_scale: float = field(default=1, compare=False)  # from the standard unit to its file's
    # What the cells were. In a numeric or date column, "text" is text that was neither a plain
    # number nor an ISO date.
    source_type: SourceType = field(default="number", compare=False)
    text_format: str | None = field(default=None, compare=False)  # decimal mark or strptime format
    missing_text: tuple[str, ...] = field(default=(), compare=False)  # the markers that it held
    is_padded: bool = field(default=False, compare=False)  # whether `tidy` changed any level
    # What a new file is held against. `is_complete` is None where that was not recorded.
    is_complete: bool | None = field(default=None, compare=False)  # whether no cell was missing
    largest: float | None = field(default=None, compare=False)  # absolute value; always finite
    is_percent: bool = field(default=False, compare=False)  # whether cells ended in %

    @property
    def has_levels(self) -> bool:
        """Whether its cells are matched to `levels`, which may be none."""
        return self.kind in ("categorical", "ordinal")

    @property
    def is_checked(self) -> bool:
        """Whether new files are held against training, and may spell the level 1 as 1.0."""
        return self.is_complete is not None


@dataclass(frozen=True)
class FileStyle:
    """The flags that said what a file's cells mean, and its separator, to know its like by."""

    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    date_format: str | None = None
    sep: str | None = None  # "" for Parquet and workbooks; None if the table was not a file
    target: str | None = None  # the name of its target


class Columns(tuple[Column, ...]):
    """A table's columns, with what each fit and prediction asks of them worked out once."""

    file_style = FileStyle()  # set where they were read from a file

    @cached_property
    def names(self) -> list[str | int]:
        return [column.name for column in self]

    @cached_property
    def all_numeric(self) -> bool:
        return all(column.kind == "numeric" for column in self)

    @property
    def are_plain_numbers(self) -> bool:
        """Whether a numeric array can be used as it is, with no marker of a missing value."""
        return self.all_numeric and not self.file_style.missing

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """Of each categorical column. The kernels take one with 0 for ordered."""
        return np.array([len(c.levels) * (c.kind == "categorical") for c in self], np.int32)

    @cached_property
    def n_ranks(self) -> NDArray[np.int32]:
        """The levels of each ordinal column, and 0 for the others."""
        return np.array([len(column.levels) for column in self], np.int32) - self.n_levels

    @cached_property
    def levels(self) -> dict[int, tuple[Level, ...]]:
        """The levels of each categorical column that has any, by its index."""
        return {index: self[index].levels for index in self.n_levels.nonzero()[0].tolist()}


@lru_cache(maxsize=8)
def unnamed_columns(count: int, is_boolean: bool = False) -> Columns:
    source_type: SourceType = "boolean" if is_boolean else "number"
    return Columns(
        Column(f"x{index}", is_boolean=is_boolean, source_type=source_type)
        for index in range(count)
    )


def level_order(level: Level) -> tuple[bool, Level]:
    """The key that sorts levels: numbers first, then text by code point."""
    return isinstance(level, str), level
