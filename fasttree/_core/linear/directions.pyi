import numpy as np
from numpy.typing import NDArray

from fasttree._core.linear.columns import SumColumns
from fasttree._core.rows.tree_rows import TreeRows

class Directions:
    def __init__(self, columns: SumColumns, rows: TreeRows, max_terms: int) -> None: ...
    def of_all_rows(
        self, columns: NDArray[np.int32], goes_left: NDArray[np.bool_]
    ) -> list[tuple[list[tuple[int, int, float, float]], float]]: ...
