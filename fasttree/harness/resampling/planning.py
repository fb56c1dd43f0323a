"""From the `resampling` argument, whatever its kind, to the plan of an evaluation."""

from typing import Any

import numpy as np

from fasttree.data.wording import counted
from fasttree.harness.resampling.given_splits import divided_groups, read_splits, recognise
from fasttree.harness.resampling.inner_splits import make_inner_splits
from fasttree.harness.resampling.methods import Resampling
from fasttree.harness.resampling.splits import Plan, Scheme, Split
from fasttree.harness.target import Target
from fasttree.models.fold_assignment import encode_groups

# Every repeat's test rows and predictions are kept.
MAX_REPEATS = 10_000
MAX_REPEATED_ROWS = 10**9


def make_plan(resampling: Any, X: Any, y: Any, target: Target, groups: Any) -> Plan:
    n_rows = len(target.values)
    codes = None if groups is None else encode_groups(groups, n_rows)
    n_groups = None if codes is None else int(codes.max()) + 1
    if isinstance(resampling, Resampling):
        repeats = getattr(resampling, "repeats", 1)
        if repeats > MAX_REPEATS:
            raise ValueError(f"repeats is {repeats:,}, and the limit is {MAX_REPEATS:,}")
        if repeats > 1 and repeats * n_rows > MAX_REPEATED_ROWS:
            raise ValueError(
                f"{repeats:,} repeats of {n_rows:,} rows are too many to keep: repeats times rows "
                f"may be at most {MAX_REPEATED_ROWS:,}"
            )
        population = resampling.population(target, codes)
        resampling.check(population)
        splits = list(resampling.make_splits(population))
        scheme, description = resampling.scheme(population), resampling.describe(population)
        notes = resampling.notes(target)
        n_trained = sum(n_rows - split.n_test for split in splits)
        if n_groups:
            description += f", {counted(n_groups, 'group')} kept whole"
    else:
        splits = read_splits(resampling, X, y, groups, n_rows)
        scheme, repeats = recognise(splits, n_rows)
        maker = f" from {type(resampling).__name__}" if hasattr(resampling, "split") else ", given"
        description = counted(len(splits), "split") + maker
        notes = divided_groups(splits, codes)
        n_trained = sum(len(split.train()) for split in splits)
    inner = make_inner_splits(scheme, target, codes, getattr(resampling, "gap", 0))
    ratio = sum(split.n_test for split in splits) / n_trained
    return Plan(splits, scheme, description, repeats, ratio, n_groups, inner, notes, groups=codes)


def plan_test_set(n_rows: int, groups: Any) -> Plan:
    """One split that tests all rows, and trains on none."""
    codes = None if groups is None else encode_groups(groups, n_rows)
    n_groups = None if codes is None else int(codes.max()) + 1
    description = "a test set" + (f" of {counted(n_groups, 'group')}" if n_groups else "")
    split = Split.holding_out(np.arange(n_rows), n_rows)
    return Plan([split], Scheme.TEST_SET, description, 1, 0.0, n_groups, None, [], groups=codes)
