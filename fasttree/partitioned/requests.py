"""A request for a tree, in a form that takes about one bit a row to keep and to send."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.loading import Cells, Store
from fasttree.tree.limits import Limits

RareLevels = dict[int, NDArray[np.bool_]]  # by column, whether each level counts as missing


@dataclass(frozen=True)
class PartRows:
    """Some of the `size` rows of one partition: a bit for each, or a count where any repeats."""

    size: int
    n_rows: int
    packed: bytes
    count_type: str | None = None

    @classmethod
    def of(cls, counts: NDArray[Any]) -> "PartRows":
        size, n_rows, most = len(counts), int(counts.sum()), int(counts.max())
        if most <= 1:
            return cls(size, n_rows, np.packbits(counts).tobytes())
        count_type = np.min_scalar_type(most)
        return cls(size, n_rows, counts.astype(count_type).tobytes(), count_type.str)

    def counts(self) -> NDArray[Any]:
        if self.count_type:
            return np.frombuffer(self.packed, self.count_type)
        return np.unpackbits(np.frombuffer(self.packed, np.uint8), count=self.size).view(bool)

    def rows(self) -> NDArray[np.intp]:
        """Ascending, with their repeats."""
        counts = self.counts()
        return np.repeat(np.arange(self.size), counts) if self.count_type else counts.nonzero()[0]


@dataclass(frozen=True)
class RowSet:
    parts: tuple[PartRows, ...]

    @classmethod
    def of(
        cls, rows: NDArray[np.integer] | None, weights: NDArray[np.float64] | None, store: Store
    ) -> "RowSet":
        """These rows, or all, less those of weight 0."""
        if rows is not None:
            rows = np.sort(rows) if (rows[1:] < rows[:-1]).any() else rows
            if len(rows) and not 0 <= rows[0] <= rows[-1] < store.n_rows:
                raise ValueError("a row is outside the table")
            firsts = rows.searchsorted(store.starts.astype(np.promote_types(rows.dtype, np.int32)))
        parts = []
        for index, own in enumerate(store.slices()):
            counts: NDArray[Any] = np.ones(own.stop - own.start, bool)
            if rows is not None:
                local = rows[firsts[index] : firsts[index + 1]].astype(np.intp) - own.start
                counts = np.bincount(local, minlength=len(counts))
            parts.append(PartRows.of(counts if weights is None else counts * (weights[own] > 0)))
        return cls(tuple(parts))

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in self.parts)


@dataclass(frozen=True)
class Request:
    """The arguments of `grow`. `target` and `weights` index the arrays that all requests share."""

    criterion: str
    n_classes: int
    limits: Limits
    rows: RowSet
    target: int
    weights: int | None
    class_weights: tuple[float, ...] | None  # in place of `weights`, if the class decides them
    rare_codes: tuple[tuple[int, bytes], ...]

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None or self.class_weights is not None

    @property
    def n_sums(self) -> int:
        """One for each class, and with weights one that counts rows; four in regression."""
        return self.n_classes + self.is_weighted if self.n_classes else 4

    @property
    def rare_levels(self) -> RareLevels:
        return {column: np.frombuffer(marks, bool) for column, marks in self.rare_codes}


def rare_codes(rare_levels: RareLevels) -> tuple[tuple[int, bytes], ...]:
    """A form that can be hashed."""
    return tuple((index, marks.tobytes()) for index, marks in sorted(rare_levels.items()))


def without_levels(cells: Cells, rare_levels: RareLevels) -> Cells:
    return cells | {
        index: np.where(is_rare[cells[index]], -1, cells[index])
        for index, is_rare in rare_levels.items()
        if index in cells
    }
