import numpy as np
from numpy.typing import NDArray

from fasttree._core.lookahead.objective import Objective

class ScoredTree:
    def __init__(
        self,
        objective: Objective,
        feature: NDArray[np.int32],
        goes_left: NDArray[np.bool_],
        rows: NDArray[np.int32],
        lower: float,
        upper: float,
    ) -> None: ...
    @property
    def loss(self) -> float: ...
    def child_bounds(self) -> list[tuple[float, float]]: ...
    def pruned(
        self, max_leaves: int, min_share: float = 0
    ) -> tuple[NDArray[np.int32], NDArray[np.uint8], float]: ...
