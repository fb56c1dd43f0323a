"""What a training table gives away about a separate test table."""

from functools import partial
from typing import Any

import numpy as np

from fasttree._wording import counted
from fasttree.harness.checks.data import leak_notes, split_notes
from fasttree.harness.tables import take_rows
from fasttree.schema.features import Features, conform
from fasttree.schema.target import Target
from fasttree.schema.vectors import as_array
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.split import Split

_MAX_TEST_ROWS = 1000  # the checks read no more than this


def copies_and_leaks(features: Features, target: Target, X_test: Any, tested: Target) -> list[str]:
    """The checks on given splits, run on the training rows and a sample of the test rows."""
    n_training, n_test = len(target.values), min(len(tested.values), _MAX_TEST_ROWS)
    sampled = np.random.default_rng(0).choice(len(tested.values), n_test, replace=False)
    sample = conform(take_rows(X_test, sampled), features.columns, features.named)
    pairs = zip(_columns(features), _columns(sample), strict=True)
    both = Features(features.columns, [np.concatenate(pair)[:, np.newaxis] for pair in pairs])
    values = target.values
    if target.classes is not None:  # the test table may have more of them
        values = tested.codes_of(target.classes)[values]
    target = Target(np.concatenate([values, tested.values[sampled]]), tested.classes)
    split = Split(n_training + np.arange(n_test), partial(np.arange, n_training))
    # As for time splits, the user chose which rows are tested: no advice on splitting applies.
    plan = Plan([split], Scheme.TIME)
    return split_notes(both, target, plan) + leak_notes(both, target, target.all_rows())


def shared_groups(training: Any, test: Any) -> list[str]:
    if training is None or test is None:
        return []
    tested = set(as_array(test).ravel().tolist())
    shared = tested.intersection(as_array(training).ravel().tolist())
    note = (
        f"The training table has rows of {len(shared):,} of the test table's "
        f"{counted(len(tested), 'group')}, so the scores may not hold for new groups."
    )
    return [note] if shared else []


def _columns(features: Features) -> list[Any]:
    return [cells for block in features.blocks for cells in block.T]
