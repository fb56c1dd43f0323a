"""Regression targets so large or small that a float cannot hold their squared errors.

The grower grows the right tree at any scale, but pruning and importances add up those errors.
They work in units of a power of two instead, which changes no digit.
"""

from typing import Any

import numpy as np

from fasttree._types import Floats
from fasttree.tree.flat import LEAF, Tree

_SAFE_EXPONENT = 400
_MIN_IMPURITY = 2.0**-1000


def extreme_exponent(targets: Floats) -> int:
    """The power of two of the targets' spread, or 0 if its square is well within range."""
    exponent = int(np.frexp(targets.max() / 2 - targets.min() / 2)[1])
    return exponent if abs(exponent) > _SAFE_EXPONENT else 0


def scaled(numbers: Any, exponent: int) -> Any:
    with np.errstate(over="ignore"):
        return np.ldexp(numbers, exponent)


def scaled_tree(tree: Tree, exponent: int, power: int = 2) -> Tree:
    """The impurity grows as this power of the targets."""
    if not exponent:
        return tree
    impurity = scaled(tree.impurity, power * exponent)
    return tree.replace(values=scaled(tree.values_at(), exponent), impurity=impurity)


def holds_impurities(tree: Tree) -> bool:
    """Whether the regression tree's impurities have neither overflowed nor lost their digits."""
    is_large_enough = tree.impurity[0] > _MIN_IMPURITY or tree.node_count == 1
    return bool(is_large_enough and np.isfinite(tree.impurity).all())


def gains_from_means(tree: Tree) -> Floats:
    """In proportion to the squared error that each split saves, without reading an impurity."""
    means = scaled(tree.value[:, 0, 0], -extreme_exponent(tree.value))
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    left, right = tree.children_left, tree.children_right
    gains = shares[left] * (means[left] - means) ** 2 + shares[right] * (means[right] - means) ** 2
    return np.where(left == LEAF, 0.0, gains)
