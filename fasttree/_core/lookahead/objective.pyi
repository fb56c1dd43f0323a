from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.criteria.base import Criterion

class Objective:
    def __init__(
        self,
        *,
        bins: NDArray[np.uint8],
        n_bins: NDArray[np.uint8],
        is_categorical: NDArray[np.uint8],
        monotonic_cst: NDArray[np.int8],
        target: NDArray[Any],
        weights: NDArray[np.float64],
        n_classes: int,
        costs: NDArray[np.float64] | None,
        criterion: Criterion,
        min_samples_split: float,
        min_samples_leaf: float,
        min_leaf_weight: float,
        min_decrease: float,
        impurity_share: float,
    ) -> None: ...
