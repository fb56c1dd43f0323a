"""Oblique forests: the mean of many random trees whose splits may test sums of columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from fasttree._types import Floats, Rows
from fasttree._wording import argument, option
from fasttree.models import node_size, parameters
from fasttree.models.base import Classifier, Learned, Prepared
from fasttree.models.docstrings import completed_from
from fasttree.models.fitted_members import FittedMembers
from fasttree.models.forest_calibration import calibration_on_tenths
from fasttree.models.forests import RandomForestClassifier
from fasttree.models.many_trees import Forest
from fasttree.models.oblique_members import ObliqueMembers
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.quantiles import QuantileRegressor
from fasttree.models.tenths import Tenths
from fasttree.models.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.tree.criteria import criterion_named
from fasttree.tree.requests import PendingTree
from fasttree.tree.sum_ensemble import SumEnsemble


@dataclass(kw_only=True, eq=False, repr=False)
class ObliqueForest(Forest):
    """What the classification forest and the regression forest share."""

    n_estimators: int = field(default=100, kw_only=False)
    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: int | float | str = "auto"
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = 1 / 3
    oob_score: bool | Callable[..., float] = False
    categorical_features: Any = "auto"
    monotonic_cst: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    min_samples_split_: int = field(init=False)

    _noun = "oblique forest"
    _has_sums = True
    _most_terms: ClassVar[int]  # in a sum
    _n_to_suit = 0  # the trees of the forest that this is a sample of

    def shap_values(self, X: Any) -> tuple[Any, Floats]:
        """Is refused, since exact SHAP values need each split to test one column.

        Parameters
        ----------
        X : table
            Ignored.

        Raises
        ------
        ValueError
            Always.
        """
        raise ValueError(
            "exact SHAP values are not supported by an oblique forest, since they need each split "
            "to test one column; use the importances, or a random forest"
        )

    def check_parameters(self) -> None:
        if self.monotonic_cst is not None:
            raise ValueError(
                f"{argument('monotonic_cst', flag='monotonic')} is not supported by an oblique "
                "forest, whose splits mix columns; use a random forest"
            )
        require = partial(parameters.require_of, self)
        if isinstance(self.min_samples_split, str):
            require("min_samples_split", self._chooses_size, "'auto', a whole number or a share")
        if isinstance(class_weight := vars(self).get("class_weight"), str):
            require("class_weight", class_weight == "balanced", "None, 'balanced' or a dict")
        super().check_parameters()
        if self.task == "regression" and not criterion_named(self.criterion).is_variance:
            raise ValueError(
                f"{option('criterion', self.criterion)} is not supported by an oblique forest, "
                "whose slopes are fitted by squared error; use a random forest"
            )

    @property
    def _chooses_size(self) -> bool:
        return isinstance(self.min_samples_split, str) and self.min_samples_split == "auto"

    def _make_tree(self, **changes: Any) -> DecisionTree:
        size = 2 if self._chooses_size else self.min_samples_split
        return super()._make_tree(splitter="random", min_samples_split=size, **changes)

    def _views(self) -> Iterator[DecisionTree]:
        for view in super()._views():
            view.min_samples_split = self.min_samples_split_
            yield view

    def _sample(self, n_rows: int) -> Self:
        sample = super()._sample(n_rows)
        if self._chooses_size:
            sample._n_to_suit = int(self.n_estimators)
            sample.n_estimators = node_size.n_trial_trees(sample._n_to_suit, n_rows, self.task) or 1
        return sample

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        grower = self._make_tree()._grower(prepared, rows).with_sums(rows, self._most_terms, 0)
        present, seeds, rules = grower.present(rows), self._tree_seeds(prepared), context.rules
        n_threads = self._fit_threads(prepared.table, present, context)
        tenths = Tenths(present, prepared.target, rules.groups, prepared.seed)
        sizes = node_size.sizes_for(grower.target, tenths.n_distinct) if self._chooses_size else ()
        members = ObliqueMembers(
            grower, present, tenths, seeds, sizes, self._n_to_suit or len(seeds)
        )

        def finish(trees: Sequence[PendingTree]) -> Learned:
            packed = members.packed(trees, n_threads, self._progress_reporter(context))
            ensemble = SumEnsemble(
                packed, grower.criterion, dict(grower.table.columns.levels) or None
            )
            learned: Learned = {
                "_members": FittedMembers(ensemble, np.array(seeds, np.uint32), None),
                "_draws": tenths,
                "settings_": grower.settings,
                "min_samples_split_": members.min_samples_split,
            }
            if self.oob_score:
                learned |= self._out_of_bag(learned, prepared, rows, n_threads)
            if self.task == "regression" and context.calibrates:
                learned["_calibration"] = (
                    self._calibration_on_folds(prepared, present, context, n_threads)
                    if tenths.parts_groups or rules.is_forward
                    else calibration_on_tenths(prepared, ensemble, tenths, rules, n_threads)
                )
            return self._replacing_earlier_fit(learned)

        return FitPlan([partial(members.request, i) for i in range(len(seeds))], finish, n_threads)


@completed_from(DecisionTreeClassifier)
@completed_from(RandomForestClassifier)
@dataclass(kw_only=True, eq=False, repr=False)
class ObliqueForestClassifier(ObliqueForest, Classifier):
    """A forest of random trees whose splits may test weighted sums of columns.

    It usually predicts a little better than a random forest, and most of all where columns matter
    together. A node takes the best of a few random splits: of single columns, and of sums of up to
    10 that are fitted to tell one class from another. In a sum, a missing number counts as its
    column's median, and a level as 1 or 0; dates and ordinal columns enter none. Each tree leaves
    out a tenth of the rows, or of the `groups` of `fit` if none has over a twentieth of the rows.

    The same table, arguments and seed give the same forest. `len(forest)`, `forest[i]` and a loop
    give the trees. It has no exact SHAP values, and exports only to Python.

    Parameters
    ----------
    n_estimators : see RandomForestClassifier
    criterion, max_depth : see DecisionTreeClassifier
    min_samples_split : "auto", int or float, default="auto"
        The fewest rows that are split. A float is a share of the rows. "auto" takes the size, from
        2 to 100, at which the first trees best predict the rows that they left out.
    min_samples_leaf, min_weight_fraction_leaf : see DecisionTreeClassifier
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        About how many single columns each node tries. A float is a share of the columns, and None
        is all. From 16 rows on, a node also tries up to as many sums.
    oob_score : bool or callable, default=False
        Scores each training row by the trees that left it out; all rows have some from 20 trees on.
        It takes a function as `RandomForestClassifier` does. The same rows guide "auto" above,
        which flatters the score slightly, but only a tenth of the trees judge each, which lowers
        it. Like a random forest's, it knows nothing of time order, nor of large groups.
    categorical_features : see DecisionTreeClassifier
    monotonic_cst : None, default=None
        Anything else is refused, since a split on a sum cannot keep to such limits.
    n_jobs : see DecisionTreeClassifier
    random_state, verbose : see RandomForestClassifier
    class_weight, costs, positive : see DecisionTreeClassifier

    Attributes
    ----------
    classes_, n_classes_, positive_, columns_, n_features_in_ : see DecisionTreeClassifier
    feature_names_in_, n_outputs_, target_name_, settings_ : see DecisionTreeClassifier
    min_samples_split_ : int
        The fewest rows that were split, whether that was given or chosen.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The mean of the trees' importances, scaled to add up to 1. A sum's columns share its gain.
    estimators_ : list
        The trees, as fitted models, which only the forest can grow. They are views: changing them
        or the list does not change the forest.
    estimators_samples_ : list of ndarray
        For each tree, the positions of its rows. A saved, pickled or copied forest lacks them.
    oob_score_, oob_decision_function_ : see RandomForestClassifier

    Examples
    --------
    >>> import fasttree as ft
    >>> X = [[width, length] for width in range(20) for length in range(20)]
    >>> y = ["wide" if width > length else "long" for width, length in X]
    >>> forest = ft.ObliqueForestClassifier(n_estimators=30).fit(X, y)
    >>> forest.predict([[11, 9], [9, 11]]).tolist()
    ['wide', 'long']
    """

    criterion: str = "entropy"
    max_features: int | float | str | None = "sqrt"
    class_weight: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    positive: Any = None

    _tree_class = DecisionTreeClassifier
    _most_terms = 10


@completed_from(ObliqueForestClassifier)
class ObliqueForestRegressor(ObliqueForest, QuantileRegressor):
    """A forest of random regression trees, with weighted sums of columns and slopes along them.

    It is as `ObliqueForestClassifier`, with sums of up to 6 columns that are fitted to the target.
    A split also fits a straight line along what it tests, and its children get what that leaves
    unexplained. So predictions follow trends smoothly, yet stay within the training targets' range.
    The trees in `estimators_` predict, but cannot be shown or exported on their own.

    Parameters
    ----------
    n_estimators : see ObliqueForestClassifier
    criterion : {"squared_error"}, default="squared_error"
        The impurity that a split lowers. The other criteria of a tree are refused.
    max_depth, min_samples_split : see ObliqueForestClassifier
    min_samples_leaf, min_weight_fraction_leaf : see ObliqueForestClassifier
    max_features : int, float, "sqrt", "log2" or None, default=1/3
        About how many single columns each node tries. A float is a share of the columns, and None
        is all. From 16 rows on, a node tries at least four, and up to twice as many sums.
    oob_score, categorical_features, monotonic_cst : see ObliqueForestClassifier
    n_jobs, random_state, verbose : see ObliqueForestClassifier

    Attributes
    ----------
    columns_, n_features_in_, feature_names_in_, n_outputs_ : see ObliqueForestClassifier
    target_name_, settings_, min_samples_split_ : see ObliqueForestClassifier
    feature_importances_, estimators_, estimators_samples_ : see ObliqueForestClassifier
    oob_score_ : see ObliqueForestClassifier
    oob_prediction_ : ndarray of shape (n_rows,)
        With `oob_score`, the out-of-bag predictions; NaN for a row that no tree left out. A pickle
        keeps them, and a model file does not.

    Examples
    --------
    >>> import fasttree as ft
    >>> X = [[width, length] for width in range(20) for length in range(20)]
    >>> forest = ft.ObliqueForestRegressor(n_estimators=30).fit(X, [2 * a + b for a, b in X])
    >>> forest.predict([[4.5, 3], [10.5, 10]]).round().tolist()
    [12.0, 31.0]
    """

    _tree_class = DecisionTreeRegressor
    _most_terms = 6

    def _setting_to_hold_out(self) -> str | None:
        return None
