"""A tree's splits as arrays, for the exports that hold whole forests."""

from itertools import pairwise

import numpy as np

from fasttree._core.fitted.nodes import right_children
from fasttree.tree.flat import Tree


class SplitTable:
    """One item for each split, in depth-first order. It leaves no array cached on the tree."""

    def __init__(self, tree: Tree) -> None:
        self._stored = stored = tree.stored
        self.features, self.thresholds = stored["feature"], stored["threshold"]
        self.missing_go_left = stored["missing_go_to_left"]
        self.is_categorical = stored["n_levels"] > 0
        self.left = tree.split_nodes + 1
        self.right = right_children(tree.is_split)[tree.is_split]

    def level_sets(self) -> dict[int, list[int]]:
        """For each categorical split, the levels that go the other way than missing values."""
        owners = np.repeat(np.arange(len(self.features)), self._stored["n_levels"])
        is_listed = self._stored["level_goes_left"] != self.missing_go_left[owners]
        codes = self._stored["level_codes"][is_listed].tolist()
        splits = self.is_categorical.nonzero()[0].tolist()
        starts = [*owners[is_listed].searchsorted(splits).tolist(), len(codes)]
        return {split: codes[a:b] for split, (a, b) in zip(splits, pairwise(starts), strict=True)}
