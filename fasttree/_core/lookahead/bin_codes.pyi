import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

def find_bins(
    matrix: FeatureMatrix,
    columns: NDArray[np.int32],
    edges: NDArray[np.float64],
    rows: NDArray[np.int32],
    bins: NDArray[np.uint8],
) -> None: ...
