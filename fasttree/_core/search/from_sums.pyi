from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.criteria.base import Criterion
from fasttree._core.search.request import SplitRules

def scale_of(
    criterion: Criterion, weight: float, moments: Sequence[float] = ...
) -> tuple[float, float, float, float]: ...

class SumSearch:
    def __init__(
        self,
        criterion: Criterion,
        rules: SplitRules,
        n_classes: int,
        n_columns: int,
        is_weighted: bool,
        simd_level: int | None = None,
    ) -> None: ...
    @property
    def counts_rows(self) -> bool: ...
    def begin(
        self,
        totals: NDArray[np.int64],
        weight: float,
        impurity: float,
        moments: Sequence[float] = ...,
        scale: Sequence[float] | None = None,
        value_limits: tuple[float, float] = ...,
    ) -> None: ...
    def add_ranges(
        self,
        column: int,
        sums: NDArray[np.int64],
        is_mixed: NDArray[Any],
        missing: NDArray[np.int64] | None = None,
    ) -> None: ...
    def add_levels(self, column: int, codes: ArrayLike, sums: NDArray[np.int64]) -> None: ...
    def unresolved(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...
    def decide(self) -> tuple[float, int, bool, Any] | None: ...
