from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.criteria.base import Criterion
from fasttree._core.search.request import SplitRules

_Floats = NDArray[np.float64]
_Sums = NDArray[np.int64]

def scale_of(
    criterion: Criterion,
    weight: float,
    moments: Sequence[float],
    is_whole: bool,
    inherited: tuple[float, ...] | None = None,
) -> tuple[float, ...]: ...
def class_impurities(criterion: Criterion, weights: _Floats) -> _Floats: ...
def held_lines(sums: _Sums) -> NDArray[np.int32]: ...

class SumSearch:
    def __init__(
        self,
        criterion: Criterion,
        rules: SplitRules,
        n_classes: int,
        n_columns: int,
        is_weighted: bool,
        tests_levels: bool = False,
        simd_level: int | None = None,
    ) -> None: ...
    def begin(
        self,
        histogram: _Sums,
        weight: float,
        impurity: float,
        moments: Sequence[float],
        scale: Sequence[float],
        value_limits: tuple[float, float] = ...,
        seed: int = 0,
        n_rows: int = 0,
        effective_rows: float = 0,
    ) -> None: ...
    def add_bins(self, column: int, histogram: _Sums, ends: _Floats) -> None: ...
    def add_split(self, column: int, left: _Sums) -> None: ...
    def add_levels(self, column: int, histogram: _Sums, is_drawn: bool) -> None: ...
    def open_bounds(self) -> list[tuple[int, float]]: ...
    def unresolved(self) -> tuple[list[int], _Floats] | None: ...
    def add_finer(
        self, numbers: list[int], ranges: _Floats, starts: list[int], sums: _Sums, ends: _Floats
    ) -> None: ...
    def decide(self) -> tuple[float, int, bool, Any] | None: ...
    def decrease(self, gain: float, tree_weight: float) -> float: ...
