"""Each column's part in the impurity that a tree removes."""

import numpy as np

from fasttree._types import Floats
from fasttree.models import scaling
from fasttree.tree.flat import Tree
from fasttree.tree.linear import Terms
from fasttree.tree.pruning import impurity_gains


def importances_of(tree: Tree, n_columns: int, is_regression: bool) -> Floats:
    """They add up to 1, or are all 0. The terms of a sum or of a formula share its gain."""
    formulas = tree.formulas
    tree = tree.replace(formulas=None)  # a copy, so the model does not keep the derived arrays
    is_extreme = is_regression and not scaling.holds_impurities(tree)
    gains = scaling.gains_from_means(tree) if is_extreme else impurity_gains(tree)
    sums = np.bincount(tree.stored["feature"], gains[tree.is_split], n_columns)[:n_columns] + 0.0
    if tree.sums:
        sums += _shared(gains, tree.sums, n_columns)
    if formulas:
        shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
        explained = (tree.impurity - formulas.error).clip(0) * shares * ~tree.is_split
        sums += _shared(explained, formulas.terms, n_columns)
    return sums / (sums.sum() or 1.0)


def _shared(by_node: Floats, terms: Terms, n_columns: int) -> Floats:
    return np.bincount(terms.feature, by_node[terms.owners()] * terms.share, n_columns).astype(
        float
    )
