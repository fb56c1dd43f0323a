"""Notes on a table, and on splits that the caller chose, which are used as they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree._types import Codes, Rows
from fasttree._wording import named, option, quoted
from fasttree.harness.checks.duplicates import copy_groups
from fasttree.harness.checks.entities import named_entities
from fasttree.harness.checks.leaks import leaky_columns
from fasttree.schema.target import Target
from fasttree.splits.periods import date_columns
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.split import Split

_SAMPLED_CELLS = 40_000
_MIN_SAMPLED, _MAX_SAMPLED = 100, 1000  # rows
_NOTABLE_SHARE = 0.02  # of the test rows
_MAX_SPLITS = 3


def leak_notes(features: Any, target: Target, rows: Rows) -> list[str]:
    """`rows` hold one of each entity, whose id is no leak. Dates have the stricter test."""
    n_sampled = int(np.clip(_SAMPLED_CELLS // features.shape[1], _MIN_SAMPLED, _MAX_SAMPLED))
    columns = (features.columns[i] for i in leaky_columns(features, target, rows, n_sampled))
    names = [column.name for column in columns if column.kind != "date"]
    verb = "predicts" if len(names) == 1 else "each predict"
    note = (
        f"The {named(names, 'column', 'columns')} {verb} the target almost perfectly alone. "
        "That is a leak, unless the value is really known before the target is."
    )
    return [note] if names else []


def split_notes(features: Any, target: Target, plan: Plan) -> list[str]:
    """What the training rows give away about the test rows. `features` may be partitioned."""
    splits = plan.splits[-_MAX_SPLITS:]  # the last time splits train on the most
    n_tested = min(len(target.values), plan.n_tested)
    copies, notes = copy_groups(features, _NOTABLE_SHARE * n_tested), []
    if copies is not None and (share := _share_seen(copies, splits)) >= _NOTABLE_SHARE:
        notes.append(
            f"About {share:.0%} of the test rows have an exact duplicate among the training rows, "
            "which rewards memorising. If they are the same records, remove the duplicates."
        )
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


def _share_seen(groups: Codes, splits: Sequence[Split]) -> float:
    """The share of the test rows whose group is among the training rows."""
    n_seen = sum(np.isin(groups[each.test], groups[each.train()]).sum() for each in splits)
    return float(n_seen / sum(each.n_test for each in splits))
