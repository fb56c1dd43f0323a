from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.criteria.base import Criterion

class TreeRows:
    n_rows: int
    n_table_rows: int
    n_classes: int
    def __init__(
        self,
        target: NDArray[Any],
        weights: NDArray[np.float64] | None,
        rows: NDArray[np.int32] | None,
        criterion: Criterion,
        n_classes: int,
    ) -> None: ...
