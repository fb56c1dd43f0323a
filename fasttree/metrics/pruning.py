"""The forms of the metrics for self-tuning, which score all pruned sizes of a tree at once.

A metric gives sums over one fold's held-out rows, with a row of sums for each alpha. The folds'
sums are added, and only then turned into errors: lower is better, and 0 is perfect.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.nodes import sum_class_weights
from fasttree._core.fitted.pruning import node_losses, ranking_sums
from fasttree._types import Floats, Indices
from fasttree.metrics.formulas import EPSILON, Answers, ConfusionFormula, mean_of_defined
from fasttree.schema.costs import Costs
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.pruning import PRUNING_TIE, Subtrees, best_at

if TYPE_CHECKING:
    from fasttree.models.node_values import NodeValues


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fold's test rows, at the leaves of the tree that was grown without them."""

    subtrees: Subtrees
    alphas: Floats  # at which to score; ascending
    leaves: Indices
    actual: NDArray[Any]
    weights: Floats
    # If nodes predict by formulas: each row's prediction at each node of its path, from the root.
    on_paths: Floats | None = None

    def at_alphas(self, by_node: Floats) -> Floats:
        """For each alpha, the sum over the pruned tree's leaves."""
        return self.subtrees.leaf_sums(by_node)[self._subtree_at]

    @cached_property
    def leaf_ranges(self) -> tuple[Indices, Indices]:
        return self.subtrees.leaf_ranges(self.alphas)

    @cached_property
    def by_leaf(self) -> tuple[Indices, NDArray[Any], Floats]:
        """`leaves`, `actual` and `weights`, sorted so that walking up takes a third less time."""
        keys = self.leaves.astype(np.int64) << 32 | np.arange(len(self.leaves))
        order = np.sort(keys).astype(np.int32)  # as a stable argsort, but far quicker
        return self.leaves[order], self.actual[order], self.weights[order]

    @cached_property
    def class_weights(self) -> ClassWeights:
        """The rows' weight in each node and class that they reach."""
        return self._sum_up(self.weights)

    @cached_property
    def squared_weights(self) -> Floats:
        """For each entry of `class_weights`, the sum of the squares of its rows' weights."""
        if (self.weights == 1).all():
            return self.class_weights.weights
        return self._sum_up(np.square(self.weights)).weights

    @cached_property
    def entry_nodes(self) -> Indices:
        return self.class_weights.entry_rows()

    @cached_property
    def _subtree_at(self) -> Indices:
        return best_at(self.subtrees.alphas, self.alphas)

    def _sum_up(self, weights: Floats) -> ClassWeights:
        tree = self.subtrees.tree
        keys, entries = np.unique(self.leaves * tree.n_values + self.actual, return_inverse=True)
        offsets = keys.searchsorted(np.append(tree.leaf_nodes, tree.node_count) * tree.n_values)
        classes, sums = (
            (keys % tree.n_values).astype(np.uint16),
            np.bincount(entries, weights).astype(float),
        )
        return ClassWeights(
            *sum_class_weights(tree.is_split, offsets, classes, sums), tree.n_values
        )


@dataclass(frozen=True, kw_only=True)
class TuningMetric:
    """The registry holds each form bare. A fit tells it of its target."""

    judges_labels = False  # whether it sees only the predicted class
    degree: int = 0  # its errors are in this power of the target's unit,
    unit_exponent: int = 0  # and the target is in this power of two
    positive: int | None = None
    costs: Costs | None = None

    def for_classes(self, positive: int | None, costs: Costs | None = None) -> Self:
        return replace(self, positive=positive, costs=costs)

    def for_numbers(self, values: Floats) -> Self:
        return (
            replace(self, unit_exponent=int(np.frexp(np.ptp(values))[1])) if self.degree else self
        )

    def sums(self, held_out: HeldOut, values: NodeValues) -> Floats:
        raise NotImplementedError

    def errors(self, sums: Floats) -> Floats:
        """The last axis of `sums` is that of the metric's own sums. NaN is undefined."""
        raise NotImplementedError

    def standard_errors(self, sums_by_fold: Floats) -> Floats:
        """From the scatter between the folds, which are the first axis."""
        errors = np.ma.masked_invalid(self.errors(sums_by_fold))
        spread = errors.std(axis=0, ddof=1) / np.sqrt(errors.count(axis=0).clip(1))
        return np.asarray(np.ma.filled(spread, np.nan))


class MeanLoss(TuningMetric):
    """The weighted mean of a loss that each row has on its own."""

    def sums(self, held_out: HeldOut, values: NodeValues) -> Floats:
        sums = np.empty((len(held_out.alphas), 5))
        for column, losses in enumerate(self._node_losses(held_out, values)):
            sums[:, column] = held_out.at_alphas(losses)
        sums[:, 3:] = held_out.weights.sum(), np.square(held_out.weights).sum()
        return sums

    def errors(self, sums: Floats) -> Floats:
        return sums[..., 0].clip(0) / sums[..., 3]

    def standard_errors(self, sums_by_fold: Floats) -> Floats:
        sums = sums_by_fold.sum(axis=0)
        means, (_, weighted_loss, squared_loss, weight, squared_weight) = self.errors(sums), sums.T
        scatter = squared_loss - 2 * means * weighted_loss + means**2 * squared_weight
        return np.sqrt(scatter.clip(0)) / weight

    def _node_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        """Three rows: each node's sums of `w * loss`, `w**2 * loss` and `(w * loss)**2`."""
        raise NotImplementedError


@dataclass(frozen=True)
class PredictionLoss(MeanLoss):
    """A loss of the `node_losses` kernel. Targets are scaled, to keep their squares in range."""

    loss: str

    def _node_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        tree, unit = values.tree, 2.0**self.unit_exponent
        if (predictions := held_out.on_paths) is None:
            predictions, (leaves, actual, weights) = values.predictions, held_out.by_leaf
        else:
            leaves, actual, weights = held_out.leaves, held_out.actual, held_out.weights
        return node_losses(
            tree.children_left,
            tree.children_right,
            predictions / unit,
            leaves,
            actual / unit,
            weights,
            self.loss,
            is_by_path=held_out.on_paths is not None,
        ).T


class ClassLoss(MeanLoss):
    """A loss that all rows of one class in one node share."""

    def _node_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        losses, squares = self._entry_losses(held_out, values), held_out.squared_weights
        terms = held_out.class_weights.weights * losses, squares * losses, squares * losses**2
        n_nodes = values.tree.node_count
        return np.array([np.bincount(held_out.entry_nodes, term, n_nodes) for term in terms])

    def _entry_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        raise NotImplementedError


class ErrorRate(ClassLoss):
    judges_labels = True

    def _entry_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        predicted = values.predictions[held_out.entry_nodes]
        return (held_out.class_weights.classes != predicted).astype(float)


class MeanCost(ClassLoss):
    judges_labels = True

    def _entry_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        assert self.costs is not None
        predicted = values.predictions[held_out.entry_nodes]
        return self.costs.of(held_out.class_weights.classes, predicted)


@dataclass(frozen=True)
class ProbabilityLoss(ClassLoss):
    """`formula` takes some nodes' probabilities, and each entry's node among them and its class."""

    formula: Callable[[Floats, Indices, NDArray[Any]], Floats]

    def _entry_losses(self, held_out: HeldOut, values: NodeValues) -> Floats:
        offsets, classes = held_out.class_weights[:2]
        reached, losses = np.flatnonzero(np.diff(offsets)), []
        for piece, probabilities in values.probability_pieces(reached):
            nodes = reached[piece]
            rows = np.repeat(np.arange(len(nodes)), offsets[nodes + 1] - offsets[nodes])
            actual = classes[offsets[nodes[0]] : offsets[nodes[-1] + 1]]
            losses.append(self.formula(probabilities, rows, actual))
        return np.concatenate(losses)


def _log_losses(probabilities: Floats, rows: Indices, actual: NDArray[Any]) -> Floats:
    return -np.log(probabilities[rows, actual].clip(EPSILON, 1))


def _brier_losses(probabilities: Floats, rows: Indices, actual: NDArray[Any]) -> Floats:
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    losses = 1 - 2 * probabilities[rows, actual] + squares[rows]
    return losses / 2 if probabilities.shape[1] == 2 else losses


LOG_LOSS, BRIER = ProbabilityLoss(_log_losses), ProbabilityLoss(_brier_losses)


@dataclass(frozen=True)
class ConfusionScore(TuningMetric):
    """One minus a score of each class's rightly predicted, actual and predicted share of weight."""

    formula: ConfusionFormula
    is_of_positive: bool  # of two classes; otherwise the classes' scores are averaged
    if_undefined: float = np.nan
    judges_labels = True

    def score(self, answers: Answers) -> float:
        """Of one set of answers, as the harness reports it."""
        scores = self.formula(*answers.class_totals())
        return mean_of_defined(self._that_count(scores, answers.target.positive))

    def sums(self, held_out: HeldOut, values: NodeValues) -> Floats:
        _, actual, weights, n_classes = held_out.class_weights
        nodes, n_alphas = held_out.entry_nodes, len(held_out.alphas)
        predicted = values.predictions[nodes]
        starts, stops = (ends[nodes] * n_classes for ends in held_out.leaf_ranges)

        def by_class(classes: NDArray[Any], weights: Floats) -> Floats:
            size = (n_alphas + 1) * n_classes
            added, removed = (np.bincount(at + classes, weights, size) for at in (starts, stops))
            return (added - removed).reshape(-1, n_classes)[:-1].cumsum(axis=0)

        right = by_class(actual, weights * (actual == predicted))
        return np.hstack([right, by_class(actual, weights), by_class(predicted, weights)])

    def errors(self, sums: Floats) -> Floats:
        shares = sums / np.split(sums, 3, axis=-1)[1].sum(axis=-1, keepdims=True)
        shares[shares < PRUNING_TIE**1.5] = 0  # what adding and removing leaves left over
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self.formula(*np.split(shares, 3, axis=-1))
        scores[np.isnan(scores)] = self.if_undefined
        return _one_minus_mean(self._that_count(scores, self.positive))

    def _that_count(self, scores: Floats, positive: int | None) -> Floats:
        return scores[..., [positive]] if self.is_of_positive and positive is not None else scores


@dataclass(frozen=True)
class RankingScore(TuningMetric):
    """One minus ROC AUC or average precision. Rows are ranked only against those of their fold."""

    is_auc: bool

    def sums(self, held_out: HeldOut, values: NodeValues) -> Floats:
        entries, (starts, stops) = held_out.class_weights, held_out.leaf_ranges
        nodes = np.flatnonzero((np.diff(entries.offsets) > 0) & (starts < stops))
        probabilities = values.probabilities(nodes)
        weights = entries.take(nodes).shares(np.ones(len(nodes)))
        totals, n_alphas = weights.sum(axis=1), len(held_out.alphas)
        in_root = np.bincount(held_out.actual, held_out.weights, entries.n_classes)
        found, possible = [], []
        for code in range(entries.n_classes) if self.positive is None else [self.positive]:
            order = np.argsort(-probabilities[:, code])
            positives, ranked = weights[order, code], nodes[order]
            pair = positives, totals[order] - positives
            both = ranking_sums(
                probabilities[order, code], *pair, starts[ranked], stops[ranked], n_alphas
            )
            found.append(both[0 if self.is_auc else 1])
            others = in_root.sum() - in_root[code] if self.is_auc else 1.0
            possible.append(np.full(n_alphas, in_root[code] * others))
        return np.column_stack(found + possible)

    def errors(self, sums: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return _one_minus_mean(np.divide(*np.split(sums, 2, axis=-1)))


def _one_minus_mean(scores: Floats) -> Floats:
    """Over the classes for which the score is defined."""
    is_defined = np.isfinite(scores)
    with np.errstate(invalid="ignore"):
        means = np.where(is_defined, scores, 0).sum(axis=-1) / is_defined.sum(axis=-1)
    return (1 - means).clip(0)
