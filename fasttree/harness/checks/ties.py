"""What ties the rows of a table together, so that shuffled splits would flatter a model."""

import math
from dataclasses import dataclass

import numpy as np

from fasttree._types import Codes, Rows
from fasttree._wording import counted, quoted
from fasttree.harness.checks.duplicates import copy_groups
from fasttree.harness.checks.entities import named_entities, unnamed_entities
from fasttree.harness.checks.near_copies import near_copy_groups
from fasttree.harness.checks.similarity import components
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.target import Target

_MAX_JOINED_SHARE = 0.5  # of the rows in one group, beyond which too little is left to test


@dataclass(frozen=True, eq=False)
class TiedRows:
    """Groups of rows that belong on one side of a split."""

    groups: Codes | None = None
    description: str = ""
    # For a stricter test: entities that cut across the groups or are in doubt, and their name.
    others: tuple[str, Codes] | None = None

    def first_rows(self, target: Target) -> Rows:
        """One row for each group, in the table's order."""
        if self.groups is None:
            return target.all_rows()
        n_rows = len(self.groups)
        first = np.full(int(self.groups.max()) + 1, n_rows)
        np.minimum.at(first, self.groups, np.arange(n_rows))
        return np.sort(first)


def find_ties(features: TypedColumns, target: Target) -> TiedRows:
    """The rows of each entity, and the copies of each row."""
    n_rows = len(target.values)
    # Fewer copies than this move a score by well under its standard error.
    copies = copy_groups(features, max(4, min(0.02 * n_rows, math.sqrt(n_rows) / 2)))
    distinct = TiedRows(copies).first_rows(target)
    entities, doubtful = unnamed_entities(features, target, distinct)
    entities |= named_entities(features, target)
    groups, parts, others = None, [], None

    def keep_together(codes: Codes, description: str) -> bool:
        nonlocal groups
        joined = _joined(groups, codes)
        if joined is not None and (groups is None or joined.max() < groups.max()):
            groups = joined
            parts.append(description)
        return joined is not None

    for index, codes in sorted(entities.items(), key=lambda entry: entry[1].max()):
        name = quoted(features.columns[index].name)
        if not keep_together(codes, f"the rows of each {name}"):
            others = name, codes
    if not entities and (clusters := near_copy_groups(features, target, distinct)) is not None:
        keep_together(clusters, "near copies of a row")
    if copies is not None:
        keep_together(copies, "copies of a row")
    for index, codes in doubtful.items() if not entities else ():
        others = quoted(features.columns[index].name), codes
    if groups is None:
        return TiedRows(others=others)
    n_groups = counted(int(groups.max()) + 1, "group")
    return TiedRows(groups, f"{' and '.join(parts)} kept together ({n_groups})", others)


def _joined(first: Codes | None, second: Codes) -> Codes | None:
    """The smallest groups that divide none of either, unless one would take most of the rows."""
    if first is None:
        return second
    n_first = int(first.max()) + 1
    joined = components(first, n_first + second, n_first + int(second.max()) + 1)[first]
    return joined if np.bincount(joined).max() <= _MAX_JOINED_SHARE * len(joined) else None
