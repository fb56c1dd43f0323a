import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree.tree.flat import Tree

class Router:
    depths: NDArray[np.intp]
    def __init__(self, tree: Tree) -> None: ...
    def route(
        self,
        table: FeatureMatrix,
        rows: NDArray[np.int32] | None,
        out: NDArray[np.intp],
        n: int,
        start: int,
    ) -> None: ...
