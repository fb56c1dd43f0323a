"""How rows may be split. Outer folds, inner folds and the stricter test all follow this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory
from fasttree._types import Codes
from fasttree.schema.containers import read_vector


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldRules:
    """By default there are none, and any row may go to either side."""

    groups: Codes | None = None  # each row's, numbered from 0; no group is divided
    is_forward: bool = False  # whether only earlier rows are trained on. Only then do these count:
    times: NDArray[Any] | None = None  # None stands for the rows' own order
    gap: int = 0  # rows that are not trained on, just before the tested ones

    @property
    def n_groups(self) -> int:
        """0 without groups."""
        return 0 if self.groups is None else int(self.groups.max()) + 1


NO_RULES = FoldRules()


def encode_groups(groups: Any, n_rows: int) -> Codes | None:
    """The `groups` argument as codes."""
    if groups is None:
        return None
    groups = in_memory(groups, "keeping groups whole")
    codes = read_vector(groups, "groups", as_levels=True).as_categorical().sorted().cells
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes):,} values, but there are {n_rows:,} rows")
    if codes.min() < 0:
        raise ValueError(f"groups has a missing value at row {codes.argmin()}; each row needs one")
    return renumbered(codes)


def renumbered(codes: Codes) -> Codes:
    """Codes in the same order, with none unused."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
