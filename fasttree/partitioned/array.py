"""An array with a line for each of many rows, which stays on the workers.

It lets the code for folds, tuning and metrics run unchanged. Operators, slices and the functions in
`array_functions.py` give further such arrays, which are only recipes. A sum, a count or any other
reduction is one pass, in which each worker works out its pieces. Whatever else NumPy is asked to do
fetches the array, unless the driver has no room for it; so does indexing by a NumPy array.
"""

import copy
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, partialmethod
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from fasttree._arrays import OnWorkers, places_by_code
from fasttree.partitioned.layout import Layout, Piece, numbered, placed
from fasttree.partitioned.lazy import Call
from fasttree.partitioned.room import check_rows
from fasttree.partitioned.stored import Stored

# Whoever asks for this share of the rows, and for more than a sample, will ask for the others too.
_MANY_SHARE, _MOST_SAMPLED = 1 / 16, 1 << 21
_BATCH_ROWS = 1 << 19


class PartitionedArray(OnWorkers, NDArrayOperatorsMixin):
    """`empty` is an array of no rows, with its type and the shape of its lines."""

    name: Any = None  # of the series that it was read from
    vector: Any = None  # that series as a `Vector`, if it is held as codes
    is_kept = False
    _fetched: NDArray[Any] | None = None

    def __init__(self, layout: Layout, pieces: Sequence[Piece], empty: NDArray[Any]) -> None:
        self.layout, self.empty = layout, empty
        self.pieces = [piece for piece in pieces if piece.size]
        self.starts = [0, *accumulate(piece.size for piece in self.pieces)]
        self.dtype, self.ndim = empty.dtype, empty.ndim
        self.shape = self.starts[-1], *empty.shape[1:]

    @classmethod
    def of_positions(cls, layout: Layout, pieces: Sequence[Piece]) -> "PartitionedArray":
        return cls(layout, pieces, np.empty(0, np.intp))

    def __len__(self) -> int:
        return self.starts[-1]

    def __repr__(self) -> str:
        return f"<PartitionedArray of {self.dtype}, shape {self.shape}>"

    def __bool__(self) -> bool:
        raise ValueError("an array is neither true nor false; use any or all")

    # Bringing it to the driver.

    def fetch(self, purpose: str = "") -> NDArray[Any]:
        """Without a `purpose` it may be a sample, of which little more is made."""
        if self._fetched is not None:
            return self._fetched.copy()
        if purpose or len(self) > _MOST_SAMPLED:
            self.check_room(purpose or "this")
        return np.concatenate([self.empty, *self.layout.values(self.pieces)], dtype=self.dtype)

    def check_room(self, purpose: str) -> None:
        check_rows(len(self), purpose, 2 * self.dtype.itemsize * sum(self.shape[1:]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.fetch(), dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fetch())

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.fetch("a copy or a pickle"),)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self.fetch(), name)

    # Recipes.

    def per_row(self, function: Callable[..., Any], *operands: Any) -> Any:
        """As `_arrays.per_row`. An operand without a line for each row is passed whole."""
        if any(map(self._is_on_driver, operands)):
            return function(*fetched(operands))
        with np.errstate(all="ignore"):
            empty = function(*(self._part(each, 0, 0) for each in operands))
        return PartitionedArray(self.layout, self.calls(function, *operands), empty)

    def calls(self, function: Callable[..., Any], *operands: Any) -> list[Piece]:
        """For each stretch that no operand divides."""
        arrays = [each for each in operands if isinstance(each, PartitionedArray)]
        if any(len(each) != len(self) for each in arrays):
            raise ValueError(f"the arrays differ in length: {[len(each) for each in arrays]}")
        return [
            Piece(
                self.pieces[bisect_right(self.starts, start) - 1].home,
                stop - start,
                Call(function, *(self._part(each, start, stop) for each in operands)),
            )
            for start, stop in pairwise(sorted({at for each in arrays for at in each.starts}))
        ]

    def _part(self, operand: Any, start: int, stop: int) -> Any:
        if isinstance(operand, PartitionedArray):
            return operand.between(start, stop) if stop else operand.empty
        if not self._has_rows(operand):
            return operand
        shape = stop - start, *operand.shape[1:]
        return Call(np.broadcast_to, operand[:1], shape) if stop else operand[:0]

    def _has_rows(self, operand: Any) -> bool:
        return isinstance(operand, np.ndarray) and operand.shape[:1] == (len(self),)

    def _is_on_driver(self, operand: Any) -> bool:
        """A broadcast value is not: it can be sent."""
        return self._has_rows(operand) and operand.strides[0] != 0

    def between(self, start: int, stop: int) -> Call:
        """The call that gives these rows."""
        calls = [piece.call for piece in self._cut(start, stop)]
        return calls[0] if len(calls) == 1 else Call(_joined, self.empty, *calls)

    def _cut(self, start: int, stop: int, step: int = 1) -> Iterator[Piece]:
        index = bisect_right(self.starts, start) - 1
        while start < stop and self.starts[index] < stop:
            piece, first = self.pieces[index], self.starts[index]
            own = range(max(start - first, (start - first) % step), stop - first, step)
            own = range(own.start, min(own.stop, piece.size), step)
            if len(own) < piece.size:
                call = Call(getitem, piece.call, slice(own.start, own.stop, step))
                piece = piece._replace(size=len(own), call=call)
            yield piece
            index += 1

    def with_pieces(self, pieces: Sequence[Piece]) -> "PartitionedArray":
        return PartitionedArray(self.layout, pieces, self.empty)

    def located(self) -> Iterator[tuple[Piece, int, int]]:
        """Each piece, with its start and its stop."""
        return zip(self.pieces, self.starts, self.starts[1:], strict=False)

    def all_rows(self) -> "PartitionedArray":
        """Those of its table."""
        return self.of_positions(self.layout, self.layout.all_rows())

    def positions(self) -> "PartitionedArray":
        pieces = [numbered(piece.home, start, stop) for piece, start, stop in self.located()]
        return self.of_positions(self.layout, pieces)

    def by_stretch(self, function: Callable[[int, int], NDArray[Any]]) -> "PartitionedArray":
        pieces = [Piece(p.home, p.size, Call(function, *span)) for p, *span in self.located()]
        return PartitionedArray(self.layout, pieces, function(0, 0))

    def scattered(self, values: Any, rows: Any) -> "PartitionedArray":
        rows = self.positions()[rows] if isinstance(rows, slice) else rows
        dtype, pieces = getattr(values, "dtype", bool), []
        given = [(*piece.span, start, stop) for piece, start, stop in rows.located()]
        lows, highs = np.array(given, np.int64).reshape(-1, 4).T[:2]
        for piece, start, stop in self.located():
            overlapping = (given[i][2:] for i in np.flatnonzero((lows < stop) & (start < highs)))
            parts = (rows._part(each, *at) for at in overlapping for each in (rows, values))
            call = Call(_scattered, dtype, start, stop, *parts)
            pieces.append(Piece(piece.home, piece.size, call))
        return PartitionedArray(self.layout, pieces, np.empty(0, dtype))

    def in_batches(self) -> Iterator["PartitionedArray"]:
        by_span = defaultdict(list)
        for piece, start, stop in self.located():
            by_span[piece.span or (0, 0)].append(numbered(piece.home, start, stop))
        for (start, stop), pieces in sorted(by_span.items()):
            batch = self.of_positions(self.layout, pieces)
            rows, step = self[batch], max(1, (stop - start) * _BATCH_ROWS // len(batch))
            if len(batch) <= _BATCH_ROWS:
                yield batch
                continue
            for first in range(start, stop, step):
                yield batch[(first <= rows) & (rows < first + step)]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            if isinstance(index[0], slice) and index[0] == slice(None):
                return self.per_row(partial(_item, index), self)
            return self.fetch()[index]
        if isinstance(index, slice):
            return self._sliced(*index.indices(len(self)))
        if getattr(index, "dtype", None) == np.bool_:
            index = np.flatnonzero(index)
        if isinstance(index, PartitionedArray) and all(piece.span for piece in index.pieces):
            return self.with_pieces([self._at(piece) for piece in index.pieces])
        return self._fetch_at(np.asarray(index, np.intp))

    def _sliced(self, start: int, stop: int, step: int) -> "PartitionedArray":
        if step > 0:
            return self.with_pieces(list(self._cut(start, stop, step)))
        pieces = [piece._replace(call=Call(np.flipud, piece.call)) for piece in self.pieces]
        return self.with_pieces(pieces[::-1])[len(self) - 1 - start : len(self) - 1 - stop : -step]

    def _at(self, positions: Piece) -> Piece:
        assert positions.span
        start, stop = positions.span[0], min(positions.span[1], len(self))
        own = list(self._cut(start, stop))
        call = Call(_taken, self.between(start, stop), positions.call, start)
        return Piece(own[0].home, positions.size, call, own[0].span if len(own) == 1 else None)

    def _fetch_at(self, index: NDArray[np.intp]) -> Any:
        are_many = index.size > max(_MOST_SAMPLED, _MANY_SHARE * len(self))
        if self._fetched is None and self.is_kept and are_many:
            self._fetched = self.fetch()
        if self._fetched is not None:
            return self._fetched[index]
        if index.size and not -len(self) <= index.min() <= index.max() < len(self):
            raise IndexError(f"an index is outside the {len(self):,} rows")
        flat = index.ravel() % max(1, len(self))
        order = flat.argsort(kind="stable")
        spans = ((piece.home, start, stop) for piece, start, stop in self.located())
        found = self[self.of_positions(self.layout, placed(flat[order], spans))].fetch()
        found[order] = found.copy()
        return found.reshape(index.shape + self.shape[1:])[()]

    def take(self, positions: Any) -> Any:
        return self[positions]

    compress = take

    def copy(self) -> "PartitionedArray":
        twin = self.with_pieces(self.pieces)
        twin.is_kept = self.is_kept
        return twin

    def view(self, dtype: Any = None) -> "PartitionedArray":
        return self if dtype is None else self._by_method("view", dtype)

    def astype(self, dtype: Any, copy: bool = True) -> "PartitionedArray":
        return self if dtype == self.dtype else self._by_method("astype", dtype)

    def _by_method(self, name: str, *arguments: Any, **keywords: Any) -> "PartitionedArray":
        return self.per_row(partial(_method, name, arguments, keywords), self)

    clip = partialmethod(_by_method, "clip")

    # Passes.

    def per_piece(self, function: Callable[..., Any], *operands: Any) -> list[Any]:
        """As `_arrays.per_piece`."""
        if any(map(self._is_on_driver, operands)) or not len(self):
            return [function(*fetched(operands))]
        return self.layout.values(self.calls(function, *operands))

    def total(self, function: Callable[..., Any], add: Callable[..., Any], *operands: Any) -> Any:
        """The sum of a function's results for stretches of the operands."""
        if any(map(self._is_on_driver, operands)) or not len(self):
            return function(*fetched(operands))
        return self.layout.total(self.calls(function, *operands), add)

    def kept(self) -> "PartitionedArray":
        if self.is_kept:
            return self
        futures = self.layout.start([p._replace(call=Call(as_stored, p.call)) for p in self.pieces])
        pieces = zip(self.pieces, futures, strict=True)
        result = self.with_pieces([p._replace(call=Call.stored_in(f, 0)) for p, f in pieces])
        result.is_kept = True
        return result

    @cached_property
    def nonzero_positions(self) -> "PartitionedArray":
        sizes = self.per_piece(np.count_nonzero, self)
        pieces = [
            Piece(piece.home, int(size), Call(_nonzero, piece.call, start), (start, stop))
            for (piece, start, stop), size in zip(self.located(), sizes, strict=False)
        ]
        return self.of_positions(self.layout, pieces)

    def _reduced(self, name: str, axis: int | None = None, where: Any = True, **given: Any) -> Any:
        if axis:
            return self._by_method(name, axis)
        parts = self.per_piece(partial(_reduction, name, axis, given), self, where)
        return getattr(np.array(parts), name)(0)

    sum, min, max, any, all = map(
        partialmethod, [_reduced] * 5, ["sum", "min", "max", "any", "all"]
    )

    def mean(self) -> Any:
        return self.sum() / np.prod(self.shape)

    def argmax(self) -> int:
        """The position of the first of the highest."""
        return int(np.flatnonzero(self == self.max())[0])

    def argmin(self) -> int:
        return int(np.flatnonzero(self == self.min())[0])

    def searchsorted(self, values: Any, side: str = "left") -> Any:
        return self.total(partial(_method, "searchsorted", (values, side), {}), np.add, self)

    def merged(self, arrange: Callable[..., Any], *arrays: Any, **keywords: Any) -> tuple[Any, ...]:
        from fasttree.partitioned.sorting import merged

        if any(map(self._is_on_driver, arrays)) or not len(self):
            return arrange(*fetched(arrays))
        return merged(arrange, *arrays, **keywords)

    def places_by_code(self) -> "PartitionedArray":
        count = partial(np.bincount, minlength=int(self.max()) + 1)
        counts = np.array(self.per_piece(count, self))
        # Where each piece's rows of each code start, less where they start in the piece alone.
        starts = counts.T.cumsum().reshape(counts.T.shape).T - counts.cumsum(axis=1)
        pieces = [
            Piece(piece.home, piece.size, Call(_places, piece.call, shifts))
            for piece, shifts in zip(self.pieces, starts, strict=True)
        ]
        return self.of_positions(self.layout, pieces)

    def dealt(self, make: Callable[[], NDArray[Any]]) -> "PartitionedArray":
        (future,) = self.layout.start([Piece(0, 1, Call(as_stored, Call(_made_anew, make)))])
        whole = Call.stored_in(future, 0)
        (empty,) = self.layout.values([Piece(0, 1, Call(getitem, whole, np.arange(0)))])
        pieces = [Piece(p.home, p.size, Call(np.take, whole, p.call)) for p in self.pieces]
        return PartitionedArray(self.layout, pieces, empty).kept()

    # NumPy's protocols.

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        (out,) = keywords.pop("out", [None])
        if method != "__call__" or ufunc.signature or ufunc.nout > 1 or "where" in keywords:
            result = getattr(ufunc, method)(*fetched(operands), **fetched(keywords))
        else:
            result = self.per_row(partial(ufunc, **keywords), *operands)
        if isinstance(out, np.ndarray):
            out[...] = result
            return out
        return result  # `a /= b` binds `a` to it; no other name of `a` sees the change

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        from fasttree.partitioned.array_functions import FUNCTIONS

        if function in FUNCTIONS:
            result = FUNCTIONS[function](*arguments, **keywords)
            if result is not NotImplemented:
                return result
        return function(*fetched(arguments), **fetched(keywords))


def fetched(value: Any) -> Any:
    """With any arrays in it brought to the driver."""
    if isinstance(value, dict):
        return {name: fetched(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(fetched, value))
    return value.fetch() if isinstance(value, PartitionedArray) else value


def as_stored(*arrays: NDArray[Any]) -> Stored:
    return Stored(dict(enumerate(arrays)))


def _joined(*arrays: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate(arrays)


def _item(index: Any, array: NDArray[Any]) -> NDArray[Any]:
    return array[index]


def _method(name: str, arguments: Any, keywords: Any, array: NDArray[Any]) -> Any:
    return getattr(array, name)(*arguments, **keywords)


def _reduction(name: str, axis: int | None, given: Any, array: NDArray[Any], where: Any) -> Any:
    return getattr(array, name)(axis, where=where, **given)


def _taken(array: NDArray[Any], positions: NDArray[np.intp], start: int) -> NDArray[Any]:
    return array[positions - start]


def _places(codes: NDArray[Any], shifts: NDArray[np.intp]) -> NDArray[np.intp]:
    return places_by_code(codes) + shifts.take(codes)


def _made_anew(make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """A task that is run again must find any generator as it was."""
    return copy.deepcopy(make)()


def _nonzero(marks: NDArray[Any], start: int) -> NDArray[np.intp]:
    return np.flatnonzero(marks) + start


def _scattered(dtype: Any, start: int, stop: int, *rows_and_values: Any) -> NDArray[Any]:
    result = np.zeros(stop - start, dtype)
    for rows, values in zip(rows_and_values[::2], rows_and_values[1::2], strict=True):
        if rows.min() < start or stop <= rows.max():
            is_inside = (start <= rows) & (rows < stop)
            rows, values = rows[is_inside], values[is_inside] if np.ndim(values) else values
        result[rows - start] = values
    return result
