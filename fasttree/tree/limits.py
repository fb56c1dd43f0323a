"""The limits on a tree's growth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """When a node stays a leaf. The estimators have checked the ranges; sizes count rows."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
