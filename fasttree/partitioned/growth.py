"""The rounds: all trees' large nodes are split level by level, in the same passes over the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree import _tolerances as tolerances
from fasttree._core.growth.assembly import threshold_of
from fasttree.partitioned import rows, settings
from fasttree.partitioned.bins import SharedBins
from fasttree.partitioned.gathering import Subtree, finish_subtrees
from fasttree.partitioned.nodes import Node, assemble, decreases_of, priorities_of
from fasttree.partitioned.requests import PackedRequest, RowSet
from fasttree.partitioned.rows import ROOT, NodeKey, Route, Routed, Targets
from fasttree.partitioned.search import RoundSearch
from fasttree.partitioned.summary import NodeSummary
from fasttree.partitioned.table import PartitionedTable
from fasttree.partitioned.tasks import Opaque, packed
from fasttree.tree.best_first import first_splits, keep_best_splits
from fasttree.tree.flat import Tree
from fasttree.tree.training import affordable_bins

ROUND_SUMS = 1 << 22  # in one answer of a worker, at 8 bytes each; further nodes wait their turn


class Rounds:
    def __init__(
        self, table: PartitionedTable, requests: list[PackedRequest], arrays: list[NDArray[Any]]
    ) -> None:
        self.table, self.store, self.tasks = table, table.store, table.store.tasks
        self.requests, self.gather_rows = requests, settings.gather_rows(table.store)
        self.numbers = [count(ROOT + 1) for _ in requests]
        without_rows = [replace(request, rows=RowSet(())) for request in requests]
        targets = [
            Targets(
                [array[own] for array in arrays],
                [request.rows.parts[index] for request in requests],
                without_rows,
            )
            for index, own in enumerate(self.store.slices())
        ]
        self.targets = self.tasks.each(Opaque.get, [[Opaque(each)] for each in targets])
        self.positions = self.tasks.each(rows.start, [[each] for each in self.targets])
        self.roots = [
            self.node(NodeKey(tree, ROOT), 0, summary)
            for tree, summary in enumerate(self.report(rows.add_each))
        ]

    def run(self, progress: Callable[[str], None]) -> list[Tree]:
        doing = "Growing a tree" if len(self.roots) == 1 else f"Growing {len(self.roots):,} trees"
        gather_rows, frontier, small = self.gather_rows, self.roots, []
        while frontier := self.worth_searching(frontier):
            depth = frontier[0].depth
            progress(f"{doing}: depth {depth}")
            small += [node for node in frontier if node.summary.n_rows <= gather_rows]
            large = [node for node in frontier if node.summary.n_rows > gather_rows]
            frontier = self.split(list(self.search(large)))

        subtrees = [self.subtree(node) for node in self.worth_searching(small)]
        subtrees.sort(key=lambda subtree: subtree.node.key.tree)

        def show(n_done: int) -> None:
            done = [each.node for each in subtrees if each.node.subtree]
            reached = max(node.depth + node.subtree.max_depth for node in done if node.subtree)
            progress(f"{doing}: depth {max(depth, reached)}, subtree {n_done} of {len(subtrees)}")

        finish_subtrees(subtrees, self.store, self.positions, self.targets, gather_rows, show)
        return [self.finished(root) for root in self.roots]

    def node(self, key: NodeKey, depth: int, summary: NodeSummary) -> Node:
        if not np.isfinite(summary.weight):
            raise ValueError("The weights are so large that their sum is not finite.")
        return Node(key, depth, summary)

    def worth_searching(self, nodes: list[Node]) -> list[Node]:
        """Those that the limits may let split."""
        within = {tree: self.within_leaf_limit(tree) for tree in {node.key.tree for node in nodes}}

        def is_worth(node: Node) -> bool:
            limits, allowed = self.requests[node.key.tree].limits, within[node.key.tree]
            return (
                not node.summary.is_pure
                and node.depth != limits.max_depth
                and node.summary.n_rows >= limits.min_rows_to_split
                and (allowed is None or node in allowed)
            )

        return list(filter(is_worth, nodes))

    def within_leaf_limit(self, tree: int) -> set[Node] | None:
        """The nodes that can still be split before `max_leaf_nodes` is reached, if that is set.

        The splits that are not yet known can only put off those that are.
        """
        request, root = self.requests[tree], self.roots[tree]
        if (max_leaves := request.limits.max_leaf_nodes) is None:
            return None
        top = assemble(root)
        is_taken = first_splits(top, max_leaves - 2, priorities_of(top, request.criterion))
        taken = compress(root.depth_first(), is_taken)
        return {root, *(child for node in taken for child in node.children)}

    def search(self, nodes: list[Node]) -> Iterator[tuple[Node, Route, dict[str, Any]]]:
        """The nodes that have a split worth taking, with the split."""
        if not nodes:
            return
        if self.table.bins is None:  # many classes or columns get fewer bins
            affordable = affordable_bins(len(self.store.columns), self.requests[0].n_classes)
            self.table.bins = SharedBins.of(self.store, min(affordable, settings.MAX_BINS))
        bins = self.table.bins
        starts = np.cumsum([0, *(n_bins + 1 for n_bins in bins.n_bins)]).tolist()

        def size(node: Node) -> int:
            return starts[-1] * self.requests[node.key.tree].n_sums

        for batch in packed(nodes, size, ROUND_SUMS):
            searches = {
                node.key: RoundSearch(
                    node, self.requests[node.key.tree], len(bins.n_bins), self.root_weight(node)
                )
                for node in batch
            }
            asked = self.tasks.share(({key: each.units for key, each in searches.items()}, starts))
            calls = self.calls(asked, lambda partition: [bins.partitions[partition]])
            histograms = self.tasks.total(rows.histograms, calls, rows.add_each)
            for search, histogram in zip(searches.values(), histograms, strict=True):
                search.take_histogram(np.split(histogram, starts[1:-1]), bins.extremes)
            self.refine(list(searches.values()))
            for node, search in zip(batch, searches.values(), strict=True):
                if found := search.split(next(self.numbers[node.key.tree])):
                    yield node, *found

    def refine(self, searches: list[RoundSearch]) -> None:
        """Asks about the unresolved ranges until there are none."""
        fetch_rows = settings.FETCH_ROWS
        while asking := [(each, own) for each in searches if (own := each.questions(fetch_rows))]:
            searches = [search for search, _ in asking]
            for batch in packed(asking, lambda pair: pair[0].answer_size, ROUND_SUMS):
                questions = [question for _, own in batch for question in own]
                units = {search.node.key: search.units for search, _ in batch}
                calls = self.calls(self.tasks.share((units, questions)), self.cells(questions))
                answers = iter(self.tasks.total(rows.refine, calls, rows.add_answers))
                for search, own in batch:
                    search.take_answers({question.column: next(answers)[1] for question in own})

    def split(self, found: list[tuple[Node, Route, dict[str, Any]]]) -> list[Node]:
        """Sends the rows to the children, and returns those."""
        if not found:
            return []
        routes = [route for _, route, _ in found]
        calls = self.calls(self.tasks.share(routes), self.cells(routes))
        self.positions = self.tasks.each(rows.route, calls)
        for (node, route, split), routed in zip(found, self.report(rows.add_routed), strict=True):
            if not self.gains_enough(node, routed):
                continue
            node.split = _completed(split, route, routed)
            node.children = (
                self.node(node.key, node.depth + 1, routed.left),
                self.node(
                    node.key._replace(number=route.right_number), node.depth + 1, routed.right
                ),
            )
        return [child for node, _, _ in found for child in node.children]

    def gains_enough(self, node: Node, routed: Routed) -> bool:
        request, family = self.requests[node.key.tree], (node.summary, routed.left, routed.right)
        if not request.limits.min_impurity_decrease:
            return True
        shares = np.array([[each.weight / self.root_weight(node)] for each in family])
        impurities = np.array([[each.impurity] for each in family])
        means = np.array([node.summary.mean])
        decrease, tie = decreases_of(impurities, shares, means, request.criterion)
        return bool(decrease[0] + tie[0] >= request.limits.min_impurity_decrease)

    def root_weight(self, node: Node) -> float:
        return self.roots[node.key.tree].summary.weight

    def subtree(self, node: Node) -> Subtree:
        request, ratio = self.requests[node.key.tree], self.root_weight(node) / node.summary.weight
        limits = request.limits.below(node.depth, ratio)
        return Subtree(node, replace(request, limits=limits, rows=RowSet(())))

    def finished(self, root: Node) -> Tree:
        request, tree = self.requests[root.key.tree], assemble(root)
        if (max_leaves := request.limits.max_leaf_nodes) is None:
            return tree
        return keep_best_splits(tree, max_leaves - 1, priorities_of(tree, request.criterion))

    def cells(self, asked: Sequence[Route | rows.Question]) -> Callable[[int], list[Any]]:
        columns = list({each.column for each in asked})
        return lambda partition: self.store.cells(partition, columns)

    def calls(self, asked: Any, more: Callable[[int], list[Any]]) -> list[tuple[Any, ...]]:
        states = zip(self.positions, self.targets, strict=True)
        return [(asked, *state, *more(partition)) for partition, state in enumerate(states)]

    def report(self, add: Callable[[Any, Any], Any]) -> list[Any]:
        return self.tasks.total(rows.report, [[each] for each in self.positions], add)


def _completed(split: dict[str, Any], route: Route, routed: Routed) -> dict[str, Any]:
    """Adds what only the rows can tell: the values beside the threshold, and the heavier child."""
    if route.goes_left is None:
        below, above = routed.below + 0.0, routed.above + 0.0  # never -0.0
        threshold = threshold_of(below, above)
        split = split | {"threshold": threshold, "value_below": below, "value_above": above}
    if not split["saw_missing"]:
        left, right = routed.left.weight, routed.right.weight
        split = split | {
            "missing_go_to_left": left - right > tolerances.WEIGHT_TIE * (left + right)
        }
    return split
