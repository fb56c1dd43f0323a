"""What the training rows give away about test rows that the caller chose."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fasttree._types import Codes
from fasttree._wording import counted, option, quoted
from fasttree.harness.checks.duplicates import copy_groups
from fasttree.harness.checks.entities import named_entities
from fasttree.harness.checks.leaks import leak_notes
from fasttree.harness.tables import take_rows
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.features import Features, conform
from fasttree.schema.target import Target
from fasttree.schema.vectors import as_array
from fasttree.splits.periods import date_columns
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.split import Split

_MAX_TEST_ROWS = 1000  # the checks read no more than this
_NOTABLE_SHARE = 0.02  # of the test rows
_MAX_SPLITS = 3  # that are read


def split_notes(features: TypedColumns, target: Target, plan: Plan) -> list[str]:
    """What the training rows give away about the test rows."""
    splits = plan.splits[-_MAX_SPLITS:]  # the last time splits train on the most
    notes = _copy_notes(features, splits, min(len(target.values), plan.n_tested))
    if plan.scheme is not Scheme.TIME and plan.rules.groups is None:
        notes += [
            f"Rows with the same {quoted(features.columns[index].name)} have much the same target, "
            "and are on both sides of these splits, so the scores may not hold for new ones."
            for index, entities in named_entities(features, target).items()
            if _share_seen(entities, splits) >= _NOTABLE_SHARE
        ]
    is_by_row = plan.periods and str(plan.periods[0][0]).startswith("row ")
    if is_by_row and (dates := date_columns(features)):
        notes.append(
            "Time splits take the rows in the order given, which is not that of the column "
            f"{quoted(features.columns[dates[0]].name)}. If that is their time, give it as "
            f"{option('times', flag='time')}."
        )
    return notes


def _copy_notes(features: TypedColumns, splits: Sequence[Split], n_tested: int) -> list[str]:
    copies = copy_groups(features, _NOTABLE_SHARE * n_tested)
    if copies is None or (share := _share_seen(copies, splits)) < _NOTABLE_SHARE:
        return []
    return [
        f"About {share:.0%} of the test rows have an exact duplicate among the training rows, "
        "which rewards memorising. If they are the same records, remove the duplicates."
    ]


def _share_seen(groups: Codes, splits: Sequence[Split]) -> float:
    """The share of the test rows whose group is among the training rows."""
    n_seen = sum(np.isin(groups[each.test], groups[each.train()]).sum() for each in splits)
    return float(n_seen / sum(each.n_test for each in splits))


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
    return _copy_notes(both, [split], n_test) + leak_notes(both, target, target.all_rows())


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
