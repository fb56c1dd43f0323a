"""A request for a tree, in a form that takes about one bit a row to keep and to send."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.loading import CellStore
from fasttree.schema.target import Target
from fasttree.tree.criteria import Criterion
from fasttree.tree.levels import RareLevels
from fasttree.tree.limits import Limits
from fasttree.tree.requests import NO_ROWS, Request

_TARGET_RANGE = 1e150  # so that a float holds the squared errors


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
        cls, rows: NDArray[np.integer] | None, weights: NDArray[np.float64] | None, store: CellStore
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
class PackedRequest:
    """Equal ones give one tree. `target` and `weights` index the arrays that all of them share."""

    criterion: Criterion
    n_classes: int
    limits: Limits
    rows: RowSet
    target: int
    weights: int | None
    class_weights: tuple[float, ...] | None  # in place of `weights`, if the class decides them
    rare_levels: RareLevels

    @classmethod
    def of(cls, request: Request, store: CellStore, arrays: list[NDArray[Any]]) -> "PackedRequest":
        """Adds the target and the weights to `arrays`, unless they are there."""
        is_steered = request.sampling or request.given or request.lookahead
        if is_steered or request.monotonic_cst is not None:
            raise ValueError("a partitioned table grows only greedy trees on all its columns")
        target, weights = request.target, request.target.weights
        rows = RowSet.of(request.rows, weights, store)
        if not rows.n_rows:
            raise ValueError(NO_ROWS)
        if target.is_regression:
            _check_range(target.values)
        by_class = _class_weights(target, store)
        return cls(
            request.criterion,
            target.n_classes,
            request.limits,
            rows,
            _index_in(arrays, target.values),
            None if weights is None or by_class else _index_in(arrays, weights),
            by_class,
            request.rare_levels,
        )

    @property
    def is_regression(self) -> bool:
        return self.criterion.kernel.is_regression

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None or self.class_weights is not None

    @property
    def n_sums(self) -> int:
        """One for each class, and with weights one that counts rows; four in regression."""
        return 4 if self.is_regression else self.n_classes + self.is_weighted


def _index_in(arrays: list[NDArray[Any]], array: NDArray[Any]) -> int:
    for index, known in enumerate(arrays):
        if known is array or (known.dtype == array.dtype and np.array_equal(known, array)):
            return index
    arrays.append(array)
    return len(arrays) - 1


def _class_weights(target: Target, store: CellStore) -> tuple[float, ...] | None:
    """Balanced weights differ from fold to fold, and would take 8 bytes a row for each."""
    if (weights := target.weights) is None or target.is_regression:
        return None
    by_class, codes = np.zeros(target.n_classes), target.values
    for own in store.slices():
        by_class[codes[own]] = weights[own]
    if all(np.array_equal(by_class[codes[own]], weights[own]) for own in store.slices()):
        return tuple(by_class.tolist())
    return None


def _check_range(values: NDArray[Any]) -> None:
    spread = float(values.max() / 2 - values.min() / 2)
    if spread and not 1 / _TARGET_RANGE < spread < _TARGET_RANGE:
        raise ValueError(
            "on a partitioned table, the range of y must lie between 1e-150 and 1e150; rescale it"
        )
