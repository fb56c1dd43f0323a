"""Every candidate split of a node, and the choice among them.

Candidates are listed in rising order of preference, so the last of those that tie wins.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from fasttree._tolerances import EXHAUSTIVE_LEVELS, WEIGHT_TIE
from fasttree.reference.criteria import Criterion, Sums
from fasttree.reference.sampling import random_below, random_bits
from fasttree.tree.flat import UNDEFINED
from fasttree.tree.limits import FeatureSampling
from fasttree.tree.splits import GivenSplit

Cell = float | None  # None is missing

_NEEDED_DEVIATIONS = 2  # with 1, noise takes more of the importance; with 3, levels help less
_SHARE_TIE = 1e-6
_MIN_LEVEL_SHARE = 1.1e-10  # of the weight; the kernels' sums are too coarse to test a lighter one


class Threshold(NamedTuple):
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
    is_given: bool = False  # then those levels go left, whichever is the node's first

    def sides(self, cells: Sequence[Cell]) -> list[bool]:
        """Whether each cell goes left, which is where the node's first level goes."""
        chosen = set(self.order[: self.size])
        if self.is_given:
            return [cell in chosen for cell in cells]
        first = min(level for level in self.order if level is not None)
        return [(cell in chosen) == (first in chosen) for cell in cells]


class ScoredSplit(NamedTuple):
    gain: float
    column: int
    rule: Threshold | LevelSet
    terms: Sequence[tuple[int, int, float, float]] = ()  # if the column is a weighted sum


Candidate = tuple[Threshold | LevelSet, Sums, Sums]


class Rules(NamedTuple):
    """Which splits a node allows."""

    min_rows: int  # in each child
    min_weight: float  # likewise, in the criterion's unit
    monotonic_cst: Sequence[int]  # by column
    min_value: float  # of a child of a split on a monotonic column
    max_value: float


def best_split(
    columns: dict[int, Sequence[Cell]],
    is_categorical: Sequence[bool],
    criterion: Criterion,
    rules: Rules,
    sampling: FeatureSampling | None = None,
) -> ScoredSplit | None:
    """The best split of a node's cells in these columns, or None if no split is allowed.

    `sampling` has the seed of this node's drawn splits.
    """

    def is_monotonic(direction: int, left: Sums, right: Sums) -> bool:
        values, tie = [criterion.value_of(left), criterion.value_of(right)], criterion.value_tie
        return (values[1] - values[0]) * direction >= -tie and all(
            rules.min_value - tie <= value <= rules.max_value + tie for value in values
        )

    ordering_is_exact = (
        criterion.one_ordering_is_exact and rules.min_rows == 1 and not rules.min_weight
    )
    splits, smaller_sides = [], []
    for column, cells in columns.items():
        groups, direction = _sums_by_value(cells, criterion), rules.monotonic_cst[column]
        if sampling and sampling.random_thresholds:
            draw = _random_level_set if is_categorical[column] else _random_threshold
            candidates = draw(groups, random_bits(sampling.seed, column))
        elif not is_categorical[column]:
            candidates = _thresholds(groups)
        elif sampling and sampling.tests_levels and not _is_worth_searching(groups, criterion):
            candidates = _random_level_set(groups, random_bits(sampling.seed, column))
        elif len(groups) > EXHAUSTIVE_LEVELS or ordering_is_exact:
            candidates = _ordered_level_sets(groups, criterion)
        else:
            candidates = _all_level_sets(groups)
        for rule, one, other in candidates:
            is_allowed = is_enough(one, criterion, rules) and is_enough(other, criterion, rules)
            is_allowed = is_allowed and (not direction or is_monotonic(direction, one, other))
            if is_allowed and (gain := criterion.gain(one, other)) is not None:
                splits.append(ScoredSplit(gain, column, rule))
                smaller_sides.append(min(one[0], other[0]))
    if not splits:
        return None
    highest = max(split.gain for split in splits)
    if highest <= criterion.tie and criterion.splits_evenly_at_no_gain:
        most = max(smaller_sides)
        splits = [split for split, size in zip(splits, smaller_sides, strict=True) if size == most]
    best = next(split for split in reversed(splits) if split.gain >= highest - criterion.tie)
    return best if best.gain > criterion.tie else best._replace(gain=0.0)


def is_enough(child: Sums, criterion: Criterion, rules: Rules) -> bool:
    min_weight = rules.min_weight - WEIGHT_TIE * criterion.weight
    return child[0] >= rules.min_rows and criterion.weight_of(child) >= min_weight


def effective_rows(criterion: Criterion) -> float:
    """How many rows of equal weight, at most its own, would give as precise a mean or shares."""
    spread, noise = _spread_and_noise(criterion)
    return spread / noise if spread < noise * len(criterion.weights) else len(criterion.weights)


def _spread_and_noise(criterion: Criterion) -> tuple[float, float]:
    shares = [weight / criterion.weight for weight in criterion.weights]
    terms = [share * criterion.distance(criterion.sum_up([i])) for i, share in enumerate(shares)]
    return math.fsum(terms), math.fsum(t * share for t, share in zip(terms, shares, strict=True))


def rule_as_given(given: GivenSplit, cells: Sequence[Cell]) -> Threshold | LevelSet | bool:
    """The rule in terms of the node's own cells; or, if they all take one side, whether left."""
    rule: Threshold | LevelSet = Threshold(given.threshold, missing_left=given.missing_go_to_left)
    if given.left_levels is not None:
        left: list[Cell] = [*map(float, given.left_levels), *[None] * int(given.missing_go_to_left)]
        rule = LevelSet(left, len(left), is_given=True)
    sides = rule.sides(cells)
    if len(set(sides)) == 1:
        return sides[0]
    if isinstance(rule, LevelSet):
        return rule
    values = [cell for cell in cells if cell is not None]
    below = max(value for value in values if value <= given.threshold)
    above = min((value for value in values if value > given.threshold), default=math.nan)
    return _between(below, above)._replace(missing_left=given.missing_go_to_left)


def _between(below: float, above: float) -> Threshold:
    """`above` is NaN if only missing values go right."""
    middle = math.inf if math.isnan(above) else below / 2 + above / 2
    return Threshold(
        middle if below <= middle < above or math.isnan(above) else below, below, above
    )


def _sums_by_value(cells: Sequence[Cell], criterion: Criterion) -> dict[Cell, Sums]:
    """The sums for each distinct value, in ascending order with missing last."""
    members = defaultdict(list)
    for position, cell in enumerate(cells):
        members[cell].append(position)
    values = sorted(members, key=lambda cell: (cell is None, cell))
    return {value: criterion.sum_up(members[value]) for value in values}


def _thresholds(groups: dict[Cell, Sums]) -> Iterator[Candidate]:
    values = [value for value in groups if value is not None]
    all_sums = [groups[value] for value in values]
    missing = groups.get(None)
    for size, left, right in _prefixes(all_sums):
        cut = _between(values[size - 1], values[size])
        if missing:
            yield cut._replace(missing_left=True), _add(left, missing), right
            right = _add(right, missing)
        yield cut, left, right
    if missing and values:
        yield _between(values[-1], math.nan), _add(*all_sums), missing


def _random_threshold(groups: dict[Cell, Sums], seed: int) -> Iterator[Candidate]:
    """Uniform between the lowest value and the highest; missing values take a random side."""
    values = [value for value in groups if value is not None]
    lowest, highest, share = values[0], values[-1], (seed >> 11) * 2.0**-53
    drawn = lowest * (1 - share) + highest * share
    below = max(value for value in values if value <= drawn < highest or value == lowest)
    missing_left = None in groups and lowest < highest and bool(seed & 1)
    for candidate in _thresholds(groups):
        rule = candidate[0]
        if isinstance(rule, Threshold) and (rule.below, rule.missing_left) == (below, missing_left):
            yield candidate


def _random_level_set(groups: dict[Cell, Sums], seed: int) -> Iterator[Candidate]:
    """Each level after the first takes a random side; one of them, drawn first, goes right."""
    surely_right = 1 + random_below(seed, len(groups) - 1)
    left = [
        level
        for i, level in enumerate(groups)
        if i == 0 or (i != surely_right and random_bits(seed, i) & 1)
    ]
    yield _level_set(groups, left)


def _is_worth_searching(groups: dict[Cell, Sums], criterion: Criterion) -> bool:
    """The best of many sets always looks good, so the levels must differ beyond chance."""
    n_levels, n_rows = len(groups), len(criterion.weights)
    if 2 ** (n_levels - 1) <= n_rows:  # no more splits than an ordered column could offer
        return True
    if min(map(criterion.weight_of, groups.values())) < _MIN_LEVEL_SHARE * criterion.weight:
        return True
    spread, n_effective = _spread_and_noise(criterion)[0], effective_rows(criterion)
    # The mean and the variance of the share that noise explains, as in an analysis of variance.
    between = (n_levels - 1) * (n_rows / n_effective)
    chance = between / (between + (n_rows - n_levels))
    variance = 2 * chance * (1 - chance) / (n_effective + 1)
    explained = math.fsum(
        criterion.weight_of(sums) / criterion.weight * criterion.distance(sums)
        for sums in groups.values()
    )
    return explained > spread * (chance + _NEEDED_DEVIATIONS * math.sqrt(variance) + _SHARE_TIE)


def _ordered_level_sets(groups: dict[Cell, Sums], criterion: Criterion) -> Iterator[Candidate]:
    for keys in criterion.level_keys(list(groups.values())):
        order = sorted(groups, key=dict(zip(groups, keys, strict=True)).__getitem__)
        for size, prefix, rest in _prefixes([groups[level] for level in order]):
            yield LevelSet(order, size), prefix, rest


def _all_level_sets(groups: dict[Cell, Sums]) -> Iterator[Candidate]:
    first, *others = groups
    for mask in range(2 ** len(others) - 1):
        left = [first] + [level for bit, level in enumerate(others) if mask >> bit & 1]
        yield _level_set(groups, left)


def _level_set(groups: dict[Cell, Sums], left: list[Cell]) -> Candidate:
    right = [level for level in groups if level not in left]
    return (
        LevelSet(left + right, len(left)),
        _add(*(groups[level] for level in left)),
        _add(*(groups[level] for level in right)),
    )


def _prefixes(all_sums: Sequence[Sums]) -> Iterator[tuple[int, Sums, Sums]]:
    """Each proper prefix's size and sum, and the sum of the rest.

    The rest is added up afresh: subtracting from the total would lose light rows.
    """
    heads = list(accumulate(all_sums, _add))
    tails = list(accumulate(reversed(all_sums), _add))[::-1]
    for size in range(1, len(all_sums)):
        yield size, heads[size - 1], tails[size]


def _add(*all_sums: Sums) -> Sums:
    return list(map(math.fsum, zip(*all_sums, strict=True)))
