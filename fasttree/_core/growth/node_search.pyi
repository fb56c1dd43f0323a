from collections.abc import Callable
from typing import Any

from fasttree._core.data.binning import Bins
from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.data.ranks import Ranks
from fasttree._core.rows.tree_rows import TreeRows
from fasttree._core.search.request import SplitRules

class NodeSearch:
    def __init__(
        self,
        rows: TreeRows,
        matrix: FeatureMatrix,
        bins: Bins | None,
        ranks: Ranks | None,
        rules: SplitRules,
        sampling: Any,
        linear: Any,
        simd_level: int,
        checkpoint: Callable[[], None],
    ) -> None: ...
