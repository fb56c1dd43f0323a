from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from fasttree._core.growth.node_batch import Batch
from fasttree._core.data.binning import Bins
from fasttree._core.rows.tree_rows import Sample
from fasttree._core.data.matrix import FeatureMatrix

class Splitter:
    def __init__(
        self,
        sample: Sample,
        table: FeatureMatrix,
        bins: Bins | None,
        path: int,
        rules: ModuleType,
        checkpoint: Callable[[], None],
    ) -> None: ...
    def root(self) -> Batch: ...
    def count_root(self, root: Batch, n_parts: int, part: int) -> None: ...
    def search_root(self, root: Batch, fewest_rows: int) -> None: ...
    def descend(
        self, batch: Batch, chosen: NDArray[np.intp], fewest_rows: int, small_rows: int
    ) -> Batch: ...
    def set_aside(self, batch: Batch, index: int) -> None: ...
