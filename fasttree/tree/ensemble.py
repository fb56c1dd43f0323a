"""The mean of several trees' values, for a forest's prediction."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._types import Floats
from fasttree.tree.flat import Tree
from fasttree.tree.threads import checkpoint, run_all

# All trees take one block of rows in turn. A larger block shares the fetching of a tree's nodes
# among more rows, but must itself stay in the cache.
_BLOCK_ROWS = 1 << 15
_BLOCK_CELLS = 1 << 21


def mean_values(
    trees: Sequence[Tree],
    blocks: Sequence[NDArray[Any]],
    rows: NDArray[np.integer] | None,
    n_threads: int,
    finish: Callable[[Floats], NDArray[Any]] = lambda means: means,
) -> NDArray[Any]:
    """`finish` of the (rows, values) means, a block of rows at a time.

    The trees are summed in their order, so the result does not depend on the threads.
    """
    n_rows, n_values = len(blocks[0] if rows is None else rows), trees[0].n_values
    width = sum(block.shape[1] for block in blocks) + n_values
    step = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // width, -(-n_rows // n_threads)))
    factor = overflow_factor(trees)

    def of_block(start: int) -> NDArray[Any]:
        chosen = slice(start, start + step) if rows is None else rows[start : start + step]
        table = FeatureMatrix([_float_matrix([block[chosen] for block in blocks])])
        leaves, sums = np.empty(table.n_rows, np.intp), np.zeros((table.n_rows, n_values))
        for tree in trees:
            checkpoint()
            tree.predictor(table).apply(table, None, 0, leaves)
            tree.leaf_values.add(leaves, sums, factor)
        return finish(np.divide(sums, len(trees) * factor, out=sums))

    first = of_block(0) if n_rows <= step else finish(np.zeros((0, n_values)))
    if n_rows <= step:
        return first
    result = np.empty((n_rows, *first.shape[1:]), first.dtype)

    def fill(start: int) -> None:
        result[start : start + step] = of_block(start)

    run_all(fill, range(0, n_rows, step), n_threads)
    return result


def overflow_factor(trees: Sequence[Tree]) -> float:
    """A power of two that keeps the sum of the trees' values finite; 1 for ordinary targets."""
    first = trees[0]
    if first.n_values > 1 or not isinstance(first.stored_values, np.ndarray):
        return 1.0
    is_ordinary = abs(first.stored_values[0, 0]) < 1e150 and first.stored["impurity"][0] < 1e300
    return 1.0 if is_ordinary else 2.0**-32


def _float_matrix(blocks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The blocks side by side, row by row, in the narrowest float that holds them exactly."""
    dtype = np.result_type(np.float32, *blocks)
    if len(blocks) == 1:
        return np.ascontiguousarray(blocks[0], dtype)
    matrix = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), dtype)
    return np.concatenate(blocks, axis=1, out=matrix)
