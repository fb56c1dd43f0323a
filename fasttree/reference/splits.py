"""Every candidate split of a node, and the choice among them.

Candidates are listed in rising order of preference, so the last of those that tie wins.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from fasttree.reference.criteria import Criterion, Tally
from fasttree.tree.flat import UNDEFINED
from fasttree.tree.tolerances import EXHAUSTIVE_LEVELS, WEIGHT_TIE

Cell = float | None  # None is missing


class Cut(NamedTuple):
    """A split of an ordered column."""

    threshold: float = UNDEFINED
    below: float = UNDEFINED
    above: float = UNDEFINED
    missing_left: bool = False

    def sides(self, cells: Sequence[Cell]) -> list[bool]:
        """Whether each cell goes left."""
        return [self.missing_left if cell is None else cell <= self.threshold for cell in cells]


class LevelSet(NamedTuple):
    """A split of a categorical column: the first `size` levels of `order` against the rest."""

    order: Sequence[Cell]
    size: int

    def sides(self, cells: Sequence[Cell]) -> list[bool]:
        """Whether each cell goes left, which is where the node's first level goes."""
        chosen = set(self.order[: self.size])
        first = min(level for level in self.order if level is not None)
        return [(cell in chosen) == (first in chosen) for cell in cells]


class Split(NamedTuple):
    gain: float
    column: int
    rule: Cut | LevelSet


Candidate = tuple[Cut | LevelSet, Tally, Tally]


def best_split(
    columns: Sequence[Sequence[Cell]],
    is_categorical: Sequence[bool],
    criterion: Criterion,
    least_rows: int,
    least_weight: float,
) -> Split | None:
    """The best split of a node whose cells are `columns`, or None if no split is allowed.

    Each child must have `least_rows`, and `least_weight` in the criterion's unit.
    """

    def is_enough(child: Tally) -> bool:
        allowance = WEIGHT_TIE * criterion.weight
        return child[0] >= least_rows and criterion.weight_of(child) >= least_weight - allowance

    ordering_is_exact = criterion.one_ordering_is_exact and least_rows == 1 and not least_weight
    splits = []
    for column, cells in enumerate(columns):
        groups = _tally_by_value(cells, criterion)
        if not is_categorical[column]:
            candidates = _cuts(groups)
        elif len(groups) > EXHAUSTIVE_LEVELS or ordering_is_exact:
            candidates = _ordered_level_sets(groups, criterion)
        else:
            candidates = _all_level_sets(groups)
        splits += [
            Split(criterion.gain(one, other), column, rule)
            for rule, one, other in candidates
            if is_enough(one) and is_enough(other)
        ]
    if not splits:
        return None
    highest = max(split.gain for split in splits)
    best = next(split for split in reversed(splits) if split.gain >= highest - criterion.tie)
    return best if best.gain > criterion.tie else best._replace(gain=0.0)


def _tally_by_value(cells: Sequence[Cell], criterion: Criterion) -> dict[Cell, Tally]:
    """A tally for each distinct value, in ascending order with missing last."""
    members = defaultdict(list)
    for position, cell in enumerate(cells):
        members[cell].append(position)
    values = sorted(members, key=lambda cell: (cell is None, cell))
    return {value: criterion.tally(members[value]) for value in values}


def _cuts(groups: dict[Cell, Tally]) -> Iterator[Candidate]:
    values = [value for value in groups if value is not None]
    tallies = [groups[value] for value in values]
    missing = groups.get(None)
    for size, left, right in _prefixes(tallies):
        below, above = values[size - 1], values[size]
        middle = below / 2 + above / 2
        cut = Cut(middle if below <= middle < above else below, below, above)
        if missing:
            yield cut._replace(missing_left=True), _add(left, missing), right
            right = _add(right, missing)
        yield cut, left, right
    if missing and values:
        yield Cut(math.inf, values[-1], math.nan), _add(*tallies), missing


def _ordered_level_sets(groups: dict[Cell, Tally], criterion: Criterion) -> Iterator[Candidate]:
    for keys in criterion.level_keys(list(groups.values())):
        order = sorted(groups, key=dict(zip(groups, keys, strict=True)).__getitem__)
        for size, prefix, rest in _prefixes([groups[level] for level in order]):
            yield LevelSet(order, size), prefix, rest


def _all_level_sets(groups: dict[Cell, Tally]) -> Iterator[Candidate]:
    first, *others = groups
    for mask in range(2 ** len(others) - 1):
        left = [first] + [level for bit, level in enumerate(others) if mask >> bit & 1]
        right = [level for level in others if level not in left]
        yield (
            LevelSet(left + right, len(left)),
            _add(*(groups[level] for level in left)),
            _add(*(groups[level] for level in right)),
        )


def _prefixes(tallies: Sequence[Tally]) -> Iterator[tuple[int, Tally, Tally]]:
    """Each proper prefix's size and sum, and the sum of the rest.

    The rest is added up afresh: subtracting from the total would lose light rows.
    """
    heads = list(accumulate(tallies, _add))
    tails = list(accumulate(reversed(tallies), _add))[::-1]
    for size in range(1, len(tallies)):
        yield size, heads[size - 1], tails[size]


def _add(*tallies: Tally) -> Tally:
    return list(map(math.fsum, zip(*tallies, strict=True)))
