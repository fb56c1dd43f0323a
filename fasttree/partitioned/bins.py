"""Bins with the same edges in all partitions. Any edges give the same tree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.rows.part_bins import N_KEYS, find_bins, keys_of
from fasttree._types import Floats
from fasttree.partitioned.loading import CellStore, HeldCells, cells_in
from fasttree.partitioned.stored import Stored
from fasttree.partitioned.tasks import Future

Ends = dict[int, Floats]  # by ordered column, the lowest and the highest value in each bin


class BinnedPartition(NamedTuple):
    """Each cell's bin, by column. A level is its own bin, and missing values have the last."""

    bins: Stored
    widths: NDArray[np.int64]  # each column's bins, with the one for missing values
    ends: Ends


@dataclass(frozen=True, eq=False)
class SharedBins:
    partitions: list[Future]  # of `BinnedPartition`
    widths: NDArray[np.int64]
    ends: Ends

    @classmethod
    def of(cls, store: CellStore, max_bins: int) -> "SharedBins":
        tasks, widths = store.tasks, store.columns.n_levels.astype(np.int64) + 1
        edges = {
            index: _choose_edges(store.sample[index], max_bins)
            for index, column in enumerate(store.columns)
            if column.kind != "categorical"
        }
        for index, own in edges.items():
            widths[index] = len(own.first_keys) + 1
        shared = tasks.share((edges, widths))
        partitions = tasks.each(_bin_cells, [(shared, cells) for cells in store.cells])
        return cls(partitions, widths, tasks.total(_ends, [[each] for each in partitions], _widest))


class _Edges(NamedTuple):
    """A value's key is the leading bits of its distance from `center`, so a table gives its bin."""

    center: float
    first_keys: NDArray[np.intp]  # of each bin


def _choose_edges(sample: Floats, max_bins: int) -> _Edges:
    """Quantiles, with each frequent value alone in its bin."""
    values = np.sort(sample[np.isfinite(sample)])
    center = float(values[len(values) // 2]) if len(values) else 0.0
    keys = keys_of(values, center)
    if len(np.unique(keys)) >= max_bins:
        keys = keys[np.arange(1, max_bins) * len(keys) // max_bins]
        keys[1:] += keys[1:] == keys[:-1]
    return _Edges(center, np.unique(np.append(0, keys)))


def _bin_cells(
    shared: tuple[dict[int, _Edges], NDArray[np.int64]], held: HeldCells
) -> BinnedPartition:
    edges, widths = shared
    bins, ends = {}, {}
    for index, cells in cells_in(held).items():
        missing = int(widths[index]) - 1
        if index not in edges:
            codes = np.where(cells < 0, np.int32(missing), cells)
            bins[index] = codes.astype(np.min_scalar_type(missing))
            continue
        center, first_keys = edges[index]
        table = np.repeat(np.arange(missing, dtype=np.uint8), np.diff(first_keys, append=N_KEYS))
        # As in memory, whole numbers beyond 2**53 are rounded.
        values = cells.astype(np.promote_types(cells.dtype, np.float32), copy=False)
        bins[index] = np.empty(len(cells), np.uint8)
        found = find_bins(values, center, table, missing, bins[index])
        ends[index] = np.column_stack(found)[:missing]
    return BinnedPartition(Stored(bins), widths, ends)


def _ends(partition: BinnedPartition) -> Ends:
    return partition.ends


def _widest(first: Ends, second: Ends) -> Ends:
    return {index: widest(own, second[index]) for index, own in first.items()}


def widest(first: Floats, second: Floats) -> Floats:
    """Of two sets of lines, each with a lowest and a highest value."""
    return np.column_stack([np.fmin(first[:, 0], second[:, 0]), np.fmax(first[:, 1], second[:, 1])])
