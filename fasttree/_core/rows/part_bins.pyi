from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

N_KEYS: int

def keys_of(values: _Floats, center: float) -> NDArray[np.intp]: ...
def find_bins(
    values: NDArray[Any],
    center: float,
    bin_of_key: NDArray[np.uint8],
    missing_bin: int,
    bins: NDArray[np.uint8],
) -> tuple[_Floats, _Floats]: ...
