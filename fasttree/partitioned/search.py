"""The driver's side of one node's search: it keeps the summed ranges, and asks for finer ones.

The in-memory grower's own kernels score them, bound them and break the ties.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.search.from_sums import SumSearch, scale_of
from fasttree.partitioned.bins import Extremes
from fasttree.partitioned.nodes import Node
from fasttree.partitioned.requests import PackedRequest
from fasttree.partitioned.rows import Question, Ranges, Route, Sums
from fasttree.tree.flat import UNDEFINED
from fasttree.tree.levels import marks_of

# A range has one sum of 8 bytes for each class, one more with weights, and 4 in regression. So with
# 28 columns and two classes, a thread sends 115 kB for a node's histogram and 2 MB at most for its
# slices, however many rows it has.
MIN_SLICES, MAX_SLICES = 4, 256  # of one range
NODE_SLICES = 1 << 16  # of all of a node's ranges, in one round
_MIN_DEVIATION = 1e-150


class RoundSearch:
    """Call `take_histogram`; then `questions` and `take_answers` until none is left; `split`."""

    def __init__(
        self, node: Node, request: PackedRequest, n_columns: int, root_weight: float
    ) -> None:
        self.node, self.request, summary = node, request, node.summary
        criterion = request.criterion.kernel
        rules = request.limits.split_rules(summary.n_rows, root_weight)
        self._kernel = SumSearch(
            criterion, rules, request.n_classes, n_columns, request.is_weighted
        )
        deviation = max(math.sqrt(summary.variance), _MIN_DEVIATION)
        self._moments = (1, summary.mean, deviation) if request.is_regression else (1, 0, 1)
        self.units = scale_of(criterion, summary.weight, self._moments)
        self.answer_size = 0  # the most sums that the answers to the last questions can hold
        self._ranges: dict[int, Ranges] = {}  # by ordered column, those that hold rows
        self._missing: dict[int, Sums] = {}
        self._levels: dict[int, tuple[NDArray[np.intp], Sums]] = {}  # codes; missing is last, as -1
        self._n_levels: dict[int, int] = {}
        self._unresolved: dict[int, NDArray[np.intp]] = {}

    def take_histogram(self, columns: list[Sums], extremes: Extremes) -> None:
        """Each column's sums by bin. The last bin is for missing values."""
        self._totals = self._statistics(columns[0].sum(axis=0, keepdims=True))[0]
        rare_levels = marks_of(self.request.rare_levels)
        for column, sums in enumerate(columns):
            if column in extremes:
                self._ranges[column] = _filled(Ranges(sums[:-1], *extremes[column]))
                self._missing[column] = self._statistics(sums[-1:])[0]
                continue
            if (is_rare := rare_levels.get(column)) is not None:
                missing = sums[-1] + sums[:-1][is_rare].sum(axis=0)
                sums = np.vstack([sums[:-1] * ~is_rare[:, np.newaxis], missing])
            held, self._n_levels[column] = np.flatnonzero(sums.any(axis=1)), len(sums) - 1
            if len(held) > 1:
                codes = np.where(held == len(sums) - 1, -1, held)
                self._levels[column] = codes, self._statistics(sums[held])

    def questions(self, fetch_rows: int) -> list[Question]:
        """Searches, and asks for the unresolved rows, or for slices if those are many."""
        kernel, node = self._kernel, self.node
        kernel.begin(self._totals, node.summary.weight, node.summary.impurity, self._moments)
        for column in sorted([*self._ranges, *self._levels]):
            if column in self._levels:
                kernel.add_levels(column, *self._levels[column])
            elif len((ranges := self._ranges[column]).sums):
                is_mixed = (ranges.lowest < ranges.highest).view(np.uint8)
                sums = self._statistics(ranges.sums)
                kernel.add_ranges(column, sums, is_mixed, self._missing[column])
        columns, indexes, _ = kernel.unresolved()
        self._unresolved = {
            c: np.unique(indexes[columns == c]) for c in np.unique(columns).tolist()
        }
        if not self._unresolved:
            return []

        asked = {c: self._ranges[c].take(own) for c, own in self._unresolved.items()}
        n_ranges = sum(len(ranges.sums) for ranges in asked.values())
        n_rows = sum(int(self._sizes(ranges.sums).sum()) for ranges in asked.values())
        n_slices = 0
        if n_rows > fetch_rows:
            n_slices = min(math.isqrt(n_rows // n_ranges), NODE_SLICES // n_ranges, MAX_SLICES)
            n_slices = max(n_slices, MIN_SLICES)
        self.answer_size = (n_slices * n_ranges or n_rows) * (self.request.n_sums + 2)
        return [
            Question(node.key, c, own.lowest, own.highest, n_slices) for c, own in asked.items()
        ]

    def take_answers(self, answers: dict[int, Ranges]) -> None:
        """Each column's finer ranges take the place of its unresolved ones."""
        for column, finer in answers.items():
            known = self._ranges[column]
            kept = known.take(np.delete(np.arange(len(known.sums)), self._unresolved[column]))
            ranges = Ranges._make(map(np.concatenate, zip(kept, _filled(finer), strict=True)))
            self._ranges[column] = ranges.take(ranges.lowest.argsort(kind="stable"))

    def split(self, right_number: int) -> tuple[Route, dict[str, Any]] | None:
        """How to send the rows, and what is known of the split's items in a `Tree`."""
        if (found := self._kernel.decide()) is None:
            return None
        _, column, missing_left, rule = found
        items: dict[str, Any] = {"feature": column, "missing_go_to_left": bool(missing_left)}
        route = Route(self.node.key, right_number, column, np.nan, bool(missing_left), None)
        if column in self._ranges:
            items |= {"saw_missing": self._missing[column].any(), "n_levels": 0}
            return route._replace(highest_left=self._ranges[column].highest[rule - 1]), items
        codes = self._levels[column][0]
        seen = codes[codes >= 0]
        goes_left = np.full(self._n_levels[column] + 1, missing_left, bool)
        goes_left[seen] = rule
        items |= dict.fromkeys(("threshold", "value_below", "value_above"), UNDEFINED)
        items |= {"saw_missing": codes[-1] < 0, "n_levels": len(seen)}
        items |= {"level_codes": seen, "level_goes_left": rule}
        return route._replace(goes_left=goes_left), items

    def _sizes(self, sums: Sums) -> NDArray[np.int64]:
        return sums.sum(axis=1) if self.request.n_sums == self.request.n_classes else sums[:, -1]

    def _statistics(self, sums: Sums) -> Sums:
        """The kernels take the weights of the node's own classes, and then the size."""
        if (class_weights := self.node.summary.class_weights) is None:
            return sums
        weights = sums[:, class_weights.nonzero()[0]]
        size = self._sizes(sums) if self._kernel.counts_rows else weights.sum(axis=1)
        return np.ascontiguousarray(np.column_stack([weights, size]))


def _filled(ranges: Ranges) -> Ranges:
    return ranges.take(ranges.sums.any(axis=1))
