"""A tree as the search holds it: its splits alone, each a table of the bins that go left."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.tree.flat import Tree
from fasttree.tree.splits import GivenSplit

N_BINS = 256
MISSING_BIN = N_BINS - 1
NO_FEATURE = -1

Sides = NDArray[np.bool_]  # for each bin, whether it goes left


@dataclass(frozen=True)
class Candidate:
    """Nodes in depth-first order, so that a subtree is a slice.

    An ordered column's low bins go to one side and its high bins to the other, either way round.
    """

    feature: NDArray[np.int32]  # NO_FEATURE at a leaf
    goes_left: NDArray[np.bool_]  # by node and bin
    loss: float = np.inf  # until it is scored

    @classmethod
    def leaf(cls) -> Self:
        return cls(np.array([NO_FEATURE], np.int32), np.zeros((1, N_BINS), bool))

    @classmethod
    def stump(cls, feature: int, goes_left: Sides) -> "Candidate":
        sides = np.zeros((3, N_BINS), bool)
        sides[0] = goes_left
        return cls(np.array([feature, NO_FEATURE, NO_FEATURE], np.int32), sides)

    @classmethod
    def from_split(cls, split: GivenSplit) -> "Candidate":
        """From a split of the table of bins."""
        if split.left_levels is None:
            goes_left = np.arange(N_BINS) <= split.threshold
        else:
            goes_left = np.zeros(N_BINS, bool)
            goes_left[np.asarray(split.left_levels, np.intp)] = True
        goes_left[MISSING_BIN] = split.missing_go_to_left
        return cls.stump(split.feature, goes_left)

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        """From a tree that was grown on the table of bins."""
        goes_left = np.arange(N_BINS) <= tree.threshold[:, np.newaxis]
        goes_left[:, MISSING_BIN] = tree.missing_go_to_left
        if len(tree.level_codes):
            goes_left[tree.is_categorical] = tree.missing_go_to_left[tree.is_categorical, None]
            owners = np.repeat(np.arange(tree.node_count), tree.n_levels)
            goes_left[owners, tree.level_codes] = tree.level_goes_left
        return cls(np.maximum(tree.feature, NO_FEATURE).astype(np.int32), goes_left)

    @classmethod
    def join(cls, parts: list["Candidate"]) -> Self:
        """The tree whose nodes are those of `parts`, in their order."""
        return cls(
            np.concatenate([part.feature for part in parts]),
            np.concatenate([part.goes_left for part in parts]),
        )

    @property
    def n_leaves(self) -> int:
        return (len(self.feature) + 1) // 2

    def nodes(self, start: int, stop: int | None) -> "Candidate":
        return Candidate(self.feature[start:stop], self.goes_left[start:stop])

    def children(self) -> tuple["Candidate", "Candidate"]:
        # The left subtree ends where its leaves first outnumber its splits.
        surplus = np.where(self.feature[1:] == NO_FEATURE, 1, -1).cumsum()
        right = 2 + int((surplus == 1).argmax())
        return self.nodes(1, right), self.nodes(right, None)

    def with_children(self, left: "Candidate", right: "Candidate") -> "Candidate":
        return Candidate.join([self.nodes(0, 1), left, right])
