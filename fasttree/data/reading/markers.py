"""Numbers such as -200 and 9999 that a file writes in place of a missing value."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.file_column import FileColumn
from fasttree.data.vectors import sample_of
from fasttree.data.wording import listed

_NINES = re.compile(r"-?99+\d?(?:\.9+)?")
_ENOUGH_VALUES = 10  # fewer do not show where a column's values lie


def check_target(target: FileColumn) -> None:
    """A regression would take a marker for the value to predict."""
    if (marker := marker_of(target.cells)) is not None:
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
        if gap > spread * (1 if repeats and (is_nines or value < 0) else 10):
            return text
        if repeats and value < 0 <= rest[0] and gap > 10 * np.median(np.diff(rest)):
            return text  # the only negative value
    return None


def _refusal(marker: str, names: list[str]) -> ValueError:
    return ValueError(
        f"{marker} lies far from all other values of {listed(names, 3)}, like a marker of a "
        f"missing value; add --missing {marker}, or --force if it is a real value"
    )
