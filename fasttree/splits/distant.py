"""Splits that keep the tested rows far from the training rows, for the stricter test."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import by_stretch, kept, looked_up, places_by_code, scattered
from fasttree._types import Codes, Rows
from fasttree.splits.plan import Plan
from fasttree.splits.rules import FoldRules
from fasttree.splits.split import Split

N_SPLITS = 3  # each is one more fit of every algorithm
N_STRETCHES = 2  # for each split: a whole third may be a kind of row that the rest never shows
_N_STEPS = 20  # in a stretch; the step on either side of it is not trained on
# All splits together train on this share of the rows that the main ones do, to bound the time.
_TRAINING_BUDGET = 0.14
_MIN_TRAINING_ROWS = 5_000  # a split of so few is quick, and a sample of it would score lower


def blocks(strata: Codes, rules: FoldRules, n_stretches: int) -> list[Split]:
    """The splits take turns along each stratum's rows. A group follows its first row."""
    sizes, n_steps = np.bincount(strata), N_SPLITS * N_STRETCHES * _N_STEPS
    places = places_by_code(strata) - looked_up(np.cumsum(sizes) - sizes, strata)
    steps = kept((places * n_steps // looked_up(sizes, strata)).astype(np.uint8))
    if rules.groups is not None:
        first = np.full(rules.n_groups, n_steps, np.uint8)
        np.minimum.at(first, rules.groups, np.asarray(steps))
        steps = first[rules.groups]
    split_of_step = np.arange(n_steps) * N_SPLITS * n_stretches // n_steps % N_SPLITS
    splits = []
    for number in range(N_SPLITS):
        is_tested = split_of_step == number
        is_far = np.convolve(is_tested, [1, 1, 1], "same") == 0
        splits.append(Split(_rows_at(steps, is_tested), partial(_rows_at, steps, is_far)))
    return splits


def _rows_at(steps: Codes, is_wanted: NDArray[np.bool_]) -> Rows:
    return np.flatnonzero(looked_up(is_wanted, steps))


def are_inside(groups: Codes, entities: Codes) -> bool:
    entity_of = np.empty(int(groups.max()) + 1, entities.dtype)
    entity_of[groups] = entities
    return bool((entity_of[groups] == entities).all())


def crossed(groups: Codes, entities: Codes) -> list[Split]:
    """Each split tests rows that are new in both ways. Where those differ, most are not tested."""
    a, b = (
        (np.random.default_rng(seed).permutation(int(each.max()) + 1) % N_SPLITS)[each]
        for seed, each in ((0, groups), (int(groups is not entities), entities))
    )
    return [
        Split(np.flatnonzero((a == k) & (b == k)), partial(np.flatnonzero, (a != k) & (b != k)))
        for k in range(N_SPLITS)
    ]


def within_budget(plan: Plan, main: Plan, n_rows: int) -> Plan | None:
    """Neighbouring rows tell much the same, so little is lost by training on a sample."""
    sizes = {split: len(split.train()) for split in plan.splits if split.n_test}
    if not (sizes := {split: size for split, size in sizes.items() if size}):
        return None
    budget = _TRAINING_BUDGET * (n_rows * len(main.splits) - main.n_tested)
    share = budget / sum(sizes.values())
    taken = {
        each: min(size, max(_MIN_TRAINING_ROWS, int(share * size))) for each, size in sizes.items()
    }
    splits = [
        split if taken[split] == size else Split(split.test, partial(_spread, split, taken[split]))
        for split, size in sizes.items()
    ]
    description = plan.description
    if taken != sizes:
        description += f", trained on {sum(taken.values()) / sum(sizes.values()):.0%} of the others"
    ratio = sum(split.n_test for split in splits) / sum(taken.values())
    return replace(plan, splits=splits, description=description, test_to_train=ratio)


def _spread(split: Split, size: int) -> Rows:
    """One training row from each of `size` stretches; a fixed stride could follow a cycle."""
    rows = split.train()
    return rows[by_stretch(partial(_are_drawn, len(rows), size), rows)]


def _are_drawn(n_rows: int, size: int, start: int, stop: int) -> NDArray[np.bool_]:
    """Of these places among the rows. A stretch's draw follows from its number alone."""
    first, last = (((place + 1) * size - 1) // n_rows for place in (start, stop - 1))
    numbers = np.arange(max(first, 0), last + 2)
    ends = numbers * n_rows // size
    bits = numbers[:-1].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32)
    drawn = ends[:-1] + (bits.astype(np.intp) * np.diff(ends) >> 32) - start
    return scattered(True, drawn[(drawn >= 0) & (drawn < stop - start)], range(stop - start))
