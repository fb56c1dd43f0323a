from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.criteria.base import Criterion

class TreeRows:
    n_rows: int
    n_table_rows: int
    n_classes: int
    is_regression: bool
    is_weighted: bool
    is_whole: bool
    def __init__(self, criterion: Criterion, n_classes: int, simd_level: int) -> None: ...
    def fill(
        self,
        target: NDArray[Any],
        weights: NDArray[np.float64] | None,
        rows: NDArray[np.int32] | None,
    ) -> None: ...
