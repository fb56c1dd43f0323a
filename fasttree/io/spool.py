"""Batches that are made once and read several times, without being held in memory."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

Batch = TypeVar("Batch")


class Spool(Generic[Batch]):
    """Keeps the batches in a file in `folder`, which only this user can write to.

    The reader may fetch a column again, and a query that ran again could give other rows, or the
    same in another order.
    """

    def __init__(self, batches: Iterable[Batch], folder: Path) -> None:
        self._path = folder / "batches"
        with open(self._path, "wb") as file:
            for batch in batches:
                pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[Batch]:
        with open(self._path, "rb") as file:
            while file.peek(1):
                yield pickle.load(file)
