"""Self-tuning: chooses a tree's size and shrinkage by cross-validation inside its training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.models import tuning_metrics
from fasttree.models.costs import Costs
from fasttree.models.grower import Grower
from fasttree.models.inner_folds import Fold, enough_folds, ten_folds
from fasttree.models.node_values import NodeValues
from fasttree.models.protocol import FitContext, InnerSplits, Rows
from fasttree.models.scaling import scaled
from fasttree.models.settings import FittedSettings
from fasttree.models.tuning_metrics import HeldOut, MeanLoss, TuningMetric
from fasttree.tree import pruning
from fasttree.tree.flat import Floats, Indices, Tree
from fasttree.tree.pruning import PRUNING_TIE, Subtrees, best_at
from fasttree.tree.threads import run_all

__all__ = ["InnerSplits", "PruningCurve", "Tuned", "tune"]  # TRANSITION

# The error curve is noisy, so each alpha is judged with its neighbours, by Gaussian weights.
LOG_STEP = 0.05  # between the alphas of the grid, in ln(alpha)
SMOOTHING_WIDTH = 0.5
SMOOTHING_STEPS = 40  # to each side
SMOOTHING = np.exp(
    -0.5 * (np.arange(-SMOOTHING_STEPS, SMOOTHING_STEPS + 1) * LOG_STEP / SMOOTHING_WIDTH) ** 2
)

STRENGTHS = (0, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 5000)  # of shrinkage, in rows of mean weight
MAX_SHRUNK_CLASSES = 256  # beyond it, "auto" shrinks only for a metric of probabilities
RARE_LEVEL_ROWS = 5
MIN_RARE_SHARE = 0.01  # of the rows; rare levels that hold fewer are not worth a second trial
MIN_LEAD = 0.5  # in standard errors: what a less simple way of growing must gain
NEGLIGIBLE_ERROR = 1e-3  # relative. Shrinkage makes large trees harmless, so the smaller is taken
LOG_LOSS_SAY = 0.15  # beside a metric of labels, each relative to its lowest value


@dataclass(frozen=True, eq=False)
class PruningCurve:
    """The cross-validated error of each size that pruning can give, largest tree first.

    The error is that of the model's `settings_.prune_metric`. It is NaN if the rows were too few to
    hold any out.
    """

    alphas: Floats
    n_leaves: NDArray[np.intp]
    errors: Floats
    standard_errors: Floats
    chosen: int

    def scaled(self, alpha_exponent: int, error_exponent: int) -> "PruningCurve":
        """In other units, each a power of two."""
        return replace(
            self,
            alphas=scaled(self.alphas, alpha_exponent),
            errors=scaled(self.errors, error_exponent),
            standard_errors=scaled(self.standard_errors, error_exponent),
        )


class Tuned(NamedTuple):
    tree: Tree
    curve: PruningCurve | None
    settings: FittedSettings


def tune(grower: Grower, rows: Rows, context: FitContext, n_threads: int) -> Tuned:
    """Follows the `prune` and `shrinkage` of `grower.model`. All `rows` have a positive weight."""
    model, is_classifier = grower.model, grower.n_classes > 0
    if model.prune == "auto":
        folds = enough_folds(rows, grower.target, is_classifier, grower.seed, context.inner_splits)
    else:
        folds = ten_folds(rows, grower.target, grower.seed, context.inner_splits)
    grower = grower.with_settings(
        prune_metric=_metric_name(grower, context), n_inner_folds=len(folds)
    )
    tuner = _Tuner(grower, rows, folds, context, n_threads)
    best, *others = map(tuner.run, _candidates(grower, rows) if model.prune == "auto" else [grower])
    for other in others:
        if _is_clearly_better(other.curve, best.curve):
            best = other
    return best


def _metric_name(grower: Grower, context: FitContext) -> str:
    model, main = grower.model, context.metric
    if model.prune_metric:
        return str(model.prune_metric)
    if not grower.n_classes:
        names, default = tuning_metrics.REGRESSION_ERRORS, "mse"
        default = "poisson_deviance" if grower.criterion == "poisson" else default
    else:
        names, default = tuning_metrics.CLASSIFICATION_ERRORS, "accuracy"
        default = "cost" if grower.settings.costs else default
    # Accuracy is the main metric where nobody chose one, so it does not overrule the tree's costs.
    return main if model.prune == "auto" and main in names and main != "accuracy" else default


def _candidates(grower: Grower, rows: Rows) -> list[Grower]:
    """The ways of growing that "auto" tries. The simplest comes first."""
    growers = [grower]
    if grower.model.min_level_rows is None:
        counts = grower.table.level_counts(rows)
        n_rare = max((count[count < RARE_LEVEL_ROWS].sum() for count in counts.values()), default=0)
        if n_rare:
            without = grower.without_rare_levels(counts, RARE_LEVEL_ROWS)
            growers = [without, grower] if n_rare > MIN_RARE_SHARE * len(rows) else [without]
    if grower.settings.lookahead:
        growers = [each.with_settings(lookahead=0) for each in growers] + growers
    return growers


def _is_clearly_better(one: PruningCurve | None, other: PruningCurve | None) -> bool:
    assert one is not None
    assert other is not None
    lead = MIN_LEAD * np.nan_to_num(one.standard_errors[one.chosen])
    return bool(one.errors[one.chosen] + lead < other.errors[other.chosen] * (1 - PRUNING_TIE))


class _Tuner:
    """Cross-validates any grower on one set of folds."""

    def __init__(
        self, grower: Grower, rows: Rows, folds: Sequence[Fold], context: FitContext, n_threads: int
    ) -> None:
        self.rows, self.folds, self.n_threads = rows, folds, n_threads
        model, name = grower.model, str(grower.settings.prune_metric)
        self.rule, self.ccp_alpha = model.prune, model.ccp_alpha
        weights = np.ones(1) if grower.weights is None else grower.weights[rows]
        self.weight_unit = float(weights.max())  # standard errors square the weights
        self.metric: TuningMetric
        if grower.classes is None:
            self.metric = tuning_metrics.regression_metric(name, np.ptp(grower.target[rows]))
            self.error_exponent = self.metric.degree * (int(np.frexp(self.metric.unit)[1]) - 1)
        else:
            costs = Costs(grower.n_classes, grower.settings.costs or ())
            if context.costs and not costs.listed:
                costs = Costs.from_labels(context.costs, grower.classes)
            self.metric = tuning_metrics.classification_metric(name, costs, context.positive)
            self.error_exponent = 0

        is_affordable = grower.n_classes <= MAX_SHRUNK_CLASSES or not self.metric.judges_labels
        self.strengths = [grower.settings.shrinkage]
        if model.shrinkage == "cv" or (
            model.shrinkage is None and self.rule == "auto" and is_affordable
        ):
            mean_weight = float((weights / self.weight_unit).mean()) * self.weight_unit
            self.strengths = [min(strength * mean_weight, 2.0**1022) for strength in STRENGTHS]
        # Labels hardly show how good a shrinkage is, so the log loss then has a say.
        self.metrics = [self.metric]
        if self.metric.judges_labels and len(self.strengths) > 1:
            self.metrics.append(tuning_metrics.classification_metric("log_loss", costs, None))

    def run(self, grower: Grower) -> Tuned:
        whole = grower.grow(self.rows, self.n_threads)
        sequence = self._subtrees(grower, whole, whole)
        n_leaves = sequence.leaf_sums(np.ones(sequence.tree.node_count)).astype(np.intp)
        if not self.folds:
            unknown = np.full(len(n_leaves), np.nan)
            curve = PruningCurve(sequence.alphas, n_leaves, unknown, unknown, 0)
            return Tuned(sequence.subtree(0), curve if self.rule else None, grower.settings)

        # Each size is the best over a range of alphas, and is scored at that range's geometric
        # mean. Where that would be costly, it takes the score of the next alpha of the grid.
        grid = _alpha_grid(sequence.alphas) if self.rule else np.zeros(2 * SMOOTHING_STEPS + 1)
        middles = np.append(np.sqrt(sequence.alphas[:-1]) * np.sqrt(sequence.alphas[1:]), np.inf)
        is_exact = isinstance(self.metric, MeanLoss) and len(self.strengths) == 1
        alphas = np.sort(np.concatenate([grid, middles if is_exact else middles[[0, -1]]]))

        def score(fold: Fold) -> list[Floats]:
            return self._score_fold(grower, whole, fold, alphas)

        by_fold = [
            np.array(each) for each in zip(*run_all(score, self.folds, self.n_threads), strict=True)
        ]
        errors = [
            metric.errors(sums.sum(axis=0))
            for metric, sums in zip(self.metrics, by_fold, strict=True)
        ]
        on_grid = [each[:, alphas.searchsorted(grid)] for each in errors]
        strength, step = _choose(*map(_smoothed, on_grid))
        settings = replace(grower.settings, shrinkage=self.strengths[strength])
        if not self.rule:
            return Tuned(sequence.tree, None, settings)

        chosen = int(best_at(sequence.alphas, grid[SMOOTHING_STEPS + step]))
        of_size = alphas.searchsorted(middles)
        curve_errors = errors[0][strength, of_size]
        standard_errors = self.metric.standard_errors(by_fold[0][:, strength])[of_size]
        if self.rule == "1se" and np.isfinite(curve_errors).any():
            best = _last_within(curve_errors, np.nanmin(curve_errors))
            limit = curve_errors[best] + np.nan_to_num(standard_errors[best])
            chosen = max(chosen, _last_within(curve_errors, limit))
        curve = PruningCurve(sequence.alphas, n_leaves, curve_errors, standard_errors, chosen)
        return Tuned(sequence.subtree(chosen), curve.scaled(0, self.error_exponent), settings)

    def _score_fold(self, grower: Grower, whole: Tree, fold: Fold, alphas: Floats) -> list[Floats]:
        """For each metric, its sums by strength and alpha."""
        train, test = fold.rows()
        n_threads = max(1, self.n_threads // len(self.folds))
        sequence = self._subtrees(grower, grower.grow(train, n_threads), whole)
        weights = (
            np.ones(len(test))
            if grower.weights is None
            else grower.weights[test] / self.weight_unit
        )
        leaves = grower.table.apply(sequence.tree, test, n_threads)
        held_out = HeldOut(
            sequence, alphas * fold.alpha_factor, leaves, grower.target[test], weights
        )
        sums = []
        for strength in self.strengths:
            settings = replace(grower.settings, shrinkage=strength)
            values = NodeValues(sequence.tree, settings, grower.n_classes)
            sums.append([metric.sums(held_out, values) for metric in self.metrics])
        return [np.array(each) for each in zip(*sums, strict=True)]

    def _subtrees(self, grower: Grower, tree: Tree, whole: Tree) -> Subtrees:
        """The sizes to choose from, by the training loss that is closest to the metric."""
        if not self.rule:
            tree = pruning.prune_at(tree, self.ccp_alpha)
            return Subtrees(tree, np.ones(tree.node_count))
        if self.metric.judges_labels:
            costs = grower.settings.costs
            gains = _cost_gains(tree, costs) if costs else pruning.misclassification_gains(tree)
            return Subtrees(tree, gains)
        if grower.criterion != "squared_error":
            return Subtrees(tree, pruning.impurity_gains(tree))
        # Where the target scatters more, chance alone gains more, so a split there costs more.
        scatter = np.sqrt(tree.impurity) / (np.sqrt(whole.impurity[0]) or 1.0)
        return Subtrees(tree, pruning.impurity_gains(tree), scatter.clip(np.finfo(float).tiny))


def _cost_gains(tree: Tree, listed: tuple[tuple[int, int, float], ...]) -> Floats:
    """How much each split lowers the mean cost on the training rows."""
    costs = Costs(tree.n_values, listed)
    unit = float(costs.expected(tree.values_at([0])).max()) or 1.0  # ties are relative to it

    def mean_cost(nodes: Indices, predicted: Indices) -> Floats:
        shares = tree.class_shares.take(nodes)
        owners = shares.entry_rows()
        terms = shares.weights * costs.of(shares.classes, predicted[owners])
        return np.bincount(owners, terms, len(nodes)) / unit

    cheapest = NodeValues(tree, FittedSettings(costs=listed), tree.n_values).predictions
    return pruning.loss_gains(tree, cheapest, mean_cost) * unit


def _alpha_grid(alphas: Floats) -> Floats:
    """Evenly spaced in log, and so far past both ends of `alphas` that smoothing clears them."""
    lowest, highest = np.log(alphas[[1, -1]]) if len(alphas) > 1 else (0.0, 0.0)
    n_steps, margin = round((highest - lowest) / LOG_STEP), 2 * SMOOTHING_STEPS
    return np.exp(highest + LOG_STEP * np.arange(-n_steps - margin, margin + 1))


def _smoothed(errors: Floats) -> Floats:
    """Each row, less `SMOOTHING_STEPS` at both ends. An undefined score counts as a score of 0."""
    return np.array(
        [np.convolve(row, SMOOTHING, "valid") for row in np.nan_to_num(errors, nan=1.0)]
    )


def _choose(errors: Floats, log_losses: Floats | None = None) -> tuple[int, int]:
    """The best strength and alpha, as indexes into the smoothed errors. Strength 0 comes first."""
    if log_losses is None:
        lowest = errors.min(axis=0)
        step = _last_within(lowest, lowest.min() * (1 + NEGLIGIBLE_ERROR * (len(errors) > 1)))
        return int(errors[:, step].argmin()), step

    def blend(errors: Floats, log_losses: Floats) -> Floats:
        one, other = (
            each / (each.min() + PRUNING_TIE * each.max() or 1) for each in (errors, log_losses)
        )
        blended: Floats = one + LOG_LOSS_SAY * other
        return blended

    by_alpha = blend(errors[0], log_losses.min(axis=0))
    step = _last_within(by_alpha, by_alpha.min())
    return int(blend(errors[:, step], log_losses[:, step]).argmin()), step


def _last_within(errors: Floats, limit: float) -> int:
    """The last is the smallest tree."""
    return int(np.flatnonzero(errors <= limit * (1 + PRUNING_TIE))[-1])
