"""Rows of a table of any kind. What the table holds is the algorithm's business."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fasttree._types import Rows
from fasttree.schema.containers import is_sparse
from fasttree.schema.features import Features


def count_rows(X: Any, y: Any = None) -> int:
    """How many rows `X` has; `y`, if given, must have as many."""
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        lengths = sorted({_length(column, f"column {name!r}") for name, column in X.items()})
        if len(lengths) > 1:
            raise ValueError(f"the columns of X differ in length: {lengths[0]} to {lengths[-1]}")
        n_rows = lengths[0] if lengths else 0
    else:
        n_rows = _length(X, "X")
    if y is not None and (n_targets := _length(y, "y")) != n_rows:
        raise ValueError(f"X and y differ in length: X has {n_rows:,} rows, y has {n_targets:,}")
    if not n_rows:
        raise ValueError("X has no rows")
    return n_rows


def take_rows(table: Any, rows: Rows) -> Any:
    """A copy of some rows, in a table of the same kind."""
    if isinstance(table, np.ndarray):
        return table[rows]
    if is_sparse(table):
        return table.tocsr()[rows]
    if isinstance(table, Mapping):
        return {name: take_rows(column, rows) for name, column in table.items()}
    if isinstance(table, Sequence):
        return [copy.copy(table[row]) for row in rows.tolist()]
    return table.take(rows) if hasattr(table, "take") else table[rows]


def take_columns(table: Any, like: Any) -> Any:
    """The columns of `like`, a table of the same kind, in its order. Not all readers use names."""
    if isinstance(like, Mapping):
        return {name: table[name] for name in like}
    if hasattr(type(like), "column_names"):  # Arrow
        return table.select(like.column_names)
    return table[like.columns] if hasattr(like, "columns") else table


def has_nan(features: Features) -> bool:
    return any(np.isnan(block).any() for block in features.blocks)


def _length(table: Any, what: str) -> int:
    if shape := getattr(table, "shape", ()):
        return int(shape[0])
    if isinstance(table, str | set) or hasattr(table, "shape") or not hasattr(table, "__len__"):
        raise TypeError(f"{what} must be a sequence of rows, not {type(table).__name__}")
    return len(table)
