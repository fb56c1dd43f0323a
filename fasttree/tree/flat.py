"""The fitted tree: stored compactly, and read as scikit-learn's flat arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.fitted import nodes as kernels
from fasttree._core.fitted.linear_tree import FormulaEvaluator
from fasttree._core.fitted.node_values import top_classes
from fasttree._core.fitted.packed import PackedTree
from fasttree._core.fitted.predict import Predictor
from fasttree._core.fitted.sum_forest import SumPredictor, SumTree
from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats, Indices
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.linear import Formulas, Slopes, Terms
from fasttree.tree.threads import checkpoint, run_all
from fasttree.tree.training import KernelConfig

ROWS_PER_STEP = 1 << 14
_SMALL_VALUE_CELLS = 1 << 20  # up to here, keeping `value` is worth the faster look-ups
LEAF = -1  # both children of a leaf
UNDEFINED = -2  # a leaf's feature and threshold, as in scikit-learn
_LINEAR = ("fills", "sums", "formulas", "slopes")

Levels = Mapping[int, Sequence[Any]]
Item = TypeVar("Item", bound=np.generic)


class Array(Generic[Item]):
    """A read-only array of `Tree`, which is made when it is first read.

    It is either stored, with one item `per` node, split or level, or else `derived`. An array that
    is stored for the splits alone holds `at_leaves` at the other nodes.
    """

    def __init__(
        self,
        dtype: type[Item],
        per: Literal["node", "split", "level"] | None = None,
        *,
        stored_as: type[np.generic] | None = None,
        at_leaves: int = 0,
        derived: Callable[["Tree"], NDArray[Any]] | None = None,
    ) -> None:
        self.dtype, self.stored_as = np.dtype(dtype), np.dtype(stored_as or dtype)
        self.per, self.at_leaves, self.derived = per, at_leaves, derived

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, tree: "Tree | None", owner: type | None = None) -> NDArray[Item]:
        if tree is None:
            return self  # type: ignore[return-value]
        array = vars(tree)[self.name] = self.make(tree)
        return array

    def make(self, tree: "Tree") -> NDArray[Item]:
        """The array, without keeping it."""
        if self.derived:
            array = self.derived(tree)
        elif self.per == "split":
            array = np.full(tree.node_count, self.at_leaves, self.dtype)
            array[tree.split_nodes] = tree.stored[self.name]
        else:
            array = tree.stored[self.name].astype(self.dtype, copy=False)
        array.setflags(write=False)
        return array


def _right_children(tree: "Tree") -> Indices:
    return kernels.right_children(tree.is_split)


def _is_categorical(tree: "Tree") -> NDArray[np.bool_]:
    return tree.n_levels > 0


def _left_children(tree: "Tree") -> Indices:
    return np.where(tree.is_split, np.arange(1, tree.node_count + 1, dtype=np.intp), LEAF)


def _level_offsets(tree: "Tree") -> Indices:
    return np.append([0], tree.n_levels).cumsum(dtype=np.intp)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Tree:
    """A model's `tree_`: read-only arrays of its nodes, in depth-first order, left child first.

    `Tree(...)` takes the arrays below by keyword. `Tree.from_stored` takes the compact form and
    costs nothing. An array is made when it is first read, and then kept.

    Attributes
    ----------
    node_count, n_leaves, max_depth : int
        The size. The root is node 0, at depth 0.
    children_left, children_right : ndarray of shape (node_count,)
        Each node's children; -1 at a leaf.
    feature : ndarray of shape (node_count,)
        The index of the column that the node splits; -2 at a leaf. Where it splits a weighted sum,
        it is the number of columns.
    threshold : ndarray of shape (node_count,)
        `x <= threshold` goes left; -2 at a leaf or a categorical split. A date is microseconds
        since 1970 in UTC.
    value_below, value_above : ndarray of shape (node_count,)
        The node's highest training value that went left, and its lowest that went right (NaN if
        only missing values did); -2 at a leaf or a categorical split.
    missing_go_to_left : ndarray of shape (node_count,)
        Where missing values go, and levels that the node never saw.
    saw_missing : ndarray of shape (node_count,)
        Whether the node's training rows had missing values in its column.
    is_categorical : ndarray of shape (node_count,)
        Whether the node splits levels.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
        The impurity, the number and the weight of the node's training rows.
    value : ndarray of shape (node_count, 1, n_classes) or (node_count, 1, 1)
        Each class's share of that weight, or the mean: before shrinkage, but clipped to the bounds
        of `monotonic_cst`. With many classes it is large, and `values_at` does without it.
    level_offsets, level_codes, level_goes_left : ndarray
        A categorical node owns the stretch from `level_offsets[node]` up to
        `level_offsets[node + 1]` of the other two: the levels that it saw, as ascending indexes
        into `levels`, and the side of each.
    levels : dict or None
        Each categorical column's levels, by the column's index.
    sums : Terms or None
        With `split_columns`, the terms of the weighted sums that splits test.
    formulas : Formulas or None
        With `leaf_columns`, what each node predicts in place of its mean.
    slopes : Slopes or None
        In a tree of an oblique regression forest, what the splits add to a prediction.
    fills : ndarray of shape (n_columns,) or None
        With any of these, what a missing value of each column counts as in a term.

    Examples
    --------
    >>> import fasttree as ft
    >>> tree = ft.DecisionTreeRegressor().fit({"wood": ["ash", "elm", "oak"]}, [1, 4, 1]).tree_
    >>> tree.children_left.tolist(), tree.value[:, 0, 0].tolist()
    ([1, -1, -1], [2.0, 1.0, 4.0])
    >>> tree.left_levels(0)
    ['ash', 'oak']
    """

    children_left: Array[np.intp] = Array(np.intp, derived=_left_children)
    children_right: Array[np.intp] = Array(np.intp, derived=_right_children)
    feature: Array[np.intp] = Array(np.intp, "split", stored_as=np.int32, at_leaves=UNDEFINED)
    threshold: Array[np.float64] = Array(np.float64, "split", at_leaves=UNDEFINED)
    value_below: Array[np.float64] = Array(np.float64, "split", at_leaves=UNDEFINED)
    value_above: Array[np.float64] = Array(np.float64, "split", at_leaves=UNDEFINED)
    missing_go_to_left: Array[np.bool_] = Array(np.bool_, "split")
    saw_missing: Array[np.bool_] = Array(np.bool_, "split")
    is_categorical: Array[np.bool_] = Array(np.bool_, derived=_is_categorical)
    impurity: Array[np.float64] = Array(np.float64, "node")
    n_node_samples: Array[np.intp] = Array(np.intp, "node")
    weighted_n_node_samples: Array[np.float64] = Array(np.float64, "node")
    value: Array[np.float64] = Array(np.float64, derived=lambda tree: tree.values_at()[:, None])
    level_offsets: Array[np.intp] = Array(np.intp, derived=_level_offsets)
    level_codes: Array[np.int32] = Array(np.int32, "level", stored_as=np.uint16)
    level_goes_left: Array[np.bool_] = Array(np.bool_, "level")
    levels: Levels | None = None
    sums: Terms | None = None
    formulas: Formulas | None = None
    slopes: Slopes | None = None
    fills: Floats | None = None

    is_split = Array(np.bool_, "node")
    n_levels = Array(np.intp, "split", stored_as=np.uint16)  # that the node saw

    def __init__(self, **arrays: Any) -> None:
        is_split = np.asarray(arrays["children_left"]) != LEAF
        arrays |= {"is_split": is_split, "n_levels": np.diff(arrays["level_offsets"])}
        stored = {
            name: np.asarray(arrays[name])[is_split if array.per == "split" else ...]
            for name, array in STORED.items()
        }
        values = np.asarray(arrays["value"], np.float64)[:, 0]
        self._store(values, arrays.get("levels"), arrays | stored)

    @classmethod
    def from_stored(
        cls, *, values: Floats | ClassWeights, levels: Levels | None = None, **stored: Any
    ) -> Self:
        """Takes the arrays in `STORED`, and any `fills`, `sums`, `formulas` and `slopes`.

        `values` is a (nodes, 1) array of means, a (nodes, classes) array of shares, or the class
        weights of the leaves alone, from which those of the other nodes are summed on demand.
        """
        tree = object.__new__(cls)
        tree._store(values, levels, stored)
        return tree

    def _store(self, values: Any, levels: Levels | None, arrays: dict[str, Any]) -> None:
        stored = {name: np.ascontiguousarray(arrays[name], kind) for name, kind in _STORED_AS}
        vars(self).update(_stored=stored, _values=values, levels=levels)
        if arrays.get("fills") is not None:
            vars(self).update({name: arrays.get(name) for name in _LINEAR})

    @property
    def stored(self) -> dict[str, NDArray[Any]]:
        """The compact arrays by name."""
        return vars(self)["_stored"]

    @property
    def stored_values(self) -> Floats | ClassWeights:
        """The `values` of `from_stored`."""
        return vars(self)["_values"]

    def replace(self, **changes: Any) -> "Tree":
        """The same tree with other arguments of `from_stored`, such as `levels` or `values`."""
        return Tree.from_stored(**self._arguments() | changes)

    def _arguments(self) -> dict[str, Any]:
        linear = {name: getattr(self, name) for name in _LINEAR if self.fills is not None}
        return self.stored | {"values": self.stored_values, "levels": self.levels} | linear

    def __reduce__(self) -> tuple[Callable[[], "Tree"], tuple[()]]:
        return partial(Tree.from_stored, **self._arguments()), ()

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes and {self.n_leaves} leaves>"

    @property
    def node_count(self) -> int:
        return len(self.stored["is_split"])

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def n_classes(self) -> Indices:
        """As in scikit-learn, one number for each output: `n_values`."""
        return np.array([self.n_values], np.intp)

    n_outputs = 1

    @property
    def capacity(self) -> int:
        """scikit-learn's room for nodes."""
        return self.node_count

    @property
    def max_depth(self) -> int:
        return int(kernels.parents_and_depths(self.is_split)[1].max())

    @property
    def split_nodes(self) -> Indices:
        return self.is_split.nonzero()[0]

    @property
    def leaf_nodes(self) -> Indices:
        return (~self.is_split).nonzero()[0]

    @cached_property
    def parents(self) -> Indices:
        """Each node's parent; -1 at the root."""
        return kernels.parents_and_depths(self.is_split)[0]

    @cached_property
    def depths(self) -> Indices:
        """Each node's distance from the root."""
        return kernels.parents_and_depths(self.is_split)[1]

    def keep_splits(self, is_split: NDArray[np.bool_]) -> "Tree":
        """The tree with only these nodes split. They must include the ancestors of each."""
        is_kept = is_split[self.parents]
        is_kept[0] = True
        nodes, splits = is_kept.nonzero()[0], is_split[self.is_split]
        kept: dict[str, NDArray[Any]] = {
            "node": nodes,
            "split": splits.nonzero()[0],
            "level": np.repeat(splits, self.stored["n_levels"]),
        }
        stored = {name: self.stored[name][kept[str(array.per)]] for name, array in STORED.items()}
        stored["is_split"] = is_split[nodes]
        values = self.stored_values
        if isinstance(values, ClassWeights):
            values = self._class_weights.take(nodes[~stored["is_split"]])
        else:
            values = values[nodes]
        return Tree.from_stored(
            values=values,
            levels=self.levels,
            fills=self.fills,
            sums=self.sums and self.sums.kept(nodes, is_split),
            formulas=self.formulas and self.formulas.kept(is_kept),
            slopes=self.slopes and self.slopes._replace(by_split=self.slopes.by_split[splits]),
            **stored,
        )

    @property
    def used_features(self) -> Indices:
        """The columns that a prediction may read, ascending."""
        used = [self.stored["feature"]]
        if self.sums:
            used = [used[0][np.diff(self.sums.offsets)[self.is_split] == 0], self.sums.feature]
        if self.formulas:
            terms = self.formulas.terms
            used.append(terms.feature[~self.is_split[terms.owners()]])
        return np.flatnonzero(np.bincount(np.concatenate(used)))

    @property
    def n_values(self) -> int:
        """The number of classes, or 1 for regression: `value.shape[2]`."""
        values = self.stored_values
        return values.n_classes if isinstance(values, ClassWeights) else values.shape[1]

    def values_at(self, nodes: ArrayLike | None = None) -> Floats:
        """`value[nodes, 0]` for a list of nodes, or for all."""
        values, totals = self.stored_values, self.weighted_n_node_samples
        if not isinstance(values, ClassWeights):
            return values if nodes is None else values.take(np.asarray(nodes, np.intp), axis=0)
        if nodes is None:
            return self._class_weights.shares(totals)
        nodes = np.asarray(nodes, np.intp)
        if "value" in vars(self) or self.node_count * self.n_values <= _SMALL_VALUE_CELLS:
            return self.value[:, 0].take(nodes, axis=0)
        if len(nodes) > self.node_count:
            return self.values_at().take(nodes, axis=0)
        return self._class_weights.take(nodes).shares(totals[nodes])

    def share_of(self, nodes: Indices, classes: Indices) -> Floats:
        """`value[nodes, 0, classes]` for two lists of equal length."""
        values = self.stored_values
        if not isinstance(values, ClassWeights):
            return values[nodes, classes]
        nodes, classes = (np.ascontiguousarray(each, np.intp) for each in (nodes, classes))
        weights = kernels.look_up(*self._class_weights[:3], nodes, classes)
        return weights / self.weighted_n_node_samples[nodes]

    @cached_property
    def majority_class(self) -> Indices:
        """Each node's class of the most weight, as an index; the first wins a tie."""
        values = self.stored_values
        if not isinstance(values, ClassWeights):
            return top_classes(np.ascontiguousarray(values), WEIGHT_TIE)
        totals = self.weighted_n_node_samples
        return kernels.majority_classes(*self._class_weights[:3], totals, WEIGHT_TIE)

    @cached_property
    def class_shares(self) -> ClassWeights:
        """Every node's shares, as sparse rows without the classes that it lacks."""
        values = self.stored_values
        if isinstance(values, ClassWeights):
            return self._class_weights.divided_by(self.weighted_n_node_samples)
        return ClassWeights.from_dense(values)

    @cached_property
    def _class_weights(self) -> ClassWeights:
        """Of every node."""
        leaves = self.stored_values
        assert isinstance(leaves, ClassWeights)
        return ClassWeights(*kernels.sum_class_weights(self.is_split, *leaves[:3]), self.n_values)

    def seen_levels(self, node: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The codes of the levels that the node's training rows sent left, and right."""
        owned = slice(self.level_offsets[node], self.level_offsets[node + 1])
        codes, goes_left = self.level_codes[owned], self.level_goes_left[owned]
        return codes[goes_left], codes[~goes_left]

    def left_levels(self, node: int) -> list[Any]:
        """Lists the levels that a node's training rows sent left.

        Parameters
        ----------
        node : int
            The node's index.

        Returns
        -------
        list
            Sorted, and without missing. It is empty unless the node splits levels.
        """
        codes = self.seen_levels(range(self.node_count)[node])[0].tolist()
        if self.levels is None or not codes:
            return codes
        names = self.levels[int(self.feature[node])]
        return [names[code] for code in codes]

    def apply(self, X: Any, rows: NDArray[np.integer] | None = None, n_threads: int = 1) -> Indices:
        """Finds the leaf that each row of numbers reaches. A model's own `apply` takes any table.

        Parameters
        ----------
        X : array-like, or list of 2-D arrays that stand side by side
            Numbers. A categorical column holds the codes of its levels.
        rows : ndarray of int, default=None
            The positions of the rows to send down the tree; None for all.
        n_threads : int, default=1
            How many threads share the rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The leaves' indexes.
        """
        return self.look_up(None, X, rows, n_threads)

    def look_up(
        self,
        by_node: NDArray[Any] | None,
        X: Any,
        rows: NDArray[np.integer] | None = None,
        n_threads: int = 1,
    ) -> NDArray[Any]:
        """`by_node[self.apply(X, rows)]`, without keeping all the leaves; for None, the leaves."""
        table = FeatureMatrix(_as_blocks(X))
        if rows is not None:
            rows = np.ascontiguousarray(rows, np.int32)
        n_rows, (predictor, by_leaf) = table.n_rows if rows is None else len(rows), self._predictor
        if n_rows <= ROWS_PER_STEP:
            leaves = np.empty(n_rows, np.intp)
            predictor.apply(table, rows, 0, leaves, checkpoint, by_leaf)
            return leaves if by_node is None else by_node.take(leaves)
        dtype = np.dtype(np.intp) if by_node is None else by_node.dtype
        is_word = dtype.itemsize == by_leaf.itemsize and dtype.kind in "iuf"
        if by_node is not None and is_word and n_rows > self.node_count:  # the kernel copies them
            by_leaf = by_node.take(by_leaf).view(np.intp)
            by_node = None
        found = np.empty(n_rows, dtype)
        step = n_rows if by_node is None and n_threads == 1 else ROWS_PER_STEP

        def fill(start: int) -> None:
            part = found[start : start + step]
            leaves = part.view(np.intp) if by_node is None else np.empty(len(part), np.intp)
            predictor.apply(table, rows, start, leaves, checkpoint, by_leaf)
            if by_node is not None:
                by_node.take(leaves, out=part, mode="clip")  # "raise" would buffer

        run_all(fill, range(0, n_rows, step), n_threads)
        return found

    def values_if_cut(
        self, min_sizes: Sequence[int], X: Any, rows: NDArray[np.integer] | None = None
    ) -> Floats:
        """Of a tree with `sums`: the rows' values with any slopes, as (min_sizes, rows, values),
        if no node of fewer rows than that size were split.
        """
        table, predictor = FeatureMatrix(_as_blocks(X)), self._predictor[0]
        assert isinstance(predictor, SumPredictor)
        sizes = self.n_node_samples, np.array(min_sizes, np.intp)
        nodes, parts = predictor.stops(table, _listed(rows, table), *sizes, checkpoint)
        values = self.values_at(nodes.ravel()).reshape(*nodes.shape, self.n_values)
        if not self.slopes:
            return values
        return (values + parts[..., np.newaxis]).clip(self.slopes.lowest, self.slopes.highest)

    def formulas_at(
        self, nodes: NDArray[np.integer], X: Any, rows: NDArray[np.integer] | None = None
    ) -> Floats:
        """For each of the rows, what the formula of the node beside it predicts."""
        table = FeatureMatrix(_as_blocks(X))
        nodes = np.ascontiguousarray(nodes, np.intp)
        return self._evaluator.evaluate(table, _listed(rows, table), nodes)

    @cached_property
    def _evaluator(self) -> FormulaEvaluator:
        return FormulaEvaluator(self.formulas, self.fills)

    @cached_property
    def _predictor(self) -> tuple[Predictor | SumPredictor, Indices]:
        """It counts leaves from the left, so it comes with their nodes."""
        packed = PackedTree(self.stored)
        if self.sums:
            own = SumTree(packed, self.fills, self.sums, self.slopes)
            return SumPredictor([own]), self.leaf_nodes
        return Predictor([packed], KernelConfig().simd_level), self.leaf_nodes

    def decision_path(self, X: Any) -> Any:
        """Finds the nodes that each row of numbers passes. It needs SciPy.

        Parameters
        ----------
        X : array-like
            The rows, as for `apply`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, node_count)
            1 at each node on the row's path.
        """
        return self.path_matrix(self.apply(X))

    def path_matrix(self, leaves: Indices) -> Any:
        """`decision_path` of rows that reach these leaves."""
        from scipy.sparse import csr_matrix

        offsets, nodes = self.paths_to(leaves)
        shape = len(offsets) - 1, self.node_count
        return csr_matrix((np.ones(len(nodes), np.intp), nodes, offsets), shape)

    def paths_to(self, nodes: Indices) -> tuple[Indices, NDArray[np.int32]]:
        """The path from the root to each node, as the `indptr` and `indices` of a CSR matrix."""
        return kernels.paths_to(self.is_split, np.ascontiguousarray(nodes, np.intp))


ARRAYS: dict[str, Array[Any]] = {
    name: array for name, array in vars(Tree).items() if isinstance(array, Array)
}
STORED = {name: array for name, array in ARRAYS.items() if array.per}
_STORED_AS = [(name, array.stored_as) for name, array in STORED.items()]


def _as_blocks(X: Any) -> Sequence[NDArray[Any]]:
    if isinstance(X, list | tuple) and X and getattr(X[0], "ndim", None) == 2:
        return X
    return [np.asarray(X.toarray() if hasattr(X, "toarray") else X)]


def _listed(rows: NDArray[np.integer] | None, table: FeatureMatrix) -> NDArray[np.int32]:
    return np.ascontiguousarray(np.arange(table.n_rows) if rows is None else rows, np.int32)
