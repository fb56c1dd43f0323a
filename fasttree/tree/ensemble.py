"""A forest's trees, packed: their mean prediction, their leaves, and views of each."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.fitted.packed import PackedTree
from fasttree._core.fitted.predict import Predictor
from fasttree._core.fitted.spreads import means_and_spreads
from fasttree._core.fitted.sum_forest import SumPredictor
from fasttree._core.fitted.unpacking import unpack
from fasttree._types import Floats, Indices, Rows
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import Levels, Tree
from fasttree.tree.from_leaves import completed
from fasttree.tree.threads import checkpoint, run_all
from fasttree.tree.training import KernelConfig

Blocks = Sequence[NDArray[Any]]

# A thread takes so many rows at a time, unless their sums would be more cells than this.
_STEP_ROWS = 1 << 17
_STEP_CELLS = 1 << 21
_LEAVES_PER_PATH = 16


def pack(tree: Tree, keeps_inner: bool) -> PackedTree:
    """The shares of classes, unlike their weights, do not give those of the splits."""
    if tree.fills is not None:
        raise ValueError("a random forest's trees have no sums of columns")
    values = tree.stored_values
    has_shares = isinstance(values, np.ndarray) and values.shape[1] > 1
    return PackedTree(tree.stored, values, keeps_inner or has_shares)


class Ensemble:
    """`criterion` gives the statistics of the splits, if the trees do not keep them."""

    def __init__(
        self, trees: Sequence[PackedTree], criterion: Criterion | None, levels: Levels | None
    ) -> None:
        self.trees, self.levels, self.n_values = trees, levels, trees[0].n_values
        self.criterion = None if trees[0].keeps_inner else criterion

    def __len__(self) -> int:
        return len(self.trees)

    @cached_property
    def predictor(self) -> Predictor | SumPredictor:
        return Predictor(self.trees, KernelConfig().simd_level)

    def as_packed(self, index: int) -> Tree:
        """With 0 for the statistics that it does not keep."""
        stored, values = unpack(tree := self.trees[index])
        if isinstance(values, tuple):
            values = ClassWeights._make((*values, tree.n_values))
        linear = self.linear_parts(index)
        return Tree.from_stored(values=values, levels=self.levels, **stored, **linear)

    def linear_parts(self, index: int) -> dict[str, Any]:
        """A tree's `fills`, `sums` and `slopes`, if it has any."""
        return {}

    def unpacked(self, index: int) -> Tree:
        tree = self.as_packed(index)
        return completed(tree, self.criterion) if self.criterion else tree

    def means(
        self,
        blocks: Blocks,
        rows: Rows | None,
        n_threads: int,
        finish: Callable[[Floats], NDArray[Any]] = lambda means: means,
    ) -> NDArray[Any]:
        """`finish` of the (rows, values) means, some rows at a time.

        The trees are summed in their order, so the result does not depend on the threads.
        """
        table, predictor = FeatureMatrix(blocks), self.predictor
        chosen = None if rows is None else np.ascontiguousarray(rows, np.int32)
        n_rows = table.n_rows if chosen is None else len(chosen)
        step = max(1, min(_STEP_ROWS, _STEP_CELLS // self.n_values, -(-n_rows // n_threads)))

        def means_from(start: int) -> "NDArray[Any]":  # in quotes, it costs nothing to define
            sums = np.zeros((min(step, n_rows - start), self.n_values))
            predictor.add(table, chosen, start, sums, checkpoint)
            return finish(np.divide(sums, len(self.trees) * predictor.factor, out=sums))

        if n_rows <= step:
            return means_from(0)
        none = means_from(n_rows)
        result = np.empty((n_rows, *none.shape[1:]), none.dtype)

        def fill(start: int) -> None:
            result[start : start + step] = means_from(start)

        run_all(fill, range(0, n_rows, step), n_threads)
        return result

    def means_of_some(
        self, blocks: Blocks, is_chosen: Callable[[int], NDArray[np.bool_]], n_threads: int
    ) -> Floats:
        """For each row, the mean of the trees for whose index it `is_chosen`; NaN if none."""
        table, predictor = FeatureMatrix(blocks), self.predictor
        sums, n_trees = np.zeros((table.n_rows, self.n_values)), np.zeros(table.n_rows)

        def add(part: tuple[int, NDArray[np.int32]]) -> None:
            predictor.add_tree(part[0], table, part[1], sums, checkpoint)

        for index in range(len(self.trees)):
            n_trees += (chosen := is_chosen(index))
            rows = chosen.nonzero()[0].astype(np.int32)
            starts = range(0, len(rows), step := _STEP_ROWS // 8)
            run_all(add, [(index, rows[start : start + step]) for start in starts], n_threads)
        with np.errstate(invalid="ignore"):
            return sums / (n_trees * predictor.factor)[:, np.newaxis]

    def means_and_spreads(
        self,
        blocks: Blocks,
        rows: Rows | None,
        n_threads: int,
        counts: NDArray[np.bool_] | None = None,
    ) -> Floats:
        """Of regression trees, in two lines: their mean for each row, and their scatter about it.

        `counts[tree, row]` says which trees count; both are NaN where too few do.
        """
        table, predictor = FeatureMatrix(blocks), self.predictor
        chosen = None if rows is None else np.ascontiguousarray(rows, np.int32)
        n_rows = table.n_rows if chosen is None else len(chosen)
        step = max(1, min(_STEP_CELLS // len(self.trees), -(-n_rows // n_threads)))
        found = np.empty((2, n_rows))

        def fill(start: int) -> None:
            part = slice(start, start + step)
            # A fresh page of `zeros` would be faulted in twice: to be read, and to be written.
            values = np.full((len(self.trees), min(step, n_rows - start)), 0.0)
            predictor.add_apart(table, chosen, start, values, checkpoint)
            marks = None if counts is None else np.ascontiguousarray(counts[:, part])
            found[:, part] = means_and_spreads(values, marks)

        run_all(fill, range(0, n_rows, step), n_threads)
        largest = np.finfo(float).max * predictor.factor
        return found.clip(-largest, largest) / predictor.factor

    def apply(self, blocks: Blocks, n_threads: int) -> Indices:
        """The node that each row ends at in each tree."""
        table = FeatureMatrix(blocks)
        found = np.empty((table.n_rows, len(self.trees)), np.intp)
        step = max(1, min(_STEP_CELLS // len(self.trees), -(-table.n_rows // n_threads)))

        # For a few rows, following each leaf's path is less work than listing all the leaves.
        is_many = table.n_rows * _LEAVES_PER_PATH > self.trees[0].node_count // 2
        if is_many:
            nodes = np.concatenate(run_all(PackedTree.leaf_nodes, self.trees, n_threads))
            firsts = np.cumsum([0] + [tree.node_count // 2 + 1 for tree in self.trees[:-1]])

        def fill(start: int) -> None:
            part = found[start : start + step]
            self.predictor.apply(table, None, start, part.reshape(-1), checkpoint)
            if is_many:
                nodes.take(part + firsts, out=part, mode="clip")  # "raise" would buffer
            else:
                for tree, leaves in zip(self.trees, part.T, strict=True):
                    leaves[:] = tree.nodes_of(leaves)

        run_all(fill, range(0, table.n_rows, step), n_threads)
        return found


class TreeView(Tree):
    """A tree of an ensemble, which is unpacked when more than its size is first asked for."""

    def __init__(self, ensemble: Ensemble, index: int) -> None:
        vars(self).update(_ensemble=ensemble, _index=index, levels=ensemble.levels)
        vars(self).update(ensemble.linear_parts(index))

    @cached_property
    def _unpacked(self) -> Tree:
        return vars(self)["_ensemble"].unpacked(vars(self)["_index"])

    @property
    def stored(self) -> dict[str, NDArray[Any]]:
        return self._unpacked.stored

    @property
    def stored_values(self) -> Floats | ClassWeights:
        return self._unpacked.stored_values

    @property
    def node_count(self) -> int:
        return vars(self)["_ensemble"].trees[vars(self)["_index"]].node_count

    @property
    def n_values(self) -> int:
        return vars(self)["_ensemble"].n_values
