"""Deals rows out at random, so that each part resembles the whole and no group is divided."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fasttree._arrays import (
    dealt,
    distinct_counts,
    is_on_workers,
    kept,
    per_row,
    places_by_code,
)
from fasttree._types import Codes, Rows
from fasttree.schema.capacity import MAX_CLASSES
from fasttree.splits.split import Split

_N_QUANTILES = 10  # enough to give each part its share of both tails
_COMMON = 10  # rows of one value: one for each of the usual folds
_FEW_STRATA = 10  # each takes a pass over the rows
_MAX_PLACED_SINGLY = 200  # groups; the smaller ones go to the folds in turn
_NEGLIGIBLE = 0.01  # of a fold: among many groups, one this small need not be placed singly


def strata_of(values: NDArray[Any]) -> Codes:
    """A class's index is its stratum, and a number's is its decile.

    Where all numbers are common, and so may be classes, each is a stratum.
    """
    if values.dtype.kind != "f":
        return values
    distinct, counts = distinct_counts(values)
    if len(distinct) <= MAX_CLASSES and counts.min() >= _COMMON:
        return kept(per_row(partial(_place_among, np.asarray(distinct)), values))
    places = np.arange(1, _N_QUANTILES) * (len(values) - 1) // _N_QUANTILES
    edges = distinct[np.cumsum(counts).searchsorted(places, "right")]
    return kept(per_row(partial(_edges_below, edges), values))


def _place_among(distinct: NDArray[Any], values: NDArray[Any]) -> Codes:
    return distinct.searchsorted(values).astype(np.uint16)


def _edges_below(edges: NDArray[Any], values: NDArray[Any]) -> Codes:
    n_below = np.zeros(len(values), np.uint8)
    for edge in edges:
        n_below += values > edge
    return n_below


def deal_folds(strata: Codes, groups: Codes | None, n_folds: int, rng: Generator) -> Codes:
    """Each row's fold."""
    if groups is not None:
        return _deal_groups(np.asarray(strata), groups, n_folds, rng)[groups]
    return shuffle_within(strata, partial(_in_turn, n_folds=n_folds), len(strata), rng)


def deal_in_rounds(target: NDArray[Any], n_folds: int, rng: Generator) -> Codes:
    """Shuffles the rows, sorts them by target, and deals them out, each round in a new order.

    This deals the inner folds of ungrouped rows. It spreads a number more evenly than deciles do,
    but sorts all rows, which the folds of a huge table have no memory for. Nor could either
    dealer replace the other without changing the trees, or the scores, that a seed gives.
    """
    n_rows, target = len(target), np.asarray(target)
    shuffled = rng.permutation(n_rows)
    order = shuffled[np.argsort(target[shuffled], kind="stable")]
    rounds = np.tile(np.arange(n_folds), (-(-n_rows // n_folds), 1))
    fold_of_row = np.empty(n_rows, np.uint8)
    fold_of_row[order] = rng.permuted(rounds, axis=1).ravel()[:n_rows]
    return fold_of_row


def draw_test_rows(strata: Codes, groups: Codes | None, n_test: int, rng: Generator) -> Rows:
    """`n_test` rows, or as near as whole groups allow."""
    if groups is not None:
        return np.flatnonzero(_draw_groups(np.asarray(strata), groups, n_test, rng)[groups])
    sizes = np.bincount(strata)
    quotas = _quotas(sizes, n_test, rng)
    runs = np.column_stack([quotas, sizes - quotas]).ravel()
    return np.flatnonzero(shuffle_within(strata, _yes_and_no, runs, rng))


def _yes_and_no(runs: Rows) -> NDArray[np.bool_]:
    return np.repeat(np.arange(len(runs)) % 2 == 0, runs)


def draw_bootstrap(n_units: int, groups: Codes | None, rng: Generator) -> Split:
    """The units are the groups, or else the rows."""
    draws = np.ones(n_units, np.intp)
    while draws.all():  # something must be left to test
        draws = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
    draws = draws.astype(np.min_scalar_type(draws.max()))
    draws = draws if groups is None else draws[groups]
    return Split(np.flatnonzero(draws == 0), partial(_each_repeated, draws))


def _each_repeated(draws: Codes) -> Rows:
    return np.repeat(np.arange(len(draws)), draws)


def _in_turn(length: int, n_folds: int) -> Codes:
    one_round = np.arange(n_folds, dtype=np.min_scalar_type(n_folds))
    return np.tile(one_round, length // n_folds + 1)[:length]


def shuffle_within(
    strata: Codes, make_marks: Callable[[Any], NDArray[Any]], size: Any, rng: Generator
) -> NDArray[Any]:
    """Gives each row one of `make_marks(size)`, which has one stratum's after another's."""
    if is_on_workers(strata):
        shuffled = partial(_shuffled_runs, partial(make_marks, size), np.bincount(strata), rng)
        return dealt(shuffled, places_by_code(strata))
    marks = make_marks(size)
    by_row, n_strata = np.empty_like(marks), int(strata.max()) + 1
    if n_strata <= _FEW_STRATA:  # the same result, without a sort's 16 bytes a row
        start = 0
        for stratum in range(n_strata):
            is_inside = strata == stratum
            own = marks[start : start + np.count_nonzero(is_inside)]
            rng.shuffle(own)
            by_row[is_inside], start = own, start + len(own)
        return by_row
    return _shuffled_runs(marks.view, np.bincount(strata), rng)[places_by_code(strata)]


def _shuffled_runs(
    make_marks: Callable[[], NDArray[Any]], sizes: Rows, rng: Generator
) -> NDArray[Any]:
    marks = make_marks()
    for own in np.split(marks, np.cumsum(sizes)[:-1]):
        rng.shuffle(own)
    return marks


def _quotas(sizes: Rows, n_test: int, rng: Generator) -> Rows:
    """Each stratum's share of the test rows. Its last row is taken only if no other is left.

    A share is rounded up as often as its fraction says. Rounding to the nearest would favour the
    same classes in every repeat.
    """
    n_rows, order = sizes.sum(), rng.permutation(len(sizes))
    ends = (np.cumsum(sizes[order]) * n_test + rng.integers(n_rows)) // n_rows
    quotas = np.minimum(np.diff(ends, prepend=0)[np.argsort(order)], (sizes - 1).clip(0))
    neediest = np.argsort(quotas * n_rows - sizes * n_test, kind="stable")
    for n_kept in (1, 0):
        while (short := n_test - quotas.sum()) and (room := sizes - quotas > n_kept).any():
            quotas[neediest[room[neediest]][:short]] += 1
    return quotas


def _group_strata(strata: Codes, groups: Codes) -> Rows:
    """The middle stratum of each group: with two classes, its commoner one."""
    sizes = np.bincount(groups)
    n_strata = int(strata.max()) + 1
    return np.sort(groups * n_strata + strata)[np.cumsum(sizes) - (sizes + 1) // 2] % n_strata


def _draw_groups(strata: Codes, groups: Codes, n_test: int, rng: Generator) -> NDArray[np.bool_]:
    sizes, kinds = np.bincount(groups), _group_strata(strata, groups)
    # Each stratum's groups are spread evenly along a line, so any start of it is stratified.
    counts = np.bincount(kinds)
    ranks = np.arange(len(sizes)) - np.repeat(np.cumsum(counts) - counts, counts)
    positions = (shuffle_within(kinds, np.asarray, ranks, rng) + rng.random(len(sizes))) / counts[
        kinds
    ]
    order = np.argsort(positions, kind="stable")
    n_chosen = np.abs(np.cumsum(sizes[order])[:-1] - n_test).argmin() + 1
    chosen = np.zeros(len(sizes), bool)
    chosen[order[:n_chosen]] = True
    return chosen


def _deal_groups(strata: Codes, groups: Codes, n_folds: int, rng: Generator) -> Codes:
    """Each group's fold. Large groups go first, each where its classes are most lacking."""
    sizes, totals = np.bincount(groups), np.bincount(strata).clip(1)
    # Blurring the sizes lets the seed matter even where no two groups are equally large.
    largest_first = np.argsort(-sizes * rng.uniform(1, 2, len(sizes)), kind="stable")
    n_large = len(sizes)
    if n_large > _MAX_PLACED_SINGLY:
        negligible = max(_NEGLIGIBLE * len(groups) / n_folds, float(np.median(sizes)))
        n_large = int(np.count_nonzero(sizes > negligible))
    large, small = np.split(largest_first, [max(min(n_large, _MAX_PLACED_SINGLY), n_folds)])

    def count_by_stratum(owners: Codes, n_owners: int) -> NDArray[Any]:
        cells = np.bincount(owners * len(totals) + strata, minlength=(n_owners + 1) * len(totals))
        return cells.reshape(-1, len(totals))[:n_owners]

    folds = np.full(len(sizes), n_folds)
    if len(small):
        small = small[np.argsort(_group_strata(strata, groups)[small], kind="stable")]
        folds[small] = _in_turn(len(small), n_folds)
    positions = np.full(len(sizes), len(large))
    positions[large] = np.arange(len(large))
    held = count_by_stratum(folds[groups], n_folds)
    for group, own in zip(large, count_by_stratum(positions[groups], len(large)), strict=True):
        crowding = (held * (own / totals + sizes[group] / len(groups))).sum(axis=1)
        folds[group] = crowding.argmin()
        held[folds[group]] += own
    return folds
