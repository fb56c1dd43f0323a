"""Which rows each tree of a forest is grown on."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import dealt, in_memory, is_on_workers, per_row, positions, scattered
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
from fasttree.tree.levels import LevelCounts, codes_in
from fasttree.tree.tables import LocalTable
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
        self._n_rows, self._ranks = len(prepared.target.values), None
        is_even = weights is None or not np.ptp(weights[rows])
        rows = rows if is_even else in_memory(rows, "drawing weighted samples for a forest")
        hashes = _row_hashes(prepared, rows, n_threads)[rows]
        # In the order of their hashes, which is random, and the same however the table is sorted.
        if is_on_workers(rows):
            self.pool = hashes.merged(_by_key, hashes, rows)[1]
            self._ranks = hashes.merged(_by_key, self.pool, positions(self.pool), by_row=True)
            self._table = prepared.target.all_rows()
        else:
            self.pool = _by_key(hashes, rows.astype(np.int32, copy=False))[1]
        if isinstance(max_samples, float | np.floating):
            max_samples = max(1, int(max_samples * len(rows)))
        self._n_draws = len(rows) if max_samples is None else int(max_samples)
        if self._n_draws > MAX_ROWS:
            raise ValueError(f"max_samples asks for more than {MAX_ROWS:,} rows")
        self._chances: Floats | None = None
        if weights is not None and not is_even:
            held = weights[self.pool]
            held = (held / held.max()).clip(1e-300)
            self._is_heavy = held > _HEAVY * held.mean()
            self._chances = np.where(self._is_heavy, held * _TURNS / (_TURNS - 1), held)
        digest = hashlib.sha256(b"" if self._chances is None else self._chances.data)
        self.digest = f"{self._n_draws} of {len(rows)}: {hashes.sum()} {digest.hexdigest()}"

    def counts(self, index: int, seed: int) -> Floats:
        """How often each row of the table is drawn for the tree with this index and seed."""
        if self._ranks:
            rows, ranks = self._ranks
            counts = dealt(partial(_few_bits_of_draws, len(rows), self._n_draws, seed), ranks)
            return scattered(counts, rows, self._table)
        if self._chances is None:
            counts = count_draws(len(self.pool), self._n_draws, seed)
        else:
            chances, turn = self._chances.copy(), slice(index % _TURNS, None, _TURNS)
            chances[turn][self._is_heavy[turn]] = 0
            counts = count_weighted_draws(chances, self._n_draws, seed)
        return counts_by_row(counts, self.pool, self._n_rows)


def _few_bits_of_draws(size: int, n_draws: int, seed: int) -> NDArray[np.integer]:
    counts = count_draws(size, n_draws, seed)
    return counts.astype(np.min_scalar_type(counts.max()))


def _by_key(keys: NDArray[Any], values: Rows) -> tuple[NDArray[Any], Rows]:
    """Both, in the order of the keys, and among equals of the values.

    Sorting by the upper half of each key is fast, and leaves the full sort little to do.
    """
    shift = np.uint64(max(0, int(keys.max(initial=0)).bit_length() - 32))
    packed = keys.astype(np.uint64, copy=False) >> shift << np.uint64(32)
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order = packed.astype(np.int32)
    order = order[keys[order].argsort(kind="stable")]
    keys, values = keys[order], values[order]
    if ((keys[1:] == keys[:-1]) & (values[1:] < values[:-1])).any():
        values = values[np.lexsort((values, keys))]
    return keys, values


def _row_hashes(prepared: Prepared, rows: Rows, n_threads: int) -> Any:
    """Levels and classes are numbered among those of `rows`, so no other row changes a hash."""
    target, counts = prepared.target.values, {}
    if len(rows) < len(target):
        counts = prepared.table.level_counts(rows)
        if not prepared.target.is_regression:
            by_class = np.bincount(target[rows], minlength=prepared.target.n_classes)
            target = per_row(partial(_renumbered, counts=by_class), target)
    return prepared.table.map(partial(_hashes, counts, n_threads), None, target)


def _hashes(
    level_counts: LevelCounts, n_threads: int, table: LocalTable, _: None, target: NDArray[Any]
) -> NDArray[np.uint64]:
    blocks: Sequence[NDArray[Any]] = table.features.blocks
    if gaps := {index: counts for index, counts in level_counts.items() if not counts.all()}:
        columns = enumerate(column for block in blocks for column in block.T)
        blocks = [(_renumbered(c, gaps[i]) if i in gaps else c)[:, np.newaxis] for i, c in columns]
    n_levels = np.append(table.columns.n_levels, np.int32(0))
    matrix = FeatureMatrix([*blocks, target[:, np.newaxis]], n_levels)
    hashes, step = np.ones(matrix.n_rows, np.uint64), _CELLS_PER_STEP // matrix.n_columns + 1

    def fill(start: int) -> None:
        hash_rows(matrix, start, hashes[start : start + step])

    run_all(fill, range(0, matrix.n_rows, step), n_threads)
    return hashes


def _renumbered(codes: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.int32]:
    """Without gaps for the codes that have no count. A missing value is NaN or -1."""
    ranks = np.append((counts > 0).cumsum() - 1, -1).astype(np.int32)
    return ranks.take(codes_in(codes))
