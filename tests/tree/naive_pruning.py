"""Pruning straight from its definition, to check the fast one against."""

import numpy as np

from fasttree.tree.flat import LEAF


def node_costs(tree, *, misclassification=False):
    loss = 1 - tree.value[:, 0].max(axis=1) if misclassification else tree.impurity
    return loss * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def best_leaves(tree, costs, alpha):
    """The leaves of the smallest subtree with the lowest cost plus `alpha` for each split.

    `alpha` may be an array with each node's own.
    """
    alphas = np.broadcast_to(alpha, tree.node_count)

    def best(node):
        if tree.children_left[node] != LEAF:
            left, left_cost = best(tree.children_left[node])
            right, right_cost = best(tree.children_right[node])
            cost = left_cost + right_cost + alphas[node]
            if cost < costs[node] * (1 - 1e-12) - 1e-15:
                return left + right, cost
        return [node], costs[node]

    return best(0)[0]


def stopping_nodes(kept_leaves, reached):
    """Where rows stop in the pruned tree: a branch's nodes follow it in depth-first order."""
    return [max(leaf for leaf in kept_leaves if leaf <= node) for node in reached]
