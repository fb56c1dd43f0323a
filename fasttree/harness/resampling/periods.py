"""When each time split's test rows happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.containers import read_vector
from fasttree.data.features import Features
from fasttree.data.vectors import as_moments
from fasttree.harness.resampling.splits import AnySplit


def read_times(times: Any, n_rows: int) -> NDArray[Any]:
    """The `times` argument as dates or numbers, which must be in order."""
    vector = read_vector(times, "times")
    if vector.kind == "categorical":
        raise ValueError("times must hold dates or numbers, but holds text")
    if len(vector.cells) != n_rows:
        raise ValueError(f"times has {len(vector.cells):,} values, but there are {n_rows:,} rows")
    if not (in_order := vector.cells[1:] >= vector.cells[:-1]).all():
        raise ValueError(
            f"time splits need the rows in time order, but row {in_order.argmin() + 1} of times is "
            "missing or earlier than the row before it; sort the table first"
        )
    return as_moments(vector.cells) if vector.kind == "date" else vector.cells


def date_columns(features: Any) -> list[int]:
    return [index for index, column in enumerate(features.columns) if column.kind == "date"]


def times_in(features: Features) -> NDArray[Any] | None:
    """The first date column by which the rows are in order."""
    for index in date_columns(features):
        cells = features.column(index)
        known = cells[~np.isnan(cells)]
        if len(known) and known[0] < known[-1] and (known[1:] >= known[:-1]).all():
            return as_moments(np.fmax.accumulate(np.r_[known[0], cells[1:]]))
    return None


def periods_of(splits: Sequence[AnySplit], times: NDArray[Any] | None) -> list[tuple[Any, Any]]:
    """Each split's first and last tested moment: a date as text, a number, or "row 7"."""
    ends = np.array([(split.test.min(), split.test.max()) for split in splits])
    if times is None:
        return [(f"row {first + 1:,}", f"row {last + 1:,}") for first, last in ends.tolist()]
    moments = times[ends]
    if moments.dtype.kind == "M":
        are_days = (moments == moments.astype("datetime64[D]")).all()
        moments = np.char.replace(
            np.datetime_as_string(moments, "D" if are_days else "s"), "T", " "
        )
    elif (np.abs(moments) < 2**53).all() and (moments % 1 == 0).all():
        moments = moments.astype(np.int64)
    return [(first, last) for first, last in moments.tolist()]
