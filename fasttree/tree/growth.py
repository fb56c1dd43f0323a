"""The recursion: asks the kernels for the splits of a batch of nodes, and decides which to take."""

import heapq
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.growth.assembly import assemble
from fasttree._core.growth.node_batch import Batch
from fasttree._core.rows.tree_rows import Sample
from fasttree._core.growth.splitter import Splitter
from fasttree.tree import tolerances
from fasttree.tree.flat import Tree
from fasttree.tree.limits import MAX_ROWS, Limits
from fasttree.tree.threads import checkpoint, run_all, run_branching
from fasttree.tree.training import TrainingTable

Indices = NDArray[np.intp]
_NEVER = MAX_ROWS + 1
_NODE_CELLS = 24  # a row's share of the nodes fills about as much cache as this many cells
_WAITING_HISTOGRAMS = 8  # best first; beyond them, memory matters more than a second count


def grow(
    table: TrainingTable,
    target: NDArray[Any],
    *,
    criterion: str,
    n_classes: int,
    limits: Limits,
    weights: NDArray[np.float64] | None = None,
    rows: NDArray[np.integer] | None = None,
    n_threads: int = 1,
) -> Tree:
    """The tree of `rows`, which may repeat. `target` holds class codes, or else numbers."""
    rows = np.arange(table.n_rows, dtype=np.int32) if rows is None else rows
    if weights is not None:
        weights = np.ascontiguousarray(weights, np.float64)
        if not weights.all():
            rows = rows[weights[rows] > 0]
    if not len(rows):
        raise ValueError("There are no rows with a positive weight to grow a tree from.")
    tie = tolerances.CLASS_SPLIT_TIE if n_classes else tolerances.REGRESSION_SPLIT_TIE
    sample = Sample(
        np.ascontiguousarray(target, np.int32 if n_classes else np.float64),
        weights,
        np.ascontiguousarray(rows, np.int32),
        criterion,
        n_classes,
        min(limits.min_samples_leaf, len(rows)),
        tie,
        tolerances.WEIGHT_TIE,
    )

    bins = None
    if limits.max_depth != 0 and len(rows) > table.tuning.small_rows(None):
        bins = table.bins(n_classes, n_threads)
    else:
        n_threads = 1
    splitters = [
        Splitter(sample, table.cells, bins, table.tuning.path, tolerances, checkpoint)
        for _ in range(n_threads)
    ]
    root = splitters[0].root()
    weight = float(root.nodes["weight"][0])
    if not math.isfinite(weight):
        raise ValueError("The weights are so large that their sum is not finite.")
    sample.min_leaf_weight = limits.min_weight_fraction_leaf * weight
    if bins is not None and not root.nodes["is_pure"][0]:
        run_all(lambda i: splitters[i].count_root(root, n_threads, i), range(n_threads), n_threads)

    growth = _Growth(table, limits, tie, root)
    first = growth.start(splitters[0])
    if limits.max_leaf_nodes is None:
        run_branching([partial(growth.depth_first, splitter) for splitter in splitters], first)
    else:
        growth.best_first(splitters[0], first, limits.max_leaf_nodes)
    return Tree(**assemble(sample, growth.batches))


class _Frontier(NamedTuple):
    """Nodes of one batch whose splits are to be taken."""

    batch: Batch
    chosen: Indices
    depth: int


class _Growth:
    def __init__(self, table: TrainingTable, limits: Limits, tie: float, root: Batch) -> None:
        self.tuning, self.limits, self.tie = table.tuning, limits, tie
        self.batch_rows = table.tuning.batch_cells // (table.n_columns + _NODE_CELLS)
        self.batches = [root]

    def start(self, splitter: Splitter) -> _Frontier:
        splitter.search_root(self.batches[0], self.fewest_rows(0))
        return self.choose(self.batches[0], 0)

    def descend(self, splitter: Splitter, frontier: _Frontier) -> _Frontier:
        checkpoint()
        depth, max_depth = frontier.depth + 1, self.limits.max_depth
        small_rows = self.tuning.small_rows(None if max_depth is None else max_depth - depth)
        children = splitter.descend(
            frontier.batch, frontier.chosen, self.fewest_rows(depth), small_rows
        )
        self.batches.append(children)
        return self.choose(children, depth)

    def fewest_rows(self, depth: int) -> int:
        """What a node at this depth needs for its split to be searched."""
        limits = self.limits
        if depth == limits.max_depth:
            return _NEVER
        return min(max(limits.min_samples_split, 2 * limits.min_samples_leaf), _NEVER)

    def choose(self, batch: Batch, depth: int) -> _Frontier:
        """The batch's nodes that have a split, and gain enough by it."""
        limits, nodes = self.limits, batch.nodes
        chosen = (nodes["gain"] >= 0).nonzero()[0]
        if limits.min_impurity_decrease:
            scale = float(self.batches[0].nodes["scale"][0])
            least = limits.min_impurity_decrease * scale * scale
            is_enough = self.decreases(nodes[chosen], self.tie) >= least
            batch.close(chosen[~is_enough])
            chosen = chosen[is_enough]
        return _Frontier(batch, chosen, depth)

    def decreases(self, nodes: NDArray[np.void], allowance: float = 0.0) -> NDArray[np.float64]:
        """What each node's split takes off the tree's impurity, in the root's scale squared."""
        root = self.batches[0].nodes
        deviation = nodes["deviation"] * (root["scale"] / nodes["scale"])
        return (nodes["gain"] + allowance) * (nodes["weight"] / root["weight"]) * deviation**2

    def depth_first(self, splitter: Splitter, frontier: _Frontier) -> list[_Frontier]:
        """Grows a subtree that fits the cache level by level, and a larger node by one split.

        The smaller child is handed back last, so it comes next, and few histograms wait.
        """
        is_large = frontier.batch.nodes["n_rows"][frontier.chosen].sum() > self.batch_rows
        while len(frontier.chosen):
            frontier = batch, chosen, depth = self.descend(splitter, frontier)
            if is_large:
                by_size = sorted(chosen, key=batch.nodes["n_rows"].__getitem__, reverse=True)
                return [_Frontier(batch, np.array([index]), depth) for index in by_size]
        return []

    def best_first(self, splitter: Splitter, frontier: _Frontier, max_leaves: int) -> None:
        waiting: list[tuple[float, int, _Frontier]] = []
        for _ in range(max_leaves - 1):
            batch, chosen, depth = frontier
            nodes = batch.nodes[chosen]
            for i, decrease in enumerate(self.decreases(nodes).tolist()):
                alone = _Frontier(batch, chosen[i : i + 1], depth)
                priority = tolerances.split_priority(decrease)
                heapq.heappush(waiting, (-priority, int(nodes["start"][i]), alone))
            if not waiting:
                return
            best = heapq.heappop(waiting)[2]
            if len(waiting) > _WAITING_HISTOGRAMS:
                for index in chosen:
                    if best.batch is not batch or best.chosen[0] != index:
                        splitter.set_aside(batch, index)
            frontier = self.descend(splitter, best)
