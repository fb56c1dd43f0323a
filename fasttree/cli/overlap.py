"""Warnings for `--test`: what the training table gives away about the test table."""

from functools import partial
from typing import Any

import numpy as np

from fasttree._wording import counted
from fasttree.cli.sample import Sample
from fasttree.harness.checks.data import leak_notes, split_notes
from fasttree.schema.features import Features
from fasttree.schema.target import make_target
from fasttree.splits.plan import Plan, Scheme, Split

_MAX_TEST_ROWS = 1000  # the checks read no more than this


def overlap_notes(training: Sample, test: Sample) -> list[str]:
    return _copies_and_leaks(training, test) + _shared_groups(training.groups, test.groups)


def _copies_and_leaks(training: Sample, test: Sample) -> list[str]:
    """The harness's checks, on one table of the training rows and a sample of the test rows."""
    first, second = training.table, test.table
    if not isinstance(first.X, Features):  # partitioned
        return []
    n_training, n_test = len(first.y), min(len(second.y), _MAX_TEST_ROWS)
    sampled = np.random.default_rng(0).choice(len(second.y), n_test, replace=False)
    pairs = zip(_columns(first.X), _columns(second.X[sampled]), strict=True)
    features = Features(first.X.columns, [np.concatenate(pair)[:, np.newaxis] for pair in pairs])
    target = make_target(np.concatenate([first.y, second.y[sampled]]), first.task)
    split = Split(n_training + np.arange(n_test), partial(np.arange, n_training))
    # As for time splits, the user chose which rows are tested: no advice on splitting applies.
    plan = Plan([split], Scheme.TIME, "", 1, n_test / n_training, None, None, [])
    return split_notes(features, target, plan) + leak_notes(features, target, target.all_rows())


def _columns(features: Features) -> list[Any]:
    return [cells for block in features.blocks for cells in block.T]


def _shared_groups(training: Any, test: Any) -> list[str]:
    if test is None:
        return []
    tested = set(test.tolist())
    if not (shared := tested.intersection(training.tolist())):
        return []
    return [
        f"The training table has rows of {len(shared):,} of the test table's "
        f"{counted(len(tested), 'group')}, so the scores may not hold for new groups."
    ]
