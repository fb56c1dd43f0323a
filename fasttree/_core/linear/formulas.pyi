from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fasttree._core.linear.columns import SumColumns
from fasttree._core.rows.tree_rows import TreeRows

class FormulaFitter:
    def __init__(self, columns: SumColumns, rows: TreeRows, max_terms: int) -> None: ...
    def fit(
        self,
        is_split: NDArray[np.bool_],
        n_rows: NDArray[np.intp],
        means: NDArray[np.float64],
        checkpoint: Callable[[], None],
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]: ...
