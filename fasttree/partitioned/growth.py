"""The rounds: all trees' large nodes are split level by level, in the same passes over the rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, compress
from typing import Any, cast

import numpy as np

from fasttree import _tolerances as tolerances
from fasttree._core.growth.assembly import threshold_of
from fasttree._core.search.from_sums import scale_of
from fasttree._core.search.node_draws import child_seeds
from fasttree.partitioned import settings
from fasttree.partitioned.bins import SharedBins
from fasttree.partitioned.gathering import Gathering
from fasttree.partitioned.loading import CellStore
from fasttree.partitioned.nodes import Node, Top
from fasttree.partitioned.passes import Passes
from fasttree.partitioned.requests import PackedRequest
from fasttree.partitioned.search import Found, Searcher
from fasttree.partitioned.summary import NumberSummaries, Summaries
from fasttree.partitioned.tasks import packed
from fasttree.tree.best_first import first_splits, keep_best_splits
from fasttree.tree.flat import UNDEFINED, Tree
from fasttree.tree.requests import NO_ROWS

_TARGET_RANGE = 1e150  # so that a float holds the squared errors


class Rounds:
    """`bins_for` gives the table's bins, for a target of so many classes."""

    def __init__(
        self,
        store: CellStore,
        requests: Sequence[PackedRequest],
        bins_for: Callable[[int], SharedBins],
    ) -> None:
        self.passes, self.gathering = Passes(store, requests), Gathering(store)
        self.trees = []
        for index, started in enumerate(self.passes.started()):
            _check_root(started.root)
            self.trees.append(Top(index, requests[index], started, len(store.columns)))
        self.bins_for, self.searcher = bins_for, cast(Searcher | None, None)

    def run(self, progress: Callable[[str], None]) -> list[Tree]:
        frontier, small, depth = [tree.root for tree in self.trees], [], 0
        while frontier := _worth_searching(frontier):
            progress(f"depth {(depth := frontier[0].depth)}")
            gathered, large = self.gathering.divide(frontier)
            small += gathered
            frontier = self.split(list(self.search(large)), {node.tree for node in small})

        small = sorted(_worth_searching(small), key=lambda node: node.tree.index)
        for n_done, deepest in self.gathering.grow(small, self.passes.states):
            progress(f"depth {max(depth, deepest)}, subtree {n_done} of {len(small)}")
        return list(map(_finished, self.trees))

    def search(self, nodes: list[Node]) -> Iterator[tuple[Node, Found]]:
        """The nodes that have a split worth taking, with the split."""
        if not nodes:
            return
        self.passes.bins = self.bins_for(nodes[0].tree.rules.target.n_classes)
        searcher = self.searcher = self.searcher or Searcher(self.passes.bins)
        sizes = {tree: searcher.n_sums(tree) for tree in self.trees}
        # Subtracting saves the most below the largest nodes.
        parents = [node for node in nodes if node.depth + 1 != node.tree.rules.limits.max_depth]
        parents.sort(key=lambda node: -node.n_rows)
        totals = accumulate(sizes[node.tree] for node in parents)
        kept = set(compress(parents, (total <= settings.KEPT_SUMS for total in totals)))
        for node in nodes:
            node.scale = node.scale or _scale_of(node)
        shares = {tree: _share_of_batch(tree, n_sums) for tree, n_sums in sizes.items()}
        for batch in packed(nodes, lambda node: shares[node.tree], settings.ROUND_SUMS):
            searches = {node: searcher.search(node, node in kept) for node in batch}
            found = self.passes.answer(searches)
            yield from ((node, found[node]) for node in batch if found[node])

    def split(self, splits: list[tuple[Node, Found]], waiting: set[Top]) -> list[Node]:
        """Sends the rows to the children, and returns those. `waiting` trees need their rows."""
        if not splits:
            return []
        by_tree = defaultdict(list)
        for node, found in sorted(splits, key=lambda split: split[1].column):
            by_tree[node.tree].append((node, found))
        depth = splits[0][0].depth + 1
        growing = waiting | {tree for tree in by_tree if tree.rules.limits.max_depth != depth}
        reports = self.passes.route(by_tree, growing)
        for (tree, own), (summaries, nearest) in zip(by_tree.items(), reports, strict=True):
            children = tree.nodes(summaries)
            for at, ((node, found), seen) in enumerate(zip(own, nearest.tolist(), strict=True)):
                node.children = children[at], children[len(own) + at]
                node.split = _items_of(found, seen, *node.children)
                node.priorities = [tolerances.split_priority(found.decrease)]
                _hand_down(node, tree.n_numbers + at)
            tree.n_numbers += len(own)
        return [child for node, _ in splits for child in node.children]


def _check_root(root: Summaries) -> None:
    if not root.n_rows[0]:
        raise ValueError(NO_ROWS)
    with np.errstate(over="ignore"):
        if not np.isfinite(root.weights[0]):
            raise ValueError("The weights are so large that their sum is not finite.")
    spread = root.half_ranges[0] if isinstance(root, NumberSummaries) else 0
    if spread and not 1 / _TARGET_RANGE < spread < _TARGET_RANGE:
        raise ValueError(
            "on a partitioned table, the range of y must lie between 1e-150 and 1e150; rescale it"
        )


def _share_of_batch(tree: Top, n_sums: int) -> int:
    """In sums. Only a search of random splits keeps a node's histograms while it asks further."""
    is_random = tree.rules.sampling and tree.rules.sampling.random_thresholds
    return max(n_sums if is_random else n_sums // 8, settings.ROUND_SUMS // settings.ROUND_NODES)


def _worth_searching(nodes: list[Node]) -> list[Node]:
    """Those that the limits may let split."""
    within = {tree: _within_leaf_limit(tree) for tree in {node.tree for node in nodes}}
    return [
        node
        for node in nodes
        if _is_open(node) and ((allowed := within[node.tree]) is None or node in allowed)
    ]


def _is_open(node: Node) -> bool:
    limits = node.tree.rules.limits
    is_large = node.n_rows >= limits.min_rows_to_split
    return is_large and not node.is_pure and node.depth != limits.max_depth


def _within_leaf_limit(tree: Top) -> set[Node] | None:
    """The nodes that can still be split before `max_leaf_nodes` is reached, if that is set.

    The splits that are not yet known can only put off those that are.
    """
    if (max_leaves := tree.rules.limits.max_leaf_nodes) is None:
        return None
    top, priorities = tree.assemble()
    taken = compress(tree.root.depth_first(), first_splits(top, max_leaves - 2, priorities))
    return {tree.root, *(child for node in taken for child in node.children)}


def _finished(top: Top) -> Tree:
    (tree, priorities), max_leaves = top.assemble(), top.rules.limits.max_leaf_nodes
    top.root.children, top.root.branch = (), None  # the nodes refer to it, and would outlive it
    return tree if max_leaves is None else keep_best_splits(tree, max_leaves - 1, priorities)


def _scale_of(node: Node, inherited: tuple[float, ...] | None = None) -> tuple[float, ...]:
    kernel = node.tree.rules.criterion.kernel
    return scale_of(kernel, node.weight, node.moments, node.tree.is_whole, inherited)


def _hand_down(node: Node, right_number: int) -> None:
    """Gives the children what they inherit."""
    left, right = node.children
    left.number, right.number = node.number, right_number
    left.seed, right.seed = child_seeds(node.seed)
    for child in node.children:
        child.depth, child.constant = node.depth + 1, node.constant
        child.value_limits = node.value_limits
    constraints = node.tree.rules.monotonic_cst
    if constraints is not None and (direction := int(constraints[node.split["feature"]])):
        (low, high), middle = node.value_limits, left.value / 2 + right.value / 2
        lower, upper = node.children[::direction]
        lower.value_limits, upper.value_limits = (low, middle), (middle, high)

    # Only the smaller child is counted: the parent's histograms less its own are the larger one's.
    histograms, node.histograms = node.histograms, None
    smaller, larger = (left, right) if left.n_rows <= right.n_rows else (right, left)
    searched = list(filter(_is_open, node.children))
    inherits = (_scale_of(child, node.scale) is node.scale for child in searched)
    if histograms is not None and larger in searched and all(inherits):
        smaller.scale = larger.scale = node.scale
        larger.difference = histograms, smaller.number


def _items_of(found: Found, seen: list[float], left: Node, right: Node) -> dict[str, Any]:
    """The split's items of a `Tree`. `seen` are the values beside the cut that the rows showed."""
    items: dict[str, Any] = {"feature": found.column, "saw_missing": found.saw_missing}
    is_heavier = left.weight - right.weight > tolerances.WEIGHT_TIE * (left.weight + right.weight)
    items["missing_go_to_left"] = found.missing_go_to_left if found.saw_missing else is_heavier
    if (levels := found.levels) is not None:
        items |= {"level_codes": (levels >> 1).tolist(), "level_goes_left": (levels & 1).tolist()}
        undefined = dict.fromkeys(("threshold", "value_below", "value_above"), UNDEFINED)
        return items | undefined | {"n_levels": len(levels)}
    below = max(seen[0], found.nearest[0]) + 0.0  # never -0.0
    above = float(np.fmin(seen[1], found.nearest[1])) + 0.0
    items |= {"threshold": threshold_of(below, above), "value_below": below, "value_above": above}
    return items | {"n_levels": 0}
