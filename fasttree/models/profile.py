"""What a model remembers of its training columns, so that drift can be seen. It holds no row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.quantiles import column_quantiles
from fasttree._types import Floats, Rows
from fasttree.tree.tables import OpenTable
from fasttree.tree.training import SAMPLED_ROWS, spread_rows

# The tails show a changed unit in a column that is mostly 0. Part of the model file's format.
LEVELS = np.array([0, 1, *range(5, 100, 5), 99, 100]) / 100
# A lone tree's sample is this share of the rows, so that sorting it is little beside growing.
_SAMPLE_SHARE = 1 / 16
_MIN_SAMPLE_ROWS = 400


class Profile(NamedTuple):
    """Of each column in a sample. A categorical one is taken as its codes, so that each level of a
    twentieth of the rows or more is among its quantiles.
    """

    n_rows: int  # of the table
    n_sampled: int
    quantiles: Floats  # by column, at `LEVELS`; NaN if it has no value
    counts: NDArray[np.int32]  # by column, as `column_quantiles` gives them

    def of_columns(self, indexes: list[int]) -> "Profile":
        return self._replace(quantiles=self.quantiles[indexes], counts=self.counts[indexes])

    @property
    def n_below(self) -> NDArray[np.int32]:
        return self.counts[:, :-2:2]

    @property
    def n_up_to(self) -> NDArray[np.int32]:
        return self.counts[:, 1:-2:2]

    @property
    def n_present(self) -> NDArray[np.int32]:
        return self.counts[:, -2]

    @property
    def n_alone(self) -> NDArray[np.int32]:
        """How many of the sampled rows have a level that no other has."""
        return self.counts[:, -1]


def training_profile(
    table: OpenTable, rows: Rows | None, weights: Floats | None, is_lone_tree: bool
) -> Profile:
    """Of the rows that have a weight, each counted once."""
    if weights is not None:
        rows = np.flatnonzero(weights) if rows is None else rows[weights[rows] > 0]
    n_rows = table.n_rows if rows is None else len(rows)
    size = max(int(n_rows * _SAMPLE_SHARE), _MIN_SAMPLE_ROWS) if is_lone_tree else n_rows
    size = min(size, SAMPLED_ROWS)
    sample: Any = np.arange(n_rows) if n_rows <= size else spread_rows(n_rows, size)
    sample = sample if rows is None else rows[sample]
    local, sample = table.at_hand(sample)
    matrix, simd_level = local.training.matrix, local.training.config.simd_level
    found = column_quantiles(matrix, sample.astype(np.int32, copy=False), LEVELS, simd_level)
    return Profile(n_rows, len(sample), *found)
