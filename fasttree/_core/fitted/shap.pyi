import numpy as np
from numpy.typing import NDArray

from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import Tree

class TreeExplainer:
    base: NDArray[np.float64]
    def __init__(self, tree: Tree, values: ClassWeights) -> None: ...
    def add(self, X: NDArray[np.float64], sums: NDArray[np.float64], factor: float) -> None: ...
