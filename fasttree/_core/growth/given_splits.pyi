import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.growth.splitter import OpenNode, Splitter

def best_of_each_column(
    splitter: Splitter, open_node: OpenNode
) -> list[tuple[float, int, float, float, bool, NDArray[np.int32] | None]]: ...
def split_as_given(
    splitter: Splitter,
    open_node: OpenNode,
    column: int,
    threshold: float,
    missing_go_to_left: bool,
    left_levels: ArrayLike | None,
) -> tuple[OpenNode | None, OpenNode | None]: ...
def make_leaf(splitter: Splitter, open_node: OpenNode) -> None: ...
