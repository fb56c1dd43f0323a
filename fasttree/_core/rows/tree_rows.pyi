from typing import Any

import numpy as np
from numpy.typing import NDArray

class Sample:
    n_rows: int
    min_leaf_weight: float
    def __init__(
        self,
        target: NDArray[Any],
        weights: NDArray[np.float64] | None,
        rows: NDArray[np.int32],
        criterion: str,
        n_classes: int,
        min_leaf: int,
        split_tie: float,
        weight_tie: float,
    ) -> None: ...
