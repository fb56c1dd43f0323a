"""Random forests: the mean of many trees, each grown on a bootstrap sample and drawn columns."""

import copy
import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._core.fitted.packed import PackedTree
from fasttree._types import Floats, Rows
from fasttree.models import parameters
from fasttree.models.base import DESCRIPTION, Classifier, Learned, Model, Prepared, check_in_memory
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.models.calibration import Estimates
from fasttree.models.docstrings import completed_from
from fasttree.models.fitted_members import FittedMembers, own_class_weights
from fasttree.models.forest_calibration import (
    OutOfBagSample,
    calibration_on_folds,
    suits_out_of_bag,
)
from fasttree.models.members import Members
from fasttree.models.node_values import decide
from fasttree.models.out_of_bag import out_of_bag_means, out_of_bag_score
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.quantiles import QuantileRegressor
from fasttree.models.shap import shap_values
from fasttree.models.single_tree import CELLS_PER_PREDICTION
from fasttree.models.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.schema.target import Target
from fasttree.tree.ensemble import Ensemble, TreeView, pack
from fasttree.tree.flat import Tree
from fasttree.tree.from_leaves import follows_from_leaves
from fasttree.tree.requests import PendingTree
from fasttree.tree.tables import LocalTable, OpenTable
from fasttree.tree.threads import run_all

MAX_TREES = 1_000_000
# Below these, a tree's work is mostly Python's, and threads would only wait for each other.
_MIN_CELLS_FOR_THREADS = 10_000
_MIN_ROWS_FOR_THREADS = 2_000
# Not every fit learns these, so those of an earlier one must go.
_OPTIONAL = ("oob_score_", "oob_decision_function_", "oob_prediction_", "_calibration")


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForest(Model):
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

    _members: FittedMembers = field(init=False)
    _draws: BootstrapSamples | Rows = field(init=False)  # the rows, if each tree took them all

    kind = "forest"
    _tree_class: ClassVar[type[DecisionTree]]  # the reference forests replace it

    @property
    def trees_(self) -> list[Tree]:
        self._check_fitted()
        ensemble = self._members.ensemble
        return [TreeView(ensemble, index) for index in range(len(ensemble))]

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees as fitted models. Each is unpacked when it is first used, and then stays so."""
        return list(self._estimators())

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the arguments that the forest gives to each of its trees."""
        self._check_fitted()
        return self._make_tree()

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """For each tree, the positions of the rows that it drew, repeats included, in order."""
        self._check_fitted()
        if "_draws" not in vars(self):
            raise AttributeError("a saved or copied forest does not keep estimators_samples_")
        if not isinstance(draws := self._draws, BootstrapSamples):
            return [draws.astype(np.int32) for _ in range(len(self))]
        seeds = self._members.seeds.tolist()
        counts = (draws.counts(index, seed).astype(np.intp) for index, seed in enumerate(seeds))
        return [np.arange(len(each), dtype=np.int32).repeat(each) for each in counts]

    def __copy__(self) -> Self:
        """It shares the packed trees, which never change; saving and loading them takes long."""
        twin = object.__new__(type(self))
        vars(twin).update({name: own for name, own in vars(self).items() if name != "_draws"})
        if "_members" in vars(self):
            twin._members = replace(self._members, estimators=None)
        return twin

    def __len__(self) -> int:
        self._check_fitted()
        return len(self._members.ensemble)

    def __bool__(self) -> bool:
        """Always true: `if model:` would otherwise ask an unfitted forest for its length."""
        return True

    def __getitem__(self, index: int | slice) -> Any:
        return self._estimators()[index]

    def __iter__(self) -> Iterator[DecisionTree]:
        return iter(self._estimators())

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the trees' importances, scaled to add up to 1; all 0 if no tree splits."""
        self._check_fitted()
        sums: Floats = np.sum([tree.feature_importances_ for tree in self._views()], axis=0)
        return sums / (sums.sum() or 1.0)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Finds the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            Indexes into the arrays of each tree's `tree_`.
        """
        check_in_memory(X, "a forest's apply")
        return self._for_each_row(X, "apply", self._leaves)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """Finds the nodes that each row passes in each tree. It needs SciPy.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        paths : scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            The trees' matrices side by side, with 1 at each node on the row's path.
        starts : ndarray of shape (n_estimators + 1,)
            Tree `i` has the columns from `starts[i]` up to `starts[i + 1]`.
        """
        from scipy import sparse

        check_in_memory(X, "decision_path")
        leaves, ensemble = self.apply(X), self._members.ensemble
        paths = [ensemble.as_packed(i).path_matrix(own) for i, own in enumerate(leaves.T)]
        return sparse.hstack(paths).tocsr(), np.cumsum([0, *(path.shape[1] for path in paths)])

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
        require = partial(parameters.require_of, self)
        n_trees, size = parameters.plain(self.n_estimators), parameters.plain(self.max_samples)
        is_count = type(n_trees) is int and 1 <= n_trees <= MAX_TREES
        require("n_estimators", is_count, f"a whole number from 1 to {MAX_TREES:,}")
        require("bootstrap", isinstance(self.bootstrap, bool | np.bool_), "True or False")
        require(
            "max_samples",
            size is None or (type(size) in (int, float) and 0 < size < 2**31),
            "None, a whole number of rows from 1, or a float for a share of them",
        )
        require(
            "oob_score",
            isinstance(self.oob_score, bool | np.bool_) or callable(self.oob_score),
            "True, False or a function of the actual and the predicted targets",
        )
        require("verbose", isinstance(self.verbose, int | np.integer | np.bool_), "a whole number")
        if isinstance(class_weight := vars(self).get("class_weight"), str):
            is_known = class_weight in ("balanced", "balanced_subsample")
            require("class_weight", is_known, "None, 'balanced', 'balanced_subsample' or a dict")
        if not self.bootstrap and (self.oob_score or size is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise ValueError(f"{name} needs bootstrap=True: without it every tree sees every row")
        self._make_tree(random_state=self.random_state, n_jobs=self.n_jobs).check_parameters()

    def _open(self, X: Any) -> LocalTable:
        return self._make_tree()._open(X)

    def _check_target(self, target: Target) -> None:
        self._make_tree()._check_target(target)

    def _seed(self) -> int:
        return parameters.seed_of(self.random_state)

    def _make_tree(self, **changes: Any) -> DecisionTree:
        """An unfitted tree with the arguments that the forest shares with it."""
        names = {each.name for each in fields(self._tree_class)} - {"n_jobs", "random_state"}
        shared = {name: value for name, value in vars(self).items() if name in names}
        if isinstance(shared.get("class_weight"), str):
            shared["class_weight"] = shared["class_weight"].removesuffix("_subsample")
        return self._tree_class(**shared | changes)

    def _estimators(self) -> list[DecisionTree]:
        self._check_fitted()
        members = self._members
        members.estimators = members.estimators or list(self._views())
        return members.estimators

    def _views(self) -> Iterator[DecisionTree]:
        """New models of the trees. If each is dropped in turn, only one is unpacked at a time."""
        members, unfitted = self._members, vars(self._make_tree())
        shared = unfitted | {name: vars(self)[name] for name in DESCRIPTION if name in vars(self)}
        for index, seed in enumerate(members.seeds.tolist()):
            view = object.__new__(self._tree_class)
            vars(view).update(
                shared,
                random_state=seed,
                tree_=TreeView(members.ensemble, index),
                pruning_curve_=None,
                settings_=members.settings_of(index, self.settings_),
            )
            yield view

    def _used_columns(self) -> list[int]:
        return self._members.ensemble.predictor.used_columns

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        table, grower = prepared.table, self._make_tree()._grower(prepared, rows)
        present = grower.present(rows)
        n_trees, n_cells = int(self.n_estimators), len(present) * len(table.columns)
        n_threads = context.n_threads or table.thread_count(self.n_jobs, n_trees * n_cells)
        if self.n_jobs is None and not context.n_threads and n_cells < _MIN_CELLS_FOR_THREADS:
            n_threads = 1
        samples, weights = None, grower.target.weights
        if self.bootstrap:
            samples = BootstrapSamples(prepared, present, weights, self.max_samples, n_threads)
        seeds = np.random.SeedSequence(prepared.seed).generate_state(n_trees).tolist()
        is_balanced = vars(self).get("class_weight") == "balanced_subsample"
        calibrates, watched = (
            bool(samples and context.calibrates and self.task == "regression"),
            None,
        )
        if samples and calibrates and suits_out_of_bag(context.rules, present):
            watched = OutOfBagSample(prepared, samples.pool.astype(np.intp), context.rules, n_trees)
        on_draw = watched.note if watched else None
        members = Members(grower, present, samples, seeds, is_balanced, on_draw)
        report_tree = self._progress_reporter(context)

        # Monotonic constraints clip the values, so those of the splits follow from nothing.
        keeps_inner = bool(grower.settings.monotonic_cst) or not follows_from_leaves(
            grower.criterion
        )
        own_threads = max(1, n_threads // n_trees)

        def grow(trees: Sequence[PendingTree], index: int) -> tuple[PackedTree, Any]:
            tree, settings = members.finished(index, trees[index](own_threads))
            packed = pack(tree, keeps_inner)
            report_tree()
            return packed, settings.class_weight

        def finish(trees: Sequence[PendingTree]) -> Learned:
            grown = run_all(partial(grow, trees), range(n_trees), n_threads)
            packed, weights = zip(*grown, strict=True)
            fitted = FittedMembers(
                Ensemble(packed, grower.criterion, dict(table.columns.levels) or None),
                np.array(seeds, np.uint32),
                own_class_weights(weights, grower.settings),
            )
            learned: Learned = {"_members": fitted, "settings_": grower.settings}
            learned["_draws"] = samples or present.astype(np.int32)
            if self.oob_score and samples:
                means = out_of_bag_means(fitted, prepared, rows, samples, n_threads)
                predict = partial(decide, settings=grower.settings, task=self.task)
                learned["oob_score_"] = out_of_bag_score(
                    self.oob_score, means, predict, prepared, rows
                )
                if prepared.target.is_regression:
                    learned["oob_prediction_"] = means[:, 0]
                else:
                    learned["oob_decision_function_"] = means
            if samples and watched:
                learned["_calibration"] = watched.calibration(
                    fitted.ensemble, lambda index: samples.counts(index, seeds[index]), n_threads
                )
            elif calibrates:
                on_fold = partial(self._estimates_of_fold, prepared, n_threads)
                learned["_calibration"] = calibration_on_folds(
                    prepared, present, context.rules, n_trees, on_fold
                )
            for name in _OPTIONAL:
                vars(self).pop(name, None)
            return {name: value for name, value in learned.items() if value is not None}

        return FitPlan([partial(members.request, i) for i in range(n_trees)], finish, n_threads)

    def _estimates_of_fold(
        self, prepared: Prepared, n_threads: int, n_trees: int, train: Rows, test: Rows
    ) -> Estimates:
        small = copy.copy(self)
        small.n_estimators, small.oob_score, small.verbose = n_trees, False, 0
        small.fit_rows(prepared, train, FitContext(n_threads=n_threads, calibrates=False))
        return small._estimates(prepared.table, test, n_threads)

    def _progress_reporter(self, context: FitContext) -> Callable[[], None]:
        """A function that any thread may call after each tree."""
        lock, n_grown, n_trees = threading.Lock(), 0, int(self.n_estimators)
        if not (context.progress or self.verbose > 0):
            return lambda: None

        def report() -> None:
            nonlocal n_grown
            with lock:
                n_grown += 1
                if context.progress:
                    context.progress(n_grown, n_trees)
                is_shown = self.verbose > 1 or n_grown % math.ceil(n_trees / 10) == 0
                if self.verbose > 0 and (is_shown or n_grown == n_trees):
                    print(f"Grew {n_grown:,} of {n_trees:,} trees", file=sys.stderr)

        return report

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        predict = partial(decide, settings=self.settings_, task=self.task)
        n_threads = n_threads or self._prediction_threads(table, rows)
        return self._members.ensemble.means(table.features.blocks, rows, n_threads, predict)

    def _estimates(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Estimates:
        ensemble, n_threads = (
            self._members.ensemble,
            n_threads or self._prediction_threads(table, rows),
        )
        return Estimates(*ensemble.means_and_spreads(table.features.blocks, rows, n_threads))

    def _leaves(self, table: OpenTable) -> NDArray[np.intp]:
        n_threads = self._prediction_threads(table, None)
        return self._members.ensemble.apply(table.features.blocks, n_threads)

    def _prediction_threads(self, table: OpenTable, rows: Rows | None) -> int:
        n_rows = table.n_rows if rows is None else len(rows)
        n_cells = n_rows * len(self._members.seeds) * CELLS_PER_PREDICTION
        return table.thread_count(self.n_jobs, n_cells) if n_rows >= _MIN_ROWS_FOR_THREADS else 1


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
        Seeds the draws of rows, columns and random splits. None gives another forest each time.
    verbose : int, default=0
        1 reports progress on standard error about ten times, and 2 after every tree.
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
        For each tree, the positions of the rows that it drew, ascending and with repeats. A saved,
        pickled or copied forest does not keep them.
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

    def _probabilities(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        n_threads = n_threads or self._prediction_threads(table, rows)
        return self._members.ensemble.means(table.features.blocks, rows, n_threads)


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
    n_jobs, random_state, verbose : see RandomForestClassifier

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
