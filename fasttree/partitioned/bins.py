"""Bins with the same edges in all partitions. Any edges give the same tree."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.rows.range_sums import N_KEYS, find_bins, keys_of
from fasttree._types import Floats
from fasttree.partitioned.loading import CellStore, ColumnGroup, joined
from fasttree.partitioned.tasks import Future

Extremes = dict[int, tuple[Floats, Floats]]  # by ordered column, the ends of its bins


@dataclass(frozen=True, eq=False)
class BinnedPartition:
    """Each cell's bin, by column. A level is its own bin, and missing values have the last."""

    bins: list[NDArray[Any]]
    extremes: Extremes

    def __sizeof__(self) -> int:
        return sum(column.nbytes for column in self.bins)


@dataclass(frozen=True, eq=False)
class SharedBins:
    partitions: list[Future]  # of `BinnedPartition`
    n_bins: list[int]  # of each column, less the one for missing values
    extremes: Extremes

    @classmethod
    def of(cls, store: CellStore, max_bins: int) -> "SharedBins":
        n_levels, tasks = store.columns.n_levels.tolist(), store.tasks
        edges = {
            index: _choose_edges(store.sample[index], max_bins)
            for index, column in enumerate(store.columns)
            if column.kind != "categorical"
        }
        n_bins = [
            len(edges[i].first_keys) if i in edges else count for i, count in enumerate(n_levels)
        ]
        shared = tasks.share((edges, n_bins))
        calls = [(shared, *store.cells(index)) for index in range(len(store.groups))]
        partitions = tasks.each(_bin_cells, calls)
        extremes = tasks.total(_extremes, [[each] for each in partitions], _widest)
        return cls(partitions, n_bins, extremes)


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


def as_floats(cells: NDArray[Any]) -> NDArray[np.floating]:
    """The kernels read floats. As in memory, whole numbers beyond 2**53 are rounded."""
    return cells.astype(np.promote_types(cells.dtype, np.float32), copy=False)


def _bin_cells(
    shared: tuple[dict[int, _Edges], list[int]], *groups: ColumnGroup
) -> BinnedPartition:
    edges, n_bins = shared
    columns, extremes = [], {}
    for index, cells in joined(groups).items():
        missing = n_bins[index]
        if index in edges:
            center, first_keys = edges[index]
            table = np.repeat(
                np.arange(missing, dtype=np.uint8), np.diff(first_keys, append=N_KEYS)
            )
            bins, lowest, highest = find_bins(as_floats(cells), center, table, missing)
            extremes[index] = lowest[:missing], highest[:missing]
        else:
            bins = np.where(cells < 0, np.int32(missing), cells).astype(np.min_scalar_type(missing))
        columns.append(bins)
    return BinnedPartition(columns, extremes)


def _extremes(partition: BinnedPartition) -> Extremes:
    return partition.extremes


def _widest(first: Extremes, second: Extremes) -> Extremes:
    return {
        index: (np.minimum(lowest, second[index][0]), np.maximum(highest, second[index][1]))
        for index, (lowest, highest) in first.items()
    }
