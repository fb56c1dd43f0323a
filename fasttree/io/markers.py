"""Numbers such as -200 and 9999 that a file writes in place of a missing value."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import listed, option
from fasttree.schema.file_column import FileColumn
from fasttree.schema.target import Task
from fasttree.schema.vectors import sample_of

_NINES = re.compile(r"-?99+\d?(?:\.9+)?|-999+\.\d+")
_ENOUGH_VALUES = 10  # fewer do not show where a column's values lie
# In ranges of the other values, by whether a value is all nines, and negative. 999 may be a price.
_WIDE_GAP = {(True, True): 0.25, (True, False): 2, (False, True): 1, (False, False): 10}


def check_target(target: FileColumn, task: Task) -> None:
    """A model would take a marker for the value to predict."""
    find = marker_of if task == "regression" else _marker_among_classes
    if target.kind == "numeric" and (marker := find(target.cells)) is not None:
        raise _refusal(marker, [target.name])


def check_features(columns: Iterable[FileColumn]) -> None:
    """A tree splits a marker off as it does a missing value, so it takes several to be sure."""
    names = defaultdict(list)
    for column in columns:
        if column.kind == "numeric" and ((cells := sample_of(column.cells)) < -1).any():
            names[marker_of(cells)].append(column.name)
    for marker, found in names.items():
        if marker and len(found) > 2 and float(marker) < -1:
            raise _refusal(marker, found)


def marker_of(cells: NDArray[Any]) -> str | None:
    """The lowest or highest value, if it is a round one that a wide gap parts from the others."""
    values, counts = np.unique(cells[np.abs(cells) < np.float64(1e300)], return_counts=True)
    if len(values) <= _ENOUGH_VALUES:
        return None
    values = values.astype(np.float64)
    for end, rest in (0, values[1:]), (-1, values[:-1]):
        value, repeats = values[end], counts[end] > 1
        text = str(cells.dtype.type(value)).removesuffix(".0")
        is_nines = bool(_NINES.fullmatch(text))
        if not value or not (is_nines or (repeats and value.is_integer())):
            continue
        gap, spread = abs(value - rest[end]), rest[-1] - rest[0]
        if gap > spread * (_WIDE_GAP[is_nines, bool(value < 0)] if repeats else 10):
            return text
        is_apart = is_nines or gap > 10 * np.median(np.diff(rest))
        if repeats and value < 0 <= rest[0] and is_apart:
            return text  # the only negative value
    return None


def _marker_among_classes(cells: NDArray[Any]) -> str | None:
    """Nobody numbers classes 1, 2 and -999."""
    negatives = np.unique(cells[cells < 0])
    text = str(negatives[0]).removesuffix(".0") if len(negatives) == 1 else ""
    return text if _NINES.fullmatch(text) else None


def _refusal(marker: str, names: list[str]) -> ValueError:
    return ValueError(
        f"{marker} stands apart from all other values of {listed(names, 3)}, like a marker of a "
        f"missing value; add {option('missing', marker)}, or {option('force', True)} if it is a "
        "real value"
    )
