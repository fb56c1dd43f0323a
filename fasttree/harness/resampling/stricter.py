"""The second test, for rows that a model could look up from their neighbours."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Rows
from fasttree._wording import counted, quoted
from fasttree.harness.checks.dependence import Ties
from fasttree.harness.checks.order import Neighbours, find_neighbours, time_column
from fasttree.schema.target import Target
from fasttree.schema.vectors import as_moments
from fasttree.splits.periods import forward_splits, periods_of
from fasttree.splits.plan import AnySplit, Plan, Scheme, Split

_N_SPLITS = 3
_N_STRETCHES = 2  # for each split: a whole third may be a kind of row that the rest never shows
_N_STEPS = 20  # in a stretch; the step on either side of it is not trained on
# All splits together train on this share of the rows that the main ones do, to bound the time.
_TRAINING_BUDGET = 0.14
_MIN_TRAINING_ROWS = 5_000


def stricter_plan(features: Any, target: Target, ties: Ties, main: Plan) -> Plan | None:
    """Splits that keep the tested rows far from the training rows, if `main` does not."""
    n_rows = len(target.values)
    rows = ties.first_rows(n_rows)
    plan = Plan([], Scheme.BLOCKS, "", 1, 0.0, None, None, [])
    if dated := time_column(features, target, rows):
        index, cells = dated
        splits = list(forward_splits(target.all_rows(), _N_SPLITS, 0, None, cells))
        name, times = quoted(features.columns[index].name), cells.clip(cells[cells > -np.inf].min())
        plan = replace(
            plan,
            splits=splits,
            scheme=Scheme.TIME,
            description=f"{counted(len(splits), 'forward time split')} by {name}",
            periods=periods_of(
                splits, as_moments(times) if features.columns[index].kind == "date" else times
            ),
            tested_on="on later rows",
        )
    elif (neighbours := find_neighbours(features, target, rows)) is not Neighbours.UNRELATED:
        in_class = neighbours is Neighbours.ALIKE_IN_CLASS
        strata = target.values if in_class else np.zeros(n_rows, np.uint8)
        n_stretches = 1 if in_class else _N_STRETCHES
        whose, n_blocks = "each class's" if in_class else "the", _N_SPLITS * n_stretches
        plan = replace(
            plan,
            splits=_blocks(strata, ties.groups, n_stretches),
            description=f"{whose} rows held out in {n_blocks} blocks, as neighbours are alike",
            stretches_per_split=n_stretches,
            tested_on="on distant rows",
        )
    elif ties.others:
        name, entities = ties.others
        groups = ties.groups
        if groups is None or _are_inside(groups, entities):
            groups = entities
        plan = replace(
            plan,
            splits=_crossed(groups, entities),
            description=f"{_N_SPLITS} splits that keep the rows of each {name} together",
            n_groups=int(groups.max()) + 1,
            groups=groups,
            tested_on=f"on rows of a new {name}",
        )
    return _within_budget(plan, main, n_rows)


def _blocks(strata: Codes, groups: Codes | None, n_stretches: int) -> list[AnySplit]:
    """The splits take turns along each stratum's rows. A group follows its first row."""
    sizes, order = np.bincount(strata), np.argsort(strata, kind="stable")
    places = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    steps, n_steps = np.empty(len(strata), np.uint8), _N_SPLITS * _N_STRETCHES * _N_STEPS
    steps[order] = places * n_steps // np.repeat(sizes, sizes)
    if groups is not None:
        first = np.full(int(groups.max()) + 1, n_steps, np.uint8)
        np.minimum.at(first, groups, steps)
        steps = first[groups]
    split_of_step = np.arange(n_steps) * _N_SPLITS * n_stretches // n_steps % _N_SPLITS
    splits: list[AnySplit] = []
    for number in range(_N_SPLITS):
        is_tested = split_of_step == number
        is_far = np.convolve(is_tested, [1, 1, 1], "same") == 0
        splits.append(Split(_rows_at(steps, is_tested), partial(_rows_at, steps, is_far)))
    return splits


def _rows_at(steps: Codes, is_wanted: NDArray[np.bool_]) -> Rows:
    return np.flatnonzero(is_wanted[steps])


def _are_inside(groups: Codes, entities: Codes) -> bool:
    entity_of = np.empty(int(groups.max()) + 1, entities.dtype)
    entity_of[groups] = entities
    return bool((entity_of[groups] == entities).all())


def _crossed(groups: Codes, entities: Codes) -> list[AnySplit]:
    """Each split tests rows that are new in both ways. Where those differ, most are not tested."""
    a, b = (
        (np.random.default_rng(seed).permutation(int(each.max()) + 1) % _N_SPLITS)[each]
        for seed, each in ((0, groups), (int(groups is not entities), entities))
    )
    return [
        Split(np.flatnonzero((a == k) & (b == k)), partial(np.flatnonzero, (a != k) & (b != k)))
        for k in range(_N_SPLITS)
    ]


def _within_budget(plan: Plan, main: Plan, n_rows: int) -> Plan | None:
    """Neighbouring rows tell much the same, so little is lost by training on a sample."""
    sizes = {split: len(split.train()) for split in plan.splits if split.n_test}
    if not (sizes := {split: size for split, size in sizes.items() if size}):
        return None
    budget = _TRAINING_BUDGET * sum(n_rows - split.n_test for split in main.splits)
    share = budget / sum(sizes.values())
    kept = {
        each: min(size, max(_MIN_TRAINING_ROWS, int(share * size))) for each, size in sizes.items()
    }
    splits = [
        split if kept[split] == size else Split(split.test, partial(_spread, split, kept[split]))
        for split, size in sizes.items()
    ]
    description = plan.description
    if kept != sizes:
        description += f", trained on {sum(kept.values()) / sum(sizes.values()):.0%} of the others"
    ratio = sum(split.n_test for split in splits) / sum(kept.values())
    return replace(plan, splits=splits, description=description, test_to_train=ratio)


def _spread(split: AnySplit, size: int) -> Rows:
    """One training row from each of `size` stretches; a fixed stride could follow a cycle."""
    rows = split.train()
    ends = np.arange(size + 1) * len(rows) // size
    return rows[np.random.default_rng(0).integers(ends[:-1], ends[1:])]
