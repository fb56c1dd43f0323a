"""The driver's side of one node's search. It reads no row, but asks for sums of them.

A search is a generator, which yields what it asks and is sent the answer, so that one pass can
answer many. The in-memory grower's own kernels score the sums, bound them and break the ties.
"""

import math
from collections import defaultdict
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._core.rows.part_cells import SIDES
from fasttree._core.search.from_sums import SumSearch, held_lines
from fasttree._core.search.node_draws import drawn_split, shuffled_columns
from fasttree._tolerances import steady_gain
from fasttree._types import Floats
from fasttree.partitioned import settings
from fasttree.partitioned.bins import SharedBins
from fasttree.partitioned.nodes import Node, Top
from fasttree.partitioned.rows import Sums
from fasttree.schema.capacity import MAX_ROWS

RIGHT, LEFT, BY_VALUE = SIDES

# A line has one sum of 8 bytes for each class, at most one more, and 4 in regression. So with 28
# columns and two classes, a thread sends 115 kB for a node's histograms and 2 MB at most for its
# slices, however many rows it has.
MIN_SLICES, MAX_SLICES = 4, 256  # of one range
NODE_SLICES = 1 << 16  # of all of a node's ranges, in one round


class Count(NamedTuple):
    """Asks for histograms, end to end. `number` is the node's own, or its sibling's."""

    node: Node
    number: int
    columns: list[int]
    n_lines: int


class Look(NamedTuple):
    """Asks for slices of some ranges, or with `n_slices` 0 for each distinct value in them."""

    node: Node
    ranges: Floats  # a line for each: its lowest value, highest value, bin and column
    n_slices: int
    n_lines: int  # of the answer, at most


class Parts(NamedTuple):
    """The answer to a `Look`: the lines of the i-th range are from `starts[i]` on."""

    starts: list[int]
    sums: Sums
    ends: Floats


class Found(NamedTuple):
    column: int
    decrease: float  # of the tree's impurity
    missing_go_to_left: bool
    saw_missing: bool
    sides: NDArray[np.uint8]  # by bin
    # Of an ordered column: values up to `cut` go left. In the bins that do not go BY_VALUE, these
    # are the highest value on the left and the lowest on the right.
    cut: float = math.nan
    nearest: tuple[float, float] = -math.inf, math.nan
    levels: NDArray[np.int32] | None = None  # as in `SumSearch.decide`


Asking = Generator[Count | Look, Any, Any]


class Searcher:
    def __init__(self, bins: SharedBins) -> None:
        self._ends, self._widths = bins.ends, bins.widths.tolist()
        self._all = list(range(len(self._widths)))
        self._spare: dict[Any, list[SumSearch]] = defaultdict(list)  # by `Top.search_kind`

    def n_sums(self, tree: Top) -> int:
        """In a node's histograms, about."""
        share = 1 if tree.counts_all else tree.n_searched / len(self._all)
        return int(sum(self._widths) * share) * tree.n_sums

    def search(self, node: Node, keeps_histograms: bool) -> Asking:
        """Gives the node's split, or None if it has none that the limits allow."""
        if (begun := (yield from self._begin(node, keeps_histograms))) is None:
            return None
        tree, (kernel, held, drawn) = node.tree, begun
        while unresolved := kernel.unresolved():
            numbers, ranges = unresolved
            kernel.add_finer(numbers, ranges, *(yield _finer_look(node, ranges)))

        self._spare[tree.search_kind].append(kernel)
        if (decided := kernel.decide()) is None:
            return None
        gain, column, missing_left, rule = decided
        least, tie = tree.rules.limits.min_impurity_decrease, tree.rules.criterion.kernel.tie
        if least and not kernel.decrease(gain + tie, tree.root.weight) >= least:
            return None
        if column in drawn:
            rule, missing_left, _ = drawn[column]
        decrease = kernel.decrease(steady_gain(gain), tree.root.weight)
        return self._found(column, decrease, bool(missing_left), rule, held[column])

    def _begin(self, node: Node, keeps_histograms: bool) -> Asking:
        """Gives a kernel that has the node's histograms, their bins that hold rows, and any random
        splits. The histograms themselves are let go, so that many nodes can share the next passes.
        """
        tree, sampling = node.tree, node.tree.rules.sampling
        histograms = {}
        if tree.counts_all:
            whole, number = node.difference or (None, node.number)
            sums = yield Count(node, number, self._all, sum(self._widths))
            sums, node.difference = sums if whole is None else whole - sums, None
            node.histograms = sums.copy() if keeps_histograms else None
            histograms = self._by_column(tree, self._all, sums)
        if sampling:
            histograms, ends = yield from self._draw(node, histograms)
            if not histograms:
                return None
        drawn = {}
        if is_random := bool(sampling and sampling.random_thresholds):
            drawn = yield from self._draw_splits(node, histograms, ends)

        spare = self._spare[tree.search_kind]
        kernel = spare.pop() if spare else self._kernel_for(tree)
        about = node.weight, node.impurity, node.moments, node.scale, node.value_limits
        any_one = next(iter(histograms.values()))
        kernel.begin(any_one, *about, node.seed, node.n_rows, node.effective_rows)
        for column, histogram in histograms.items():
            if column not in self._ends:
                kernel.add_levels(column, histogram, is_random)
            elif is_random:
                kernel.add_split(column, drawn[column][2])
            else:
                kernel.add_bins(column, histogram, self._ends[column])
        return kernel, {column: held_lines(own) for column, own in histograms.items()}, drawn

    def _kernel_for(self, tree: Top) -> SumSearch:
        rules, sampling = tree.rules, tree.rules.sampling
        return SumSearch(
            rules.criterion.kernel,
            rules.limits.split_rules(MAX_ROWS, tree.root.weight, rules.monotonic_cst),
            rules.target.n_classes,
            len(self._all),
            tree.is_weighted,
            bool(sampling and sampling.tests_levels),
        )

    def _by_column(self, tree: Top, columns: list[int], sums: Sums) -> dict[int, Sums]:
        histograms, start = {}, 0
        for column in columns:
            histograms[column] = sums[start : (start := start + self._widths[column])]
        for column, is_rare in tree.rare_levels.items():
            if (own := histograms.get(column)) is not None:
                missing = own[-1] + own[:-1][is_rare].sum(axis=0)
                histograms[column] = np.vstack([own[:-1] * ~is_rare[:, np.newaxis], missing])
        return histograms

    def _draw(self, node: Node, known: dict[int, Sums]) -> Asking:
        """The histograms of the first columns of the node's shuffle that vary in it.

        Their lowest and highest values come too, as far as they were needed.
        """
        sampling, n_wanted = node.tree.rules.sampling, node.tree.n_searched
        assert sampling
        order = shuffled_columns(node.seed, len(self._all)) if sampling.max_features else self._all
        waiting = [column for column in order if column not in node.constant]
        drawn: dict[int, Sums] = {}
        ends: dict[int, tuple[float, float]] = {}
        n_asked = n_wanted
        while waiting and len(drawn) < n_wanted:
            columns, waiting = waiting[:n_asked], waiting[n_asked:]
            n_asked *= 2  # many may be constant, and each try takes a pass
            if not (histograms := known):
                sums = yield Count(
                    node, node.number, columns, sum(self._widths[at] for at in columns)
                )
                histograms = self._by_column(node.tree, columns, sums)
            held = {column: held_lines(histograms[column]) for column in columns}
            measured = {
                column: lines
                for column, lines in held.items()
                if column in self._ends and (sampling.random_thresholds or len(lines) == 1)
            }
            ends |= yield from self._measure(node, measured)
            for column, lines in held.items():
                if len(lines) == 1 and not (column in ends and ends[column][0] < ends[column][1]):
                    node.constant |= {column}
                elif len(drawn) < n_wanted:
                    drawn[column] = histograms[column]
        return drawn, ends

    def _measure(self, node: Node, held: dict[int, NDArray[np.int32]]) -> Asking:
        """The lowest and the highest value of these columns, given the bins that hold rows."""
        ranges = []
        for column, lines in held.items():
            ends = self._ends[column]
            if bins := [int(line) for line in lines[: len(lines) - (lines[-1] == len(ends))]]:
                ranges += [(*ends[at], at, column) for at in sorted({bins[0], bins[-1]})]
        mixed = [line for line in ranges if line[0] < line[1]]
        exact = {}
        if mixed:
            parts = yield Look(node, np.array(mixed), 1, len(mixed))
            exact = dict(zip(mixed, parts.ends[parts.starts[:-1]].tolist(), strict=True))
        found: dict[int, tuple[float, float]] = {}
        for line in ranges:
            lowest, highest = exact.get(line, line[:2])
            found[line[3]] = found.get(line[3], [lowest])[0], highest
        return found

    def _draw_splits(
        self, node: Node, histograms: dict[int, Sums], ends: dict[int, tuple[float, float]]
    ) -> Asking:
        """For each ordered column: a threshold, the side of missing values, and the left's sums."""
        drawn, cut_bins = {}, []
        for column in filter(self._ends.__contains__, histograms):
            histogram, (lowest, highest) = histograms[column], self._ends[column].T
            threshold, missing_left = drawn_split(node.seed, column, *ends[column])
            missing_left = missing_left and histogram[-1].any()
            left = np.append(highest <= threshold, missing_left) @ histogram
            drawn[column] = threshold, missing_left, left
            for at in np.flatnonzero((lowest <= threshold) & (threshold < highest)):
                cut_bins.append((lowest[at], threshold, at, column))
        if cut_bins:
            parts = yield Look(node, np.array(cut_bins), 1, len(cut_bins))
            for (*_, column), line in zip(cut_bins, parts.starts, strict=False):
                drawn[column][2][:] += parts.sums[line]
        return drawn

    def _found(
        self, column: int, decrease: float, missing_left: bool, rule: Any, held: NDArray[np.int32]
    ) -> Found:
        sides = np.full(self._widths[column], missing_left, np.uint8)
        saw_missing = bool(held[-1] == len(sides) - 1)
        found = Found(column, decrease, missing_left, saw_missing, sides)
        if column not in self._ends:
            sides[rule >> 1] = rule & 1
            return found._replace(levels=rule)
        ends, held = self._ends[column], held[: len(held) - saw_missing]
        n_left = int(ends[held, 1].searchsorted(rule, "right"))  # of the bins, wholly
        sides[:-1] = RIGHT
        sides[: held[n_left - 1] + 1 if n_left else 0] = LEFT
        # The values beside the cut lie in the bin that holds it, or in one of its neighbours.
        is_inside = n_left < len(held) and ends[held[n_left], 0] <= rule
        below, above = -math.inf, math.nan
        for at in held[max(0, n_left - 1) : n_left + 1 + is_inside].tolist():
            lowest, highest = ends[at].tolist()
            if lowest < highest:
                sides[at] = BY_VALUE
            elif highest <= rule:
                below = highest
            elif math.isnan(above):
                above = lowest
        return found._replace(cut=rule, nearest=(below, above))


def _finer_look(node: Node, ranges: Floats) -> Look:
    """Asks for the unresolved rows, or for slices if those are many."""
    n_ranges, n_rows = len(ranges), int(ranges[:, 4].sum())
    if n_rows <= settings.FETCH_ROWS:
        return Look(node, ranges[:, :4], 0, n_rows)
    n_slices = min(math.isqrt(n_rows // n_ranges), NODE_SLICES // n_ranges, MAX_SLICES)
    n_slices = max(n_slices, MIN_SLICES)
    return Look(node, ranges[:, :4], n_slices, n_slices * n_ranges)
