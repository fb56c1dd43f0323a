"""Finds a column that names who or what each row is about, where one entity has several rows.

Rows of one patient or customer resemble each other. On both sides of a split, they let a model
recognise the entity without learning anything about new ones.
"""

import math
import re
from typing import Any

import numpy as np

from fasttree.harness.tables import cells_of
from fasttree.harness.target import Floats, Target

_MIN_ENTITIES = 10
_MAX_SHARE_OF_ONE = 0.2
_MIN_PAIRS = 20
_MAX_CELLS = 300_000
# Limits on how much two rows of one entity differ, as a share of how much any two rows do.
_MAX_TARGET_DISTANCE_IF_NAMED = 0.7
_MAX_TARGET_DISTANCE = 0.1
_MAX_FEATURE_DISTANCE = 0.25

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(u?u?id|patient|subject|participant|customer|user|speaker|session)"
    r"([\W_]?(id|no|nr|nbr|num|number|code|key|name))?$)|[a-z](Id|ID)$|(?i:^id[\W_])"
)


def entity_column(features: Any, target: Target) -> int | None:
    """The first column whose equal values come with equal targets, as an id's do."""
    n_rows, n_columns = features.shape
    # Two rows of one entity meet in a sample of about the square root of the rows.
    size = min(n_rows, max(1000, 8 * math.isqrt(n_rows)), max(200, _MAX_CELLS // n_columns))
    rows = np.random.default_rng(0).choice(n_rows, size, replace=False)
    cells, values = cells_of(features, rows), target.values[rows].astype(np.float64)
    is_class = target.classes is not None
    values = values if is_class else _ranks(values)
    if not (chance := _distance(values[1:], values[:-1], is_class)):
        return None
    for index, column in enumerate(features.columns):
        own = cells[index]
        known = np.flatnonzero(own >= 0 if column.kind == "categorical" else np.isfinite(own))
        if column.kind == "date" or (own[known] != np.floor(own[known])).any():
            continue
        order = known[np.argsort(own[known])]
        first, second = order[:-1], order[1:]
        is_same = own[first] == own[second]
        sizes = np.diff(np.flatnonzero(np.r_[True, ~is_same, True]))
        is_dominated = sizes.max() > _MAX_SHARE_OF_ONE * len(known)
        if is_same.sum() < _MIN_PAIRS or len(sizes) < _MIN_ENTITIES or is_dominated:
            continue
        pairs = first[is_same], second[is_same]
        within = _distance(values[pairs[0]], values[pairs[1]], is_class) / chance
        if _ID_NAME.search(str(column.name)):
            is_entity = within <= min(
                _MAX_TARGET_DISTANCE_IF_NAMED, 1 - 3 / math.sqrt(len(pairs[0]))
            )
        else:
            # Close values of a measurement have close targets. Close ids do not.
            between = (
                _distance(values[first[~is_same]], values[second[~is_same]], is_class) / chance
            )
            is_entity = (
                within <= _MAX_TARGET_DISTANCE
                and between >= 0.5
                and _other_column_agrees(features, cells, index, pairs)
            )
        if is_entity:
            return index
    return None


def _other_column_agrees(features: Any, cells: Floats, entity: int, pairs: Any) -> bool:
    """An ordinary category that decides the target leaves the other columns free to vary."""
    for index, column in enumerate(features.columns):
        is_level = column.kind == "categorical"
        own = cells[index] if is_level else _ranks(cells[index])
        chance = _distance(own[1:], own[:-1], is_level)
        within = _distance(own[pairs[0]], own[pairs[1]], is_level)
        if index != entity and within < _MAX_FEATURE_DISTANCE * chance:
            return True
    return False


def _ranks(values: Floats) -> Floats:
    return np.searchsorted(np.sort(values), values).astype(np.float64)


def _distance(first: Floats, second: Floats, are_labels: bool) -> float:
    return float(np.mean(first != second if are_labels else np.square(first - second)))
