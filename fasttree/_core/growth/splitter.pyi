from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.growth.node_search import NodeSearch
from fasttree._core.growth.records import Records
from fasttree._core.rows.tree_rows import TreeRows

def small_node_rows(levels_left: int, n_classes: int, simd_level: int) -> int: ...
def root_of(rows: TreeRows, n_columns: int, is_small: bool, seed: int) -> OpenNode: ...

class OpenNode:
    n_rows: int
    is_small: bool
    weight: float
    priority: float
    def drop_histogram(self) -> None: ...

class Splitter:
    records: Records
    n_open: int
    def __init__(
        self, search: NodeSearch, root: OpenNode, limits: Any, small_rows: int | None
    ) -> None: ...
    def load(self, open_node: OpenNode) -> None: ...
    def split_level(self, min_priority: float = ...) -> int: ...
    def last_priorities(self) -> NDArray[np.float64]: ...
    def unload(self) -> list[OpenNode]: ...
    def count_part(self, root: OpenNode, n_parts: int, part: int) -> None: ...
