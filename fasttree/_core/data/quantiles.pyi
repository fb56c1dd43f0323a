import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

def column_quantiles(
    matrix: FeatureMatrix, rows: NDArray[np.int32], levels: NDArray[np.float64], simd_level: int
) -> tuple[NDArray[np.float64], NDArray[np.int32]]: ...
