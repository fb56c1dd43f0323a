from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.fitted.packed import PackedTree

class SumTree:
    packed: PackedTree
    fills: NDArray[np.float64]
    sums: Any
    slopes: Any
    def __init__(self, packed: PackedTree, fills: Any, sums: Any, slopes: Any) -> None: ...

class SumPredictor:
    factor: float
    used_columns: list[int]
    def __init__(self, trees: Iterable[SumTree]) -> None: ...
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
    def stops(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32],
        sizes: NDArray[np.intp],
        min_sizes: NDArray[np.intp],
        checkpoint: Callable[[], None],
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
