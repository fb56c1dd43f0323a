"""The decision trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree._types import Floats, Rows
from fasttree._wording import argument, option
from fasttree.metrics.registry import METRICS
from fasttree.models import parameters, scaling, subtrees
from fasttree.models.base import Classifier, Learned, Prepared, check_in_memory
from fasttree.models.calibration import Estimates
from fasttree.models.docstrings import completed_from
from fasttree.models.grower import Grower
from fasttree.models.importances import importances_of
from fasttree.models.node_values import NodeValues
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.quantiles import QuantileRegressor
from fasttree.models.settings import FittedSettings
from fasttree.models.shap import shap_values
from fasttree.models.single_tree import SingleTree
from fasttree.models.tree_spreads import spreads_of
from fasttree.models.tuning import tune
from fasttree.schema.capacity import MAX_LEVELS
from fasttree.schema.costs import Costs
from fasttree.schema.features import to_features
from fasttree.schema.target import Target
from fasttree.tree import pruning
from fasttree.tree.criteria import criterion_named
from fasttree.tree.requests import PendingTree
from fasttree.tree.tables import LocalTable, OpenTable


class PruningPath(dict[str, Floats]):
    """What `cost_complexity_pruning_path` gives, as keys and as attributes.

    Attributes
    ----------
    ccp_alphas : ndarray
        The values of `ccp_alpha` at which the tree shrinks, ascending.
    impurities : ndarray
        The weighted mean impurity of the leaves, from each of those on.
    """

    @property
    def ccp_alphas(self) -> Floats:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> Floats:
        return self["impurities"]


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(SingleTree):
    """What the classification tree and the regression tree share."""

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
    split_columns: int = 1

    kind = "tree"

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """Finds the leaf that each row reaches.

        Parameters
        ----------
        X : table
            The rows, as for `predict`.
        check_input : bool, default=True
            Ignored, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Indexes into the arrays of `tree_`.
        """
        return self._for_each_row(X, "apply", self._look_up)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Finds the nodes that each row passes. It needs SciPy.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.
        check_input : bool, default=True
            Ignored, as in `fit`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            1 at each node on the row's path.
        """
        check_in_memory(X, "decision_path")
        leaves = self.apply(X)
        return self.tree_.path_matrix(leaves)

    def shap_values(self, X: Any) -> tuple[Any, Floats]:
        """Works out how far each column moves each row's prediction from the mean one.

        The values are exact for the definition without background data: where a split's column is
        unknown, a row goes down both sides in the shares of the training weight.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        base : float, or ndarray of shape (n_classes,)
            The mean prediction, or probabilities, over the training rows.
        values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_classes)
            Summed over the columns, they give `predict`, or `predict_proba`, less `base`.

        Examples
        --------
        >>> import fasttree as ft
        >>> model = ft.DecisionTreeRegressor().fit([[0, 7], [1, 7]], [10, 20])
        >>> base, values = model.shap_values([[1, 7]])
        >>> base, values.tolist()
        (15.0, [[5.0, 0.0]])
        """
        self._check_fitted()
        if self.tree_.fills is not None:
            setting = argument("leaf_columns" if self.tree_.formulas else "split_columns")
            setting = "an oblique forest's trees" if self.splitter == "random" else setting
            raise ValueError(
                f"exact SHAP values are not supported with {setting}, since they need each split "
                "and leaf to depend on one column at most; use the importances, or explain"
            )
        blocks = self._table_of(X).features.blocks
        return shap_values([self.node_values_], 1, blocks, self.n_jobs)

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
        """The number of leaves."""
        self._check_fitted()
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits remove; all 0 if they remove none."""
        self._check_fitted()
        return importances_of(self.tree_, len(self.columns_), self.task == "regression")

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> PruningPath:
        """Lists the values of `ccp_alpha` at which the tree changes. This model is left as it is.

        Branches that go at the same alpha make one step, where scikit-learn repeats the alpha.

        Parameters
        ----------
        X, y, sample_weight
            The training data, as for `fit`.

        Returns
        -------
        PruningPath
            `ccp_alphas`, and the leaves' mean `impurities` from each on.

        Examples
        --------
        >>> import fasttree as ft
        >>> X, y = [[1], [2], [3], [4]], [0, 0, 4, 4]
        >>> ft.DecisionTreeRegressor().cost_complexity_pruning_path(X, y).ccp_alphas.tolist()
        [0.0, 4.0]
        """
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

    def subtree(self, max_leaves: int = 12) -> Self:
        """Cuts a copy of the tree to a size that can be read. Nothing is grown again.

        Of all subtrees within that size, it is the smallest with the lowest training loss. That is
        the mistakes or their cost, if the tree was tuned for predicted classes, or has costs and
        was not tuned; otherwise the criterion's own loss. Its nodes predict what they did before.
        `evaluate(..., subtree=12)` scores it on held-out rows.

        Parameters
        ----------
        max_leaves : int, default=12
            From 1 to 100. A tree that has no more leaves stays whole.

        Returns
        -------
        estimator
            A fitted tree, which can be saved and exported. If it was cut, it has no
            `pruning_curve_` and predicts no intervals. Its `fit` would grow a whole tree.

        Examples
        --------
        >>> import fasttree as ft
        >>> model = ft.DecisionTreeRegressor().fit([[1], [2], [3], [4]], [0, 2, 10, 20])
        >>> model.subtree(3).predict([[1], [2], [3], [4]]).tolist()
        [1.0, 1.0, 10.0, 20.0]
        """
        subtrees.check_size(max_leaves, "max_leaves")
        criterion, cut = criterion_named(self.criterion), object.__new__(type(self))
        tree = subtrees.best_subtree(self.node_values_, criterion, max_leaves)
        vars(cut).update(vars(self))  # `copy` would spell out the whole tree, and check it
        if tree is not self.tree_:
            vars(cut).pop("_calibration", None)
            cut.tree_, cut.pruning_curve_ = tree, None
            if self.merge_leaves:
                cut.tree_ = pruning.merge_leaves(tree, cut.node_values_.predictions)
        return cut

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
            calibration = None
            if tuning:
                tree, curve, settings, calibration = tuning.finish(trees)
            else:
                tree, curve, settings = grower.pruned(trees[0](n_threads)), None, grower.settings
            if self.merge_leaves:
                tree = pruning.merge_leaves(tree, NodeValues(tree, settings, self.task).predictions)
            vars(self).pop("_calibration", None)  # that of an earlier fit
            learned = self._fitted(table.columns, tree, settings, curve)
            return learned | ({"_calibration": calibration} if calibration else {})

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
            has_medians=not criterion_named(self.criterion).is_of_sums,
        )
        grower = self._for_classes(Grower(self, table, target, settings, prepared.seed), rows)
        if not grower.count(rows):
            weights = argument("sample_weight", flag="weight")
            raise ValueError(
                f"{weights} or {argument('class_weight')} is zero for every training row"
            )
        sizes = int(self.split_columns), int(getattr(self, "leaf_columns", 0))
        if sizes != (1, 0):
            grower = grower.with_sums(rows, *sizes)
        if (min_rows := int(self.min_level_rows or 1)) > 1:
            return grower.without_rare_levels(table.level_counts(grower.present(rows)), min_rows)
        return grower

    def _for_classes(self, grower: Grower, rows: Rows | None) -> Grower:
        """With the arguments that only a classifier has."""
        return grower

    @property
    def _tunes(self) -> bool:
        return bool(self.prune) or self.shrinkage == "cv"


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """The exact classification tree, on numbers, text, dates and missing values as they are.

    No threshold is approximated and every tie has a rule, so the tree is the same for any number of
    threads. By default it grows until its leaves are pure; `prune="auto"` chooses a size.

    Parameters
    ----------
    criterion : {"entropy", "gini"}, default="entropy"
        The impurity that a split lowers. Entropy is in bits, and "log_loss" is another name for it.
    max_depth : int, default=None
        The most splits from the root to a leaf. None sets no limit.
    min_samples_split : int or float, default=2
        The fewest rows that are split, whatever their weights. A float is a share of the rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, whatever their weights. A float is a share of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The smallest share of the total weight in a leaf, up to 0.5.
    min_impurity_decrease : float, default=0.0
        The least that a split must gain, times its node's share of the total weight.
    max_leaf_nodes : int, default=None
        The most leaves. The leaf whose split removes the most impurity is split first.
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to take as categories, besides those of text or of a category type: their names,
        their indexes, or a mask. A whole number is always an index.
    ccp_alpha : float, default=0.0
        Keeps the smallest subtree with the lowest `mean impurity + ccp_alpha * leaves`. At 0
        nothing is pruned.
    prune : {"auto", "cv", "1se"}, default=None
        Chooses the size by cross-validation inside the training rows, and excludes `ccp_alpha`.
        "cv" takes the lowest smoothed error on 10 folds. "1se" takes the smallest size within one
        standard error of the lowest, and never a larger one than "cv". "auto" follows "cv", with
        fewer folds on a large table, and settles `shrinkage` and `min_level_rows` if they are None.
    merge_leaves : bool, default=False
        Makes a leaf of each branch whose leaves all predict the same.
    n_jobs : int, default=None
        Threads, which never change the result. None uses all cores, or fewer for a small table, and
        -1 always all. A container's CPU quota, `LOKY_MAX_CPU_COUNT` and `OMP_NUM_THREADS` lower the
        count of cores.
    random_state : int, NumPy generator or None, default=0
        Seeds the inner folds, `max_features` and `splitter="random"`, and nothing else. None draws
        a seed for each fit, from the generator that `np.random.seed` sets.
    prune_metric : str, default=None
        The built-in metric that `prune` and `shrinkage="cv"` tune for. With None, "auto" inside
        `evaluate` or `compare` takes their main metric; otherwise it is "accuracy", or "cost" for a
        tree with `costs`. On two classes, "auto" also chooses the decision threshold for "f1",
        "balanced_accuracy", "mcc" and "kappa"; and "precision" and "recall", which a useless tree
        can win, give way to "cost" if there are costs, and otherwise to "f1".
    shrinkage : float or "cv", default=None
        Draws each node's value towards its ancestors': the step from a parent to its child is
        divided by `1 + shrinkage / the parent's weight`. "cv" chooses it by cross-validation.
        Predictions, SHAP values and exports are shrunk, and `tree_.value` is not.
    min_level_rows : int, default=None
        A level with fewer training rows counts as missing, in training and in prediction.
    lookahead : int, default=0
        From 1, searches for a better tree of the given `max_depth` or `max_leaf_nodes`, among a
        number of candidates that grows as its square. The training loss is never above the greedy
        tree's. It excludes `max_features`, `splitter="random"` and partitioned tables.
    max_features : int, float, "sqrt" or "log2", default=None
        How many columns each node draws from those that vary in it. A float is a share of the
        columns, and None takes them all.
    splitter : {"best", "random"}, default="best"
        "random" draws one split for each column, and takes the best of those.
    monotonic_cst : list or dict of {1, 0, -1}, default=None
        For each column, or by name: 1 if the probability must not fall as the column rises, and -1
        if it must not rise. It needs two classes, and speaks of `positive` or, if that is None, of
        the second class. A categorical column cannot be constrained.
    split_columns : int, default=1
        From 2 to 32, a split may test a weighted sum of up to so many columns, such as
        `length - 0.8 * width <= 3.1`. In a sum, a missing number counts as its column's median,
        and a level as 1 or 0; dates and ordinal columns enter none. It excludes `monotonic_cst`,
        `lookahead`, `splitter="random"`, "absolute_error", `shap_values` and partitioned tables.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows, which changes the probabilities too.
        "balanced" gives each class the same total weight, `sample_weight` included.
    costs : dict, default=None
        `{(actual, predicted): cost}`. Other mistakes cost 1, and other right answers 0. `predict`
        gives the class of lowest expected cost; a tie goes against the positive class, and among
        more classes to the first. Splits are chosen with each class weighted by the mean cost of
        its mistakes, but the probabilities stay those of the rows.
    positive : label, default=None
        Of two classes, the one that tuning, scores and exports speak of. None takes the 1, true or
        yes of such a pair, and otherwise the class that is rarer in the training rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_classes_ : int
        Their number.
    positive_ : label or None
        The positive class; None unless there are two.
    columns_ : sequence of Column
        Each column's `name`, `kind`, `levels` and `is_boolean`.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. It exists only if all have names, and those are text.
    n_outputs_ : int
        Always 1.
    target_name_ : str or None
        The name of `y`, if it had one. Exports show it, and you may set it.
    settings_ : FittedSettings
        The settings in effect, whether they were given or chosen.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the impurity that the splits remove.
    max_features_ : int
        How many columns each node draws.
    tree_ : Tree
        The nodes, as read-only arrays with scikit-learn's names.
    node_values_ : NodeValues
        What each node predicts, after shrinkage and any costs or threshold.
    pruning_curve_ : PruningCurve or None
        The error that `prune` measured at each size.

    Examples
    --------
    >>> import fasttree as ft
    >>> X = {"wood": ["oak", "elm", "ash", "oak", None], "age": [80, 35, None, 12, 50]}
    >>> model = ft.DecisionTreeClassifier().fit(X, ["keep", "fell", "fell", "keep", "fell"])
    >>> model.predict([{"wood": "oak", "age": 40}]).tolist()
    ['keep']
    >>> model.get_n_leaves()
    2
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


@completed_from(DecisionTreeClassifier)
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(DecisionTree, QuantileRegressor):
    """The exact regression tree, on numbers, text, dates and missing values as they are.

    A leaf predicts the weighted mean of its rows. By default the tree grows until each leaf has one
    value; `prune="auto"` chooses a size.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The impurity that a split lowers: the variance, the mean distance from the median, or half
        the mean Poisson deviance. With "absolute_error" leaves predict medians, which a few wild
        targets do not move. It is slower, and excludes `lookahead`, `split_columns`, `leaf_columns`
        and partitioned tables. "poisson" is for counts and rates, which must not be negative; it
        makes no leaf that predicts 0. "friedman_mse", "mse" and "mae" are other names.
    max_depth, min_samples_split, min_samples_leaf : see DecisionTreeClassifier
    min_weight_fraction_leaf, min_impurity_decrease, max_leaf_nodes : see DecisionTreeClassifier
    categorical_features, ccp_alpha, prune, merge_leaves : see DecisionTreeClassifier
    n_jobs, random_state : see DecisionTreeClassifier
    prune_metric : str, default=None
        The built-in metric that `prune` and `shrinkage="cv"` tune for. With None, "auto" inside
        `evaluate` or `compare` takes their main metric; otherwise it is "mse", "mae" or
        "poisson_deviance", as the criterion is. A tree that is tuned for "mae" predicts medians,
        unless it has `leaf_columns`. "mape" refuses a target of 0.
    shrinkage, min_level_rows, lookahead, max_features, splitter : see DecisionTreeClassifier
    monotonic_cst : list or dict of {1, 0, -1}, default=None
        For each column, or by name: 1 if the prediction must not fall as the column rises, and -1
        if it must not rise. A categorical column cannot be constrained.
    split_columns : see DecisionTreeClassifier
    leaf_columns : int, default=0
        From 1 to 32, a leaf predicts by a linear formula of up to so many columns, such as
        `12.5 + 0.3 * area`. Its inputs and its result are held to the ranges that the leaf saw,
        and it has a dozen rows or more. It needs "squared_error", and excludes `shrinkage`,
        `merge_leaves` and all that `split_columns` excludes.

    Attributes
    ----------
    columns_, n_features_in_, feature_names_in_, n_outputs_ : see DecisionTreeClassifier
    target_name_, settings_, feature_importances_, max_features_ : see DecisionTreeClassifier
    tree_, node_values_, pruning_curve_ : see DecisionTreeClassifier

    Examples
    --------
    >>> import fasttree as ft
    >>> X, y = {"rooms": [1, 2, 3, 4]}, [100, 120, 200, 220]
    >>> ft.DecisionTreeRegressor(max_depth=1).fit(X, y).predict(X).tolist()
    [110.0, 110.0, 210.0, 210.0]
    """

    leaf_columns: int = 0

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        if self.tree_.slopes:
            return self.tree_.values_if_cut([0], table.features.blocks, rows)[0, :, 0]
        if not self.tree_.formulas:
            return super()._predictions(table, rows, n_threads)
        return self.node_values_.numbers(self._look_up(table, None, rows, n_threads), table, rows)

    def _check_target(self, target: Target) -> None:
        y, weights = target.values, target.weights
        if self.leaf_columns and not (abs(y).max() < 1e90 and not 0 < np.ptp(y) < 1e-90):
            raise ValueError(
                f"{argument('leaf_columns')} needs a target under 1e90 that varies by over 1e-90, "
                "or its weights would not fit a float; rescale it"
            )
        if check_target := criterion_named(self.criterion).check_target:
            check_target(y if weights is None else y[weights > 0])
        if self.prune_metric and (check_for_metric := METRICS[self.prune_metric].check_target):
            check_for_metric(y, weights)

    def _estimates(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Estimates:
        leaves = self._look_up(table, None, rows, n_threads)
        predicted = self.node_values_.numbers(leaves, table, rows)
        return Estimates(predicted, spreads_of(self.tree_, self.settings_)[leaves])

    def _setting_to_hold_out(self) -> str | None:
        return None if self._tunes else option("prune", "auto")
