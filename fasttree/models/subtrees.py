"""A fitted tree's best subtree of a few leaves, chosen from the statistics of its own nodes."""

from numbers import Integral
from typing import Any

import numpy as np

from fasttree._types import Floats
from fasttree._wording import quoted
from fasttree.metrics.pruning import BRIER, LOG_LOSS, ProbabilityLoss
from fasttree.metrics.registry import METRICS
from fasttree.models import scaling
from fasttree.models.node_values import NodeValues
from fasttree.schema.costs import Costs
from fasttree.tree import pruning
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import Tree

MAX_LEAVES = 100  # the search keeps so many numbers for each leaf of the whole tree


def check_size(n_leaves: Any, name: str) -> None:
    is_whole = isinstance(n_leaves, Integral) and not isinstance(n_leaves, bool)
    if not (is_whole and 1 <= int(n_leaves) <= MAX_LEAVES):
        raise ValueError(
            f"{name} must be a whole number from 1 to {MAX_LEAVES}, not {quoted(n_leaves)}"
        )


def best_subtree(values: NodeValues, criterion: Criterion, max_leaves: int) -> Tree:
    """A node's value depends only on those above it, so each predicts what it did before."""
    tree = values.tree
    if tree.n_leaves <= max_leaves:
        return tree
    top = tree.keep_splits(tree.is_split & (tree.depths < max_leaves - 1))  # all within reach
    losses = _mean_losses(NodeValues(top, values.settings, values.task), criterion)
    shares = top.weighted_n_node_samples / top.weighted_n_node_samples[0]
    return pruning.prune_to_size(top, shares * losses, max_leaves)


def _mean_losses(values: NodeValues, criterion: Criterion) -> Floats:
    """Of each node's training rows, were it a leaf. Values that were clipped count as they are."""
    if values.task == "regression":
        return _losses_of_numbers(values, criterion)
    tree, settings = values.tree, values.settings
    costs, metric = settings.decision_costs(tree.n_values), METRICS.get(str(settings.prune_metric))
    if metric.pruning.judges_labels if metric else costs:
        shares, costs = tree.class_shares, costs or Costs(tree.n_values, ())
        nodes = shares.entry_rows()
        terms = shares.weights * costs.of(shares.classes, values.predictions[nodes])
        return np.bincount(nodes, terms, tree.node_count).astype(float)
    if values.is_raw:
        return tree.impurity
    return _losses_of_probabilities(values, BRIER if criterion.name == "gini" else LOG_LOSS)


def _losses_of_probabilities(values: NodeValues, loss: ProbabilityLoss) -> Floats:
    """Without shrinkage, they would be in proportion to the impurities."""
    nodes, losses = np.arange(values.tree.node_count), []
    for piece, probabilities in values.probability_pieces(nodes):
        shares = values.tree.class_shares.take(nodes[piece])
        rows = shares.entry_rows()
        terms = shares.weights * loss.formula(probabilities, rows, shares.classes)
        losses.append(np.bincount(rows, terms, len(probabilities)))
    return np.concatenate(losses)


def _losses_of_numbers(values: NodeValues, criterion: Criterion) -> Floats:
    """The error about a node's own value, and what shrinking that value adds to it."""
    tree, errors = values.tree, pruning.training_errors(values.tree)
    if tree.formulas or values.settings.has_medians:  # a node cannot tell a shrunk median's error
        return errors
    means, predicted = tree.value[:, 0, 0], values.predictions
    if not criterion.is_variance:
        deviances: Floats = errors + means * np.log(means / predicted) + predicted - means
        return deviances
    if exponent := scaling.extreme_exponent(means):
        # A float may not hold the impurities. In every subtree they differ by one sum from these.
        means, predicted = scaling.scaled(means, -exponent), scaling.scaled(predicted, -exponent)
        errors = -np.square(means - means[0])
    return errors + np.square(predicted - means)
