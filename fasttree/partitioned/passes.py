"""The passes of a round: many nodes' questions, put to all partitions at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fasttree.partitioned import rows, settings
from fasttree.partitioned.bins import SharedBins
from fasttree.partitioned.lazy import Call, arguments_for, carry_out
from fasttree.partitioned.loading import CellStore
from fasttree.partitioned.nodes import Node, Top
from fasttree.partitioned.requests import PackedRequest
from fasttree.partitioned.rows import Jobs, Looked, Routed, Routes, Started, Sums, TreeKind
from fasttree.partitioned.search import Asking, Count, Found, Look, Parts
from fasttree.partitioned.tasks import packed


class Passes:
    """`states` has a future of each partition's `State`."""

    def __init__(self, store: CellStore, requests: Sequence[PackedRequest]) -> None:
        self.store, self.tasks = store, store.tasks
        self.bins: SharedBins
        has_levels = bool(store.columns.levels)
        trees = [
            (_kind_of(each, has_levels), each.recipes[0].keys, each.rules.limits.max_depth != 0)
            for each in requests
        ]
        calls = [
            arguments_for(partial(rows.start, trees), _first_uses(requests, home))
            for home in range(len(store.cells))
        ]
        self.states = self.tasks.each(carry_out, calls)

    def started(self) -> list[Started]:
        return self._reports(rows.add_started)

    def answer(self, searches: dict[Node, Asking]) -> dict[Node, Any]:
        """Runs the searches to their ends, and gives what each found."""
        found, asks = {}, dict[type, list[Any]]({Count: [], Look: []})

        def tell(answers: dict[Node, Any]) -> None:
            for node, answer in answers.items():
                try:
                    asks[type(ask := searches[node].send(answer))].append(ask)
                except StopIteration as end:
                    found[node] = end.value

        tell(dict.fromkeys(searches))
        while asks[Count] or asks[Look]:
            kind, run = (Count, self._count) if asks[Count] else (Look, self._look)
            waiting, asks[kind] = asks[kind], []
            for batch in packed(waiting, _size_of_answer, settings.ROUND_SUMS):
                tell(run(batch))
        return found

    def route(
        self, by_tree: dict[Top, list[tuple[Node, Found]]], growing: Collection[Top]
    ) -> list[Routed]:
        """Sends the rows to the children. Only the `growing` trees keep theirs."""
        asked = []
        for tree, splits in by_tree.items():
            nodes, found = zip(*splits, strict=True)
            starts = np.cumsum([0, *(len(each.sides) for each in found[:-1])])
            jobs = np.column_stack([range(len(nodes)), [each.column for each in found], starts])
            sides = np.concatenate([each.sides for each in found])
            numbers, cuts = _numbers(nodes), np.array([each.cut for each in found])
            asked.append(Routes(tree.index, numbers, tree.n_numbers, jobs, sides, cuts))
        indexes = {tree.index for tree in growing}
        self.states = self.tasks.each(rows.route, self._calls((asked, indexes)))
        return self._reports(rows.add_routed)

    def _count(self, asks: list[Count]) -> dict[Node, Sums]:
        asked, places, widths = list[Jobs](), {}, self.bins.widths
        for tree, own in _by_tree(asks).items():
            distinct = list({ask.number: ask for ask in own}.values())  # two may ask for one
            lengths = [len(ask.columns) for ask in distinct]
            columns = np.array([column for ask in distinct for column in ask.columns])
            lines = np.append(0, widths[columns].cumsum())
            jobs = np.column_stack([np.arange(len(distinct)).repeat(lengths), columns, lines[:-1]])
            ends = lines[np.cumsum([0, *lengths])].tolist()
            for ask, start, stop in zip(distinct, ends, ends[1:], strict=False):
                places[tree, ask.number] = len(asked), slice(start, stop)
            numbers = np.array([ask.number for ask in distinct], np.int64)
            shape = int(lines[-1]), tree.n_sums
            asked.append(Jobs(tree.index, numbers, _scales(distinct), _by_column(jobs), shape))
        sums = self.tasks.total(rows.count, self._calls(asked), rows.add_counted)
        found = (places[ask.node.tree, ask.number] for ask in asks)
        return {ask.node: sums[at][own] for ask, (at, own) in zip(asks, found, strict=True)}

    def _look(self, asks: list[Look]) -> dict[Node, Parts]:
        asked, by_tree, all_lines = [], _by_tree(asks), []
        for tree, own in by_tree.items():
            ranges = np.concatenate([ask.ranges for ask in own])
            owners = np.arange(len(own)).repeat([len(ask.ranges) for ask in own])
            columns = ranges[:, 3].astype(np.int64)
            n_slices = np.array([ask.n_slices for ask in own])[owners]
            all_lines.append(lines := np.append(0, n_slices.cumsum()))
            firsts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(columns, prepend=-1))
            stops = np.append(firsts[1:], len(ranges))
            items = owners[firsts], columns[firsts], firsts, stops, n_slices[firsts], lines[firsts]
            jobs, shape = _by_column(np.column_stack(items)), (int(lines[-1]), tree.n_sums)
            numbers = _numbers(ask.node for ask in own)
            asked.append(Jobs(tree.index, numbers, _scales(own), jobs, shape, ranges[:, :3].copy()))
        looked = self.tasks.total(rows.look, self._calls(asked), rows.add_looked)
        answers = {}
        for own, lines, answer in zip(by_tree.values(), all_lines, looked, strict=True):
            sliced, first = Parts(lines.tolist(), answer.sums, answer.ends), 0
            distinct = _distinct_values(answer, len(lines) - 1)
            for ask in own:
                parts, stop = sliced if ask.n_slices else distinct, first + len(ask.ranges)
                answers[ask.node] = Parts(parts.starts[first : stop + 1], parts.sums, parts.ends)
                first = stop
        return answers

    def _calls(self, asked: Any) -> list[tuple[Any, ...]]:
        shared, parts = self.tasks.share(asked), self.bins.partitions
        return [(shared, *own) for own in zip(self.states, parts, self.store.cells, strict=True)]

    def _reports(self, add: Callable[[Any, Any], Any]) -> list[Any]:
        return self.tasks.total(rows.report, [[state] for state in self.states], add)


def _kind_of(request: PackedRequest, has_levels: bool) -> TreeKind:
    rules = request.rules
    tests_levels = has_levels and rules.sampling and rules.sampling.tests_levels
    return TreeKind(rules.criterion, rules.target.n_classes, bool(tests_levels))


def _first_uses(requests: Iterable[PackedRequest], home: int) -> list[Call]:
    """The `arrays` of `rows.start`."""
    calls: dict[Any, Call] = {}
    for index, request in enumerate(requests):
        recipe, has_classes = request.recipes[home], request.rules.target.n_classes > 0
        calls["rows", index] = recipe.rows
        calls.setdefault(("target", recipe.keys[0], has_classes), recipe.target)
        if recipe.weights:
            calls.setdefault(("weights", recipe.keys[1]), recipe.weights)
    return list(calls.values())


def _size_of_answer(ask: Count | Look) -> int:
    return ask.n_lines * (ask.node.tree.n_sums + 2 * isinstance(ask, Look))


def _by_tree(asks: Iterable[Any]) -> dict[Top, list[Any]]:
    by_tree = defaultdict(list)
    for ask in asks:
        by_tree[ask.node.tree].append(ask)
    return by_tree


def _numbers(nodes: Iterable[Node]) -> rows.Integers:
    return np.array([node.number for node in nodes], np.int64)


def _scales(asks: Iterable[Count | Look]) -> Any:
    return np.array([ask.node.scale for ask in asks], np.float64)


def _by_column(jobs: rows.Integers) -> rows.Integers:
    return jobs[jobs[:, 1].argsort(kind="stable")]


def _distinct_values(looked: Looked, n_ranges: int) -> Parts:
    """From single rows, a line for each value in each range."""
    owners, values, sums = map(np.concatenate, zip(*looked.singles, strict=True))
    order = values.argsort()
    order = order[owners[order].astype(np.min_scalar_type(n_ranges)).argsort(kind="stable")]
    owners, values = owners[order], values[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (owners[1:] != owners[:-1]) | (values[1:] != values[:-1])
    firsts, sums = np.flatnonzero(is_first), sums.take(order, 0)
    return Parts(
        owners[firsts].searchsorted(np.arange(n_ranges + 1)).tolist(),
        sums if is_first.all() else np.add.reduceat(sums, firsts),
        values[firsts].repeat(2).reshape(-1, 2),
    )
