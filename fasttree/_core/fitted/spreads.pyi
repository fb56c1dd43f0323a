import numpy as np
from numpy.typing import NDArray

def means_and_spreads(
    values: NDArray[np.float64], counts: NDArray[np.bool_] | None = None
) -> NDArray[np.float64]: ...
def node_spreads(
    parents: NDArray[np.intp],
    n_rows: NDArray[np.intp],
    impurity: NDArray[np.float64],
    parent_rows: float,
) -> NDArray[np.float64]: ...
