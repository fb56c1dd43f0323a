"""Finds columns that name who or what each row is about, where one entity has several rows.

Rows of one patient or customer resemble each other. On both sides of a split, they let a model
recognise the entity without learning anything about new ones.
"""

import math
import re
from functools import cache

import numpy as np
from numpy.random import default_rng

from fasttree._arrays import in_memory, sample_rows
from fasttree._types import Codes, Floats, Rows
from fasttree._wording import quoted
from fasttree.harness.checks.similarity import (
    chance_resemblance,
    group_means,
    resemblance,
    standard_ranks,
    standardised,
)
from fasttree.partitioned.cells import TypedColumns, cells_of, tied_by
from fasttree.schema.coding import factorize
from fasttree.schema.target import Target

_SUFFIX = r"([\W_]?(id|no|nr|nbr|num|number|code|key|name|ref|#))?$"
_BEING = re.compile(
    r"(^|[\W_])(pid|mrn|pt|patient|subj(ect)?|participant|respondent|person|individual|employee"
    r"|student|player|speaker|writer|author|donor|animal)" + _SUFFIX,
    re.IGNORECASE,
)
_OTHER_ID = re.compile(
    r"(?i:(^|[\W_])([gu]?u?id|cust(omer)?|client|member|user|household|account|session|device)"
    rf"{_SUFFIX})|[a-z](Id|ID)$|(?i:^id[\W_])"
)
_KIND = re.compile(r"categor|type|class|status|kind", re.IGNORECASE)  # as in "category_id"
# A column with fewer values, or with a commoner one, is a category whatever its name.
_MIN_BEINGS, _MAX_NAMED_SHARE = 4, 0.5
_MIN_ENTITIES, _MAX_UNNAMED_SHARE = 10, 0.2
_MANY_ENTITIES = 20  # needed where the evidence is weaker
_MIN_REPEATS = 20
_MAX_CELLS = 500_000
_MAX_ROWS = 2_000_000  # in which a named column is judged
# Without the name, a category that matters looks much the same. So an entity's rows must be nearly
# alike in the target, and either be few or be alike in another column; or somewhat alike in the
# target, and alike in most columns. Somewhat alike in the target and in a column leaves a doubt.
_NEARLY_ALIKE, _SOMEWHAT_ALIKE, _ALIKE_IN_COLUMN = 0.8, 0.25, 0.75

Entities = dict[int, Codes]  # by a column's index, each row's entity


def named_entities(features: TypedColumns, target: Target) -> Entities:
    """Each row's entity, for the columns that are named as ids are and bear on the target."""
    found = {}
    sample = cache(lambda: _sample(target.all_rows(), _MAX_ROWS))
    scores = cache(lambda: standard_ranks(target.values[sample()]))
    for index, column in enumerate(features.columns):
        name = str(column.name)
        is_id = _OTHER_ID.search(name) and not _KIND.search(name)
        if column.kind == "date" or not (is_id or _BEING.search(name)):
            continue
        fewest = _MIN_BEINGS if _BEING.search(name) else _MIN_ENTITIES
        rows = sample()
        codes = _codes(features.column(index)[rows])
        sizes = np.bincount(codes)
        n_entities = int(np.count_nonzero(sizes))
        if not fewest <= n_entities < len(rows) or sizes.max() > _MAX_NAMED_SHARE * len(rows):
            continue
        if resemblance(scores(), codes) > 2 * chance_resemblance(len(rows), n_entities):
            found[index] = entity_codes(features, index)
    return found


def unnamed_entities(
    features: TypedColumns, target: Target, rows: Rows
) -> tuple[Entities, Entities]:
    """The column that surely acts as an id among these rows, and else one that may."""
    doubtful: Entities = {}
    # Two rows of one entity meet in a sample of about the square root of the rows.
    size = min(max(1000, 12 * math.isqrt(len(rows))), max(200, _MAX_CELLS // features.shape[1]))
    rows = _sample(rows, size)
    cells, scores = cells_of(features, rows), standard_ranks(target.values[rows])
    ordered = np.sort(cells, axis=1)
    n_repeats = np.count_nonzero(ordered[:, 1:] == ordered[:, :-1], axis=1)
    has_repeats = (n_repeats >= _MIN_REPEATS) & (len(rows) - n_repeats >= _MIN_ENTITIES)
    column_scores = cache(lambda index: standard_ranks(cells[index]))
    for index in sorted(np.flatnonzero(has_repeats).tolist(), key=lambda i: -n_repeats[i]):
        kind, own = features.columns[index].kind, cells[index]
        known = np.flatnonzero(own >= 0 if kind == "categorical" else ~np.isnan(own))
        _, codes, sizes = np.unique(own[known], return_inverse=True, return_counts=True)
        if kind == "date" or np.count_nonzero(sizes > 1) < _MIN_ENTITIES:
            continue
        if sizes.max() > _MAX_UNNAMED_SHARE * len(known):
            continue
        is_repeated = sizes[codes] > 1
        known, codes = known[is_repeated], np.unique(codes[is_repeated], return_inverse=True)[1]
        own_scores = standardised(scores[known])
        alike = resemblance(own_scores, codes)
        if alike < max(_SOMEWHAT_ALIKE, 4 * chance_resemblance(len(codes), int(codes.max()) + 1)):
            continue
        if _is_smooth(group_means(own_scores, codes), alike):
            continue
        others = [i for i in np.flatnonzero(ordered[:, 0] != ordered[:, -1]) if i != index]
        in_others = np.array(
            [resemblance(standardised(column_scores(other)[known]), codes) for other in others]
        )
        n_alike = np.count_nonzero(in_others > _ALIKE_IN_COLUMN)
        is_sure = n_alike >= max(2, 0.8 * len(others))
        if not (is_sure or alike >= _NEARLY_ALIKE or (in_others > _SOMEWHAT_ALIKE).any()):
            continue
        entities = entity_codes(features, index)
        sizes = np.bincount(entities)
        if 2 * np.count_nonzero(sizes == 1) >= len(entities):
            continue
        are_few_each = len(sizes) >= max(_MANY_ENTITIES, sizes.mean())
        if is_sure or (alike >= _NEARLY_ALIKE and (n_alike or are_few_each)):
            return {index: entities}, {}
        is_code = len(sizes) >= _MANY_ENTITIES and not np.nansum(own - np.floor(own))
        if is_code and not doubtful and (in_others > _SOMEWHAT_ALIKE).any():
            doubtful = {index: entities}
    return {}, doubtful


def entity_codes(features: TypedColumns, index: int) -> Codes:
    purpose = tied_by(f"the rows of each {quoted(features.columns[index].name)}")
    return _codes(in_memory(features.column(index), purpose))


def _codes(cells: Floats) -> Codes:
    """Each row without an id is an entity of its own."""
    cells = cells + 0.0
    codes = factorize(cells)[1]
    missing = np.flatnonzero(np.isnan(cells))
    codes[missing] = -1 - np.arange(len(missing))
    return factorize(codes)[1] if len(missing) else codes


def _is_smooth(means: Floats, variance: float) -> bool:
    """Close values of a measurement have close targets. Close ids do not."""
    centred = means - means.mean()
    return bool(np.mean(centred[1:] * centred[:-1]) > variance / 2)


def _sample(rows: Rows, size: int) -> Rows:
    if size == _MAX_ROWS < len(rows) / 2:  # to draw so many without repeats, NumPy lists all rows
        return rows[np.unique(default_rng(0).integers(len(rows), size=size))]
    return np.asarray(rows) if len(rows) <= size else sample_rows(rows, size, default_rng(0))
