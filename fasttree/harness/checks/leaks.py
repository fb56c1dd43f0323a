"""Finds columns that give the target away, from a sample of the rows."""

import numpy as np

from fasttree._arrays import sample_rows
from fasttree._types import Rows
from fasttree._wording import named
from fasttree.partitioned.cells import TypedColumns, cells_of
from fasttree.schema.target import Target

_SAMPLED_CELLS = 40_000  # so that the check stays quick beside a fit
_MIN_SAMPLED, _MAX_SAMPLED = 100, 1000  # rows
_MIN_CHANGES = 12  # that a column must be expected to show, were it unrelated to the target
_LEAKY = {"classification": 0.05, "regression": 0.01}  # the share of those that it does show


def leak_notes(features: TypedColumns, target: Target, rows: Rows) -> list[str]:
    """`rows` hold one of each entity, whose id is no leak. Dates have the stricter test."""
    columns = (features.columns[i] for i in _leaky_columns(features, target, rows))
    names = [column.name for column in columns if column.kind != "date"]
    verb = "predicts" if len(names) == 1 else "each predict"
    note = (
        f"The {named(names, 'column', 'columns')} {verb} the target almost perfectly alone. "
        "That is a leak, unless the value is really known before the target is."
    )
    return [note] if names else []


def _leaky_columns(features: TypedColumns, target: Target, rows: Rows) -> Rows:
    """The columns in whose sorted order the target hardly changes from one row to the next."""
    size = int(np.clip(_SAMPLED_CELLS // features.shape[1], _MIN_SAMPLED, _MAX_SAMPLED))
    rows = _even_sample(target, rows, size)
    values = target.values[rows]
    order = np.argsort(cells_of(features, rows), axis=1)
    if target.classes is None:
        ranks = np.searchsorted(np.sort(values), values)  # so that outliers do not decide
        if np.count_nonzero(values != np.median(values)) < _MIN_CHANGES:
            return np.array([], np.intp)
        seen, expected = np.square(np.diff(ranks[order])).sum(axis=1), 2 * len(rows) * ranks.var()
    else:
        counts = np.bincount(values)
        unavoidable = np.count_nonzero(counts) - 1
        seen = np.count_nonzero(np.diff(values[order]), axis=1) - unavoidable
        expected = len(rows) - np.square(counts).sum() / len(rows) - unavoidable
    return np.flatnonzero((seen <= _LEAKY[target.task] * expected) & (expected >= _MIN_CHANGES))


def _even_sample(target: Target, rows: Rows, size: int) -> Rows:
    """Shuffled rows, in which rare classes are as well represented as they can be."""
    rng = np.random.default_rng(0)
    rows = sample_rows(rows, 20 * size, rng)
    if target.classes is not None and len(rows) > size:
        codes = target.values[rows]
        draws = rng.random(len(rows)) * np.bincount(codes)[codes]
        rows = rows[np.sort(np.argpartition(draws, size)[:size])]
    return rows[:size]
