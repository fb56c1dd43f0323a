"""Which rows each tree of an oblique forest leaves out: the tenths of them take turns."""

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Floats, Rows
from fasttree.schema.target import Target

N_TURNS = 10
TREES_PER_TURN = 2  # in a row, since it takes two to tell a tree's own noise from the forest's
_MAX_GROUP_SHARE = 1 / 20  # of the rows; a tree would miss a larger group too much


class Tenths:
    """Of `rows`, which may repeat. Each holds a like share of every class, or else whole groups."""

    def __init__(self, rows: Rows, target: Target, groups: Codes | None, seed: int) -> None:
        self._rows, self._n_rows = rows.astype(np.int32), len(target.values)
        self.n_distinct = int(np.count_nonzero(np.bincount(rows)))
        rng = np.random.default_rng(seed)
        sizes = None if groups is None else np.bincount(groups[rows])
        self.parts_groups = sizes is not None and sizes.max() > _MAX_GROUP_SHARE * len(rows)
        if groups is None or sizes is None or self.parts_groups:
            self._turns = _turns_of_rows(rows, target, rng)[rows]
        else:
            self._turns = _turns_of_groups(sizes, rng)[groups[rows]]

    @staticmethod
    def turn_of(index: int) -> int:
        return index // TREES_PER_TURN % N_TURNS

    def taken(self, index: int) -> NDArray[np.int32]:
        """The rows that the tree with this index is grown on."""
        return self._rows.compress(self._turns != self.turn_of(index))

    def left_out(self, index: int) -> Rows:
        return self._rows.compress(self._turns == self.turn_of(index)).astype(np.intp)

    def counts(self, index: int, seed: int) -> Floats:
        return np.bincount(self.taken(index), minlength=self._n_rows).astype(float)


def _turns_of_rows(rows: Rows, target: Target, rng: np.random.Generator) -> NDArray[np.int8]:
    """By row of the table. A lone row has no turn, since a tree needs one."""
    turns = np.full(len(target.values), -1, np.int8)
    turns[rows] = 0
    shuffled = rng.permutation(np.flatnonzero(turns == 0))
    if not target.is_regression:
        shuffled = shuffled[target.values[shuffled].astype(np.uint16).argsort(kind="stable")]
    turns[shuffled] = np.arange(len(shuffled)) % N_TURNS if len(shuffled) > 1 else -1
    return turns


def _turns_of_groups(sizes: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.int8]:
    turns, shuffled = np.zeros(len(sizes), np.int8), rng.permutation(np.flatnonzero(sizes))
    turns[shuffled] = (sizes[shuffled].cumsum() - 1) * N_TURNS // sizes.sum()
    return turns
