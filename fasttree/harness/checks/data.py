"""Notes on a table and its splits. They are read from samples, to stay cheap."""

from typing import Any

import numpy as np

from fasttree.data.features import Features
from fasttree.data.wording import quoted
from fasttree.harness.checks.duplicates import copied_share
from fasttree.harness.checks.entities import entity_column
from fasttree.harness.checks.leaks import leaky_columns
from fasttree.harness.resampling.periods import date_columns
from fasttree.harness.resampling.splits import Plan, Scheme
from fasttree.harness.tables import cells_of
from fasttree.harness.target import Target
from fasttree.harness.wording import flag_value, named

_SAMPLED_CELLS = 40_000
_MIN_SAMPLED, _MAX_SAMPLED = 100, 1000  # rows


def data_notes(features: Any, target: Target, plan: Plan) -> list[str]:
    """`features` may be partitioned, and then has no search for duplicates."""
    n_sampled = int(np.clip(_SAMPLED_CELLS // features.shape[1], _MIN_SAMPLED, _MAX_SAMPLED))
    notes = []
    is_in_memory = isinstance(features, Features)
    if is_in_memory and (share := copied_share(features, target, plan.splits, n_sampled)):
        notes.append(
            f"About {share:.0%} of the test rows have an exact duplicate among the training rows, "
            "which rewards memorising. If they are the same records, remove the duplicates or "
            "keep them together as groups."
        )
    if names := [features.columns[i].name for i in leaky_columns(features, target, n_sampled)]:
        verb = "predicts" if len(names) == 1 else "each predict"
        notes.append(
            f"The {named(names, 'column', 'columns')} {verb} the target almost perfectly alone. "
            "That is a leak, unless the value is really known before the target is."
        )
    if plan.scheme is not Scheme.TIME:
        notes += _divided_entities(features, target, plan) + _shuffled_dates(features, plan)
    return notes


def _divided_entities(features: Any, target: Target, plan: Plan) -> list[str]:
    index = entity_column(features, target)
    if index is None:
        return []
    split = plan.splits[0]
    if isinstance(features, Features):
        column = features.column(index)
        if not np.isin(column[split.test], column[split.train()]).any():
            return []
    elif plan.n_groups:
        return []
    name = features.columns[index].name
    return [
        f"Rows with the same {quoted(name)} have much the same target, and are on both sides of "
        "the splits, so the scores may only show that a model recognises them. To test on new "
        f"ones, keep each together: --group {flag_value(name)}, or groups= in Python."
    ]


def _shuffled_dates(features: Any, plan: Plan) -> list[str]:
    """Splits that others made may already test on the later dates."""
    if not (indexes := date_columns(features)):
        return []
    split = plan.splits[0]
    trained, tested = (
        cells_of(features, rows[:: len(rows) // _MAX_SAMPLED + 1])[indexes]
        for rows in (split.train(), split.test)
    )
    if (np.fmax.reduce(trained, axis=1) <= np.fmin.reduce(tested, axis=1)).any():
        is_constant = np.fmin.reduce(trained, axis=1) == np.fmax.reduce(tested, axis=1)
        if plan.scheme is Scheme.HOLD_OUT or is_constant.all():
            return []
    name = features.columns[indexes[0]].name
    return [
        f"The column {quoted(name)} holds dates, and these splits train on rows later than those "
        "they test. If the model is to predict the future, test it forward in time: "
        f"--time {flag_value(name)}, or in Python sort the rows and use TimeSplit."
    ]
