"""Many texts as one array of bytes, with no Python object for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.coding import Dictionary


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """Text `i` is the UTF-8 in `data` from `offsets[i]` up to `offsets[i + 1]`, as in Arrow."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.integer]
    is_valid: NDArray[np.bool_] | None = None  # False for a null; None if there is none

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        items = [text.encode(errors="backslashreplace") for text in texts]
        offsets = np.cumsum([0, *map(len, items)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(items), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        first, last = self.offsets[[0, -1]]
        data = self.data[first:last].tobytes()
        return (
            data[start:end].decode() for start, end in pairwise((self.offsets - first).tolist())
        )

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            start = range(len(self))[index]
            return next(iter(self[start : start + 1]))
        start, stop, _ = index.indices(len(self))
        is_valid = None if self.is_valid is None else self.is_valid[start:stop]
        return Texts(self.data, self.offsets[start : stop + 1], is_valid)

    def factorize(self, among: NDArray[np.bool_] | None = None) -> tuple[list[str], NDArray[Any]]:
        """The distinct texts and each row's code, which is -1 for a null and outside `among`."""
        if self.is_valid is not None:
            among = self.is_valid if among is None else among & self.is_valid
        seen, codes = Dictionary(), np.empty(len(self), np.int32)
        seen.code_texts(self.data, self.offsets, among, codes)
        return list(Texts(*seen.items())), codes
