"""What a model knows about each of its columns."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["numeric", "categorical", "date"]
Level = str | int | float | bool


@dataclass(frozen=True)
class Column:
    """A column's name and kind.

    The tree sees only numbers: a level is its index in `levels`, a date is microseconds since
    1970 in UTC, a boolean is 0 or 1, and a missing value is NaN.
    """

    name: str | int
    kind: Kind = "numeric"
    levels: tuple[Level, ...] = ()  # sorted; empty unless the column is categorical
