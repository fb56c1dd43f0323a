from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

class FormulaEvaluator:
    def __init__(self, formulas: Any, fills: NDArray[np.float64] | None) -> None: ...
    def evaluate(
        self, table: FeatureMatrix, rows: NDArray[np.int32], nodes: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...
