"""The recursion: decides which nodes the kernels split next, and on which thread."""

import heapq
import itertools
import math
import threading
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.growth import given_splits
from fasttree._core.growth.assembly import Assembly, threshold_of
from fasttree._core.growth.splitter import OpenNode, Splitter, root_of, small_node_rows
from fasttree._types import Floats
from fasttree.schema.capacity import MAX_ROWS
from fasttree.tree.best_first import Cutoff, first_splits, keep_best_splits
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import Tree
from fasttree.tree.formulas import with_formulas
from fasttree.tree.linear import Slopes, Terms
from fasttree.tree.medians import by_target, with_medians
from fasttree.tree.requests import Request
from fasttree.tree.splits import GivenSplit
from fasttree.tree.threads import checkpoint, run_all, run_branching
from fasttree.tree.training import TrainingTable
from fasttree.tree.workspace import Workspace

_NODE_CELLS = 24  # a row's share of the nodes fills about as much cache as this many cells
_WAITING_HISTOGRAMS = 16  # best first; beyond them, memory matters more than a second count


class Branch(NamedTuple):
    """What a node of a larger tree passes on to the tree that is grown from its rows."""

    tree_weight: float  # limits and priorities are shares of it
    value_limits: tuple[float, float] = -math.inf, math.inf  # that monotonic splits above have set


def grow(table: TrainingTable, request: Request, n_threads: int = 1) -> Tree:
    target, max_leaves = request.target, request.limits.max_leaf_nodes
    if max_leaves is not None and not target.is_regression and target.weights is not None:
        # A leaf's class weights add up those of the splits that were tried below it. The threads'
        # timing would decide which those are, and so how the sum is rounded.
        n_threads = 1
    if not request.criterion.is_of_sums:
        request = request._replace(rows=(ascending := by_target(target, request.rows)))
    growth = _Growth(table, request, n_threads)
    if request.given is not None:
        tree = growth.follow(request.given)
    elif max_leaves is None:
        tree = growth.depth_first()
    else:
        tree, priorities = growth.best_first(max_leaves - 1)
        tree = keep_best_splits(tree, max_leaves - 1, *priorities)
    leaves_of = partial(tree.apply, table.blocks, n_threads=n_threads)
    if not request.criterion.is_of_sums:
        return with_medians(tree, target, ascending, leaves_of)
    return with_formulas(tree, table, request, leaves_of)


def grow_branch(table: TrainingTable, request: Request, branch: Branch) -> tuple[Tree, Floats]:
    """A plain tree; and under `max_leaf_nodes` its splits' priorities, in the target's units."""
    growth = _Growth(table, request, 1, branch)
    if (max_leaves := request.limits.max_leaf_nodes) is None:
        return growth.depth_first(), np.empty(0)
    tree, priorities = growth.best_first(max_leaves - 1)
    is_kept = first_splits(tree, max_leaves - 1, *priorities)
    own = priorities[0, is_kept[tree.split_nodes]]
    for _ in range(request.criterion.kernel.target_power):
        own /= growth.root.scale
    return tree.keep_splits(is_kept), own


def best_splits(table: TrainingTable, request: Request) -> list[GivenSplit]:
    """Each column's exact best split of the rows, if it has one, from the highest gain down."""
    growth = _Growth(table, request, 1)
    found = given_splits.best_of_each_column(growth.splitters[0], growth.root)
    return [
        GivenSplit(column, threshold_of(below, above), missing_left, None, gain)
        if levels is None
        else GivenSplit(column, np.nan, missing_left, levels, gain)
        for gain, column, below, above, missing_left, levels in found
    ]


class _Growth:
    """One tree's root, and the order in which its nodes are split."""

    def __init__(
        self, table: TrainingTable, request: Request, n_threads: int, branch: Branch | None = None
    ) -> None:
        self.table, self.workspace = table, Workspace.filled(table, request)
        rows, limits, sampling = self.workspace.rows, request.limits, request.sampling
        config, self.linear = table.config, request.linear
        self.reach = None  # the range of the targets, if splits have slopes
        if rows.is_regression and self.linear and sampling and sampling.random_thresholds:
            targets = request.target.values[... if request.rows is None else request.rows]
            self.reach = float(targets.min()), float(targets.max())
        small_rows = config.small_node_rows or small_node_rows(
            MAX_ROWS, rows.n_classes, config.simd_level
        )
        # Random splits and medians need no bins and inherit no order, so any thread takes a node.
        self.reads_cells = not request.criterion.is_of_sums or bool(
            sampling and sampling.random_thresholds
        )
        is_small = rows.n_rows <= small_rows or request.given is not None or limits.max_depth == 0
        bins = None if is_small or self.reads_cells else table.bins(rows.n_classes, n_threads)
        tree_weight, value_limits = branch or Branch(0)
        self.root = root_of(rows, bins is None, sampling.seed if sampling else 0, value_limits)
        self.batch_rows = config.batch_cells // (table.n_columns + _NODE_CELLS)

        n_splitters, tree_weight = 1 if is_small else n_threads, tree_weight or self.root.weight
        self.workspace.begin(table, request, self.root, bins, n_splitters, tree_weight)
        self.splitters = self.workspace.splitters
        if len(self.splitters) > 1 and (sampling is None or sampling.max_features is None):
            run_all(
                lambda part: self.splitters[part].count_part(self.root, n_threads, part),
                range(n_threads),
                n_threads,
            )

    def grow_node(
        self, splitter: Splitter, node: OpenNode, cutoff: Cutoff | None = None
    ) -> list[OpenNode]:
        """Grows a subtree that fits the cache, level by level. A larger node gets one split, and
        its open children are returned.
        """
        is_batch = node.n_rows <= self.batch_rows or (node.is_small and not self.reads_cells)
        splitter.load(node)
        while True:
            checkpoint()
            if cutoff is not None:
                splitter.split_level(cutoff.value)
                cutoff.add(splitter.last_priorities())
            elif is_batch:
                splitter.split_subtree()
            else:
                splitter.split_level()
            if not (is_batch and splitter.n_open):
                return splitter.unload()

    def depth_first(self) -> Tree:
        def step(splitter: Splitter, node: OpenNode) -> list[OpenNode]:
            # The smaller child is taken next, so that few histograms wait.
            return sorted(self.grow_node(splitter, node), key=lambda child: -child.n_rows)

        run_branching([partial(step, splitter) for splitter in self.splitters], self.root)
        return self.assemble()[0]

    def best_first(self, n_splits: int) -> tuple[Tree, Floats]:
        """A tree that has the best splits and some more, with their priorities and path priorities.

        The most promising nodes go first, so that the cutoff soon rules out the rest.
        """
        cutoff, turn, lock = Cutoff(n_splits), itertools.count(1), threading.Lock()
        waiting = [(0.0, 0, self.root)]

        def step(splitter: Splitter, _turn: None) -> list[None]:
            with lock:
                node = heapq.heappop(waiting)[2]
            children = self.grow_node(splitter, node, cutoff)
            with lock:
                for child in children:
                    heapq.heappush(waiting, (-child.priority, next(turn), child))
                if len(waiting) > _WAITING_HISTOGRAMS:
                    for child in children:
                        if child is not waiting[0][2]:
                            child.drop_histogram()
            return [None] * len(children)

        run_branching([partial(step, splitter) for splitter in self.splitters], None)
        return self.assemble(wants_priorities=True)

    def follow(self, given: GivenSplit) -> Tree:
        splitter = self.splitters[0]
        waiting: list[tuple[OpenNode | None, GivenSplit | None]] = [(self.root, given)]
        while waiting:
            node, split = waiting.pop()
            if node is not None and split is not None:
                rule = split.feature, split.threshold, split.missing_go_to_left, split.left_levels
                children = given_splits.split_as_given(splitter, node, *rule)
                waiting += zip(children, (split.left, split.right), strict=True)
            elif node is not None:
                given_splits.make_leaf(splitter, node)
        return self.assemble()[0]

    def assemble(self, wants_priorities: bool = False) -> tuple[Tree, NDArray[np.float64]]:
        rows = self.workspace.rows
        assembly = Assembly(rows, [splitter.records for splitter in self.splitters])
        n_sorted = 0 if self.reads_cells else sum(each.n_small_rows for each in self.splitters)
        is_last = self.table.count_tree(n_sorted) == 0
        if is_last:
            self.splitters.clear()  # their buffers make room for the tree's arrays
        means = assembly.place_nodes()
        priorities = assembly.place_splits(self.table.matrix, wants_priorities)
        values: ClassWeights | NDArray[np.float64] = means[:, None]
        if not rows.is_regression:
            values = ClassWeights(*assembly.weigh_classes(), rows.n_classes)
        tree = Tree.from_stored(values=values, **assembly.arrays)
        if linear := self.linear:
            sums = Terms(*assembly.place_terms()) if linear.split_columns > 1 else None
            slopes = Slopes(assembly.place_slopes(), *self.reach) if self.reach else None
            tree = tree.replace(fills=linear.fills, sums=sums, slopes=slopes)
        if not is_last:
            self.table.keep(self.workspace)
        return tree, priorities
