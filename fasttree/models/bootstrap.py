"""Which rows each tree of a forest is grown on."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.bootstrap import (
    count_draws,
    count_weighted_draws,
    counts_by_row,
    hash_rows,
)
from fasttree._core.data.matrix import FeatureMatrix
from fasttree._types import Floats, Rows
from fasttree.models.base import Prepared
from fasttree.schema.capacity import MAX_ROWS
from fasttree.tree.levels import codes_in
from fasttree.tree.threads import run_all

# A heavy row could be in every sample, and so have no out-of-bag score. So it sits out one tree in
# ten; more would cost a weighted rare class some of its recall.
_TURNS = 10
_HEAVY = 1.5  # times the mean weight; a lighter row is missing from a fifth of the samples anyway
_CELLS_PER_STEP = 1 << 22


class BootstrapSamples:
    """Draws from `rows` with replacement, in proportion to `weights`, which are positive there.

    Two with the same `digest` draw the same cells and targets, wherever those are in their tables.
    """

    def __init__(
        self,
        prepared: Prepared,
        rows: Rows,
        weights: Floats | None,
        max_samples: Any,
        n_threads: int,
    ) -> None:
        self._n_rows = len(prepared.target.values)
        hashes = _row_hashes(prepared, rows, n_threads)
        # In the order of their hashes, which is random, and the same however the table is sorted.
        self.pool = _sorted_by(hashes, rows)
        if isinstance(max_samples, float | np.floating):
            max_samples = max(1, int(max_samples * len(rows)))
        self._n_draws = len(rows) if max_samples is None else int(max_samples)
        if self._n_draws > MAX_ROWS:
            raise ValueError(f"max_samples asks for more than {MAX_ROWS:,} rows")
        self._chances: Floats | None = None
        if weights is not None and np.ptp(held := weights[self.pool]):
            held = (held / held.max()).clip(1e-300)
            self._is_heavy = held > _HEAVY * held.mean()
            self._chances = np.where(self._is_heavy, held * _TURNS / (_TURNS - 1), held)
        digest = hashlib.sha256(hashes[self.pool].data)
        digest.update(b"" if self._chances is None else self._chances.data)
        self.digest = f"{self._n_draws} of {digest.hexdigest()}"

    def counts(self, index: int, seed: int) -> Floats:
        """How often each row of the table is drawn for the tree with this index and seed."""
        if self._chances is None:
            counts = count_draws(len(self.pool), self._n_draws, seed)
        else:
            chances, turn = self._chances.copy(), slice(index % _TURNS, None, _TURNS)
            chances[turn][self._is_heavy[turn]] = 0
            counts = count_weighted_draws(chances, self._n_draws, seed)
        return counts_by_row(counts, self.pool, self._n_rows)


def _sorted_by(hashes: NDArray[np.uint64], rows: Rows) -> NDArray[np.int32]:
    """Sorting the rows by half of each hash is fast, and leaves the full sort little to do."""
    keys = hashes[rows] >> np.uint64(32) << np.uint64(32) | rows.astype(np.uint64)
    keys.sort()
    nearly_sorted = keys.astype(np.int32)
    return nearly_sorted[hashes[nearly_sorted].argsort(kind="stable")]


def _row_hashes(prepared: Prepared, rows: Rows, n_threads: int) -> NDArray[np.uint64]:
    """Levels and classes are numbered among those of `rows`, so no other row changes a hash."""
    blocks: Sequence[NDArray[Any]] = prepared.table.features.blocks
    n_levels, target = prepared.table.columns.n_levels, prepared.target.values
    if len(rows) < len(target):
        columns = [column for block in blocks for column in block.T]
        for index, counts in prepared.table.level_counts(rows).items():
            if not counts.all():
                columns[index] = _renumbered(columns[index], counts)
                blocks = [column[:, np.newaxis] for column in columns]
        if not prepared.target.is_regression:
            target = _renumbered(
                target, np.bincount(target[rows], minlength=prepared.target.n_classes)
            )
    table = FeatureMatrix([*blocks, target[:, np.newaxis]], np.append(n_levels, np.int32(0)))
    hashes, step = np.ones(table.n_rows, np.uint64), _CELLS_PER_STEP // table.n_columns + 1

    def fill(start: int) -> None:
        hash_rows(table, start, hashes[start : start + step])

    run_all(fill, range(0, table.n_rows, step), n_threads)
    return hashes


def _renumbered(codes: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.int32]:
    """Without gaps for the codes that have no count. A missing value is NaN or -1."""
    ranks = np.append((counts > 0).cumsum() - 1, -1).astype(np.int32)
    return ranks.take(codes_in(codes))
