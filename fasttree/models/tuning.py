"""Self-tuning: chooses a tree's size, shrinkage, threshold and growth, inside its training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.metrics.pruning import LOG_LOSS, RankingScore, TuningMetric
from fasttree.metrics.registry import BY_TASK, METRICS
from fasttree.models.calibration import Calibration
from fasttree.models.cross_validation import CrossValidation, fold_requests
from fasttree.models.grower import Grower
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.scaling import scaled, scaled_tree
from fasttree.models.settings import FittedSettings
from fasttree.models.threshold import AtThreshold
from fasttree.schema.costs import Costs
from fasttree.splits.inner_folds import ENOUGH_HELD_OUT, N_FOLDS, enough_folds, inner_folds
from fasttree.splits.split import Split
from fasttree.tree.flat import Tree
from fasttree.tree.pruning import PRUNING_TIE, best_at
from fasttree.tree.requests import PendingTree

# Of shrinkage, in rows of mean weight.
STRENGTHS = (0, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 5000, 20_000, 100_000)
FIRST_STRENGTH = STRENGTHS.index(20)  # where the search starts
# Shrinking works out every class at every node. Beyond so many classes, "auto" pays for that only
# for a metric of probabilities.
MAX_SHRUNK_CLASSES = 256
NEGLIGIBLE_ERROR = 1e-3  # relative. Shrinkage makes large trees harmless, so the smaller is taken
# Labels and ranks hardly tell one strength from another, so their error is multiplied by this power
# of the log loss. It is small, so that the metric itself still leads.
LOG_LOSS_POWER = 0.15

RARE_LEVEL_ROWS = 5  # among many levels of fewer rows, some set always seems to separate the target
# The shares of the rows that rare levels must hold to be worth binning again, and a second trial.
MIN_RARE_SHARE = 1e-4
LARGE_RARE_SHARE = 0.01
# In standard errors: what a less simple way of growing must gain, lest it win by chance.
MIN_LEAD = 0.5


@dataclass(frozen=True, eq=False)
class PruningCurve:
    """A tree's `pruning_curve_`: the cross-validated error of each size, largest tree first.

    Attributes
    ----------
    alphas : ndarray
        From which alpha on each size is the best. They are not values for `ccp_alpha`, since splits
        are pruned here by the training loss that is closest to the metric.
    n_leaves : ndarray
        The sizes.
    errors : ndarray
        By the model's `settings_.prune_metric`: a loss as it is, 1 less a score, and the mean
        squared error for "rmse" and "r2". NaN if the rows were too few to hold any out.
    standard_errors : ndarray
        Of the errors.
    chosen : int
        The index of the size that was kept. Its error is optimistic, since it guided the choice,
        and need not be the lowest, since the choice smooths the curve.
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
    calibration: Calibration | None


def tune(grower: Grower, rows: Rows, context: FitContext, n_threads: int) -> FitPlan[Tuned]:
    """Follows the `prune` and `shrinkage` of `grower.model`. All `rows` have a positive weight."""
    model = grower.model
    make_folds = enough_folds if model.prune == "auto" else inner_folds
    folds = make_folds(rows, grower.target, grower.seed, context.rules)
    grower = grower.with_settings(n_inner_folds=len(folds))
    name = _metric_name(grower, context)
    if grower.target.n_classes == 2 and (aim := METRICS[name].threshold_for) not in ("", name):
        grower = grower.with_settings(asked_metric=name)
        name = "cost" if grower.settings.costs or context.costs else aim
    grower = grower.with_settings(prune_metric=name)
    if METRICS[name].best_number == "median" and not (grower.linear and grower.linear.leaf_columns):
        grower = grower.with_settings(has_medians=True)
    metric = _metric(grower, rows, context)
    strengths = _strengths(grower, rows, metric)
    growers = _candidates(grower, rows) if model.prune == "auto" else [grower]

    def finish(trees: Sequence[PendingTree]) -> Tuned:
        n_each = 1 + len(folds)
        best, *others = (
            _tune_one(
                each, rows, folds, trees[at : at + n_each], metric, strengths, context, n_threads
            )
            for each, at in zip(growers, range(0, len(trees), n_each), strict=True)
        )
        for other in others:
            if _is_clearly_better(other.curve, best.curve):
                best = other
        tree, curve, exponent = best.tree, best.curve, grower.exponent
        power = 1 if grower.settings.has_medians else 2
        if exponent and curve:
            curve = curve.scaled(power * exponent, metric.degree * exponent)
        return best._replace(tree=scaled_tree(tree, exponent, power), curve=curve)

    requests = [request for each in growers for request in fold_requests(each, rows, folds)]
    return FitPlan(requests, finish, n_threads)


def _metric_name(grower: Grower, context: FitContext) -> str:
    model, main = grower.model, context.metric
    if model.prune_metric:
        return str(model.prune_metric)
    names, default = BY_TASK[model.task], "mse" if grower.target.is_regression else "accuracy"
    default = "cost" if grower.settings.costs else grower.criterion.loss or default
    # Accuracy is the main metric where nobody chose one, so it does not overrule the tree's costs.
    return main if model.prune == "auto" and main in names and main != "accuracy" else default


def _metric(grower: Grower, rows: Rows, context: FitContext) -> TuningMetric:
    form = METRICS[str(grower.settings.prune_metric)].pruning
    if grower.target.classes is None:
        return form.for_numbers(grower.target.values[rows])
    costs = Costs(grower.target.n_classes, grower.settings.costs or ())
    if context.costs and not costs.listed:
        costs = Costs.from_labels(context.costs, grower.target.classes)
    is_own = grower.model.prune_metric or context.positive is None
    positive = grower.settings.positive if is_own else context.positive
    return form.for_classes(positive, costs)


def _strengths(grower: Grower, rows: Rows, metric: TuningMetric) -> list[float]:
    """The strengths of shrinkage to choose from."""
    model = grower.model
    is_affordable = grower.target.n_classes <= MAX_SHRUNK_CLASSES or not metric.judges_labels
    if grower.linear and grower.linear.leaf_columns:  # formulas lean on their parents' already
        return [0.0]
    is_open = model.shrinkage is None and model.prune == "auto" and is_affordable
    if not (is_open or model.shrinkage == "cv"):
        return [grower.settings.shrinkage]
    mean_weight = (
        1.0 if grower.target.weights is None else float(grower.target.weights[rows].mean())
    )
    return [min(strength * mean_weight, 2.0**1000) for strength in STRENGTHS]


def _candidates(grower: Grower, rows: Rows) -> list[Grower]:
    """The ways of growing that "auto" tries. The simplest comes first."""
    growers = [grower]
    if grower.model.min_level_rows is None:
        counts = grower.table.level_counts(rows)
        n_rare = max((count[count < RARE_LEVEL_ROWS].sum() for count in counts.values()), default=0)
        if n_rare > MIN_RARE_SHARE * len(rows):
            without = grower.without_rare_levels(counts, RARE_LEVEL_ROWS)
            growers = [without, grower] if n_rare > LARGE_RARE_SHARE * len(rows) else [without]
    if grower.settings.lookahead:
        growers = [each.with_settings(lookahead=0) for each in growers] + growers
    return growers


def _is_clearly_better(one: PruningCurve | None, other: PruningCurve | None) -> bool:
    assert one is not None
    assert other is not None
    lead = MIN_LEAD * np.nan_to_num(one.standard_errors[one.chosen])
    return bool(one.errors[one.chosen] + lead < other.errors[other.chosen] * (1 - PRUNING_TIE))


def _tune_one(
    grower: Grower,
    rows: Rows,
    folds: Sequence[Split],
    trees: Sequence[PendingTree],
    metric: TuningMetric,
    strengths: Sequence[float],
    context: FitContext,
    n_threads: int,
) -> Tuned:
    # A threshold needs good probabilities, which pruning for labels would merge away.
    has_threshold, has_strengths = _tunes_threshold(grower), len(strengths) > 1
    guide = LOG_LOSS if has_threshold else metric
    keeps_folds = has_threshold or has_strengths
    n_calibrating = min(len(folds), _n_calibrating(grower, rows, context))
    scores = CrossValidation(
        grower, rows, folds, trees, guide, keeps_folds, n_threads, has_strengths, n_calibrating
    )
    subtrees, rule, settings = scores.subtrees, grower.model.prune, grower.settings
    chosen, errors = 0, np.full(len(subtrees.alphas), np.nan)
    standard_errors = errors
    if folds:
        strength, step = _choose(scores, guide, strengths)
        if has_threshold:
            threshold = scores.threshold(metric, strength, step)
            metric, settings = (
                AtThreshold(metric, threshold),
                replace(settings, threshold=threshold),
            )
        chosen = int(best_at(subtrees.alphas, scores.smoothed_alphas[step]))
        errors, standard_errors = scores.errors_by_size(metric, strength)
        if rule == "1se" and np.isfinite(errors).any():
            best = _last_within(errors, np.nanmin(errors))
            limit = errors[best] + np.nan_to_num(standard_errors[best])
            chosen = max(chosen, _last_within(errors, limit))
        if chosen < len(subtrees.alphas) - 1:  # a lone root has nothing to shrink towards
            settings = replace(settings, shrinkage=strength)
    n_leaves = subtrees.leaf_sums(np.ones(subtrees.tree.node_count)).astype(np.intp)
    curve = PruningCurve(subtrees.alphas, n_leaves, errors, standard_errors, chosen)
    curve = curve.scaled(0, metric.degree * metric.unit_exponent)
    calibration = None
    if n_calibrating:
        calibration = scores.calibration(settings.shrinkage, chosen, context.rules.groups)
    return Tuned(subtrees.subtree(chosen), curve if rule else None, settings, calibration)


def _n_calibrating(grower: Grower, rows: Rows, context: FitContext) -> int:
    """How many folds hold out enough rows, or groups, to calibrate quantiles."""
    if not (context.calibrates and grower.target.is_regression):
        return 0
    return math.ceil(N_FOLDS * ENOUGH_HELD_OUT / (context.rules.n_groups or len(rows)))


def _tunes_threshold(grower: Grower) -> bool:
    """Costs set the threshold themselves."""
    settings = grower.settings
    is_open = grower.model.prune == "auto" and grower.target.n_classes == 2 and not settings.costs
    return is_open and bool(METRICS[str(settings.prune_metric)].threshold_for)


def _choose(
    scores: CrossValidation, metric: TuningMetric, strengths: Sequence[float]
) -> tuple[float, int]:
    """The best strength, and the index of the best of `scores.smoothed_alphas`."""

    @cache
    def errors(index: int, metric: TuningMetric = metric) -> Floats:
        return scores.smoothed_errors(metric, strengths[index])

    if len(strengths) == 1:
        return strengths[0], _last_within(errors(0), errors(0).min())

    # Labels and ranks show little of how good the probabilities are, so the log loss has a say.
    has_say = metric.judges_labels or isinstance(metric, RankingScore)

    def loss(index: int, log_loss_index: int) -> Floats:
        if not has_say:
            return errors(index)
        error = errors(index) + PRUNING_TIE * errors(0).max()
        blend: Floats = error * errors(log_loss_index, LOG_LOSS) ** LOG_LOSS_POWER
        return blend

    best = FIRST_STRENGTH
    if has_say:
        best = _descend(lambda index: errors(index, LOG_LOSS).min(), best)
    if metric.judges_labels:  # the size comes first: shrunk labels hardly change with it
        step = _last_within(loss(0, best), loss(0, best).min())
        return strengths[_descend(lambda index: loss(index, index)[step], best)], step
    best = _descend(lambda index: loss(index, index).min(), best)
    losses = loss(best, best)
    return strengths[best], _last_within(losses, losses.min() * (1 + NEGLIGIBLE_ERROR))


def _descend(error: Callable[[int], float], start: int) -> int:
    """Walks from one index of `STRENGTHS` to the nearest minimum, and so scores only a few."""

    def is_lower(index: int, other: int) -> bool:
        return error(index) < error(other) * (1 - PRUNING_TIE)

    index = start
    while index > 0 and is_lower(index - 1, index):
        index -= 1
    # Ties are passed upwards: the root may be best at weak strengths, and a tree at stronger ones.
    while start <= index < len(STRENGTHS) - 1 and not is_lower(index, index + 1):
        index += 1
    return index


def _last_within(errors: Floats, limit: float) -> int:
    """The last is the smallest tree."""
    return int(np.flatnonzero(errors <= limit * (1 + PRUNING_TIE))[-1])
