import numpy as np
from numpy.typing import NDArray

from fasttree._core.growth.node_search import NodeSearch
from fasttree._core.growth.splitter import OpenNode

def threshold_bounds(
    search: NodeSearch,
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.bool_], NDArray[np.float64]]: ...
def subset_bounds(search: NodeSearch) -> NDArray[np.float64]: ...
def value_bounds(search: NodeSearch, open_node: OpenNode, start: int) -> NDArray[np.float64]: ...
