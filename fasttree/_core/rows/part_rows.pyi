from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.criteria.base import Criterion

_Floats = NDArray[np.float64]
_Numbers = NDArray[np.int64]

class PartRows:
    def __init__(
        self,
        rows: NDArray[np.int32],
        bounds: _Numbers,
        target: NDArray[Any],
        weights: NDArray[Any] | None,
        n_classes: int,
    ) -> None: ...
    def class_weights(self, numbers: _Numbers, wants_squares: bool) -> tuple[_Floats, _Floats]: ...
    def moments(
        self, numbers: _Numbers, criterion: Criterion
    ) -> tuple[_Floats, _Floats, _Floats]: ...
