"""Sorting arrays that stay on the workers: each piece is sorted, and each range of keys merged."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned import settings
from fasttree.partitioned.array import PartitionedArray, as_stored
from fasttree.partitioned.layout import Piece
from fasttree.partitioned.lazy import Call
from fasttree.partitioned.room import driver_rows
from fasttree.partitioned.stored import Stored

Arrays = tuple[NDArray[Any], ...]

_SAMPLED_KEYS = 256  # of each partition


def merged(
    arrange: Callable[..., Arrays], *arrays: Any, may_fetch: bool = False, by_row: bool = False
) -> tuple[Any, ...]:
    """`arrange(*arrays)`, which orders its results by the first of them, the keys.

    It is also given its own results, end to end, and must then give what it would for their inputs.
    With `may_fetch`, small results come to the driver. With `by_row`, the keys are rows of the
    table, and each piece is made beside its partition.
    """
    first, by_home = arrays[0], defaultdict(list)
    layout, empties = first.layout, arrange(*(each.empty for each in arrays))
    for piece in first.calls(_as_tuple, *arrays):
        by_home[piece.home].append(piece.call)
    runs = _started(
        first, [(home, Call(_arranged, arrange, *own)) for home, own in by_home.items()]
    )
    sizes, samples = zip(*layout.values([_on(run, _survey) for run in runs]), strict=True)
    if may_fetch and sum(sizes) <= driver_rows():
        return _merged(arrange, layout.values([_on(run, _arrays_of) for run in runs]))

    edges = layout.starts[1:-1] if by_row else _even_edges(sizes, samples)
    cuts = layout.values([_on(run, _cuts, edges) for run in runs])
    wanted = [
        (bucket, _on(run, _slice, start, stop))
        for run, own in zip(runs, cuts, strict=True)
        for bucket, (start, stop) in enumerate(pairwise(own))
        if start < stop
    ]
    by_bucket = defaultdict(list)
    for (bucket, _), future in zip(wanted, layout.start([p for _, p in wanted]), strict=True):
        by_bucket[bucket].append(Call(_arrays_of, Call.result_of(future)))
    n_homes = len(layout.starts) - 1
    buckets = _started(
        first,
        [(i % n_homes, Call(_arranged, arrange, *own)) for i, own in sorted(by_bucket.items())],
    )
    del runs, wanted, future  # so that each slice is freed once it is merged
    numbers = sorted(by_bucket)
    by_bucket.clear()
    surveys = layout.values([_on(bucket, _survey) for bucket in buckets])
    spans = [layout.spans[number] if by_row else None for number in numbers]
    return tuple(
        PartitionedArray(
            layout,
            [
                Piece(bucket.home, size, _on(bucket, _array, index).call, None if index else span)
                for bucket, (size, _), span in zip(buckets, surveys, spans, strict=True)
            ],
            empty,
        )
        for index, empty in enumerate(empties)
    )


def _started(like: PartitionedArray, calls: list[tuple[int, Call]]) -> list[Piece]:
    futures = like.layout.start([Piece(home, 1, call) for home, call in calls])
    return [
        Piece(home, 1, Call.result_of(future))
        for (home, _), future in zip(calls, futures, strict=True)
    ]


def _on(piece: Piece, function: Callable[..., Any], *arguments: Any) -> Piece:
    return piece._replace(call=Call(function, piece.call, *arguments))


def _even_edges(sizes: tuple[int, ...], samples: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    lengths = [len(sample) for sample in samples]
    keys, weights = np.concatenate(samples), np.repeat(np.divide(sizes, lengths), lengths)
    order, n_buckets = keys.argsort(), -(-sum(sizes) // settings.BUCKET_ROWS)
    places = weights[order].cumsum().searchsorted(np.arange(1, n_buckets) * sum(sizes) / n_buckets)
    return np.unique(keys[order[places]])


def _as_tuple(*arrays: NDArray[Any]) -> Arrays:
    return arrays


def _merged(arrange: Callable[..., Arrays], parts: Any) -> Arrays:
    return arrange(*map(np.concatenate, zip(*parts, strict=True)))


def _arranged(arrange: Callable[..., Arrays], *parts: Arrays) -> Stored:
    return as_stored(*_merged(arrange, parts))


def _arrays_of(run: Stored) -> Arrays:
    return tuple(run.get().values())


def _array(run: Stored, index: int) -> NDArray[Any]:
    return run.get()[index]


def _survey(run: Stored) -> tuple[int, NDArray[Any]]:
    keys = run.get()[0]
    return len(keys), keys[:: len(keys) // _SAMPLED_KEYS + 1].copy()


def _cuts(run: Stored, edges: NDArray[Any]) -> list[int]:
    keys = run.get()[0]
    return [0, *keys.searchsorted(edges.astype(keys.dtype)).tolist(), len(keys)]


def _slice(run: Stored, start: int, stop: int) -> Stored:
    return Stored({index: array[start:stop] for index, array in run.get().items()}, travels=True)
