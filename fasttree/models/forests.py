"""Random forests: the mean of many trees, each grown on a bootstrap sample and drawn columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fasttree._arrays import is_on_workers
from fasttree._core.fitted.packed import PackedTree
from fasttree._types import Floats, Rows
from fasttree.models import parameters, warm_start
from fasttree.models.base import Classifier, Learned, Prepared
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.models.docstrings import completed_from
from fasttree.models.fitted_members import FittedMembers, own_class_weights
from fasttree.models.forest_calibration import OutOfBagSample, suits_out_of_bag
from fasttree.models.many_trees import Forest
from fasttree.models.members import Members
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.quantiles import QuantileRegressor
from fasttree.models.shap import shap_values
from fasttree.models.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.tree.ensemble import Ensemble, pack
from fasttree.tree.requests import PendingTree
from fasttree.tree.threads import run_all


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForest(Forest):
    """What the classification forest and the regression forest share."""

    n_estimators: int = field(default=100, kw_only=False)
    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    max_features: int | float | str | None = 1 / 3
    splitter: str = "best"
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool | Callable[..., float] = False
    categorical_features: Any = "auto"
    min_level_rows: int | None = None
    monotonic_cst: Any = None
    ccp_alpha: float = 0.0
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0
    warm_start: bool = False

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the arguments that the forest gives to each of its trees."""
        self._check_fitted()
        return self._make_tree()

    def shap_values(self, X: Any) -> tuple[Any, Floats]:
        """Works out how far each column moves each row's prediction from the mean one.

        These are the means of the trees' own SHAP values. The time grows with the rows times the
        nodes of all the trees, so for a large forest explain a sample of the rows.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        base : float, or ndarray of shape (n_classes,)
            The mean prediction, or probabilities, over the trees' training rows.
        values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_classes)
            Summed over the columns, they give `predict`, or `predict_proba`, less `base`.
        """
        blocks = self._table_of(X).features.blocks
        return shap_values(
            (tree.node_values_ for tree in self._views()), len(self), blocks, self.n_jobs
        )

    def check_parameters(self) -> None:
        require, size = partial(parameters.require_of, self), parameters.plain(self.max_samples)
        for name in "bootstrap", "warm_start":
            require(name, isinstance(getattr(self, name), bool | np.bool_), "True or False")
        require(
            "max_samples",
            size is None or (type(size) in (int, float) and 0 < size < 2**31),
            "None, a whole number of rows from 1, or a float for a share of them",
        )
        if isinstance(class_weight := vars(self).get("class_weight"), str):
            is_known = class_weight in ("balanced", "balanced_subsample")
            require("class_weight", is_known, "None, 'balanced', 'balanced_subsample' or a dict")
        if not self.bootstrap and (self.oob_score or size is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise ValueError(f"{name} needs bootstrap=True: without it every tree sees every row")
        super().check_parameters()

    def _resumed(self, prepared: Prepared, context: FitContext) -> tuple[Prepared, FitContext]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return prepared, context
        warm_start.check_count(len(self), int(self.n_estimators))
        return warm_start.coded_like(self, prepared), replace(context, n_kept=len(self))

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        table, grower = prepared.table, self._make_tree()._grower(prepared, rows)
        present, n_kept = grower.present(rows), context.n_kept
        n_trees, n_threads = int(self.n_estimators), self._fit_threads(table, present, context)
        samples, weights = None, grower.target.weights
        if self.bootstrap:
            samples = BootstrapSamples(prepared, present, weights, self.max_samples, n_threads)
        origin = warm_start.Origin.of_one_fit(grower, present, samples, self._tree_seeds(prepared))
        if n_kept:
            warm_start.check_settings(self, grower)
            if n_kept == n_trees and (not self.oob_score or hasattr(self, "oob_score_")):
                return FitPlan([], lambda _: {})
            origin = origin.after(self)
        is_balanced = vars(self).get("class_weight") == "balanced_subsample"
        calibrates = origin.can_calibrate and context.calibrates and self.task == "regression"
        seeds, watched = origin.seeds, None
        if samples and calibrates and suits_out_of_bag(context.rules, present):
            watched = OutOfBagSample(prepared, samples.pool.astype(np.intp), context.rules, n_trees)
        on_draw = watched.note if watched else None
        members = Members(grower, present, samples, seeds, is_balanced, on_draw)
        report_tree, indexes = self._progress_reporter(context), range(n_kept, n_trees)

        def grow(trees: Sequence[PendingTree], index: int) -> tuple[PackedTree, Any]:
            grown = trees[index - n_kept](max(1, n_threads // len(indexes)))
            tree, settings = members.finished(index, grown)
            packed = pack(tree, origin.keeps_inner)
            report_tree()
            return packed, settings.class_weight

        def finish(trees: Sequence[PendingTree]) -> Learned:
            grown = run_all(partial(grow, trees), indexes, n_threads)
            packed, weights = [tree for tree, _ in grown], [own for _, own in grown]
            if n_kept:
                packed = [*self._members.ensemble.trees, *packed]
                weights = warm_start.class_weights(self, weights)
            fitted = FittedMembers(
                Ensemble(packed, grower.criterion, dict(table.columns.levels) or None),
                np.array(seeds, np.uint32),
                own_class_weights(weights, grower.settings),
            )
            learned: Learned = {"_members": fitted, "settings_": grower.settings}
            learned |= {"_draws": origin.draws, "_in_common": (origin.digest, origin.limits)}
            if self.oob_score:
                learned |= self._out_of_bag(learned, prepared, rows, n_threads)
            if samples and watched:
                learned["_calibration"] = watched.calibration(
                    fitted.ensemble, lambda index: samples.counts(index, seeds[index]), n_threads
                )
            elif calibrates:
                learned["_calibration"] = self._calibration_on_folds(
                    prepared, present, context, n_threads
                )
            if is_on_workers(present):  # they would keep the table on the cluster
                del learned["_draws"]
            return self._replacing_earlier_fit(learned)

        return FitPlan([partial(members.request, index) for index in indexes], finish, n_threads)


@completed_from(DecisionTreeClassifier)
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(RandomForest, Classifier):
    """A forest of exact classification trees. It averages their class probabilities.

    It takes the same tables as a tree, and the limits apply to each of its trees. The same rows,
    arguments and seed give the same forest. `len(forest)`, `forest[i]` and a loop give the trees.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees, at most 1,000,000.
    criterion, max_depth, min_samples_split, min_samples_leaf : see DecisionTreeClassifier
    min_weight_fraction_leaf, min_impurity_decrease, max_leaf_nodes : see DecisionTreeClassifier
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many columns each node draws. A float is a share of the columns, and None takes all.
    splitter : see DecisionTreeClassifier
    bootstrap : bool, default=True
        Whether each tree draws its rows, with replacement. A row that is drawn twice weighs double,
        but counts once towards `min_samples_leaf`. Weights then set a row's chance of being drawn,
        so only their ratios matter; with False they act as in a tree.
    max_samples : int or float, default=None
        How many rows each tree draws. A float is a share of the rows, and None as many as there
        are. It needs `bootstrap`.
    oob_score : bool or callable, default=False
        Scores each training row by the trees that did not draw it, which needs `bootstrap`. True
        uses the metric of `score`. A function gets the actual and the predicted targets:
        probabilities if its second argument is `y_score` or `y_proba`, and weights if it takes
        `sample_weight`. A row of over 1.5 times the mean weight sits out one tree in ten, so that
        it is scored too.
    categorical_features, min_level_rows, monotonic_cst : see DecisionTreeClassifier
    ccp_alpha, n_jobs : see DecisionTreeClassifier
    random_state : int, NumPy generator or None, default=0
        Seeds the draws of rows, columns and random splits. None gives another forest each time,
        from the generator that `np.random.seed` sets.
    verbose : int, default=0
        1 reports progress on standard error about ten times, and 2 after every tree.
    warm_start : bool, default=False
        Makes `fit` keep a fitted forest's trees, and add as many as make `n_estimators`. With the
        same rows, arguments and seed, that gives the forest of one fit. The new trees may have
        other limits and other rows, but no new level or class; `criterion`, `max_features`,
        `min_level_rows`, `monotonic_cst`, `costs` and `positive` must stay. `oob_score` needs the
        same rows, weights and `max_samples` in every fit, and intervals the same limits too; a
        forest from a model file can gain trees only without either. `evaluate` and `compare`
        always grow new forests.
    class_weight : dict, "balanced" or "balanced_subsample", default=None
        A factor on the weights of each class's rows. "balanced" gives each class the same total
        weight, and "balanced_subsample" also weights each tree's own sample to an exact balance.
    costs, positive : see DecisionTreeClassifier

    Attributes
    ----------
    classes_, n_classes_, positive_, columns_, n_features_in_ : see DecisionTreeClassifier
    feature_names_in_, n_outputs_, target_name_, settings_ : see DecisionTreeClassifier
    feature_importances_ : ndarray of shape (n_features_in_,)
        The mean of the trees' importances, scaled to add up to 1.
    estimators_ : list
        The trees, as ordinary fitted models. They are views: changing them or the list does not
        change the forest.
    estimator_ : estimator
        An unfitted tree with the arguments that they share.
    estimators_samples_ : list of ndarray
        For each tree, the positions of the rows that it drew, ascending and with repeats, among the
        rows of the fit that grew it. A saved, pickled or copied forest does not keep them, nor
        does one of a large partitioned table.
    oob_score_ : float
        With `oob_score`, the out-of-bag score, weighted by `sample_weight`. It leaves out, with a
        warning, any row that every tree drew.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        With `oob_score`, the out-of-bag probabilities; NaN for a row that every tree drew. A pickle
        keeps them, and a model file does not.

    Examples
    --------
    >>> import fasttree as ft
    >>> X, y = {"age": list(range(40))}, ["young"] * 20 + ["old"] * 20
    >>> forest = ft.RandomForestClassifier(n_estimators=30, oob_score=True).fit(X, y)
    >>> forest.predict({"age": [3, 35]}).tolist()
    ['young', 'old']
    >>> forest.oob_score_ > 0.9
    True
    """

    criterion: str = "entropy"
    max_features: int | float | str | None = "sqrt"
    class_weight: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    positive: Any = None

    _tree_class = DecisionTreeClassifier


@completed_from(DecisionTreeRegressor)
@completed_from(RandomForestClassifier)
class RandomForestRegressor(RandomForest, QuantileRegressor):
    """A forest of exact regression trees. It averages their predictions.

    It takes the same tables as a tree, and the limits apply to each of its trees. The same rows,
    arguments and seed give the same forest. `len(forest)`, `forest[i]` and a loop give the trees.

    Parameters
    ----------
    n_estimators : see RandomForestClassifier
    criterion, max_depth, min_samples_split, min_samples_leaf : see DecisionTreeRegressor
    min_weight_fraction_leaf, min_impurity_decrease, max_leaf_nodes : see DecisionTreeRegressor
    max_features : int, float, "sqrt", "log2" or None, default=1/3
        How many columns each node draws. A float is a share of the columns, and None takes all.
    splitter, bootstrap, max_samples, oob_score : see RandomForestClassifier
    categorical_features, min_level_rows, monotonic_cst, ccp_alpha : see DecisionTreeRegressor
    n_jobs, random_state, verbose, warm_start : see RandomForestClassifier

    Attributes
    ----------
    columns_, n_features_in_, feature_names_in_, n_outputs_ : see RandomForestClassifier
    target_name_, settings_, feature_importances_, estimators_ : see RandomForestClassifier
    estimator_, estimators_samples_, oob_score_ : see RandomForestClassifier
    oob_prediction_ : ndarray of shape (n_rows,)
        With `oob_score`, the out-of-bag predictions; NaN for a row that every tree drew. A pickle
        keeps them, and a model file does not.

    Examples
    --------
    >>> import fasttree as ft
    >>> X, y = {"age": list(range(40))}, [10] * 20 + [50] * 20
    >>> forest = ft.RandomForestRegressor(n_estimators=30).fit(X, y)
    >>> forest.predict({"age": [3, 35]}).round().tolist()
    [10.0, 50.0]
    """

    _tree_class = DecisionTreeRegressor

    def _setting_to_hold_out(self) -> str | None:
        return None if self.bootstrap else "bootstrap=True"  # as --forest-with takes it, too
