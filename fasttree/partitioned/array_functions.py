"""The NumPy functions that leave a `PartitionedArray` on the workers.

One that returns NotImplemented has the array fetched.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import distinct_sums, is_ascending, per_row
from fasttree.partitioned.array import PartitionedArray
from fasttree.partitioned.lazy import Call


def _first(*operands: Any) -> PartitionedArray:
    return next(each for each in operands if isinstance(each, PartitionedArray))


def _bincount(codes: Any, weights: Any = None, minlength: int = 0) -> NDArray[Any]:
    count = partial(np.bincount, minlength=minlength)
    return _first(codes, weights).total(count, _add_counts, codes, weights)


def _add_counts(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    size = max(len(first), len(second))
    return np.pad(first, (0, size - len(first))) + np.pad(second, (0, size - len(second)))


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Any:
    arrays = [each for each in arrays if len(each)] or arrays[:1]
    if axis or not all(isinstance(each, PartitionedArray) for each in arrays):
        return NotImplemented
    empty = np.concatenate([each.empty for each in arrays])
    pieces = [piece for each in arrays for piece in each.astype(empty.dtype).pieces]
    return PartitionedArray(arrays[0].layout, pieces, empty)


def _cumsum(array: PartitionedArray) -> PartitionedArray:
    before = accumulate(array.per_piece(np.sum, array), initial=0)
    pieces = [
        piece._replace(call=Call(np.add, Call(np.cumsum, piece.call), earlier), span=None)
        for piece, earlier in zip(array.pieces, before, strict=False)
    ]
    return PartitionedArray(array.layout, pieces, np.cumsum(array.empty))


def _sort(array: PartitionedArray, kind: Any = None) -> Any:
    return array if is_ascending(array) else np.sort(array.fetch("sorting the rows"), kind=kind)


def _argsort(array: PartitionedArray, kind: Any = None) -> Any:
    if is_ascending(array):
        return array.positions()
    return np.argsort(array.fetch("sorting rows that are not in time order"), kind=kind)


def _unique(array: PartitionedArray, **flags: bool) -> Any:
    return NotImplemented if flags else np.asarray(distinct_sums(array)[0])


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.argsort: _argsort,
    np.bincount: _bincount,
    np.concatenate: _concatenate,
    np.count_nonzero: lambda array: int(array.total(np.count_nonzero, np.add, array)),
    np.cumsum: _cumsum,
    np.flatnonzero: lambda array: array.nonzero_positions,
    np.ndim: lambda array: array.ndim,
    np.ptp: lambda array: array.max() - array.min(),
    np.shape: lambda array: array.shape,
    np.sort: _sort,
    np.unique: _unique,
    np.where: partial(per_row, np.where),
}
