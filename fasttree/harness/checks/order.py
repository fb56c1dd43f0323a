"""Finds whether rows follow time, or resemble the rows around them.

A model can then look a row's target up from its neighbours, without learning anything that holds
elsewhere. That takes a target and a column that both change slowly.
"""

import math
import re
from enum import Enum, auto
from typing import Any

import numpy as np

from fasttree._arrays import is_ascending, sample_rows
from fasttree._types import Floats, Rows
from fasttree.harness.checks.similarity import group_means, standard_ranks, standardised
from fasttree.partitioned.cells import TypedColumns, cells_of
from fasttree.schema.target import Target
from fasttree.schema.vectors import sample_of
from fasttree.splits.assignment import strata_of

_MIN_ROWS = 20
_WINDOW, _MAX_WINDOWS = 16, 4000  # stretches of rows, in which a faint slow part shows
_SAMPLED_CELLS = 100_000
_MIN_PAIRS, _MAX_PAIRS = 300, 3000
_FAR_SHARE = 1 / 20  # of the rows: a series has wandered that far on, and a sorted table has not
_MIN_WANDERING = 0.05  # the correlation that is lost over that distance
_SMOOTH = 0.75  # the correlation of neighbours from which a jump in a column is plain to see
_FEW_VALUES = 12
_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)
_CLOCK = re.compile(r"time|date|day|week|month|year|epoch|^ts?$", re.IGNORECASE)
# Numbers under such a name are times if they are as large as 190001, a year and a month.
_STAMP, _MIN_STAMP = re.compile(r"time|date|epoch|(^|_)(ts|at)$", re.IGNORECASE), 190_001
_MAX_MOMENT_SHARE = 0.8  # of the rows; more leaves too few to train on or to test


class Neighbours(Enum):
    UNRELATED = auto()
    ALIKE = auto()
    ALIKE_IN_CLASS = auto()  # the table is sorted by class, and each class is a series of its own


def time_column(features: TypedColumns, target: Target, rows: Rows) -> tuple[int, Floats] | None:
    """The date column that the rows are in order of, or else one that the target moves with.

    Its cells come too, with the missing ones as the earliest. Only `rows` are judged.
    """
    found = None
    for index, column in enumerate(features.columns if len(target.values) >= _MIN_ROWS else ()):
        is_stamp = column.kind == "numeric" and _STAMP.search(str(column.name))
        if not (is_stamp or column.kind == "date"):
            continue
        cells = features.column(index)
        is_known = np.isfinite(cells)
        known = cells[is_known]
        if 2 * len(known) <= len(cells) or (is_stamp and known.min() < _MIN_STAMP):
            continue
        if (known == np.median(np.asarray(sample_of(known)))).mean() > _MAX_MOMENT_SHARE:
            continue
        times = np.where(is_known, cells, -np.inf)
        if is_ascending(known) or is_ascending(known[::-1]):
            return index, times
        if found is None and not _BIRTH.search(str(column.name)):
            # Shuffled first, or the rows of one day would show the order of the file.
            rng, size = np.random.default_rng(0), _WINDOW * _MAX_WINDOWS
            shuffled = rng.permutation(rows) if len(rows) <= size else sample_rows(rows, size, rng)
            in_order = shuffled[np.argsort(times[shuffled], kind="stable")]
            found = (index, times) if _changes_slowly(target.values[in_order]) else None
    return found


def find_neighbours(features: TypedColumns, target: Target, rows: Rows) -> Neighbours:
    """Whether these rows resemble those beside them, beyond what sorting the table explains."""
    values, n_rows = target.values[rows], len(rows)
    if not _changes_slowly(values):
        return Neighbours.UNRELATED
    far = max(4, int(_FAR_SHARE * n_rows))
    n_pairs = int(np.clip(_SAMPLED_CELLS // features.shape[1], _MIN_PAIRS, _MAX_PAIRS))
    first = np.random.default_rng(0).choice(n_rows - far, min(n_pairs, n_rows - far), replace=False)
    changes = np.flatnonzero(values[1:] != values[:-1])
    is_by_class = target.classes is not None and len(changes) < 2 * len(target.classes)
    changes = np.asarray(changes[: _MIN_PAIRS * is_by_class])
    first = np.sort(first)
    places = np.concatenate([first, first + 1, first + far, changes, changes + 1])
    cells, values = cells_of(features, rows[places]), values[places]
    ranks = np.array([standard_ranks(column) for column in cells])

    def correlations(scores: Floats, step: int) -> Floats:
        """Of the first rows with their next (1) or far (2) rows."""
        others = scores[:, step * len(first) : (step + 1) * len(first)]
        distances = np.square(scores[:, : len(first)] - others).mean(axis=1)
        return np.where(scores.any(axis=1), 1 - distances / 2, 0)

    # Sorting by the target leaves the rest of each column in no order.
    strata = strata_of(values)
    rest = np.array([standardised(each - group_means(each, strata)[strata]) for each in ranks])
    chance = math.sqrt(2 * math.log(1000 * len(cells)) / len(first))
    near = correlations(rest, 1)
    are_few = np.array([len(np.unique(column)) <= _FEW_VALUES for column in cells])
    if is_by_class:  # a column of few values is then just a further key of the sorting
        near[are_few] = 0
    is_exact = is_by_class and len(changes) < len(target.labels)
    if near.max() < max(chance, _SMOOTH * is_exact):
        return Neighbours.UNRELATED
    is_same = cells[:, : len(first)] == cells[:, len(first) : 2 * len(first)]
    if are_few.all() and not is_same.all(axis=0).any():
        return Neighbours.UNRELATED  # a list of combinations; a series of levels would repeat some

    keys = [i for i, column in enumerate(cells) if _is_sorted(column[: 2 * len(first)], first)]
    is_by_target = _is_sorted(values[: 2 * len(first)], first)
    clocks = (
        _CLOCK.search(str(features.columns[i].name)) or _counts(cells[i], first) for i in keys
    )
    if (keys or is_by_target) and not any(clocks):
        scores = np.delete(rest, keys, axis=0)
        scores = scores if is_by_class else np.vstack([scores, standard_ranks(values)])
        wandering = correlations(scores, 1) - correlations(scores, 2)
        noise = chance * math.sqrt(2) * (1 - correlations(scores, 2)).clip(0, 1)
        if (wandering < np.maximum(noise, _MIN_WANDERING)).all():
            return Neighbours.UNRELATED

    if is_by_class:
        # A series runs on through a change of class. In a sorted table each class starts afresh.
        ends = ranks[near > _SMOOTH, 3 * len(first) :].reshape(-1, 2, len(changes))
        if ends.size:
            step = 2 * (1 - correlations(ranks, 1)[near > _SMOOTH].mean())
            if np.square(ends[:, 0] - ends[:, 1]).mean() < math.sqrt(2 * step) + 1e-3:
                return Neighbours.ALIKE
        return Neighbours.ALIKE_IN_CLASS
    return Neighbours.ALIKE


def _changes_slowly(values: Any) -> bool:
    """Whether neighbours, or the values of a window, are alike by three standard errors."""
    if len(values) < _MIN_ROWS:
        return False
    n_windows = len(values) // _WINDOW
    starts = np.arange(0, n_windows, n_windows // _MAX_WINDOWS + 1) * _WINDOW
    windows = values[np.add.outer(starts, np.arange(_WINDOW)).ravel()]
    scores = standard_ranks(windows).reshape(-1, _WINDOW)
    neighbours = scores[:, 1:] * scores[:, :-1]
    sums = np.square(scores.sum(axis=1)) - np.square(scores).sum(axis=1)  # of all pairs, twice
    return bool(
        neighbours.sum() > 3 * math.sqrt(neighbours.size)
        or sums.sum() > 3 * math.sqrt(2 * _WINDOW * neighbours.size)
    )


def _is_sorted(pairs: Any, first: Rows) -> bool:
    """`pairs` holds the cells of the rows `first`, and then those of the rows after them."""
    cells = pairs.reshape(2, len(first)).T.ravel().astype(np.float64)
    with np.errstate(invalid="ignore"):
        steps = np.diff(cells[~np.isnan(cells)])
    return bool(steps.any() and not ((steps > 0).any() and (steps < 0).any()))


def _counts(cells: Floats, first: Rows) -> bool:
    """Whether a sorted column moves by one step each time, as a row number or a clock does."""
    with np.errstate(invalid="ignore"):
        steps = cells[len(first) : 2 * len(first)] - cells[: len(first)]
    steps = steps[steps != 0]
    return len(steps) >= _MIN_ROWS and bool(np.isclose(steps, np.median(steps)).mean() > 0.9)
