"""Arrays with a value for each row, which may be NumPy's or stay on a cluster's workers.

Those on the workers take NumPy's operators and its usual functions, and `partitioned/array.py` says
which. These functions add what NumPy has no call for, and take both kinds.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows


class OnWorkers:
    """What the layers below `partitioned/` know of its arrays."""


def is_on_workers(*arrays: object) -> bool:
    """Whether any of them is."""
    return any(isinstance(each, OnWorkers) for each in arrays)


def per_row(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)`, for a function that gives each row's line from that row alone."""
    for array in arrays:
        if isinstance(array, OnWorkers):
            return _any(array).per_row(function, *arrays)
    return function(*arrays)


def per_piece(function: Callable[..., Any], array: Any) -> list[Any]:
    """The small results of a function for stretches of the array, in their order."""
    return _any(array).per_piece(function, array) if is_on_workers(array) else [function(array)]


def in_memory(array: Any, purpose: str) -> Any:
    """Where the driver has no room for it, the refusal names the `purpose`. A sample needs none."""
    return _any(array).fetch(purpose) if is_on_workers(array) else array


def check_room_for(arrays: Sequence[Any], purpose: str) -> None:
    """Refuses as `in_memory` would, were it asked for all of them at once."""
    if is_on_workers(*arrays):
        _any(np.concatenate(arrays)).check_room(purpose)


def kept(array: Any) -> Any:
    """The workers work an array out at each use, unless they are told to keep it."""
    return _any(array).kept() if is_on_workers(array) else array


def positions(like: Any, dtype: type = np.intp) -> Any:
    """0, 1, 2 and so on, for as many rows."""
    return _any(like).positions() if is_on_workers(like) else np.arange(len(like), dtype=dtype)


def by_stretch(function: Callable[[int, int], NDArray[Any]], like: Any) -> Any:
    """For as many rows, an array of which `function(start, stop)` gives any stretch."""
    return _any(like).by_stretch(function) if is_on_workers(like) else function(0, len(like))


def repeated(line: NDArray[Any], like: Any) -> Any:
    """The same value, or line of values, for as many rows. It takes no memory."""
    return by_stretch(partial(_repeated, line), like)


def _repeated(line: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    return np.broadcast_to(line, (stop - start, *line.shape))


def scattered(values: Any, rows: Rows | slice, like: Any) -> Any:
    """Zeros for as many rows as `like` has, but for `values`, or True, at the `rows`."""
    if is_on_workers(like) and (is_on_workers(rows) or isinstance(rows, slice)):
        return _any(like).scattered(values, rows)
    result = np.zeros(len(like), getattr(values, "dtype", bool))
    result[rows] = values
    return result


def is_ascending(array: Any) -> bool:
    """Whether no item is below the one before it."""
    parts = per_piece(_ends_if_ascending, array)
    are_in_order = all(each is not None for each in parts)
    return are_in_order and _ends_if_ascending(np.concatenate(parts)) is not None


def _ends_if_ascending(array: NDArray[Any]) -> NDArray[Any] | None:
    return np.append(array[:1], array[-1:]) if (array[1:] >= array[:-1]).all() else None


def distinct_sums(keys: Any, *weights: Any) -> tuple[Any, ...]:
    """The distinct keys in ascending order, and for each array of weights its sum at each."""
    if is_on_workers(keys):
        return _any(keys).merged(distinct_sums, keys, *weights, may_fetch=True)
    if not weights:
        return distinct_counts(keys)[:1]
    distinct, codes = np.unique(keys, return_inverse=True)
    return distinct, *(np.bincount(codes, each, len(distinct)).astype(float) for each in weights)


def distinct_counts(keys: Any) -> tuple[Any, Any]:
    """The distinct keys in ascending order, and how often each occurs."""
    if is_on_workers(keys):
        return distinct_sums(keys, repeated(np.ones(()), keys))
    ordered = np.sort(keys)
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(keys)])
    return ordered[starts], np.diff(starts, append=len(keys))


def places_by_code(codes: Any) -> Rows:
    """Each row's place, if the rows were sorted by their codes; equals keep their order."""
    if is_on_workers(codes):
        return _any(codes).places_by_code()
    places = np.empty(len(codes), np.intp)
    places[np.argsort(codes, kind="stable")] = np.arange(len(codes))
    return places


def dealt(make: Callable[[], NDArray[Any]], places: Rows) -> Any:
    """`make()[places]`. On a cluster one worker makes the whole array, so it should be narrow."""
    return _any(places).dealt(make) if is_on_workers(places) else make()[places]


def looked_up(table: NDArray[Any], codes: Any) -> Any:
    """`table[codes]`, for a small table."""
    return per_row(table.take, codes)


def in_batches(rows: Rows) -> Iterator[Rows | slice]:
    """Positions in `rows`, in batches that the driver can hold, from the first rows on."""
    return _any(rows).in_batches() if is_on_workers(rows) else iter([slice(None)])


def sample_rows(rows: Rows, size: int, rng: "np.random.Generator") -> Rows:
    """So many of them, or all, in a random order and in memory."""
    return rows[rng.choice(len(rows), min(size, len(rows)), replace=False)]


def _any(array: object) -> Any:
    return array
