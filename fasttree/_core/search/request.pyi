from types import ModuleType

import numpy as np
from numpy.typing import NDArray

class SplitRules:
    min_weight_leaf: float
    def __init__(
        self, min_samples_leaf: int, monotonic_cst: NDArray[np.int8] | None, tolerances: ModuleType
    ) -> None: ...
