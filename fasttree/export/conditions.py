"""The one description of a node's condition, which every export and picture reads."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from fasttree.data.schema import Column, Level
from fasttree.export import spelling


@dataclass(frozen=True)
class Cut:
    """An exact threshold, and the gap [below, above) in which it may be rounded for reading."""

    threshold: float
    below: float
    above: float
    is_date: bool

    @cached_property
    def printed(self) -> str:
        shortest = spelling.shortest_date if self.is_date else spelling.shortest_number
        return shortest(self.threshold, self.below, self.above)

    @property
    def may_be_boolean(self) -> bool:
        return (self.below, self.above) == (0, 1) or self.threshold == math.inf

    def respecting(self, value: float) -> "Cut":
        """The same cut, printed so that `value` too is on its true side."""
        if not self.below < value < self.above:
            return self
        return replace(self, below=value) if value <= self.threshold else replace(self, above=value)


@dataclass(frozen=True)
class Condition:
    """What a node asks of one column.

    An ordered value meets it if `low < value <= high`. A level meets it if its code is among
    `codes`, or, where missing values meet it, if its code is not: so a level that the node never
    saw goes with the missing values.
    """

    feature: int
    column: Column
    takes_missing: bool
    low: Cut | None = None
    high: Cut | None = None
    codes: frozenset[int] = frozenset()

    @property
    def is_categorical(self) -> bool:
        return self.column.kind == "categorical"

    @property
    def levels(self) -> list[Level]:
        """The levels that `codes` stand for."""
        return [self.column.levels[code] for code in sorted(self.codes)]

    @property
    def cut(self) -> Cut:
        """The bound of one side of an ordered split."""
        cut = self.low or self.high
        assert cut is not None
        return cut

    @property
    def compares_below(self) -> bool:
        """Whether `<=`, not `>`, holds on the side of the split that missing values avoid."""
        return (self.high is not None) != self.takes_missing

    def within(self, earlier: "Condition | None") -> "Condition":
        """This and an earlier condition on the same column, joined."""
        if earlier is None:
            return self
        if self.takes_missing:
            codes = (
                earlier.codes | self.codes if earlier.takes_missing else earlier.codes - self.codes
            )
        else:
            codes = (
                self.codes - earlier.codes if earlier.takes_missing else self.codes & earlier.codes
            )
        lows = [cut for cut in (self.low, earlier.low) if cut]
        highs = [cut for cut in (self.high, earlier.high) if cut]
        return Condition(
            self.feature,
            self.column,
            self.takes_missing and earlier.takes_missing,
            low=max(lows, key=lambda cut: cut.threshold, default=None),
            high=min(highs, key=lambda cut: cut.threshold, default=None),
            codes=codes,
        )

    def describe(self, *, say_missing: bool = True, max_levels: int | None = None) -> str:
        """Such as `3 < age <= 7`, `colour in {red, blue} or missing` or `fare is missing`."""
        name = spelling.plain(self.column.name)
        text = self._of_levels(name, max_levels) if self.is_categorical else self._of_range(name)
        if text is None:
            return f"{name} is missing" if self.takes_missing else f"{name} is not missing"
        return f"{text} or missing" if self.takes_missing and say_missing else text

    def _of_range(self, name: str) -> str | None:
        """None if the condition only tells missing values from the rest."""
        low = self.low
        high = self.high if self.high and self.high.threshold < math.inf else None
        if low and low.threshold == math.inf:
            return None
        if self.column.is_boolean and (low or high):
            return f"{name} = {low is not None}"
        if low:
            return (
                f"{low.printed} < {name} <= {high.printed}" if high else f"{name} > {low.printed}"
            )
        return f"{name} <= {high.printed}" if high else None

    def _of_levels(self, name: str, max_levels: int | None) -> str | None:
        levels, codes, negated = self.column.levels, self.codes, self.takes_missing
        if len(codes) == len(levels):
            return None
        if negated and len(levels) <= 2 * len(codes) + 1:
            codes, negated = frozenset(range(len(levels))) - codes, False
        listed = [spelling.level(levels[code]) for code in sorted(codes)[:max_levels]]
        if len(codes) == 1:
            return f"{name} {'!=' if negated else '='} {listed[0]}"
        if len(codes) > len(listed):
            listed.append(f"and {len(codes) - len(listed):,} more")
        return f"{name} {'not in' if negated else 'in'} {{{', '.join(listed)}}}"
