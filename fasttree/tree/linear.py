"""Weighted sums of columns: what growth is asked for, and what a tree keeps of them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.linear.columns import MAX_TERMS, medians
from fasttree._types import Floats, Indices, Rows
from fasttree.schema.columns import Column
from fasttree.schema.features import Features
from fasttree.tree.training import SAMPLED_ROWS, spread_rows

__all__ = ["MAX_TERMS", "NO_LEVEL", "Formulas", "LinearSettings", "Slopes", "Terms", "is_summable"]

NO_LEVEL = -1


class Terms(NamedTuple):
    """The terms of each node's weighted sum, one node after another.

    A term is `weight` times a column's value, where a missing value counts as the tree's `fills`
    has it. With a `level`, it is `weight` if the column has that level and otherwise 0. Terms are
    added in their order.

    Attributes
    ----------
    offsets : ndarray of shape (node_count + 1,)
        A node owns the terms from `offsets[node]` up to `offsets[node + 1]`.
    feature, level, weight : ndarray of shape (n_terms,)
        The column's index; the level's code, or -1; and the weight, in the column's own units.
    share : ndarray of shape (n_terms,)
        The term's part of its sum, by its spread over the node's training rows.
    """

    offsets: Indices
    feature: NDArray[np.int32]
    level: NDArray[np.int32]
    weight: Floats
    share: NDArray[np.float32]

    def of(self, node: int) -> range:
        """The indexes of a node's terms."""
        return range(self.offsets[node], self.offsets[node + 1])

    def owners(self) -> Indices:
        """Each term's node."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))

    def kept(self, nodes: Indices, has_terms: NDArray[np.bool_]) -> "Terms":
        """For only these ascending nodes. `has_terms` is by old node, and false for the others."""
        sizes = np.diff(self.offsets)
        offsets = np.append(0, (sizes * has_terms)[nodes]).cumsum(dtype=np.intp)
        is_kept = has_terms.repeat(sizes)
        return Terms._make((offsets, *(array[is_kept] for array in self[1:])))


class Formulas(NamedTuple):
    """What each node of a tree with `leaf_columns` predicts, were it a leaf.

    Attributes
    ----------
    terms : Terms
        They are added to the intercept.
    low, high : ndarray of shape (n_terms,)
        The range to which a term's value is held first: that of the node's training rows.
    intercept : ndarray of shape (node_count,)
        The whole prediction of a node without terms.
    lowest, highest : ndarray of shape (node_count,)
        The range to which the result is held: that of the node's training targets.
    error : ndarray of shape (node_count,)
        The mean squared error on the node's training rows.
    """

    terms: Terms
    low: Floats
    high: Floats
    intercept: Floats
    lowest: Floats
    highest: Floats
    error: Floats

    def kept(self, is_kept: NDArray[np.bool_]) -> "Formulas":
        """For only these nodes."""
        is_kept_term = is_kept.repeat(np.diff(self.terms.offsets))
        terms = self.terms.kept(is_kept.nonzero()[0], is_kept)
        by_node = (array[is_kept] for array in self[3:])
        return Formulas._make((terms, self.low[is_kept_term], self.high[is_kept_term], *by_node))


class Slopes(NamedTuple):
    """What the splits of a tree of an oblique regression forest add to its leaves' values.

    Each split on a row's path adds `weight * (clip(v, low, high) - centre)`, where `v` is the
    column or the sum that it tests. A missing value adds nothing, and a sum of opposite
    infinities counts as `high`. So a node's `value` and `impurity` are those of what the slopes
    above it left unexplained.

    Attributes
    ----------
    by_split : ndarray of shape (n_splits, 4)
        `weight`, `centre`, `low` and `high`, for the splits in depth-first order.
    lowest, highest : float
        The range to which the result is held: that of the tree's training targets.
    """

    by_split: Floats
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class LinearSettings:
    split_columns: int
    leaf_columns: int
    fills: Floats  # by column: what a missing value counts as; NaN if it is no summable number
    n_levels: NDArray[np.int32]  # of each categorical column, whose levels can be terms

    MIN_SUM_ROWS = 24  # in fewer, some sum always seems to fit
    # Each term after the first must gain this, divided by the node's rows. In regression it is a
    # share of the impurity that the best column leaves. Either way it is a nat or two.
    TERM_CHARGE = 2.25
    SUM_ROUNDING = 2.0**12  # adding so many times a sum's size drops its last bits

    @classmethod
    def for_rows(cls, table: Features, rows: Rows, split_columns: int, leaf_columns: int) -> Self:
        """A missing value counts as the median of a sample of these training rows."""
        sample = np.ascontiguousarray(rows[spread_rows(len(rows), SAMPLED_ROWS)], np.int32)
        fills = medians(FeatureMatrix(table.blocks), sample)
        fills[[not is_summable(column) for column in table.columns]] = np.nan
        return cls(split_columns, leaf_columns, fills, table.columns.n_levels)

    @property
    def min_samples_leaf(self) -> int:
        """A formula needs three rows for each of its numbers, and a dozen in all."""
        return max(12, 3 * (self.leaf_columns + 1)) if self.leaf_columns else 1


def is_summable(column: Column) -> bool:
    """Whether its values, rather than its levels, can be a term. Times and ranks have no unit."""
    return column.kind == "numeric" and column.source_type not in ("time", "duration")
