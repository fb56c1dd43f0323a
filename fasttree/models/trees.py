"""The decision trees."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree.data.features import Features, to_features
from fasttree.data.vectors import Floats
from fasttree.models import capacity, parameters, scaling
from fasttree.models.base import Blocks, Classifier, Prepared, Regressor
from fasttree.models.protocol import FitContext, InnerSplits, Rows
from fasttree.models.single_tree import SingleTree
from fasttree.models.tuning import PruningCurve, tune
from fasttree.tree import pruning
from fasttree.tree.flat import LEAF, Tree
from fasttree.tree.growth import grow
from fasttree.tree.limits import MAX_LEVELS
from fasttree.tree.threads import thread_count

_CELLS_PER_PREDICTION = 8  # about what one row's path reads, however wide the table


class PruningPath(dict[str, Floats]):
    """The prices at which the tree shrinks, and its leaves' mean impurity from each on."""

    @property
    def ccp_alphas(self) -> Floats:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> Floats:
        return self["impurities"]


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(SingleTree):
    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    categorical_features: Any = "auto"
    ccp_alpha: float = 0.0
    prune: str | None = None
    merge_leaves: bool = False
    n_jobs: int | None = None
    random_state: Any = 0
    prune_metric: str | None = None
    shrinkage: float | str | None = None
    min_level_rows: int | None = None
    lookahead: int = 0
    max_features: int | float | str | None = None
    splitter: str = "best"
    monotonic_cst: Any = None

    # The reference estimators replace these two.
    _grow: ClassVar[Callable[..., Tree]] = staticmethod(grow)
    _apply: ClassVar[Callable[..., NDArray[np.intp]]] = staticmethod(Tree.apply)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf that each row reaches, as an index into the arrays of `tree_`."""
        return self._leaves(self._blocks_of(X), None, None)

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        self._check_fitted()
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        self._check_fitted()
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits remove; all 0 if they remove none."""
        self._check_fitted()
        tree = self.tree_
        splits = tree.children_left != LEAF
        sums = np.bincount(tree.feature[splits], self._gains()[splits], len(self.columns_))
        return sums / (sums.sum() or 1.0)

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> PruningPath:
        """The values of `ccp_alpha` at which the tree changes. This model is left as it is."""
        unpruned: dict[str, Any] = {"ccp_alpha": 0.0, "prune": None, "merge_leaves": False}
        full = type(self)(**self.get_params() | unpruned).fit(X, y, sample_weight)
        if self.task == "regression" and not scaling.holds_impurities(full.tree_):
            raise ValueError(
                "a float cannot hold the squared errors of y, nor prices in their units; "
                "rescale y, or use prune='cv'"
            )
        alphas, impurities = pruning.pruning_path(full.tree_)
        return PruningPath(ccp_alphas=alphas, impurities=impurities)

    def _repr_html_(self) -> str | None:
        return html_of(self)

    def check_parameters(self) -> None:
        parameters.check(self)

    def _features(self, X: Any) -> Features:
        return to_features(X, self.categorical_features, MAX_LEVELS)

    def _learn(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> dict[str, Any]:
        model = self if context.n_threads is None else replace(self, n_jobs=context.n_threads)
        return self._fitted(prepared, *model._learn_tree(prepared, rows, context.inner_splits))

    def _learn_tree(
        self, prepared: Prepared, rows: Rows | None, inner_splits: InnerSplits | None
    ) -> tuple[Tree, PruningCurve | None]:
        table, weights = prepared.table, self._weights(prepared, rows)

        def count(rows: Rows | None) -> int:
            if weights is None:
                return table.n_rows if rows is None else len(rows)
            return int(np.count_nonzero(weights if rows is None else weights[rows]))

        def grow_rows(rows: Rows | None, n_threads: int) -> Tree:
            n_rows = count(rows)
            limits = parameters.limits_of(self, n_rows)
            capacity.check_tree_size(prepared.classes, n_rows, limits)
            return self._grow(
                table,
                prepared.target,
                criterion=parameters.criterion_of(self),
                n_classes=prepared.n_classes,
                limits=limits,
                weights=weights,
                rows=rows,
                n_threads=n_threads,
            )

        if not (n_rows := count(rows)):
            raise ValueError("sample_weight or class_weight is zero for every training row")
        n_threads = thread_count(self.n_jobs, n_rows * table.n_columns)
        if self.prune:
            tree, curve = tune(
                grow_rows,
                lambda tree, rows: self._apply(tree, table.blocks, rows),
                prepared.target,
                weights,
                rows,
                is_classifier=prepared.classes is not None,
                rule=self.prune,
                seed=parameters.seed_of(self.random_state),
                inner_splits=inner_splits,
                n_threads=n_threads,
            )
        else:
            tree, curve = pruning.prune_at(grow_rows(rows, n_threads), self.ccp_alpha), None
        if self.merge_leaves:
            tree = pruning.merge_leaves(tree)
        return tree, curve

    def _weights(self, prepared: Prepared, rows: Rows | None) -> Floats | None:
        return prepared.weights

    def _gains(self) -> Floats:
        return pruning.impurity_gains(self.tree_)

    def _leaves(self, blocks: Blocks, rows: Rows | None, n_threads: int | None) -> NDArray[np.intp]:
        n_cells = len(blocks[0] if rows is None else rows) * _CELLS_PER_PREDICTION
        return self._apply(
            self.tree_, blocks, rows, n_threads or thread_count(self.n_jobs, n_cells)
        )


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """The exact classification tree, on numbers, text, dates and gaps as they are.

    - `criterion`: "entropy" or "gini".
    - `max_depth`, `max_leaf_nodes`: limits on the size; None for no limit.
    - `min_samples_split`, `min_samples_leaf`: the fewest rows, or a float for a share of them.
    - `min_weight_fraction_leaf`: the least share of the total weight in a leaf.
    - `min_impurity_decrease`: the least gain that earns a split, times the node's share of weight.
    - `class_weight`: a dict of each class's weight, or "balanced".
    - `categorical_features`: names, indexes or a mask of further columns to take as categories.
    - `ccp_alpha`: prunes at this price for each leaf.
    - `prune`: "cv" or "1se" chooses the size by cross-validation, seeded by `random_state`.
    - `merge_leaves`: joins sibling leaves that predict the same.
    - `n_jobs`: threads; None uses all cores where the table is large.
    """

    criterion: str = "entropy"
    class_weight: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None

    def _weights(self, prepared: Prepared, rows: Rows | None) -> Floats | None:
        codes, weights = prepared.target, prepared.weights
        if self.class_weight is None or prepared.classes is None:
            return weights
        chosen = slice(None) if rows is None else rows
        held = None if weights is None else weights[chosen]
        totals = np.bincount(codes[chosen], held, prepared.n_classes).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            factors = parameters.weigh_classes(self.class_weight, prepared.classes, totals)
            if not np.isfinite((factors * totals).sum()):
                raise ValueError("with class_weight, the weights are more than a float can hold")
        return factors.take(codes) if weights is None else factors.take(codes) * weights


class DecisionTreeRegressor(DecisionTree, Regressor):
    """The exact regression tree, on numbers, text, dates and gaps as they are.

    The arguments are those of `DecisionTreeClassifier`, less `class_weight`; the `criterion` is
    "squared_error".
    """

    def _learn_tree(
        self, prepared: Prepared, rows: Rows | None, inner_splits: InnerSplits | None
    ) -> tuple[Tree, PruningCurve | None]:
        if not (self.prune or self.ccp_alpha):
            return super()._learn_tree(prepared, rows, inner_splits)
        present = np.arange(len(prepared.target)) if rows is None else rows
        if prepared.weights is not None:
            present = present[prepared.weights[present] > 0]
        if not (len(present) and (exponent := scaling.extreme_exponent(prepared.target[present]))):
            return super()._learn_tree(prepared, rows, inner_splits)
        target = np.zeros_like(prepared.target)
        target[present] = scaling.scaled(prepared.target[present], -exponent)
        twin = copy(self)
        for name in "ccp_alpha", "min_impurity_decrease":
            setattr(twin, name, scaling.scaled(float(getattr(self, name)), -2 * exponent))
        tree, curve = twin._learn_tree(replace(prepared, target=target), present, inner_splits)
        return scaling.scaled_tree(tree, exponent), curve and scaling.scaled_curve(curve, exponent)

    def _gains(self) -> Floats:
        if scaling.holds_impurities(self.tree_):
            return super()._gains()
        return scaling.gains_from_means(self.tree_)
