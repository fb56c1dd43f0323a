import numpy as np
from numpy.typing import NDArray

from fasttree.tree.class_weights import ClassWeights

class LeafValues:
    def __init__(
        self,
        is_split: NDArray[np.bool_],
        totals: NDArray[np.float64],
        values: NDArray[np.float64] | ClassWeights,
    ) -> None: ...
    def add(
        self,
        leaves: NDArray[np.intp],
        sums: NDArray[np.float64],
        factor: float,
        rows: NDArray[np.int32] | None = None,
    ) -> None: ...

def top_classes(probabilities: NDArray[np.float64], tie: float) -> NDArray[np.intp]: ...
