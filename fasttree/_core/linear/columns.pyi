import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

MAX_TERMS: int

def medians(matrix: FeatureMatrix, rows: NDArray[np.int32]) -> NDArray[np.float64]: ...

class SumColumns:
    def __init__(
        self, matrix: FeatureMatrix, fills: NDArray[np.float64], n_levels: NDArray[np.int32]
    ) -> None: ...
