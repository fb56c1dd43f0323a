"""Self-tuning of the probability above which a tree predicts the positive one of two classes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.metrics.pruning import HeldOut, TuningMetric
from fasttree.models.node_values import NodeValues
from fasttree.tree.pruning import PRUNING_TIE

# Thresholds are tried from one in a million to its opposite, evenly in the log of the odds. Their
# scores are noisy, so each is judged with its neighbours, by Gaussian weights.
_LOG_ODDS = np.arange(-280, 281) * 0.05
_THRESHOLDS = 1 / (1 + np.exp(-_LOG_ODDS))
_SMOOTHING_WIDTH = 0.3


@dataclass(frozen=True)
class AtThreshold(TuningMetric):
    """A metric of labels, where the threshold decides."""

    metric: TuningMetric
    threshold: float

    def sums(self, held_out: HeldOut, values: NodeValues) -> Floats:
        settings = replace(values.settings, threshold=self.threshold)
        sums = self.metric.sums(held_out, NodeValues(values.tree, settings, values.task))
        if values.settings.class_weight is None:
            return sums
        right, actual, _ = np.split(sums, 3, axis=-1)
        factors = _true_factors(values)
        return _confusion_sums(right * factors, actual * factors)

    def errors(self, sums: Floats) -> Floats:
        return self.metric.errors(sums)


def best_threshold(
    metric: TuningMetric, folds: Iterable[tuple[HeldOut, NodeValues]], alpha_index: int
) -> float:
    """For the folds' trees, each pruned at that one of its alphas."""
    parts = []
    for held_out, values in folds:
        positive, nodes = values.settings.positive, held_out.entry_nodes
        starts, stops = held_out.leaf_ranges
        is_leaf = (starts[nodes] <= alpha_index) & (alpha_index < stops[nodes])
        classes = held_out.class_weights.classes[is_leaf]
        weights = held_out.class_weights.weights[is_leaf] * _true_factors(values)[classes]
        parts.append((values.probabilities(nodes[is_leaf])[:, positive], classes, weights))
    probabilities, classes, weights = (np.concatenate(each) for each in zip(*parts, strict=True))
    assert positive is not None
    return best_threshold_of_rows(metric, probabilities, classes, weights, positive)


def best_threshold_of_rows(
    metric: TuningMetric,
    probabilities: Floats,
    classes: NDArray[np.integer],
    weights: Floats | None,
    positive: int,
) -> float:
    """It has two significant digits. Of equally good thresholds, the nearest to a half wins."""
    cells = 2 * _THRESHOLDS.searchsorted(probabilities) + classes
    in_bins = np.bincount(cells, weights, 2 * len(_THRESHOLDS) + 2).reshape(-1, 2).astype(float)
    below, actual = in_bins.cumsum(axis=0)[:-1], in_bins.sum(axis=0)
    right = np.where(np.arange(2) == positive, actual - below, below)
    errors = metric.errors(_confusion_sums(right, np.broadcast_to(actual, right.shape)))

    closeness = np.exp(-0.5 * np.square(np.subtract.outer(_LOG_ODDS, _LOG_ODDS) / _SMOOTHING_WIDTH))
    smoothed = closeness @ np.nan_to_num(errors, nan=1.0) / closeness.sum(axis=1)
    best = np.flatnonzero(smoothed <= smoothed.min() + PRUNING_TIE)
    threshold = float(_THRESHOLDS[best[np.abs(_LOG_ODDS[best]).argmin()]])
    return round(threshold, 1 - int(np.floor(np.log10(min(threshold, 1 - threshold)))))


def _true_factors(values: NodeValues) -> Floats:
    """What undoes `class_weight`, which would lead to the best threshold for other class shares."""
    factors = np.array(values.settings.class_weight or (1.0, 1.0))
    return factors[::-1] / factors.max()


def _confusion_sums(right: Floats, actual: Floats) -> Floats:
    """The sums of a `ConfusionScore`. A class is predicted rightly, or wrongly for the other."""
    return np.hstack([right, actual, right + (actual - right)[:, ::-1]])
