import numpy as np
from numpy.typing import NDArray

from fasttree._core.lookahead.objective import Objective

MAX_CLASSES: int

class TwoLevelSearch:
    groups: NDArray[np.uint8]
    def __init__(
        self,
        objective: Objective,
        rows: NDArray[np.int32],
        columns: NDArray[np.int32],
        responses: NDArray[np.float64],
        weights: NDArray[np.float32],
        n_classes: int,
    ) -> None: ...
    def search(
        self, n_roots: int, impurity_share: float, min_weight: float, simd_level: int
    ) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
