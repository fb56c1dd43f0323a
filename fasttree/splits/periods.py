"""Rows in time: their times, the periods that time splits test, and the names of those."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory, is_ascending
from fasttree._types import Codes, Rows
from fasttree._wording import option, quoted
from fasttree.schema.containers import read_vector
from fasttree.schema.vectors import as_moments
from fasttree.splits.plan import Plan
from fasttree.splits.rules import FoldRules
from fasttree.splits.split import Split


def read_times(times: Any, n_rows: int) -> NDArray[Any]:
    """The `times` argument as dates or numbers."""
    vector = read_vector(times.compute() if hasattr(times, "compute") else times, "times")
    if vector.kind == "categorical":
        raise ValueError("times must hold dates or numbers, but holds text")
    if len(vector.cells) != n_rows:
        raise ValueError(f"times has {len(vector.cells):,} values, but there are {n_rows:,} rows")
    if (is_missing := vector.missing()).any():
        raise ValueError(f"times has a missing value at row {is_missing.argmax()}")
    return as_moments(vector.cells) if vector.kind == "date" else vector.cells


def forward_splits(rows: Rows, n_folds: int, rules: FoldRules) -> Iterator[Split]:
    """`TimeSplit` of these ascending rows. Without groups, each side is a view of one array.

    A period starts where a moment does, so there are fewer where one moment fills a period.
    """
    starts = len(rows) - len(rows) // (n_folds + 1) * np.arange(n_folds, 0, -1)
    if rules.times is not None:
        rows = rows[np.argsort(rules.times[rows], kind="stable")]
        moments = rules.times[rows]
        earliest = moments.searchsorted(moments[0], "right")
        starts = np.unique(moments.searchsorted(moments[starts]).clip(earliest))
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        if len(test := rows[start:stop]):
            earlier = rows[: max(0, start - rules.gap)]
            yield Split(test, partial(_outside_groups, earlier, test, rules.groups))


def _outside_groups(rows: Rows, test: Rows, groups: Codes | None) -> Rows:
    return rows if groups is None else rows[~np.isin(groups[rows], groups[test])]


def date_columns(features: Any) -> list[int]:
    return [index for index, column in enumerate(features.columns) if column.kind == "date"]


def times_in(features: Any) -> NDArray[Any] | None:
    """The first date column by which the rows are in order. Newest first is refused."""
    backwards = []
    for index in date_columns(features):
        cells = features.column(index)
        known = cells[~np.isnan(cells)]
        if not len(known) or known[0] == known[-1]:
            continue
        if is_ascending(known):
            if len(known) < len(cells):
                cells = in_memory(cells, f"filling in {quoted(features.columns[index].name)}")
                cells = np.fmax.accumulate(np.r_[known[0], cells[1:]])
            return as_moments(cells)
        if is_ascending(known[::-1]):
            backwards.append(features.columns[index].name)
    for name in backwards:
        raise ValueError(
            f"time splits take the first rows as the earliest, but {quoted(name)} runs backwards; "
            f"reverse the rows, or give that column as {option('times', flag='time')}"
        )
    return None


def with_periods(plan: Plan, times: NDArray[Any] | None) -> Plan:
    """A plan of time splits, with the names of what they test."""
    return replace(plan, periods=_periods_of(plan.splits, times), tested_on="on later rows")


def _periods_of(splits: Sequence[Split], times: NDArray[Any] | None) -> list[tuple[Any, Any]]:
    """Each split's first and last tested moment: a date as text, a number, or "row 7"."""
    if times is None:
        return [(f"row {s.test.min() + 1:,}", f"row {s.test.max() + 1:,}") for s in splits]
    moments = np.array([(times[s.test].min(), times[s.test].max()) for s in splits])
    if moments.dtype.kind == "M":
        are_days = (moments == moments.astype("datetime64[D]")).all()
        moments = np.char.replace(
            np.datetime_as_string(moments, "D" if are_days else "s"), "T", " "
        )
    elif (np.abs(moments) < 2**53).all() and (moments % 1 == 0).all():
        moments = moments.astype(np.int64)
    return [(first, last) for first, last in moments.tolist()]
