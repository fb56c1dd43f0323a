"""What the rows of some nodes weigh and predict, in forms that add up over partitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.rows.part_rows import PartRows
from fasttree._core.search.from_sums import class_impurities
from fasttree._types import Floats
from fasttree.tree.criteria import Criterion

Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class ClassSummaries:
    """Each array has a line for each node."""

    criterion: Criterion
    n_rows: Counts
    class_weights: Floats
    squares: Floats  # by class, the sum of its rows' squared shares of the node's weight

    def __add__(self, other: Any) -> "ClassSummaries":
        p, q = _shares(self.weights, other.weights)
        squares = self.squares * (p * p)[:, np.newaxis] + other.squares * (q * q)[:, np.newaxis]
        weights = self.class_weights + other.class_weights
        return ClassSummaries(self.criterion, self.n_rows + other.n_rows, weights, squares)

    @property
    def weights(self) -> Floats:
        return self.class_weights.cumsum(axis=1)[:, -1]  # in the order of the kernels' own sum

    @property
    def impurities(self) -> Floats:
        return class_impurities(self.criterion.kernel, np.array(self.class_weights))

    @property
    def are_pure(self) -> NDArray[np.bool_]:
        return np.count_nonzero(self.class_weights, axis=1) == 1

    @property
    def values(self) -> Floats:
        return self.class_weights

    @property
    def moments(self) -> list[tuple[float, float, float]]:
        return [(1, 0, 1)] * len(self.n_rows)

    def spreads_and_noises(self) -> tuple[Floats, Floats]:
        """As in `TreeRows.effective_rows`."""
        shares = self.class_weights / self.weights[:, np.newaxis]
        distances = np.square(_of_others(shares)) + _of_others(np.square(shares))
        return (shares * distances).sum(axis=1), (self.squares * distances).sum(axis=1)


@dataclass(frozen=True, eq=False)
class NumberSummaries:
    """The arrays of `PartRows.moments`."""

    criterion: Criterion
    n_rows: Counts
    weights: Floats
    lines: Floats
    squares: Floats

    def __add__(self, other: Any) -> "NumberSummaries":
        is_first = (self.weights >= other.weights)[:, np.newaxis]
        own, others = (np.column_stack([e.weights, e.lines, e.squares]) for e in (self, other))
        # The heavier part keeps its origin. Each of these names holds the two parts' arrays.
        both = np.array([np.where(is_first, own, others).T, np.where(is_first, others, own).T])
        weights, lowest, highest, origins, offsets, variances, impurities = both.swapaxes(0, 1)[:7]
        shares = np.array(_shares(*weights))
        step = np.where(shares[1] > 0, (origins[1] - origins[0]) + (offsets[1] - offsets[0]), 0)
        variance = (shares * variances).sum(axis=0) + shares.prod(axis=0) * step * step
        impurity = variance
        if not self.criterion.is_variance:  # like a variance, it is that within and that between
            between = _impurities_of_pairs(origins + offsets, weights, self.criterion)
            impurity = (shares * impurities).sum(axis=0) + between
        offset = offsets[0] + shares[1] * step
        lines = lowest.min(axis=0), highest.max(axis=0), origins[0], offset, variance, impurity
        shifts, (first, second, third) = shares[::-1] * [-step, step], both.swapaxes(0, 1)[7:]
        moved = first, second + shifts * first, third + shifts * (2 * second + shifts * first)
        squares = [(each * shares * shares).sum(axis=0) for each in moved]
        return NumberSummaries(
            self.criterion,
            self.n_rows + other.n_rows,
            weights.sum(axis=0),
            np.column_stack(lines),
            np.column_stack(squares),
        )

    @property
    def impurities(self) -> Floats:
        return self.lines[:, 5]

    @property
    def are_pure(self) -> NDArray[np.bool_]:
        return self.lines[:, 0] == self.lines[:, 1]

    @property
    def half_ranges(self) -> Floats:
        return self.lines[:, 1] / 2 - self.lines[:, 0] / 2

    @property
    def values(self) -> Floats:
        return self.lines[:, 2:3] + self.lines[:, 3:4]

    @property
    def moments(self) -> list[tuple[float, float, float]]:
        """As the kernels take them: a scale, the mean and the deviation."""
        deviations = np.sqrt(self.lines[:, 4]).clip(1e-150).tolist()
        return [(1, *each) for each in zip(self.values[:, 0].tolist(), deviations, strict=True)]

    def spreads_and_noises(self) -> tuple[Floats, Floats]:
        return self.lines[:, 4], self.squares[:, 2]


Summaries = ClassSummaries | NumberSummaries


def summarise(
    rows: PartRows, numbers: Counts, n_rows: Counts, criterion: Criterion, wants_squares: bool
) -> Summaries:
    """Of the nodes with these numbers, which hold so many of the partition's rows."""
    if criterion.kernel.is_regression:
        return NumberSummaries(criterion, n_rows, *rows.moments(numbers, criterion.kernel))
    return ClassSummaries(criterion, n_rows, *rows.class_weights(numbers, wants_squares))


def effective_rows(summaries: Summaries) -> Floats:
    """For the test of a column's levels."""
    with np.errstate(all="ignore"):
        spreads, noises = summaries.spreads_and_noises()
        return np.where(spreads < noises * summaries.n_rows, spreads / noises, summaries.n_rows)


def _shares(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    totals = np.where(first + second > 0, first + second, 1)
    return first / totals, second / totals


def _of_others(values: Floats) -> Floats:
    """For each item, the sum of the others in its line. Subtracting would lose a light class."""
    padded = np.pad(values, [(0, 0), (1, 1)])
    return padded.cumsum(axis=1)[:, :-2] + padded[:, ::-1].cumsum(axis=1)[:, -3::-1]


def _impurities_of_pairs(means: Floats, weights: Floats, criterion: Criterion) -> Floats:
    """Of nodes of two rows, in two lines. The second may have no weight."""
    firsts, n_held = 2 * np.arange(means.shape[1]), np.count_nonzero(weights, axis=0)
    rows, bounds = np.arange(means.size, dtype=np.int32), np.column_stack([firsts, firsts + n_held])
    pairs = PartRows(rows, bounds, means.T.ravel(), weights.T.ravel(), 0)
    return pairs.moments(firsts // 2, criterion.kernel)[1][:, 5]
