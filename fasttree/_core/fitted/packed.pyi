from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.tree.class_weights import ClassWeights

class PackedTree:
    node_count: int
    n_values: int
    keeps_inner: bool
    def __init__(
        self,
        stored: dict[str, NDArray[Any]],
        values: NDArray[np.float64] | ClassWeights | None = None,
        keeps_inner: bool = False,
    ) -> None: ...
    def leaf_nodes(self) -> NDArray[np.intp]: ...
    def nodes_of(self, leaves: NDArray[np.intp]) -> NDArray[np.intp]: ...
