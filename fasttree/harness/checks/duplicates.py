"""Finds rows that are exact copies of each other, where chance does not explain them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import distinct_sums, in_memory, is_on_workers
from fasttree._types import Codes, Floats, Rows
from fasttree.partitioned.cells import TypedColumns, cells_of, tied_by
from fasttree.schema.coding import factorize
from fasttree.schema.features import Features
from fasttree.tree.tables import LocalTable

Hashes = NDArray[np.uint64]

_SAMPLED_CELLS = 100_000
_MIN_SAMPLED, _MAX_SAMPLED = 200, 2000  # rows
_CHANCE_MARGIN = 1.2  # the share that chance explains is only an estimate
_CELLS_AT_ONCE = 2**16  # they stay in the cache
# A pattern this common, and this far beyond the usual copy, is a kind of row and no record: one
# that is all zeros, say. New data will hold it too.
_COMMON_SHARE, _COMMON_FACTOR = 0.05, 10


def copy_groups(features: TypedColumns, min_rows: float) -> Codes | None:
    """A code for each row that only its copies share, if `min_rows` more have one than by chance.

    The target is left out: repeated measurements are copies too. So is a record that was entered
    again under a new id or time.
    """
    n_rows, n_columns = features.shape
    size = min(n_rows, int(np.clip(_SAMPLED_CELLS // n_columns, _MIN_SAMPLED, _MAX_SAMPLED)))
    sample = cells_of(features, np.random.default_rng(0).choice(n_rows, size, replace=False))
    columns = np.arange(n_columns)
    codes = _copies(features, columns, sample, min_rows)
    is_stamp = (sample == np.floor(sample)).all(axis=1)
    is_stamp[is_stamp] = np.diff(np.sort(sample[is_stamp])).all(axis=1)
    if codes is None and 0 < np.count_nonzero(is_stamp) < n_columns:
        return _copies(features, columns[~is_stamp], sample[~is_stamp], min_rows)
    return codes


def _copies(features: TypedColumns, columns: Rows, sample: Floats, min_rows: float) -> Codes | None:
    n_rows, (n_columns, size) = features.shape[0], sample.shape
    if n_columns == 1 and not np.nansum(sample - np.floor(sample)):
        return None  # a level or a count that occurs twice is no sign of anything
    shares = np.array([_value_shares(cells) for cells in sample])
    n_by_chance = -np.expm1(-n_rows * shares.prod(axis=0)).sum() * n_rows / size
    if (needed := _CHANCE_MARGIN * n_by_chance + min_rows) > n_rows:
        return None

    # Most tables have no copies, and a few varied columns show that.
    varied = np.argsort(shares.mean(axis=1), kind="stable")
    n_keys = np.count_nonzero(np.cumprod(shares.mean(axis=1)[varied]) * n_rows**2 > min_rows) + 2
    if 2 * n_keys < n_columns:
        keys = _row_hashes(features, columns[varied[:n_keys]].tolist())
        if 2 * (n_rows - len(distinct_sums(keys)[0])) < needed:
            return None
    hashes = _row_hashes(features, columns.tolist())
    if is_on_workers(hashes) and 2 * (n_rows - len(distinct_sums(hashes)[0])) < needed:
        return None
    codes = factorize(in_memory(hashes, tied_by("copies of a row")))[1]
    sizes = np.bincount(codes)
    if sizes[sizes > 1].sum() < needed:
        return None
    is_common = sizes > max(_COMMON_SHARE * n_rows, _COMMON_FACTOR * np.median(sizes[sizes > 1]))
    if sizes[(sizes > 1) & ~is_common].sum() < min_rows:
        return None
    free = np.flatnonzero(is_common[codes])
    codes[free] = len(sizes) + np.arange(len(free))
    return factorize(codes)[1] if len(free) else codes


def _value_shares(cells: Floats) -> Floats:
    """For each cell, the chance that another row has its value, by Good and Turing's estimate."""
    _, value, counts = np.unique(cells, return_inverse=True, return_counts=True)
    lone = 2 * np.count_nonzero(counts == 2) / max(1, int((counts == 1).sum()))
    return np.where(counts > 1, counts - 1, min(lone, 1))[value] / len(cells)


def _row_hashes(features: TypedColumns, columns: Sequence[int]) -> Hashes:
    table = LocalTable(features) if isinstance(features, Features) else features
    return table.map(partial(_hashes_in_memory, columns), None)


def _hashes_in_memory(columns: Sequence[int], table: LocalTable, _: None) -> Hashes:
    features = table.features
    all_columns = [cells for block in features.blocks for cells in block.T]
    factors = np.random.default_rng(0).integers(2**64, size=(len(columns), 1), dtype=np.uint64) | 1
    hashes = np.empty(features.n_rows, np.uint64)
    step = max(1024, _CELLS_AT_ONCE // len(columns))
    for start in range(0, len(hashes), step):
        cells = np.array([all_columns[i][start : start + step] for i in columns], np.float64)
        with np.errstate(invalid="ignore"):
            cells += 0.0  # -0.0 becomes 0.0
        bits = cells.view(np.uint64)
        bits ^= bits >> np.uint64(32)  # a product spreads only low bits, which round numbers lack
        bits *= factors
        hashes[start : start + step] = bits.sum(axis=0)
    return hashes
