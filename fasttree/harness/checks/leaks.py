"""Finds columns that give the target away, from a sample of the rows."""

from typing import Any

import numpy as np

from fasttree._types import Rows
from fasttree.harness.tables import cells_of
from fasttree.schema.target import Target

_MIN_CHANGES = 12  # that a column must be expected to show, were it unrelated to the target
_LEAKY = {"classification": 0.05, "regression": 0.01}  # the share of those that it does show


def leaky_columns(features: Any, target: Target, rows: Rows, n_sampled: int) -> Rows:
    """The columns in whose sorted order the target hardly changes from one row to the next."""
    rows = _even_sample(target, rows, n_sampled)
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
    rows = rng.choice(rows, min(len(rows), 20 * size), replace=False)
    if target.classes is not None and len(rows) > size:
        codes = target.values[rows]
        draws = rng.random(len(rows)) * np.bincount(codes)[codes]
        rows = rows[np.sort(np.argpartition(draws, size)[:size])]
    return rows[:size]
