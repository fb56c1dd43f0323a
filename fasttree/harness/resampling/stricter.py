"""The second test, for rows that a model could look up from their neighbours."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fasttree.data.coding import Codes
from fasttree.data.vectors import as_moments
from fasttree.data.wording import counted, quoted
from fasttree.harness.checks.dependence import Ties
from fasttree.harness.checks.order import Neighbours, find_neighbours, time_column
from fasttree.harness.resampling.periods import forward_splits, periods_of
from fasttree.harness.resampling.splits import AnySplit, Plan, Scheme, Split
from fasttree.harness.target import Rows, Target

_N_SPLITS = 3
_N_STEPS = 40  # in a block; the step on either side of it is not trained on
# All splits together train on this share of the rows that the main ones do, to bound the time.
_TRAINING_BUDGET = 0.22
_MIN_TRAINING_ROWS = 5_000


def stricter_plan(features: Any, target: Target, ties: Ties, main: Plan) -> Plan | None:
    """Splits that keep the tested rows far from the training rows, if `main` does not."""
    n_rows = len(target.values)
    rows = ties.first_rows(n_rows)
    plan = Plan([], Scheme.BLOCKS, "", 1, 0.0, None, None, [])
    if dated := time_column(features, target, rows):
        index, cells = dated
        splits = list(forward_splits(target.all_rows(), _N_SPLITS, 0, None, cells))
        name = quoted(features.columns[index].name)
        plan = replace(
            plan,
            splits=splits,
            scheme=Scheme.TIME,
            description=f"{counted(len(splits), 'forward time split')} by {name}",
            periods=periods_of(splits, as_moments(cells.clip(cells[np.isfinite(cells)].min()))),
            tested_on="on later rows",
        )
    elif (neighbours := find_neighbours(features, target, rows)) is not Neighbours.UNRELATED:
        in_class = neighbours is Neighbours.ALIKE_IN_CLASS
        whose = "each class's" if in_class else "the"
        plan = replace(
            plan,
            splits=_blocks(target.values if in_class else np.zeros(n_rows, np.uint8), ties.groups),
            description=f"each third of {whose} rows held out in turn, as neighbours are alike",
            tested_on="on distant rows",
        )
    elif ties.crossing and ties.groups is not None:
        name, entities = ties.crossing
        plan = replace(
            plan,
            splits=_crossed(ties.groups, entities),
            description=f"{_N_SPLITS} splits that keep the rows of each {name} together as well",
            n_groups=main.n_groups,
            groups=ties.groups,
            tested_on=f"on rows of a new {name}",
        )
    return _within_budget(plan, main, n_rows)


def _blocks(strata: Codes, groups: Codes | None) -> list[AnySplit]:
    """Each split tests one stretch of each stratum's rows. A group follows its first row."""
    sizes, order = np.bincount(strata), np.argsort(strata, kind="stable")
    places = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    steps = np.empty(len(strata), np.int8)
    steps[order] = places * (_N_SPLITS * _N_STEPS) // np.repeat(sizes, sizes)
    if groups is not None:
        first = np.full(int(groups.max()) + 1, _N_SPLITS * _N_STEPS, np.int8)
        np.minimum.at(first, groups, steps)
        steps = first[groups]
    return [
        Split(
            np.flatnonzero(steps // _N_STEPS == block),
            partial(_beyond, steps, block * _N_STEPS - 1, (block + 1) * _N_STEPS),
        )
        for block in range(_N_SPLITS)
    ]


def _beyond(steps: Codes, first: int, last: int) -> Rows:
    return np.flatnonzero((steps < first) | (steps > last))


def _crossed(groups: Codes, entities: Codes) -> list[AnySplit]:
    """Each split tests rows that are new in both ways, so most rows are never tested."""
    rng = np.random.default_rng(0)
    a, b = ((rng.permutation(int(each.max()) + 1) % _N_SPLITS)[each] for each in (groups, entities))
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
