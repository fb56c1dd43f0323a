from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.growth.records import Records
from fasttree._core.rows.tree_rows import TreeRows

def threshold_of(below: float, above: float) -> float: ...

class Assembly:
    arrays: dict[str, Any]
    def __init__(self, rows: TreeRows, records: list[Records]) -> None: ...
    def place_nodes(self) -> NDArray[np.float64]: ...
    def place_splits(
        self, matrix: FeatureMatrix, wants_priorities: bool
    ) -> NDArray[np.float64]: ...
    def place_terms(self) -> tuple[NDArray[Any], ...]: ...
    def weigh_classes(self) -> tuple[NDArray[np.intp], NDArray[np.uint16], NDArray[np.float64]]: ...
