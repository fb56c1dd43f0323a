from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

class SumRouter:
    def __init__(self, tree: Any) -> None: ...
    def apply(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32],
        leaves: NDArray[np.intp],
        checkpoint: Callable[[], None],
    ) -> None: ...

class FormulaEvaluator:
    def __init__(self, formulas: Any, fills: NDArray[np.float64] | None) -> None: ...
    def evaluate(
        self, table: FeatureMatrix, rows: NDArray[np.int32], nodes: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...
