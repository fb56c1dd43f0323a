"""Grows a tree on all rows and one without each fold, and scores them at many alphas."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fasttree._arrays import check_room_for, is_on_workers
from fasttree._types import Codes, Floats, Indices, Rows
from fasttree.metrics.pruning import HeldOut, MeanLoss, TuningMetric
from fasttree.models.calibration import Calibration, Estimates, calibrate
from fasttree.models.grower import Grower
from fasttree.models.node_values import NodeValues
from fasttree.models.scaling import scaled
from fasttree.models.settings import FittedSettings
from fasttree.models.threshold import best_threshold
from fasttree.models.tree_spreads import spreads_of
from fasttree.schema.costs import Costs
from fasttree.splits.split import Split
from fasttree.tree import pruning
from fasttree.tree.flat import Tree
from fasttree.tree.pruning import Subtrees
from fasttree.tree.requests import LazyRequest, PendingTree, Request
from fasttree.tree.threads import run_all

# The error curve is noisy, so each alpha is judged with its neighbours, by Gaussian weights.
LOG_STEP = 0.05  # between the alphas of the grid, in ln(alpha)
SMOOTHING_WIDTH = 0.5
SMOOTHING_STEPS = 40  # to each side
SMOOTHING = np.exp(
    -0.5 * (np.arange(-SMOOTHING_STEPS, SMOOTHING_STEPS + 1) * LOG_STEP / SMOOTHING_WIDTH) ** 2
)

# A split's gain by chance is about the same number of rows in a sample, and so a larger share of
# them: that alone gives the exponent 1. With more rows, more of the small splits are real, too.
SAMPLE_ALPHA_EXPONENT = 1.25
SAMPLE_STRENGTH_EXPONENT = 0.5  # for the same reason, a sample's class shares need more shrinkage


def fold_requests(grower: Grower, rows: Rows, folds: Sequence[Split]) -> list[LazyRequest]:
    """For the tree of all rows, and then for that of each fold."""

    def of_fold(fold: Split) -> Request:
        return grower.request(fold.train())

    return [partial(grower.request, rows), *(partial(of_fold, fold) for fold in folds)]


class CrossValidation:
    """`subtrees` are the sizes to choose from. Without a `prune` rule, only the largest is scored.

    `trees` are those of `fold_requests`. With `keeps_folds`, any metric and any strength of
    shrinkage can be scored afterwards. Otherwise only `metric` at the grower's own strength can,
    and each fold's tree is freed at once, but for the last `n_calibrating`.
    """

    def __init__(
        self,
        grower: Grower,
        rows: Rows,
        folds: Sequence[Split],
        trees: Sequence[PendingTree],
        metric: TuningMetric,
        keeps_folds: bool,
        n_threads: int,
        tunes_strength: bool,
        n_calibrating: int = 0,
    ) -> None:
        if is_on_workers(rows):
            held = folds if keeps_folds else folds[:1]
            check_room_for([fold.test for fold in held], "tuning on inner folds")
        self._grower, self._metric, self._n_threads = grower, metric, n_threads
        # A strength that the user gave is scored as it is.
        is_sampled = folds and tunes_strength and not grower.target.is_regression
        share = folds[0].sample_share if is_sampled else 1.0
        self._strength_factor = share**-SAMPLE_STRENGTH_EXPONENT
        whole = grower.for_tuning(trees[0](n_threads), lambda: rows, n_threads)
        self._deviation = float(self._scatter(whole)[0]) or 1.0
        self.subtrees = self._subtrees_of(whole)

        # Each size is the best over a range of alphas, and is scored at that range's geometric
        # mean. Where that would be costly, it takes the score of the next alpha of the grid.
        ranges = self.subtrees.alphas
        self._grid = _alpha_grid(ranges) if grower.model.prune else np.zeros(len(SMOOTHING))
        self._middles = np.append(np.sqrt(ranges[:-1]) * np.sqrt(ranges[1:]), np.inf)
        is_exact = isinstance(metric, MeanLoss) and not keeps_folds and grower.model.prune
        self._alphas = np.sort(np.append(self._grid, self._middles if is_exact else [0, np.inf]))
        self.smoothed_alphas = self._grid[SMOOTHING_STEPS:-SMOOTHING_STEPS]

        # Standard errors square the weights; this unit keeps that in range.
        weight_unit = 1.0 if grower.target.weights is None else grower.target.weights[rows].max()
        strength = grower.settings.shrinkage

        def run(index: int) -> tuple[HeldOut | None, Floats]:
            own_threads = max(1, n_threads // len(folds))
            held_out = self._hold_out(folds[index], trees[1 + index], weight_unit, own_threads)
            is_kept = keeps_folds or index >= len(folds) - n_calibrating
            return held_out if is_kept else None, self._score(metric, strength, held_out)

        results = run_all(run, range(len(folds)), n_threads)
        self._folds = [held_out for held_out, _ in results if held_out]
        self._calibrating = folds[len(folds) - n_calibrating :]
        self._sums = {(metric, strength): np.array([sums for _, sums in results])}

    def smoothed_errors(self, metric: TuningMetric, strength: float) -> Floats:
        """At each of `smoothed_alphas`, times a constant. An undefined score counts as 0."""
        errors = metric.errors(self._sums_by_fold(metric, strength).sum(axis=0))
        on_grid = np.nan_to_num(errors[self._alphas.searchsorted(self._grid)], nan=1.0)
        return np.convolve(on_grid, SMOOTHING, "valid")

    def errors_by_size(self, metric: TuningMetric, strength: float) -> tuple[Floats, Floats]:
        """The error of each of `subtrees`, and its standard error."""
        sums, of_size = (
            self._sums_by_fold(metric, strength),
            self._alphas.searchsorted(self._middles),
        )
        errors, spread = metric.errors(sums.sum(axis=0)), metric.standard_errors(sums)
        return errors[of_size], spread[of_size]

    def threshold(self, metric: TuningMetric, strength: float, step: int) -> float:
        """The best one for the trees that are pruned at this step of `smoothed_alphas`."""
        folds = ((held_out, self._values(strength, held_out)) for held_out in self._folds)
        index = int(self._alphas.searchsorted(self.smoothed_alphas[step]))
        return best_threshold(metric, folds, index)

    def calibration(self, strength: float, size: int, groups: Codes | None) -> Calibration | None:
        """From the folds' trees, pruned like the subtree `size`. It is in the target's units."""
        kept = self._folds[len(self._folds) - len(self._calibrating) :]
        parts, exponent = [], self._grower.exponent
        for fold, held_out in zip(self._calibrating, kept, strict=True):
            alpha = self._middles[size] * fold.sample_share**-SAMPLE_ALPHA_EXPONENT
            nodes = held_out.subtrees.leaves_at(alpha, held_out.leaves)
            values = self._values(strength, held_out)
            predicted = values.numbers(nodes, self._grower.table, fold.test)
            spreads = spreads_of(held_out.subtrees.tree, self._grower.settings)[nodes]
            parts.append((held_out.actual, predicted, spreads, held_out.weights))
        actual, predicted, spreads, weights = map(np.concatenate, zip(*parts, strict=True))
        if exponent:  # a float may not hold the impurities of the model's tree
            actual, predicted = scaled(actual, exponent), scaled(predicted, exponent)
            spreads = np.zeros(len(actual))
        if groups is not None:
            groups = groups[np.concatenate([fold.test for fold in self._calibrating])]
        return calibrate(actual, Estimates(predicted, spreads), weights, groups)

    def _sums_by_fold(self, metric: TuningMetric, strength: float) -> Floats:
        if (metric, strength) not in self._sums:
            score = partial(self._score, metric, strength)
            self._sums[metric, strength] = np.array(run_all(score, self._folds, self._n_threads))
        return self._sums[metric, strength]

    def _hold_out(
        self, fold: Split, tree: PendingTree, weight_unit: float, n_threads: int
    ) -> HeldOut:
        grower, test = self._grower, np.asarray(fold.test)
        subtrees = self._subtrees_of(grower.for_tuning(tree(n_threads), fold.train, n_threads))
        leaves = grower.table.look_up(subtrees.tree, None, test, n_threads)
        weights = grower.target.weights_of(test)
        weights = np.ones(len(test)) if weights is None else weights / weight_unit
        alphas = self._alphas * fold.sample_share**-SAMPLE_ALPHA_EXPONENT
        on_paths = None
        if subtrees.tree.formulas:
            offsets, nodes = subtrees.tree.paths_to(leaves)
            rows = test.repeat(np.diff(offsets))
            on_paths = grower.table.formulas_at(subtrees.tree, nodes.astype(np.intp), rows)
        return HeldOut(subtrees, alphas, leaves, grower.target.values[test], weights, on_paths)

    def _score(self, metric: TuningMetric, strength: float, held_out: HeldOut) -> Floats:
        return metric.sums(held_out, self._values(strength, held_out))

    def _values(self, strength: float, held_out: HeldOut) -> NodeValues:
        settings = replace(self._grower.settings, shrinkage=strength * self._strength_factor)
        return NodeValues(held_out.subtrees.tree, settings, self._grower.target.task)

    def _subtrees_of(self, tree: Tree) -> Subtrees:
        """The pruning sequence for the training loss that is closest to the metric."""
        grower = self._grower
        if not grower.model.prune:
            return Subtrees(tree, np.ones(tree.node_count))
        if self._metric.judges_labels:
            costs = grower.settings.costs
            gains = _cost_gains(tree, costs) if costs else pruning.misclassification_gains(tree)
            return Subtrees(tree, gains)
        if not (grower.criterion.is_variance or grower.settings.has_medians):
            return Subtrees(tree, pruning.impurity_gains(tree))
        # Where the target scatters more, chance alone gains more, so a split there costs more.
        scatter = np.minimum(self._scatter(tree), self._deviation * 1e100) / self._deviation
        return Subtrees(tree, pruning.impurity_gains(tree), scatter.clip(np.finfo(float).tiny))

    def _scatter(self, tree: Tree) -> Floats:
        """Of each node, in proportion to the target's own units."""
        if not self._grower.settings.has_medians:
            return np.sqrt(pruning.training_errors(tree))
        # A leaf of one wild target gains only the distance between the two sides' medians.
        quarters, splits = tree.value[:, 0, 0] / 4, tree.split_nodes
        scatter = tree.impurity / 4  # so that the sum cannot overflow
        scatter[splits] += np.abs(quarters[splits + 1] - quarters[tree.children_right[splits]])
        return scatter


def _cost_gains(tree: Tree, listed: tuple[tuple[int, int, float], ...]) -> Floats:
    """How much each split lowers the mean cost on the training rows."""
    costs = Costs(tree.n_values, listed)
    unit = float(costs.expected(tree.values_at([0])).max()) or 1.0  # ties are relative to it

    def mean_cost(nodes: Indices, predicted: Indices) -> Floats:
        shares = tree.class_shares.take(nodes)
        owners = shares.entry_rows()
        terms = shares.weights * costs.of(shares.classes, predicted[owners])
        return np.bincount(owners, terms, len(nodes)) / unit

    cheapest = NodeValues(tree, FittedSettings(costs=listed), "classification").predictions
    return pruning.loss_gains(tree, cheapest, mean_cost) * unit


def _alpha_grid(alphas: Floats) -> Floats:
    """Evenly spaced in log, and so far past both ends of `alphas` that smoothing clears them."""
    lowest, highest = np.log(alphas[[1, -1]]) if len(alphas) > 1 else (0.0, 0.0)
    n_steps, margin = round((highest - lowest) / LOG_STEP), 2 * SMOOTHING_STEPS
    return np.exp(highest + LOG_STEP * np.arange(-n_steps - margin, margin + 1))
