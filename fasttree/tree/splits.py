"""A split as a plain object, for searches that work above the grower."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class GivenSplit:
    """Values up to `threshold` go left, or in a categorical column the codes `left_levels`."""

    feature: int
    threshold: float = np.nan
    missing_go_to_left: bool = False
    left_levels: Sequence[int] | NDArray[np.integer] | None = None
    gain: float = 0.0  # the node's impurity less the weighted mean of its children's
    left: GivenSplit | None = None
    right: GivenSplit | None = None
