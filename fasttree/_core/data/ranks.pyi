from collections.abc import Callable

from fasttree._core.data.binning import Bins
from fasttree._core.data.matrix import FeatureMatrix

MAX_RANKED_ROWS: int

class Ranks:
    def __init__(
        self,
        matrix: FeatureMatrix,
        bins: Bins | None,
        simd_level: int,
        checkpoint: Callable[[], None],
    ) -> None: ...
    def fill(self, n_parts: int, part: int) -> None: ...
