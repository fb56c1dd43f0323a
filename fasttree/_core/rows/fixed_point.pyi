import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def weight_amounts(units: tuple[float, ...], weights: _Floats) -> NDArray[np.int64]: ...
def target_amounts(
    units: tuple[float, ...], targets: _Floats, weights: _Floats | None
) -> NDArray[np.int64]: ...
