"""The limits on a tree's growth."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree import _tolerances as tolerances
from fasttree._core.search.request import SplitRules


@dataclass(frozen=True)
class Limits:
    """When a node stays a leaf. The estimators have checked the ranges; sizes count rows."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = 0.0

    @property
    def min_rows_to_split(self) -> int:
        return max(self.min_samples_split, 2 * self.min_samples_leaf)

    def split_rules(
        self, n_rows: int, root_weight: float, monotonic_cst: NDArray[np.int8] | None = None
    ) -> SplitRules:
        """What the search asks of the two children, in nodes of up to `n_rows`."""
        rules = SplitRules(min(self.min_samples_leaf, n_rows), monotonic_cst, tolerances)
        rules.min_weight_leaf = self.min_weight_fraction_leaf * root_weight
        return rules

    def below(self, depth: int) -> "Limits":
        """For the branch of a node at this depth."""
        return replace(
            self,
            max_depth=self.max_depth and self.max_depth - depth,
            max_leaf_nodes=self.max_leaf_nodes and self.max_leaf_nodes - depth,
        )


ONE_LEAF = Limits(max_depth=0)


class FeatureSampling(NamedTuple):
    """Each node searches `max_features` columns, drawn from those that vary in it."""

    max_features: int | None  # None searches all, in the table's order
    random_thresholds: bool = False  # tries one random split of each, not all
    seed: int = 0  # below 2**64
    tests_levels: bool = False  # levels that differ only by chance get one random split
