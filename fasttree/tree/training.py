"""A table made ready for growing trees: binned once, and shared by all of them."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.binning import TILE_ROWS, Bins
from fasttree._core.data.matrix import SIMD_LEVELS, FeatureMatrix
from fasttree._core.data.ranks import MAX_RANKED_ROWS, Ranks
from fasttree.tree.threads import checkpoint, run_all

if TYPE_CHECKING:
    from fasttree.tree.workspace import Workspace

__all__ = [
    "SAMPLED_ROWS",
    "SIMD_LEVELS",
    "KernelConfig",
    "TrainingTable",
    "affordable_bins",
    "blank_table",
    "spread_rows",
]

HISTOGRAM_CELLS = 1 << 19
MIN_BINS = 15
SAMPLED_ROWS = 4096  # sixteen for each bin
CELLS_PER_STEP = 1 << 21  # few enough for Ctrl-C to be prompt and threads to finish together


def affordable_bins(n_columns: int, n_classes: int) -> int:
    """The bins per column that keep a node's histograms small. Regression has 0 classes."""
    return max(HISTOGRAM_CELLS // (n_columns * (n_classes or 4)), MIN_BINS)


def _chosen_simd() -> str:
    name = os.environ.get("FASTTREE_CPU") or SIMD_LEVELS[-1]
    if name not in SIMD_LEVELS:
        raise ValueError(f"FASTTREE_CPU is {name!r}; this machine has {', '.join(SIMD_LEVELS)}")
    return name


@dataclass(frozen=True)
class KernelConfig:
    """Choices that change the time and the memory, never the tree."""

    max_bins: int = 255
    small_node_rows: int | None = None  # up to here a node is sorted; None lets the kernels choose
    batch_cells: int = 1 << 17  # a subtree of up to this many cells is grown level by level
    ranking_cost: int = 12  # ranks pay if the trees will sort each row so many times
    simd: str = field(default_factory=_chosen_simd)

    @property
    def simd_level(self) -> int:
        return SIMD_LEVELS.index(self.simd)


class TrainingTable:
    """`blocks` are 2-D arrays that stand side by side; `n_levels` is 0 for an ordered column."""

    def __init__(
        self,
        blocks: Sequence[NDArray[Any]],
        n_levels: NDArray[np.int32],
        config: KernelConfig | None = None,
    ) -> None:
        self.blocks = blocks
        self.n_levels = np.asarray(n_levels, np.int32)
        self.config = config or KernelConfig()
        self.matrix = FeatureMatrix(blocks, self.n_levels)
        self.n_rows, self.n_columns = self.matrix.n_rows, self.matrix.n_columns
        self.binning_threads = 1  # at least; for callers whose trees will all wait for the bins
        self.n_trees = 0  # about how many are still to be grown from it
        self.workspaces: list[Workspace] = []  # that grown trees have left for them
        self._bins: Bins | None = None
        self._ranks: Ranks | None = None
        self._needs_ranks = self.config.ranking_cost == 0
        self._making = threading.Lock()  # the bins or the ranks
        self._counting = threading.Lock()

    def bins(self, n_classes: int, n_threads: int) -> Bins:
        """Made at the first call. Many classes or columns get fewer bins."""
        max_bins = affordable_bins(self.n_columns, n_classes)
        with self._making:
            if self._bins is None:
                n_threads = max(n_threads, self.binning_threads)
                self._bins = self._bin(min(max_bins, self.config.max_bins), n_threads)
            return self._bins

    def count_tree(self, n_sorted_rows: int) -> int:
        """Takes note of a grown tree, and returns how many are still to come."""
        with self._counting:
            self.n_trees = max(self.n_trees - 1, 0)
            if n_sorted_rows * self.n_trees >= self.config.ranking_cost * self.n_rows:
                self._needs_ranks = True
            if not self.n_trees:
                self.workspaces.clear()
            return self.n_trees

    def keep(self, workspace: "Workspace") -> None:
        """For a later tree, unless another thread has meanwhile grown the last."""
        with self._counting:
            if self.n_trees:
                self.workspaces.append(workspace)

    def ranks(self, n_threads: int) -> Ranks | None:
        """Made once the trees that are still to come will gain more than they cost."""
        if not self._needs_ranks or self.n_rows > MAX_RANKED_ROWS:
            return None
        with self._making:
            if self._ranks is None:
                ranks = Ranks(self.matrix, self._bins, self.config.simd_level, checkpoint)
                n_threads = max(n_threads, self.binning_threads)
                run_all(partial(ranks.fill, n_threads), range(n_threads), n_threads)
                self._ranks = ranks
            return self._ranks

    def _bin(self, max_bins: int, n_threads: int) -> Bins:
        bins = Bins(self.matrix, max_bins, self.config.simd_level)
        sample = spread_rows(self.n_rows, SAMPLED_ROWS)
        columns = max(1, min(CELLS_PER_STEP // len(sample), -(-self.n_columns // n_threads)))
        run_all(partial(bins.choose, sample, columns), range(0, self.n_columns, columns), n_threads)
        rows = (CELLS_PER_STEP // (self.n_columns * TILE_ROWS) + 1) * TILE_ROWS
        run_all(partial(bins.fill, rows), range(0, self.n_rows, rows), n_threads)
        bins.finish(spread_rows(self.n_rows, 128))
        return bins


def blank_table(n_rows: int) -> TrainingTable:
    """For a tree that reads no column."""
    return TrainingTable([np.zeros((n_rows, 1), np.uint8)], np.zeros(1, np.int32))


def spread_rows(n_rows: int, n_wanted: int) -> NDArray[np.int32]:
    """One row from each equal part of the table, unevenly placed in case the rows have a period."""
    steps = np.arange(min(n_rows, n_wanted))
    return ((steps + steps * np.sqrt(2) % 1) * (n_rows / len(steps))).astype(np.int32)
