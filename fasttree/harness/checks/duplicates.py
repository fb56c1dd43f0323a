"""Estimates how many test rows have an exact copy among the training rows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fasttree.data.features import Features
from fasttree.harness.resampling.splits import AnySplit
from fasttree.harness.tables import cells_of
from fasttree.harness.target import Floats, Rows, Target

Hashes = NDArray[np.uint64]

_MIN_COPIED = 0.02  # the share of test rows, beyond what chance explains
_CHANCE_MARGIN = 1.2  # both shares are only estimates
_MAX_SPLITS = 100
_MAX_KEY_COLUMNS = 20
_CANDIDATES_PER_KEY = 8
_ROWS_AT_ONCE = 8192


def copied_share(
    features: Features, target: Target, splits: Sequence[AnySplit], n_sampled: int
) -> float:
    """The share of test rows with a copy in training, or 0 where chance explains it.

    A few distinguishing columns give every row a key, and only rows that share the key of a
    sampled test row are read in full.
    """
    rng = np.random.default_rng(0)
    probed: list[tuple[AnySplit, Rows]] = []
    wanted = n_sampled
    for split in splits[: -_MAX_SPLITS - 1 : -1]:  # the last time split trains on the most
        if wanted:
            size = min(wanted, len(split.test))
            probed.append((split, rng.choice(split.test, size, replace=False)))
            wanted -= size
    probes = cells_of(features, np.concatenate([rows for _, rows in probed]))
    slots = _slots(features, _key_columns(probes))

    def whole(rows: Rows) -> Hashes:
        return _fingerprints(np.vstack([cells_of(features, rows), target.values[rows]]))

    n_copied = 0
    for split, rows in probed:
        train = split.train()
        is_probed = np.zeros(2 ** _slot_bits(features), bool)
        is_probed[slots[rows]] = True
        candidates = train.compress(is_probed.take(slots).take(train))
        if len(candidates) > _CANDIDATES_PER_KEY * n_sampled:
            keys = slots.take(candidates)
            draws = rng.random(len(keys), np.float32) * np.bincount(keys).take(keys)
            candidates = candidates.compress(draws < _CANDIDATES_PER_KEY)
        n_copied += int(np.isin(whole(rows), whole(candidates)).sum())
    share = n_copied / probes.shape[1]
    if share < _MIN_COPIED:
        return 0.0
    chance = _CHANCE_MARGIN * _copied_by_chance(probes, len(train))
    return share if share - chance >= _MIN_COPIED else 0.0


def _hashes(cells: Floats) -> Hashes:
    """A hash of each cell that differs from line to line. `cells` is used up."""
    with np.errstate(invalid="ignore"):
        cells += 0.0  # -0.0 becomes 0.0
    bits = cells.view(np.uint64)
    bits ^= bits >> np.uint64(32)  # a product spreads only low bits, which round numbers lack
    bits *= _odd_factors(len(cells))
    return bits


@lru_cache(maxsize=4)
def _odd_factors(n_lines: int) -> Hashes:
    factors = np.random.default_rng(0).integers(2**64, size=(n_lines, 1), dtype=np.uint64)
    return factors | np.uint64(1)


def _fingerprints(cells: Floats) -> Hashes:
    return _hashes(cells).sum(axis=0)


def _key_columns(probes: Floats) -> list[int]:
    """A few columns that tell the sampled rows apart nearly as well as all columns do."""
    hashes = _hashes(probes.copy())
    worthwhile = 0.004 * probes.shape[1]
    enough = _n_distinct(hashes.sum(axis=0)) - worthwhile
    first, *rest = np.argsort(-_n_distinct(hashes), kind="stable")[: 8 * _MAX_KEY_COLUMNS].tolist()
    chosen, keys = [first], hashes[first]
    for column in rest:
        n_told = _n_distinct(keys)
        if len(chosen) == _MAX_KEY_COLUMNS or n_told >= enough:
            break
        if _n_distinct(keys + hashes[column]) > n_told + min(worthwhile, n_told / 4):
            chosen.append(column)
            keys = keys + hashes[column]
    return chosen


def _n_distinct(hashes: Hashes) -> NDArray[np.intp]:
    return (np.diff(np.sort(hashes)) != 0).sum(axis=-1) + 1


def _slot_bits(features: Features) -> int:
    return features.n_rows.bit_length() + 1


def _slots(features: Features, columns: Sequence[int]) -> Rows:
    """A short hash of each row's cells in `columns`, read in pieces that stay in the cache."""
    all_columns = [cells for block in features.blocks for cells in block.T]
    vectors = [all_columns[column] for column in columns]
    slots = np.empty(features.n_rows, np.intp)
    for start in range(0, len(slots), _ROWS_AT_ONCE):
        piece = slice(start, start + _ROWS_AT_ONCE)
        cells = np.array([vector[piece] for vector in vectors], np.float64)
        slots[piece] = _fingerprints(cells) >> np.uint64(64 - _slot_bits(features))
    return slots


def _copied_by_chance(probes: Floats, n_train: int) -> float:
    """The share of rows that would have a copy if all columns were drawn independently."""
    chance = np.ones(probes.shape[1])
    for hashes in _hashes(probes.copy()):
        _, value, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        lone = 2 * (counts == 2).sum() / max(1, int((counts == 1).sum()))
        chance *= np.where(counts > 1, counts - 1, lone)[value] / len(hashes)  # Good and Turing
        if n_train * chance.mean() < _MIN_COPIED / 10:
            return 0.0
    return float(-np.expm1(-n_train * chance).mean())
