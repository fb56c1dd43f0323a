import numpy as np
from numpy.typing import NDArray

def node_medians(
    right: NDArray[np.intp],
    leaves: NDArray[np.intp],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    tie: float,
) -> NDArray[np.float64]: ...
