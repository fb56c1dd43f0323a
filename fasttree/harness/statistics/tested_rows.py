"""The score of all the tested rows together, and with each block of them left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

from fasttree._arrays import kept, looked_up, places_by_code, positions, repeated, scattered
from fasttree._types import Floats, Rows
from fasttree.metrics.formulas import Answers, mean_of_defined
from fasttree.metrics.scorer import Family, Scorer
from fasttree.schema.target import Target
from fasttree.splits.assignment import deal_folds
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.split import rows_by_code

Block = slice | Rows

_MIN_BLOCKS, _MAX_BLOCKS = 10, 100  # more give a steadier error, but each is one more scoring
_N_SERIAL_BLOCKS = 20  # few, so that each outlasts the dependence between neighbouring rows
_MAX_STRETCHES = 5  # with a constant for each of many, little would be left for a model to find
_MAX_RESCORED_ROWS = 1_000_000  # by one jackknife; larger blocks can each be scored alone
_MIN_ROWS_FOR_UNKNOWN = 30  # in a split, for a metric of unknown form to be averaged
_MIN_ROWS_FOR_PRECISIONS = 10  # of a class in a split; with fewer, average precision is too high


@dataclass(frozen=True, eq=False)
class ScoredAnswers:
    """Answers for all the tested rows, how to score them, and the splits' scores if known."""

    scorer: Scorer
    answers: Answers
    scores: Floats | None = None

    @property
    def can_rescore(self) -> bool:
        return not self.scorer.needs_proba or self.answers.probabilities is not None

    def score(self, rows: Block) -> float:
        return self.scorer.or_nan(self.answers.take(rows))


class TestedRows:
    """The rows that the splits tested, laid end to end. Splits that tested none are passed over."""

    def __init__(self, target: Target, plan: Plan) -> None:
        def tested(values: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([values[split.test] for split in plan.splits])

        self.plan, self.n_splits = plan, len(plan.splits)
        actual = tested(target.values)
        weights = None if target.weights is None else tested(target.weights)
        self.truth = Answers(target, actual, actual, None, weights)
        self.groups = None if plan.rules.groups is None else tested(plan.rules.groups)
        self.n_rows = len(actual)
        self.splits = _slices(np.cumsum([0, *(split.n_test for split in plan.splits)]))
        self.is_serial = plan.scheme in (Scheme.TIME, Scheme.BLOCKS)
        self._split_weights = np.array([self._weight(each) for each in self.splits])
        # Each repeat of the folds is a pool of its own.
        size = self.n_splits // (plan.repeats if plan.scheme is Scheme.FOLDS else 1)
        self._pools = [
            [i for i in range(start, start + size) if self._split_weights[i]]
            for start in range(0, self.n_splits, size)
        ]
        self.n_pooled = max(map(len, self._pools))

    @cached_property
    def times_tested(self) -> float:
        """How often a tested row was tested, on average."""
        if self.plan.scheme is not Scheme.HOLD_OUT or self.n_splits == 1:
            return len(self._pools)
        is_tested = _marked([split.test for split in self.plan.splits], self.truth.target.values)
        return self.n_rows / np.count_nonzero(is_tested)

    @cached_property
    def imbalance(self) -> float:
        """From 0 for classes of one size to 1 where one is very rare."""
        counts = np.bincount(self.truth.actual)
        return float(1 - counts[counts > 0].min() / counts[counts > 0].mean())

    @cached_property
    def stretches(self) -> list[slice]:
        """A few runs of neighbouring rows if the splits test such, and otherwise all as one."""
        if not (self.is_serial and self.n_pooled):
            return [slice(0, self.n_rows)]
        runs = np.array_split(self._pools[0], min(self.n_pooled, _MAX_STRETCHES))
        ends = [0, *(self.splits[run[-1]].stop for run in runs[:-1]), self.n_rows]
        places = np.arange(len(runs) * self.plan.stretches_per_split + 1)
        ends = np.interp(places / self.plan.stretches_per_split, range(len(ends)), ends)
        return _slices(np.unique(ends.astype(int)))

    def split_scores(self, entry: ScoredAnswers) -> Floats:
        if entry.scores is not None:
            return entry.scores
        return np.array([entry.score(each) for each in self.splits])

    def score(self, entry: ScoredAnswers) -> float:
        if self.n_splits == 1:
            return float(self.split_scores(entry)[0])
        if self._is_averaged(entry):
            return _weighted_mean(self.split_scores(entry), self._split_weights)
        return mean_of_defined(np.array([entry.score(self._span(each)) for each in self._pools]))

    def ranks_across_splits(self, scorer: Scorer) -> bool:
        """Different models' probabilities are ranked together only where splits are too small."""
        if not scorer.ranks or self.n_splits == 1:
            return False
        needed = _MIN_ROWS_FOR_PRECISIONS if scorer.family is Family.POSITIVE_RANKS else 1
        weights = self._split_weights
        return bool(2 * weights[self._minorities >= needed].sum() <= weights.sum())

    @cached_property
    def blocks(self) -> list[list[Block]]:
        """For each pool, the sets of rows that count as independent of each other."""
        if self.is_serial:
            return [self._consecutive()]
        if self.n_splits == 1:
            return [self._dealt()]
        runs = (np.array_split(each, min(len(each), _MAX_BLOCKS)) for each in self._pools if each)
        return [[self._span(run) for run in pool] for pool in runs]

    def pseudo_values(self, entry: ScoredAnswers) -> Floats:
        """Tukey's: for a mean over blocks of one size, they are the blocks' own scores."""
        values = []
        for blocks in self.blocks:
            if len(blocks) < 2:
                return np.full(1, np.nan)
            whole, without = self._left_out(entry, blocks)
            with np.errstate(invalid="ignore"):
                values.append(whole + (len(blocks) - 1) * (whole - without))
        return np.concatenate(values) if values else np.full(1, np.nan)

    def _left_out(self, entry: ScoredAnswers, blocks: Sequence[Block]) -> tuple[float, Floats]:
        """The score of the blocks together, and without each."""
        numbers = [self._number_of(block) for block in blocks]
        are_splits = None not in numbers
        is_large = entry.scorer.same_as and self.n_rows * len(blocks) > _MAX_RESCORED_ROWS
        if is_large or entry.scorer.is_mean or (are_splits and self._is_averaged(entry)):
            scores = (
                entry.scores[np.array(numbers)]
                if are_splits and entry.scores is not None
                else np.array([self._block_score(entry, block) for block in blocks])
            )
            weights = np.array([self._weight(block) for block in blocks])
            if self._is_averaged(entry) or not np.isnan(scores[weights > 0]).any():
                others = ~np.eye(len(blocks), dtype=bool)
                without = [_weighted_mean(scores[each], weights[each]) for each in others]
                return _weighted_mean(scores, weights), np.array(without)
        whole = kept(_marked(blocks, actual := self.truth.actual))
        without = [self._score_of(entry, whole & ~_marked([block], actual)) for block in blocks]
        return self._score_of(entry, whole), np.array(without)

    def _block_score(self, entry: ScoredAnswers, block: Block) -> float:
        if entry.scorer.is_mean or not self._is_averaged(entry) or self.n_splits == 1:
            return entry.score(block)
        return self._score_of(entry, _marked([block], self.truth.actual))

    def _score_of(self, entry: ScoredAnswers, is_scored: NDArray[np.bool_]) -> float:
        if not self._is_averaged(entry):
            return entry.score(np.flatnonzero(is_scored))
        places = positions(is_scored)
        parts = [places[each][is_scored[each]] for each in self.splits]
        scores = np.array([entry.score(part) for part in parts])
        return _weighted_mean(scores, np.array([self._weight(part) for part in parts]))

    def _is_averaged(self, entry: ScoredAnswers) -> bool:
        """Whether the score is the mean of the splits' scores, each weighted by its rows."""
        scorer = entry.scorer
        if not entry.can_rescore or (scorer.is_mean and entry.scores is not None):
            return True
        if scorer.ranks:
            return self.n_splits > 1 and not self.ranks_across_splits(scorer)
        # A user's metric may be a total or a maximum, which grows with the rows.
        return not scorer.same_as and self.n_splits > 1 and self._are_large_and_even

    @cached_property
    def _are_large_and_even(self) -> bool:
        smallest = min(each.stop - each.start for each in self.splits)
        weights = self._split_weights
        return smallest >= _MIN_ROWS_FOR_UNKNOWN and bool(weights.max() <= 1.25 * weights.min())

    @cached_property
    def _minorities(self) -> Rows:
        """Each split's rows that are not of its largest class."""
        counts = (np.bincount(self.truth.actual[each], minlength=1) for each in self.splits)
        return np.array([each.sum() - each.max() for each in counts])

    def _dealt(self) -> list[Block]:
        """The rows, or their groups, dealt at random."""
        units = None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        n_units = self.n_rows if units is None else int(units.max(initial=-1)) + 1
        n_blocks = min(n_units, _MAX_BLOCKS, max(_MIN_BLOCKS, _MAX_RESCORED_ROWS // self.n_rows))
        like = self.truth.actual if units is None else range(n_units)
        cards = deal_folds(repeated(np.zeros((), np.uint8), like), None, n_blocks, default_rng(0))
        return _rows_of_each(cards if units is None else cards[units])

    def _consecutive(self) -> list[Block]:
        """Runs of rows, in which a group follows its first row."""
        n_blocks, actual = min(self.n_rows, _N_SERIAL_BLOCKS), self.truth.actual
        if self.groups is None and not self._is_stratified:
            return [*_slices(np.arange(n_blocks + 1) * self.n_rows // n_blocks)]
        places = positions(actual) / self.n_rows
        if self._is_stratified:  # or a file that is sorted by class gives blocks of one class
            sizes = np.bincount(actual)
            places = places_by_code(actual) - looked_up(sizes.cumsum() - sizes, actual)
            places = places * looked_up(1 / sizes.clip(1), actual)
        if self.groups is not None:
            sizes = np.bincount(self.groups)
            firsts = np.ones(len(sizes))
            np.minimum.at(firsts, self.groups, places)
            order = firsts.argsort()
            firsts[order] = (sizes[order].cumsum() - sizes[order]) / self.n_rows
            places = firsts[self.groups]
        return _rows_of_each((places * n_blocks).astype(np.uint8))

    @cached_property
    def _is_stratified(self) -> bool:
        """Whether each of several stretches holds its share of each class."""
        n_classes = self.truth.target.n_classes
        if self.plan.scheme is not Scheme.BLOCKS or not n_classes or self.n_pooled < 2:
            return False
        counts = np.array([np.bincount(self.truth.actual[s], None, n_classes) for s in self.splits])
        even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / self.n_rows
        return bool((np.abs(counts - even) <= 2 + even / 20).all())

    def _number_of(self, block: Block) -> int | None:
        """The split that is this block, if one is."""
        return self._numbers.get((block.start, block.stop)) if isinstance(block, slice) else None

    @cached_property
    def _numbers(self) -> dict[tuple[int, int], int]:
        return {(each.start, each.stop): i for i, each in enumerate(self.splits)}

    def _span(self, numbers: Sequence[int] | Rows) -> slice:
        if not len(numbers):
            return slice(0, 0)
        return slice(self.splits[numbers[0]].start, self.splits[numbers[-1]].stop)

    def _weight(self, rows: Block) -> float:
        weights = self.truth.weights
        return len(self.truth.actual[rows]) if weights is None else float(weights[rows].sum())


def _slices(ends: Sequence[int] | Rows) -> list[slice]:
    return [slice(int(start), int(stop)) for start, stop in pairwise(ends)]


def _marked(blocks: Sequence[Block], like: NDArray[Any]) -> NDArray[np.bool_]:
    """For as many rows, whether any of the blocks has each."""
    if len(blocks) == 1:
        return scattered(True, blocks[0], like)
    places = positions(like)
    return scattered(True, np.concatenate([places[block] for block in blocks]), like)


def _rows_of_each(codes: NDArray[Any]) -> list[Block]:
    return [rows for rows in rows_by_code(codes) if len(rows)]


def _weighted_mean(scores: Floats, weights: Floats) -> float:
    counts = ~np.isnan(scores) & (weights > 0)
    if not counts.any():
        return np.nan
    scores, weights = scores[counts], weights[counts]
    if scores.min() == scores.max():  # so that it stays exact
        return float(scores[0])
    return float(scores @ (weights / weights.sum()))
