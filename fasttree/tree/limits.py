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
    min_weight_fraction_leaf: float = 0.0


@dataclass(frozen=True)
class FeatureSampling:
    """Each node searches `max_features` columns, drawn from those that vary in it."""

    max_features: int | None  # None searches all, in the table's order
    random_thresholds: bool = False  # tries one random split of each, not all
    seed: int = 0  # below 2**64
    tests_levels: bool = False  # levels that differ only by chance get one random split
