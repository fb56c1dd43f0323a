"""Pruning straight from its definition, to check the fast one against."""

from fasttree.tree.flat import LEAF


def node_costs(tree, *, misclassification=False):
    loss = 1 - tree.value[:, 0].max(axis=1) if misclassification else tree.impurity
    return loss * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def best_leaves(tree, costs, alpha, node=0):
    """The leaves of the smallest subtree with the lowest cost plus `alpha` for each leaf."""
    if tree.children_left[node] == LEAF:
        return [node]
    children = tree.children_left[node], tree.children_right[node]
    leaves = [leaf for child in children for leaf in best_leaves(tree, costs, alpha, child)]
    saved = costs[node] - costs[leaves].sum()
    return leaves if saved > alpha * (len(leaves) - 1) + 1e-12 * costs[node] + 1e-15 else [node]


def stopping_nodes(kept_leaves, reached):
    """Where rows stop in the pruned tree: a branch's nodes follow it in depth-first order."""
    return [max(leaf for leaf in kept_leaves if leaf <= node) for node in reached]
