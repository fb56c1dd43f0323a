"""The decision trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree._types import Floats, Rows
from fasttree._wording import argument
from fasttree.metrics.registry import METRICS
from fasttree.models import parameters, scaling
from fasttree.models.base import Classifier, Learned, Prepared, Regressor, check_in_memory
from fasttree.models.grower import Grower
from fasttree.models.node_values import NodeValues
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.settings import FittedSettings
from fasttree.models.shap import shap_values
from fasttree.models.single_tree import SingleTree
from fasttree.models.tuning import tune
from fasttree.schema.capacity import MAX_LEVELS
from fasttree.schema.costs import Costs
from fasttree.schema.features import to_features
from fasttree.schema.target import Target
from fasttree.tree import pruning
from fasttree.tree.criteria import criterion_named
from fasttree.tree.flat import Tree
from fasttree.tree.requests import PendingTree
from fasttree.tree.tables import LocalTable


class PruningPath(dict[str, Floats]):
    """The alphas at which the tree shrinks, and its leaves' mean impurity from each on."""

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

    kind = "tree"

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The leaf that each row reaches, as an index into the arrays of `tree_`."""
        return self._for_each_row(X, "apply", self._look_up)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A SciPy CSR matrix of rows by nodes, with a 1 at each node that the row passes."""
        check_in_memory(X, "decision_path")
        leaves = self.apply(X)
        return self.tree_.path_matrix(leaves)

    def shap_values(self, X: Any) -> tuple[Any, Floats]:
        """`(base, values)`: over the columns, `values` add up to the prediction less `base`."""
        blocks = self._table_of(X).features.blocks
        return shap_values([self.node_values_], blocks, self.n_jobs)

    @property
    def max_features_(self) -> int:
        """How many columns each node draws."""
        n_columns = self.n_features_in_
        return self.settings_.max_features or n_columns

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
        tree = self.tree_.replace()  # a copy, so that a forest does not keep the derived arrays
        gains = self._gains(tree)[tree.is_split]
        sums = np.bincount(tree.stored["feature"], gains, len(self.columns_))
        return sums / (sums.sum() or 1.0)

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> PruningPath:
        """The values of `ccp_alpha` at which the tree changes. This model is left as it is."""
        unpruned: dict[str, Any] = {
            "ccp_alpha": 0.0,
            "prune": None,
            "shrinkage": None,
            "merge_leaves": False,
        }
        full = type(self)(**self.get_params() | unpruned).fit(X, y, sample_weight)
        if self.task == "regression" and not scaling.holds_impurities(full.tree_):
            raise ValueError(
                "a float cannot hold the squared errors of y, nor alphas in their units; "
                "rescale y, or use prune='cv'"
            )
        alphas, impurities = pruning.pruning_path(full.tree_)
        return PruningPath(ccp_alphas=alphas, impurities=impurities)

    def _repr_html_(self) -> str | None:
        return html_of(self)

    def check_parameters(self) -> None:
        parameters.check(self)

    def _open(self, X: Any) -> LocalTable:
        return self._table_class(to_features(X, self.categorical_features, MAX_LEVELS))

    def _seed(self) -> int:
        is_random = self._tunes or self.max_features is not None or self.splitter == "random"
        return parameters.seed_of(self.random_state) if is_random else 0

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        table, grower = prepared.table, self._grower(prepared, rows).scaled_for_pruning(rows)
        n_cells = grower.count(rows) * len(table.columns)
        n_threads = context.n_threads or table.thread_count(self.n_jobs, n_cells)
        tuning = tune(grower, grower.present(rows), context, n_threads) if self._tunes else None

        def finish(trees: Sequence[PendingTree]) -> Learned:
            if tuning:
                tree, curve, settings = tuning.finish(trees)
            else:
                tree, curve, settings = grower.pruned(trees[0](n_threads)), None, grower.settings
            if self.merge_leaves:
                tree = pruning.merge_leaves(tree, NodeValues(tree, settings, self.task).predictions)
            return self._fitted(table.columns, tree, settings, curve)

        requests = tuning.requests if tuning else [partial(grower.request, rows)]
        return FitPlan(requests, finish, n_threads)

    def _grower(self, prepared: Prepared, rows: Rows | None) -> Grower:
        table, target = prepared.table, prepared.target
        settings = FittedSettings(
            shrinkage=0.0 if self.shrinkage in (None, "cv") else float(self.shrinkage or 0),
            lookahead=int(self.lookahead),
            max_features=parameters.max_features_of(self, len(table.columns)),
            monotonic_cst=parameters.monotonic_cst_of(self, table.columns, target.n_classes),
            positive=target.positive,
        )
        grower = self._for_classes(Grower(self, table, target, settings, prepared.seed), rows)
        if not grower.count(rows):
            weights = argument("sample_weight", flag="weight")
            raise ValueError(
                f"{weights} or {argument('class_weight')} is zero for every training row"
            )
        if (min_rows := int(self.min_level_rows or 1)) > 1:
            return grower.without_rare_levels(table.level_counts(grower.present(rows)), min_rows)
        return grower

    def _for_classes(self, grower: Grower, rows: Rows | None) -> Grower:
        """With the arguments that only a classifier has."""
        return grower

    @property
    def _tunes(self) -> bool:
        return bool(self.prune) or self.shrinkage == "cv"

    def _gains(self, tree: Tree) -> Floats:
        return pruning.impurity_gains(tree)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """The exact classification tree, on numbers, text, dates and missing values as they are.

    - `criterion`: "entropy" or "gini".
    - `max_depth`, `max_leaf_nodes`: limits on the size; None for no limit.
    - `min_samples_split`, `min_samples_leaf`: the fewest rows, or a float for a share of them.
    - `min_weight_fraction_leaf`: the minimum share of the total weight in a leaf.
    - `min_impurity_decrease`: the minimum gain of a split, times the node's share of weight.
    - `class_weight`: a dict of each class's weight, or "balanced".
    - `costs`: `{(actual, predicted): cost}`; `predict` gives the class of lowest expected cost.
    - `positive`: of two classes, the one that tuning, `monotonic_cst` and the exports speak of.
      None takes the 1, true or yes of such a pair, and otherwise the rarer class.
    - `categorical_features`: names, indexes or a mask of further columns to take as categories.
    - `min_level_rows`: levels with fewer training rows count as unseen.
    - `monotonic_cst`: 1, 0 or -1 for each column, as a list or a dict by name. It limits the
      probability of `positive` or, if that is None, of the second class, as in scikit-learn.
    - `max_features`, `splitter`: draw the columns or the thresholds of each node at random.
    - `lookahead`: from 1, searches for a better tree of `max_depth` or `max_leaf_nodes`.
    - `ccp_alpha`: the alpha of cost-complexity pruning.
    - `prune`: "auto", "cv" or "1se" chooses the size by cross-validation, for `prune_metric`.
      For a metric such as "f1", "auto" chooses the decision threshold too.
    - `shrinkage`: a strength or "cv"; draws each node's value towards those of its ancestors.
    - `merge_leaves`: joins sibling leaves that predict the same.
    - `n_jobs`: threads; None uses all cores where the table is large.
    - `random_state`: seeds the inner folds, `max_features` and `splitter`.
    """

    criterion: str = "entropy"
    class_weight: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    positive: Any = None

    def _for_classes(self, grower: Grower, rows: Rows | None) -> Grower:
        classes = grower.target.classes
        assert classes is not None
        if self.costs:
            grower = grower.with_settings(costs=Costs.from_labels(self.costs, classes).listed)
        directions = grower.settings.monotonic_cst
        if directions and self.positive is not None and grower.target.positive == 0:
            grower = grower.with_settings(monotonic_cst=tuple(-each for each in directions))
        if self.class_weight is None:
            return grower
        return grower.with_class_weight(self.class_weight, rows)


class DecisionTreeRegressor(DecisionTree, Regressor):
    """The exact regression tree, on numbers, text, dates and missing values as they are.

    The arguments are those of `DecisionTreeClassifier`, less `class_weight`, `costs` and
    `positive`. The `criterion` is "squared_error" or "poisson".
    """

    def _check_target(self, target: Target) -> None:
        y, weights = target.values, target.weights
        if check_target := criterion_named(self.criterion).check_target:
            check_target(y if weights is None else y[weights > 0])
        if self.prune_metric and (check_for_metric := METRICS[self.prune_metric].check_target):
            check_for_metric(y, weights)

    def _gains(self, tree: Tree) -> Floats:
        if scaling.holds_impurities(tree):
            return super()._gains(tree)
        return scaling.gains_from_means(tree)
