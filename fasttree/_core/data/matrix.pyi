from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIMD_LEVELS: tuple[str, ...]

class FeatureMatrix:
    n_rows: int
    n_columns: int
    def __init__(
        self, blocks: Iterable[NDArray[Any]], n_levels: NDArray[np.int32] | None = None
    ) -> None: ...
