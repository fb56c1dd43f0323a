"""Where a table's rows are, and running calls beside them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.lazy import Call, arguments_for, carry_out, only
from fasttree.partitioned.tasks import Future, Tasks, packed

_ROWS_PER_TASK = 1 << 22  # Dask takes as long over a task as NumPy over a million rows


class Piece(NamedTuple):
    """A stretch of an array."""

    home: int  # the partition beside which it is worked out
    size: int
    call: Call
    span: tuple[int, int] | None = None  # if it holds positions: the lowest, and past the highest


@dataclass(frozen=True, eq=False)
class Layout:
    tasks: Tasks
    starts: NDArray[np.int64]  # each partition's first row, and last the number of rows

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    @property
    def spans(self) -> list[tuple[int, int]]:
        return list(pairwise(self.starts.tolist()))

    def all_rows(self) -> list[Piece]:
        return [numbered(home, *span) for home, span in enumerate(self.spans)]

    def values(self, pieces: Sequence[Piece]) -> list[Any]:
        """What their calls give, fetched."""
        groups, answers = self._run(pieces, list)
        found = dict(zip(_flat(groups), _flat(answers), strict=True))
        return [found[index] for index in range(len(pieces))]

    def total(self, pieces: Sequence[Piece], add: Callable[[Any, Any], Any]) -> Any:
        """Their values' sum, of which each task sends only its part."""
        return reduce(add, self._run(pieces, partial(reduce, add))[1])

    def start(self, pieces: Sequence[Piece]) -> list[Future]:
        """A task for each call."""
        calls = [arguments_for(only, [piece.call]) for piece in pieces]
        return self.tasks.each(carry_out, calls, [piece.home for piece in pieces])

    def _run(
        self, pieces: Sequence[Piece], finish: Callable[[Iterable[Any]], Any]
    ) -> tuple[list[list[int]], list[Any]]:
        """The indexes of each task's pieces, and its answer."""
        homes, by_worker = self.tasks.homes(), defaultdict(list)
        for index in sorted(range(len(pieces)), key=lambda index: pieces[index].home):
            by_worker[homes[pieces[index].home]].append(index)
        most = min(_ROWS_PER_TASK, sum(piece.size for piece in pieces) // self.tasks.n_threads)
        groups = [
            group
            for own in by_worker.values()
            for group in packed(own, lambda index: pieces[index].size, max(most, 1 << 16))
        ]
        calls = [arguments_for(finish, [pieces[i].call for i in group]) for group in groups]
        futures = self.tasks.each(carry_out, calls, [pieces[group[0]].home for group in groups])
        return groups, self.tasks.fetch(futures)


def numbered(home: int, start: int, stop: int) -> Piece:
    return Piece(home, stop - start, Call(np.arange, start, stop), (start, stop))


def placed(rows: NDArray[np.integer], spans: Iterable[tuple[int, int, int]]) -> list[Piece]:
    """Ascending positions from memory, as a piece for each (home, start, stop) that has any."""
    pieces = []
    for home, start, stop in spans:
        own = rows[slice(*rows.searchsorted(np.array([start, stop], rows.dtype)))]
        if 32 * len(own) > stop - start and (own[1:] != own[:-1]).all():  # a bit a row is less
            marks = np.zeros(stop - start, bool)
            marks[own - start] = True
            call = Call(_unpacked, np.packbits(marks), start)
        else:
            call = Call(np.asarray, own.astype(np.min_scalar_type(stop)), np.intp)
        if len(own):
            pieces.append(Piece(home, len(own), call, (start, stop)))
    return pieces


def _unpacked(bits: NDArray[np.uint8], start: int) -> NDArray[np.intp]:
    return np.flatnonzero(np.unpackbits(bits).view(bool)) + start


def _flat(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for each in lists for item in each]
