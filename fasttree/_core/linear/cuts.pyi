from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.linear.columns import SumColumns
from fasttree._core.rows.tree_rows import TreeRows

class FormulaCuts:
    def __init__(self, columns: SumColumns, rows: TreeRows, max_terms: int) -> None: ...
    def of_all_rows(
        self, columns: NDArray[np.int32], goes_left: NDArray[np.bool_], min_samples_leaf: int
    ) -> tuple[float, float, dict[str, Any], list[float]]: ...
