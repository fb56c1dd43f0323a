"""Which splits `max_leaf_nodes` keeps.

Taking the best split again and again needs one search at a time. Instead, nodes are split in
batches, on any thread, for as long as they could still be among the best, and the best are picked
at the end. A split's *path priority* is the lowest priority from the root down to it. A split is
surely left out once `max_leaf_nodes - 1` others have a higher path priority.
"""

import heapq
import math
import threading

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.tree.flat import Tree


class Cutoff:
    """`value` is a path priority that at least `n_splits` splits have reached. It only rises."""

    def __init__(self, n_splits: int) -> None:
        self.value = -math.inf
        self._n_splits = n_splits
        self._best = np.empty(0)
        self._recent: list[Floats] = []
        self._n_recent = 0
        self._adding = threading.Lock()

    def add(self, path_priorities: Floats) -> None:
        with self._adding:
            self._recent.append(path_priorities)
            self._n_recent += len(path_priorities)
            # Waiting for an eighth more keeps the whole work linear in the splits.
            if self._n_recent > max(self._n_splits - len(self._best) - 1, self._n_splits // 8):
                known = np.concatenate([self._best, *self._recent])
                self._best = np.partition(known, -self._n_splits)[-self._n_splits :]
                self.value, self._recent, self._n_recent = float(self._best[0]), [], 0


def keep_best_splits(
    tree: Tree, n: int, priorities: Floats, path_priorities: Floats | None = None
) -> Tree:
    if len(priorities) <= n:
        return tree
    return tree.keep_splits(first_splits(tree, n, priorities, path_priorities))


def first_splits(
    tree: Tree, n: int, priorities: Floats, path_priorities: Floats | None = None
) -> NDArray[np.bool_]:
    """Marks the `n` nodes that best-first growth splits. Of equals it takes the first, depth first.

    The priorities have an item for each of the tree's splits.
    """
    if not 0 < n < len(priorities):
        return tree.is_split & (n > 0)
    if path_priorities is None:
        path_priorities = _lowest_on_paths(tree, priorities)
    cutoff = np.partition(path_priorities, -n)[-n]
    splits = tree.split_nodes
    is_kept = np.zeros(tree.node_count, bool)
    is_kept[splits[path_priorities > cutoff]] = True

    # All of those come before any at the cutoff, where the order must be played out.
    is_tied = path_priorities == cutoff
    tied = dict(zip(splits[is_tied].tolist(), priorities[is_tied].tolist(), strict=True))
    waiting = [(-tied[node], node) for node in tied if node == 0 or is_kept[tree.parents[node]]]
    heapq.heapify(waiting)
    for _ in range(n - np.count_nonzero(is_kept)):
        node = heapq.heappop(waiting)[1]
        is_kept[node] = True
        for child in node + 1, int(tree.children_right[node]):
            if child in tied:
                heapq.heappush(waiting, (-tied[child], child))
    return is_kept


def _lowest_on_paths(tree: Tree, priorities: Floats) -> Floats:
    """Each turn doubles the stretch of the path that is covered."""
    above = tree.split_nodes.searchsorted(tree.parents[tree.is_split])
    while above.any():
        priorities, above = np.minimum(priorities, priorities[above]), above[above]
    return np.minimum(priorities, priorities[0])
