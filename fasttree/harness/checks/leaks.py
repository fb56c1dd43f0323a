"""Signs in the data that scores will be too good. They are read from samples, to stay cheap."""

from collections.abc import Sequence

import numpy as np

from fasttree.data.features import Features
from fasttree.harness.checks.duplicates import copied_share
from fasttree.harness.resampling.splits import Split
from fasttree.harness.tables import cells_of
from fasttree.harness.target import Rows, Target
from fasttree.harness.wording import named

_SAMPLED_CELLS = 40_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 100, 1000  # rows

_LEAST_CHANGES = 12  # that a column must be expected to show, were it unrelated to the target
_LEAKY = {"classification": 0.05, "regression": 0.01}  # the share of those that it does show


def data_notes(features: Features, target: Target, splits: Sequence[Split]) -> list[str]:
    n_sampled = int(np.clip(_SAMPLED_CELLS // features.shape[1], _FEWEST_SAMPLED, _MOST_SAMPLED))
    notes = []
    if share := copied_share(features, target, splits, n_sampled):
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
    return notes


def leaky_columns(features: Features, target: Target, n_sampled: int) -> Rows:
    """The columns in whose sorted order the target hardly changes from one row to the next."""
    rows = _even_sample(target, n_sampled)
    values = target.values[rows]
    order = np.argsort(cells_of(features, rows), axis=1)
    if target.classes is None:
        ranks = np.searchsorted(np.sort(values), values)  # so that outliers do not decide
        if np.count_nonzero(values != np.median(values)) < _LEAST_CHANGES:
            return np.array([], np.intp)
        seen, expected = np.square(np.diff(ranks[order])).sum(axis=1), 2 * len(rows) * ranks.var()
    else:
        counts = np.bincount(values)
        unavoidable = np.count_nonzero(counts) - 1
        seen = np.count_nonzero(np.diff(values[order]), axis=1) - unavoidable
        expected = len(rows) - np.square(counts).sum() / len(rows) - unavoidable
    return np.flatnonzero((seen <= _LEAKY[target.task] * expected) & (expected >= _LEAST_CHANGES))


def _even_sample(target: Target, size: int) -> Rows:
    """Shuffled rows, in which rare classes are as well represented as they can be."""
    rng, n_rows = np.random.default_rng(0), len(target.values)
    rows = rng.choice(n_rows, min(n_rows, 20 * size), replace=False)
    if target.classes is not None and len(rows) > size:
        codes = target.values[rows]
        luck = rng.random(len(rows)) * np.bincount(codes)[codes]
        rows = rows[np.sort(np.argpartition(luck, size)[:size])]
    return rows[:size]
