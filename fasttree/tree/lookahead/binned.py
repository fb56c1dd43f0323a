"""The training rows as the search sees them, one byte a cell, and the way back to their values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.lookahead.bin_codes import find_bins
from fasttree._types import Floats
from fasttree.tree.lookahead.candidates import MISSING_BIN, N_BINS, NO_FEATURE, Candidate, Sides
from fasttree.tree.splits import GivenSplit
from fasttree.tree.threads import checkpoint, run_all
from fasttree.tree.training import TrainingTable

Rows = NDArray[np.int32]

MAX_EDGES = MISSING_BIN - 1
SAMPLED_ROWS = 4096  # for a column's edges
CELLS_PER_STEP = 1 << 20
GOLDEN_RATIO = (1 + 5**0.5) / 2


def spread_sample(items: NDArray[Any], n_wanted: int) -> NDArray[Any]:
    """One item from each of so many equal stretches, at offsets that follow no period."""
    if len(items) <= n_wanted:
        return items
    steps = np.arange(n_wanted)
    return items[((steps + steps * GOLDEN_RATIO % 1) * (len(items) / n_wanted)).astype(np.intp)]


class BinnedRows:
    """Bins made from these rows alone, so that a table's other rows cannot change the search.

    The search numbers the rows from 0. Bin b of an ordered column holds the values above edge
    b - 1 up to edge b. Each level of a categorical column has a bin; beyond 255, the rarest share.
    """

    def __init__(self, table: TrainingTable, rows: Rows, n_threads: int) -> None:
        self._source, self._rows = table, rows
        self._columns = [column for block in table.blocks for column in block.T]
        self._edges: dict[int, Floats] = {}
        self.is_categorical = table.n_levels > 0
        self.bins = np.empty((len(rows), table.n_columns), np.uint8)
        self.n_bins = np.empty(table.n_columns, np.uint8)
        self._n_threads = n_threads
        for column in np.flatnonzero(self.is_categorical).tolist():
            self._bin_levels(column)
        sample = spread_sample(np.arange(len(rows)), SAMPLED_ROWS)
        ordered = np.flatnonzero(~self.is_categorical).tolist()
        self._bin_values({column: self._quantiles(column, sample, MAX_EDGES) for column in ordered})

    def for_grower(self) -> TrainingTable:
        """A table whose values and levels are the bins, so that its splits fall between bins."""
        cells: NDArray[Any] = self.bins
        if cells.max() == MISSING_BIN:
            as_floats = np.append(np.arange(MISSING_BIN), np.nan).astype(np.float32)
            cells = as_floats[cells]
        n_levels = (self.n_bins * self.is_categorical).astype(np.int32)
        return TrainingTable([cells], n_levels, self._source.config)

    def divide(self, tree: Candidate, rows: Rows) -> tuple[Rows, Rows]:
        """The rows that the tree's root sends left, and right."""
        goes_left = tree.goes_left[0].take(self.bins[:, tree.feature[0]][rows])
        return rows.compress(goes_left), rows.compress(~goes_left)

    def zoom(self, tree: Candidate) -> Candidate:
        """Bins the tree's columns again, finely around its thresholds. Returns the same tree."""
        goes_left, new_edges = tree.goes_left.copy(), {}
        for column, edges in self._edges.items():
            nodes = np.flatnonzero(tree.feature == column)
            if not len(nodes) or len(self._rows) <= MAX_EDGES:
                continue
            sides = goes_left[nodes, : len(edges) + 1]
            used = np.flatnonzero((sides[:, :-1] != sides[:, 1:]).any(axis=0))
            is_near = np.zeros(N_BINS, bool)
            is_near[used] = is_near[used + 1] = True
            near = np.flatnonzero(is_near.take(self.bins[:, column]))
            finer = self._quantiles(column, near, MAX_EDGES - len(used))
            new_edges[column] = np.union1d(edges[used], finer)
            old_bins = edges.searchsorted(new_edges[column])
            old_bins = np.append(old_bins, np.full(MISSING_BIN - len(old_bins), len(edges)))
            goes_left[nodes, :MISSING_BIN] = sides[:, old_bins]
        self._bin_values(new_edges)
        return Candidate(tree.feature, goes_left)

    def to_splits(self, tree: Candidate) -> GivenSplit | None:
        """The same tree in the values of the columns. Every node must have rows."""
        root = None
        waiting: list[tuple[Candidate, Rows, GivenSplit | None, str]]
        waiting = [(tree, np.arange(len(self.bins), dtype=np.int32), None, "")]
        while waiting:
            subtree, rows, parent, side = waiting.pop()
            if subtree.feature[0] == NO_FEATURE:
                continue
            column = int(subtree.feature[0])
            convert = self._level_split if self.is_categorical[column] else self._threshold_split
            split, is_mirrored = convert(column, subtree.goes_left[0], rows)
            if parent is None:
                root = split
            else:
                setattr(parent, side, split)
            sides = ("right", "left") if is_mirrored else ("left", "right")
            children = zip(subtree.children(), self.divide(subtree, rows), sides, strict=True)
            waiting += [(child, its_rows, split, side) for child, its_rows, side in children]
        return root

    def _threshold_split(
        self, column: int, goes_left: Sides, rows: Rows
    ) -> tuple[GivenSplit, bool]:
        """The split, and whether its left is the candidate's right: low values must go left."""
        bins = self.bins[:, column][rows]
        held = np.flatnonzero(np.bincount(bins, minlength=N_BINS)[:MISSING_BIN])
        is_mirrored = not goes_left[held[0]]
        n_low = np.count_nonzero(goes_left[held] != is_mirrored)
        threshold = np.inf
        if n_low < len(held):
            below = float(self._values(column, rows[bins == held[n_low - 1]]).max())
            above = float(self._values(column, rows[bins == held[n_low]]).min())
            middle = below / 2 + above / 2
            threshold = middle if below <= middle < above else below
        missing_go_to_left = bool(goes_left[MISSING_BIN] != is_mirrored)
        return GivenSplit(column, threshold, missing_go_to_left), is_mirrored

    def _level_split(self, column: int, goes_left: Sides, rows: Rows) -> tuple[GivenSplit, bool]:
        """As `_threshold_split`: the node's first level must go left."""
        rows = rows[self.bins[:, column][rows] != MISSING_BIN]
        bin_of_level = np.full(self._source.n_levels[column], MISSING_BIN)
        bin_of_level[self._values(column, rows).astype(np.intp)] = self.bins[:, column][rows]
        levels = np.flatnonzero(bin_of_level != MISSING_BIN).astype(np.int32)
        sides = goes_left[bin_of_level[levels]]
        is_mirrored = not sides[0]
        missing_go_to_left = bool(goes_left[MISSING_BIN] != is_mirrored)
        return GivenSplit(
            column, np.nan, missing_go_to_left, levels[sides != is_mirrored]
        ), is_mirrored

    def _values(self, column: int, rows: NDArray[np.integer] | slice) -> Floats:
        return self._columns[column][self._rows[rows]].astype(np.float64)

    def _bin_levels(self, column: int) -> None:
        checkpoint()
        codes = np.fmax(self._values(column, slice(None)), -1).astype(np.intp) + 1  # 0 is missing
        counts = np.bincount(codes)[1:]
        frequent = np.sort(np.argsort(-counts, kind="stable")[:MAX_EDGES])
        frequent = frequent[counts[frequent] > 0]
        bin_of_code = np.full(len(counts) + 1, len(frequent), np.uint8)
        bin_of_code[0], bin_of_code[frequent + 1] = MISSING_BIN, np.arange(len(frequent))
        self.bins[:, column], self.n_bins[column] = bin_of_code.take(codes), len(frequent) + 1

    def _quantiles(self, column: int, rows: NDArray[np.integer], n_wanted: int) -> Floats:
        """Every distinct value in a sample of the rows, or so many of them, evenly spaced."""
        values = np.sort(self._values(column, spread_sample(rows, SAMPLED_ROWS)))
        values = values[values < np.inf]
        distinct = np.unique(values)
        if len(distinct) <= n_wanted:
            return distinct
        return np.unique(values[np.arange(1, n_wanted + 1) * len(values) // (n_wanted + 1)])

    def _bin_values(self, edges_by_column: dict[int, Floats]) -> None:
        padded = np.full((len(self.n_bins), MISSING_BIN), np.inf)
        for column, edges in edges_by_column.items():
            padded[column, : len(edges)], self.n_bins[column] = edges, len(edges) + 1
        self._edges |= edges_by_column
        columns = np.array(list(edges_by_column), np.int32)
        step = 1 + CELLS_PER_STEP // (1 + len(columns))

        def fill(start: int) -> None:
            part = slice(start, start + step)
            find_bins(self._source.matrix, columns, padded, self._rows[part], self.bins[part])

        run_all(fill, range(0, len(self.bins), step), self._n_threads)
