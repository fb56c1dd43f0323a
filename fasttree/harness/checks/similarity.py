"""How much rows resemble each other. Ranks stand for values, so that no outlier decides."""

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Floats


def standard_ranks(values: NDArray[np.number]) -> Floats:
    """Ranks with a mean of 0 and a variance of 1, or all 0. Missing values share the last rank.

    Classes and levels need nothing else: rows that tend to share one, share its rank.
    """
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return standardised((np.cumsum(counts) - counts / 2)[codes])


def standardised(values: Floats) -> Floats:
    centred = values - values.mean()
    spread = centred.std()
    return centred / spread if spread > 1e-9 else np.zeros(len(values))


def group_means(values: Floats, groups: Codes) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups).clip(1)


def resemblance(scores: Floats, groups: Codes) -> float:
    """The share of the variance of standardised scores that rows of one group have in common."""
    n_free = len(scores) - np.count_nonzero(np.bincount(groups))
    if not n_free or not scores.any():
        return 0.0
    return 1 - float(np.square(scores - group_means(scores, groups)[groups]).sum()) / n_free


def chance_resemblance(n_rows: int, n_groups: int) -> float:
    """The standard deviation of `resemblance` where the groups are arbitrary."""
    return (2 * (n_groups - 1) / max(1, (n_rows - n_groups) * n_rows)) ** 0.5


def components(first: Codes, second: Codes, n_nodes: int) -> Codes:
    """A code for each node, which it shares with all that these links lead to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), (n_nodes, n_nodes))
    return connected_components(links, directed=False)[1]
