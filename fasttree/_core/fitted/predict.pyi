from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

def reads_float32(table: FeatureMatrix) -> bool: ...

class TreePredictor:
    is_float32: bool
    n_nodes: int
    def __init__(self, stored: dict[str, NDArray[Any]], is_float32: bool) -> None: ...
    def apply(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32] | None,
        start: int,
        leaves: NDArray[np.intp],
    ) -> None: ...
