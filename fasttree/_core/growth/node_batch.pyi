import numpy as np
from numpy.typing import NDArray

class Batch:
    nodes: NDArray[np.void]
    def close(self, indices: NDArray[np.intp]) -> None: ...
