from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.fitted.packed import PackedTree

class Predictor:
    factor: float
    used_columns: list[int]
    def __init__(self, trees: Iterable[PackedTree], simd_level: int) -> None: ...
    def apply(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32] | None,
        start: int,
        leaves: NDArray[np.intp],
        checkpoint: Callable[[], None],
        by_leaf: NDArray[np.intp] | None = None,
    ) -> None: ...
    def add(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32] | None,
        start: int,
        sums: NDArray[np.float64],
        checkpoint: Callable[[], None],
    ) -> None: ...
    def add_apart(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32] | None,
        start: int,
        sums: NDArray[np.float64],
        checkpoint: Callable[[], None],
    ) -> None: ...
    def add_tree(
        self,
        index: int,
        table: FeatureMatrix,
        rows: NDArray[np.int32],
        sums: NDArray[np.float64],
        checkpoint: Callable[[], None],
    ) -> None: ...
