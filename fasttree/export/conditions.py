"""The one description of a node's condition, which every export and picture reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fasttree.export import spelling
from fasttree.export.sums import Sum
from fasttree.schema.columns import Column


@dataclass(frozen=True)
class Bound:
    """A split's exact threshold, and the node's nearest training values on each side of it."""

    value: float
    below: float
    above: float
    column: Column

    @cached_property
    def exact(self) -> str:
        if self.column.kind == "ordinal":
            return spelling.level(self.column.levels[self.n_levels_below - 1], is_compared=True)
        return (spelling.moment if self.column.kind == "date" else spelling.number)(self.value)

    @cached_property
    def compact(self) -> str:
        """Shorter where `exact` is long. It still separates the node's training values."""
        if self.column.kind == "ordinal":
            return self.exact
        shorten = spelling.short_date if self.column.kind == "date" else spelling.short_number
        return shorten(self.value, self.below, self.above)

    @property
    def n_levels_below(self) -> int:
        """How many of an ordinal column's levels go left, whether or not the node saw them."""
        return math.floor(min(self.value, len(self.column.levels) - 1)) + 1

    @property
    def may_be_boolean(self) -> bool:
        return (self.below, self.above) == (0, 1) or self.value == math.inf


@dataclass(frozen=True)
class Condition:
    """What a node asks of one column.

    An ordered value, or an ordinal level's rank, meets it if `low < value <= high`. A category
    meets it if its code is among `codes`, or, where missing values meet it, if its code is not: so
    one that the node never saw goes with the missing values.

    A `sum` is one more column, with its own spelling for a name. Its terms are filled, so it is
    missing only where opposite infinities meet, and no description mentions that.
    """

    feature: int
    column: Column
    takes_missing: bool
    low: Bound | None = None
    high: Bound | None = None
    codes: frozenset[int] = frozenset()
    sum: Sum | None = None

    @property
    def subject(self) -> int | Sum:
        """Conditions join where this is equal."""
        return self.sum or self.feature

    @property
    def is_categorical(self) -> bool:
        return self.column.kind == "categorical"

    @property
    def threshold(self) -> Bound:
        """The bound of one side of an ordered split."""
        threshold = self.low or self.high
        assert threshold is not None
        return threshold

    @property
    def is_rounded(self) -> bool:
        """Whether the compact description shows other thresholds than the exact ones."""
        bounds = (each for each in (self.low, self.high) if each and math.isfinite(each.value))
        return not self.column.is_boolean and any(each.compact != each.exact for each in bounds)

    @property
    def compares_below(self) -> bool:
        """Whether `<=`, not `>`, holds on the side of the split that missing values avoid."""
        return (self.high is not None) != self.takes_missing

    @property
    def listed_codes(self) -> Sequence[int]:
        """The levels on the side of the split that missing values avoid.

        Code tests for these, since the cells of an ordinal column do not compare in its order.
        """
        if self.is_categorical:
            return sorted(self.codes)
        codes, cut = range(len(self.column.levels)), self.threshold.n_levels_below
        return codes[:cut] if self.compares_below else codes[cut:]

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
        lows = [each for each in (self.low, earlier.low) if each]
        highs = [each for each in (self.high, earlier.high) if each]
        return replace(
            self,
            takes_missing=self.takes_missing and earlier.takes_missing,
            low=max(lows, key=lambda each: each.value, default=None),
            high=min(highs, key=lambda each: each.value, default=None),
            codes=codes,
        )

    def describe(
        self, *, say_missing: bool = True, max_levels: int | None = None, compact: bool = False
    ) -> str:
        """Such as `3 < age <= 7`, `cut > Good`, `colour in {red, blue}` or `fare is missing`."""
        name = spelling.plain(self.column.name)
        if self.is_categorical:
            text = self._of_levels(name, max_levels)
        else:
            text = self._of_range(name, compact)
        if text is None:
            return f"{name} is missing" if self.takes_missing else f"{name} is not missing"
        return f"{text} or missing" if self.takes_missing and say_missing and not self.sum else text

    def _of_range(self, name: str, compact: bool) -> str | None:
        """None if the condition only tells missing values from the rest."""
        low = self.low
        high = self.high if self.high and self.high.value < math.inf else None
        if low and low.value == math.inf:
            return None
        if self.column.is_boolean and (low or high):
            return f"{name} = {low is not None}"
        start, end = (each and (each.compact if compact else each.exact) for each in (low, high))
        if start:
            return f"{start} < {name} <= {end}" if end else f"{name} > {start}"
        return f"{name} <= {end}" if end else None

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
