import numpy as np
from numpy.typing import NDArray

def shrunk_values(
    parents: NDArray[np.intp],
    depths: NDArray[np.intp],
    weights: NDArray[np.float64],
    offsets: NDArray[np.intp],
    columns: NDArray[np.uint16],
    values: NDArray[np.float64],
    n_columns: int,
    strength: float,
    nodes: NDArray[np.intp],
) -> NDArray[np.float64]: ...
def clip_monotonic(
    right: NDArray[np.intp], directions: NDArray[np.int8], values: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def top_classes(probabilities: NDArray[np.float64], tie: float) -> NDArray[np.intp]: ...
