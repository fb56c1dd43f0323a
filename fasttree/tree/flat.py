"""The fitted tree, as flat read-only arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.predict import Router
from fasttree._core.data.matrix import FeatureMatrix
from fasttree.tree.threads import run_all
from fasttree.tree.tolerances import WEIGHT_TIE

ROWS_PER_STEP = 1 << 16
LEAF = -1  # both children of a leaf
UNDEFINED = -2  # a leaf's feature and threshold, as in scikit-learn


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Nodes in depth-first order, left child first.

    A categorical node owns `level_codes[level_offsets[node]:level_offsets[node + 1]]`: the
    levels that its training rows held, ascending. Any other level goes where missing values go.
    At leaves and categorical nodes, `threshold`, `value_below` and `value_above` are `UNDEFINED`.
    """

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    value_below: NDArray[np.float64]  # the node's highest training value that went left
    value_above: NDArray[np.float64]  # its lowest that went right; NaN if only missing ones did
    missing_go_to_left: NDArray[np.bool_]
    saw_missing: NDArray[np.bool_]  # whether the node's rows had gaps in the split's column
    is_categorical: NDArray[np.bool_]
    impurity: NDArray[np.float64]
    n_node_samples: NDArray[np.intp]
    weighted_n_node_samples: NDArray[np.float64]
    value: NDArray[np.float64]  # (nodes, 1, classes) shares of weight, or (nodes, 1, 1) means
    level_offsets: NDArray[np.intp]
    level_codes: NDArray[np.int32]
    level_goes_left: NDArray[np.bool_]
    # Each categorical feature's levels, by column index, for `left_levels`.
    levels: dict[int, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.setflags(write=False)

    def __reduce__(self) -> tuple[type["Tree"], tuple[Any, ...]]:
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes and {self.n_leaves} leaves>"

    @property
    def node_count(self) -> int:
        return len(self.children_left)

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def max_depth(self) -> int:
        return int(self.depths.max())

    @cached_property
    def depths(self) -> NDArray[np.intp]:
        """Each node's distance from the root."""
        return self._router.depths

    @cached_property
    def heaviest_class(self) -> NDArray[np.intp]:
        """Each node's predicted class, as an index; the first wins a tie."""
        shares = self.value[:, 0, :]
        return (shares >= shares.max(axis=1, keepdims=True) - WEIGHT_TIE).argmax(axis=1)

    def seen_levels(self, node: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The codes of the levels that the node's training rows sent left, and right."""
        owned = slice(self.level_offsets[node], self.level_offsets[node + 1])
        codes, goes_left = self.level_codes[owned], self.level_goes_left[owned]
        return codes[goes_left], codes[~goes_left]

    def left_levels(self, node: int) -> list[Any]:
        """The levels that the node's training rows sent left, sorted; missing is not listed."""
        codes = self.seen_levels(range(self.node_count)[node])[0].tolist()
        if self.levels is None or not codes:
            return codes
        names = self.levels[int(self.feature[node])]
        return [names[code] for code in codes]

    def apply(
        self,
        blocks: Sequence[NDArray[Any]],
        rows: NDArray[np.integer] | None = None,
        n_threads: int = 1,
    ) -> NDArray[np.intp]:
        """The leaf that each row reaches. `blocks` are 2-D arrays that stand side by side."""
        table = FeatureMatrix(blocks)
        if rows is not None:
            rows = np.ascontiguousarray(rows, np.int32)
        n_rows = table.n_rows if rows is None else len(rows)
        leaves = np.zeros(n_rows, np.intp)
        route = partial(self._router.route, table, rows, leaves, ROWS_PER_STEP)
        run_all(route, range(0, n_rows, ROWS_PER_STEP), n_threads)
        return leaves

    @cached_property
    def _router(self) -> Router:
        return Router(self)
