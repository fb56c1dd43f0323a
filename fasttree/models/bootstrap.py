"""Which rows each tree of a forest is grown on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.bootstrap import count_draws, hash_rows
from fasttree._core.data.matrix import FeatureMatrix
from fasttree.models.base import Prepared
from fasttree.models.protocol import Rows
from fasttree.tree.flat import Floats
from fasttree.tree.limits import MAX_ROWS
from fasttree.tree.threads import run_all

MAX_MEAN_REPEATS = 4  # larger whole weights would put nearly every row into every sample
_CELLS_PER_STEP = 1 << 22


class BootstrapSamples:
    """Draws from `rows`, with replacement.

    As for a single tree, the rows' order does not matter, and small whole weights stand for
    repeated rows. Other weights multiply the number of times that a row is drawn.
    """

    def __init__(self, prepared: Prepared, rows: Rows, max_samples: Any, n_threads: int) -> None:
        self._n_rows, self._weights = len(prepared.target), prepared.weights
        pool = _sorted_by(_row_hashes(prepared, n_threads), rows)
        if self._weights is not None:
            repeats = self._weights[pool]
            is_whole = (repeats == repeats.round()).all()
            if is_whole and repeats.sum() <= min(MAX_MEAN_REPEATS * len(pool), MAX_ROWS):
                pool, self._weights = pool.repeat(repeats.astype(np.intp)), None
        self.pool = pool
        if isinstance(max_samples, float | np.floating):
            max_samples = max(1, int(max_samples * len(pool)))
        self.n_draws = len(pool) if max_samples is None else int(max_samples)
        if self.n_draws > MAX_ROWS:
            raise ValueError(f"max_samples asks for more than {MAX_ROWS:,} rows")

    def counts(self, seed: int) -> Floats:
        """How often each row of the table is drawn."""
        return count_draws(self.pool, self._n_rows, self.n_draws, seed)

    def weights(self, seed: int) -> Floats:
        counts = self.counts(seed)
        return counts if self._weights is None else np.multiply(counts, self._weights, out=counts)


def drawn_rows(pool: NDArray[np.int32], n_draws: int, seed: int) -> NDArray[np.int32]:
    """The rows that `BootstrapSamples.counts` counts, in ascending order."""
    counts = count_draws(pool, int(pool.max()) + 1, n_draws, seed)
    return np.arange(len(counts), dtype=np.int32).repeat(counts.astype(np.intp))


def _sorted_by(hashes: NDArray[np.uint64], rows: Rows) -> NDArray[np.int32]:
    """Sorting the rows by half of each hash is fast, and leaves the full sort little to do."""
    keys = hashes[rows] >> np.uint64(32) << np.uint64(32) | rows.astype(np.uint64)
    keys.sort()
    nearly_sorted = keys.astype(np.int32)
    return nearly_sorted[hashes[nearly_sorted].argsort(kind="stable")]


def _row_hashes(prepared: Prepared, n_threads: int) -> NDArray[np.uint64]:
    blocks, n_levels = prepared.features.blocks, prepared.features.columns.n_levels
    table = FeatureMatrix(
        [*blocks, prepared.target[:, np.newaxis]], np.append(n_levels, np.int32(0))
    )
    hashes, step = np.ones(table.n_rows, np.uint64), _CELLS_PER_STEP // table.n_columns + 1

    def fill(start: int) -> None:
        hash_rows(table, start, hashes[start : start + step])

    run_all(fill, range(0, table.n_rows, step), n_threads)
    return hashes
