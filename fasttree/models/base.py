"""What all models share: from a user's table to fitted trees, and from those to predictions."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import looked_up
from fasttree._types import Floats, Rows
from fasttree.metrics.formulas import Answers
from fasttree.metrics.registry import estimator_score
from fasttree.models.input_warnings import check_index_order, extreme_weights
from fasttree.models.profile import Profile, training_profile
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.settings import FittedSettings
from fasttree.models.sklearn_api import Estimator
from fasttree.models.store import state
from fasttree.partitioned import check_supported, is_partitioned, map_rows, open_table
from fasttree.schema.capacity import check_shape
from fasttree.schema.columns import Columns
from fasttree.schema.containers import dense_pieces, is_sparse
from fasttree.schema.exceptions import NotFittedError, sklearn_or_own
from fasttree.schema.features import Features, conform, ready_matrix
from fasttree.schema.target import Target, check_weights, encode_labels, make_target, to_numbers
from fasttree.splits.rules import FoldRules, encode_groups
from fasttree.tree.flat import Tree
from fasttree.tree.tables import LocalTable, OpenTable

ModelKind = Literal["tree", "forest", "zero_rule"]
Learned = dict[str, Any]  # fitted attributes by name
Answer = Callable[[LocalTable], NDArray[Any]]

DESCRIPTION = ("columns_", "_named", "target_name_", "classes_")  # see `Prepared.description`
NO_CONTEXT = FitContext()


@dataclass(eq=False)
class Prepared:
    """Checked training data. Any number of fits on its rows may share it, in any threads."""

    table: OpenTable
    target: Target  # its positive class is chosen on all rows, so that all fits agree
    seed: int  # drawn once, where `random_state` is not a number
    groups: Any = None  # as they were given, but in memory

    @property
    def description(self) -> Learned:
        """What every model that is fitted on it knows."""
        table, target = self.table, self.target
        known = {"columns_": table.columns, "_named": table.named, "target_name_": target.name}
        return known if target.is_regression else known | {"classes_": target.classes}


class Model(Estimator):
    """One tree or several.

    A subclass gives `trees_`, `_plan` and `_predictions`, and for classes `_probabilities`.
    """

    kind: ClassVar[ModelKind]
    columns_: Columns
    target_name_: str | None
    classes_: NDArray[Any]  # of a classifier
    settings_ = FittedSettings()
    _named: bool  # whether the columns' names are the user's
    _profile: Profile | None = None  # of the training columns
    _table_class: ClassVar[type[LocalTable]] = LocalTable  # the reference has its own back end

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        groups: Any = None,
    ) -> Self:
        """Learns from the rows of `X` and their targets `y`.

        Parameters
        ----------
        X : table
            A NumPy array, a list of rows or of dicts, a dict of columns, a pandas, polars or Arrow
            table, or the `X` of `read_table`. It is never changed. Text is categorical, even if it
            spells numbers. A SciPy sparse matrix is made dense, with zeros in its empty cells. A
            Dask DataFrame stays in its partitions.
        y : array-like of shape (n_rows,)
            Labels, which are text, booleans or whole numbers; or for a regressor finite numbers.
            No target may be missing. Rows are matched by position, so pandas objects with one index
            in two orders are refused: pass `y.loc[X.index]` or `y.to_numpy()`.
        sample_weight : array-like of shape (n_rows,), default=None
            Finite and not negative. A row of weight 0 is absent.
        check_input : bool, default=True
            Ignored: it is scikit-learn's, and inputs are always checked.
        groups : array-like of shape (n_rows,), default=None
            Rows with the same value stay on one side of every inner fold of self-tuning.

        Returns
        -------
        self
            The fitted model. After an error or Ctrl-C it is as it was.
        """
        check_index_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        prepared = self.prepare(X, y, sample_weight, groups)
        rules = FoldRules(groups=encode_groups(prepared.groups, prepared.table.n_rows))
        prepared, context = self._resumed(prepared, FitContext(rules))
        return self.fit_rows(prepared, None, context)

    @property
    def trees_(self) -> Sequence[Tree]:
        """The fitted trees."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "columns_" in vars(self)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        self._check_fitted()
        return len(self.columns_)

    @property
    def n_outputs_(self) -> int:
        """Always 1: a model predicts one target."""
        self._check_fitted()
        return 1

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """As in scikit-learn, it exists only if each column had a name, and that was text."""
        self._check_fitted()
        names = self.columns_.names
        if not (self._named and all(isinstance(name, str) for name in names)):
            raise AttributeError("this model was fitted on columns without names")
        return np.array(names, object)

    def __getstate__(self) -> dict[str, Any]:
        return state.pickled(self)

    def __setstate__(self, saved: dict[str, Any]) -> None:
        try:
            state.unpickle(self, saved)
        except ValueError as fault:
            raise ValueError(f"cannot unpickle the {type(self).__name__}: {fault}") from None

    def check_parameters(self) -> None:
        """Raises ValueError for the first argument that is out of range."""

    def prepare(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Prepared:
        """Opens and checks the training data, for any number of calls of `fit_rows`."""
        self.check_parameters()
        table: OpenTable
        if is_partitioned(X):
            check_supported(self)
            wanted = getattr(self, "categorical_features", getattr(X, "categorical_features", None))
            given = {"y": y, "sample_weight": sample_weight, "groups": groups}
            table, opened = open_table(X, given, categorical_features=wanted)
            y, sample_weight, groups = opened.values()
        else:
            check_shape(X)
            table = self._open(X)
            check_shape(table.features)  # lists and dicts have no shape until they are read
        positive, n_rows = getattr(self, "positive", None), table.n_rows
        target = make_target(y, self.task, positive, sample_weight, n_rows=n_rows, copy=False)
        for sentence in extreme_weights(target.weights) if self.kind != "zero_rule" else ():
            warnings.warn(sentence, stacklevel=3)
        self._check_target(target)
        return Prepared(table, target, self._seed(), groups)

    def plan_rows(
        self, prepared: Prepared, rows: Rows | None, context: FitContext
    ) -> FitPlan[Learned]:
        """The same arguments give the same requests, so a caller may have them grown ahead."""
        if context.positive is not None and getattr(self, "positive", None) is None:
            prepared = replace(prepared, target=replace(prepared.target, positive=context.positive))
        return self._plan(prepared, rows, context)

    def fit_rows(
        self, prepared: Prepared, rows: Rows | None = None, context: FitContext = NO_CONTEXT
    ) -> Self:
        """Fits on some rows, which may repeat. The model knows the classes of all rows."""
        plan = self.plan_rows(prepared, rows, context)
        if context.grown is None:
            trees = prepared.table.grow_many(plan.requests, plan.n_threads)
        else:
            trees = [partial(_as_grown, tree) for tree in islice(context.grown, len(plan.requests))]
        learned = plan.finish(trees)
        if context.profiles and self.kind != "zero_rule":
            is_lone = self.kind == "tree" and len(plan.requests) == 1
            weights = prepared.target.weights
            learned["_profile"] = training_profile(prepared.table, rows, weights, is_lone)
        else:
            vars(self).pop("_profile", None)
        vars(self).update(learned, **prepared.description)
        return self

    def predict_rows(
        self, prepared: Prepared, rows: Rows, n_threads: int | None = None
    ) -> NDArray[Any]:
        """Predictions in the form of `prepared.target.values`."""
        return self._predictions(prepared.table, rows, n_threads)

    def _conform(self, X: Any) -> Features:
        self._check_fitted()
        check_in_memory(X, "shap_values or explain")
        check_shape(X)
        return conform(X, self.columns_, self._named, type(self).__name__)

    def _for_each_row(
        self, X: Any, method: str, answer: Answer, levels: Floats | None = None
    ) -> NDArray[Any]:
        """The `answer` of the public `method` for any kind of table. For Dask's it is lazy."""
        if type(X) is not np.ndarray:
            self._check_fitted()
            if is_partitioned(X):
                return map_rows(self, method, X, levels)
            if is_sparse(X):
                return np.concatenate([answer(self._table_of(rows)) for rows in dense_pieces(X)])
        return answer(self._table_of(X))

    def _to_score(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        """The arguments of `score`, with the rows of a Dask DataFrame kept in step with `y`."""
        self._check_fitted()
        check_index_order(X=X, y=y, sample_weight=weights)
        if not is_partitioned(X):
            return X, y, weights
        table, opened = open_table(X, {"y": y, "sample_weight": weights}, like=self)
        return table, opened["y"], opened["sample_weight"]

    def _table_of(self, X: Any) -> LocalTable:
        columns = vars(self).get("columns_")
        if columns and (matrix := ready_matrix(X, columns)) is not None:
            return self._table_class(Features(columns, (matrix,)))
        return self._table_class(self._conform(X))

    def _used_columns(self) -> list[int]:
        """The indexes of the columns that a prediction may read."""
        return self.trees_[0].used_features.tolist()

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise sklearn_or_own(NotFittedError)(f"this {name} is not fitted yet: call fit first")

    def _forget_fit(self) -> None:
        """The next `fit` starts from nothing, whatever `warm_start` says."""
        vars(self).pop("columns_", None)

    def _open(self, X: Any) -> LocalTable:
        raise NotImplementedError

    def _check_target(self, target: Target) -> None:
        """Raises ValueError if the arguments do not suit it."""

    def _seed(self) -> int:
        return 0

    def _resumed(self, prepared: Prepared, context: FitContext) -> tuple[Prepared, FitContext]:
        """Lets `fit` build on an earlier fit. `fit_rows` never asks, so no split can leak."""
        return prepared, context

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        """It gives the fitted attributes, less those of `prepared.description`."""
        raise NotImplementedError

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        """Each row's class index, or its number. `n_threads` replaces `n_jobs`."""
        raise NotImplementedError


class Classifier(Model):
    task = "classification"
    predict_rows = Model.predict_rows  # beside `predict`, or that would count as overriding it

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Predicts each row's class: the most probable, unless costs or a tuned threshold decide.

        Parameters
        ----------
        X : table
            Any kind that `fit` takes. Columns are matched by name if both tables have names, and
            further ones are passed over; otherwise in order. A new level counts as missing.
        check_input : bool, default=True
            Ignored, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Items of `classes_`. For a Dask DataFrame the result is lazy.
        """
        return self._for_each_row(X, "predict", self._labels)

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats:
        """Predicts each class's probability for each row.

        Parameters
        ----------
        X : table
            The rows, as for `predict`.
        check_input : bool, default=True
            Ignored, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._for_each_row(X, "predict_proba", self._probabilities)

    def predict_proba_rows(
        self, prepared: Prepared, rows: Rows, n_threads: int | None = None
    ) -> Floats:
        """`predict_proba` of some of the prepared rows."""
        return self._probabilities(prepared.table, rows, n_threads)

    def predict_log_proba(self, X: Any) -> Floats:
        """Takes the natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : table
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Minus infinity where the probability is 0.
        """
        if is_partitioned(X):  # the logarithm is taken later, and must be as quiet there
            self._check_fitted()
            return cast(Floats, map_rows(self, "predict_log_proba", X))
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measures the accuracy on some rows.

        Parameters
        ----------
        X : table
            The rows, as for `predict`.
        y : array-like of shape (n_rows,)
            Their labels. One that the model does not know counts as a mistake.
        sample_weight : array-like of shape (n_rows,), default=None
            Their weights.

        Returns
        -------
        float
            The share of the weight that is predicted right.
        """
        X, y, sample_weight = self._to_score(X, y, sample_weight)
        predicted = self._class_indexes(X)
        labels, codes = encode_labels(y)
        known = {label: code for code, label in enumerate(self.classes_.tolist())}
        if len(labels) and isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y has labels such as {labels.tolist()[0]!r}, but the model's classes are "
                f"such as {next(iter(known))!r}"
            )
        actual = looked_up(
            np.array([known.get(label, -1) for label in labels.tolist()], int), codes
        )
        return _score(Target(actual, self.classes_), predicted, sample_weight)

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        self._check_fitted()
        return len(self.classes_)

    @property
    def positive_(self) -> Any:
        """The class that tuning, scores and exports speak of; None unless there are two."""
        self._check_fitted()
        index = self.settings_.positive
        return None if index is None else self.classes_.tolist()[index]

    def _class_indexes(self, X: Any) -> NDArray[Any]:
        return self._for_each_row(X, "_class_indexes", self._predictions)

    def _labels(self, table: OpenTable) -> NDArray[Any]:
        return self.classes_.take(self._predictions(table))

    def _probabilities(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        raise NotImplementedError


class Regressor(Model):
    task = "regression"
    predict_rows = Model.predict_rows  # as in `Classifier`

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """Predicts each row's number.

        Parameters
        ----------
        X : table
            Any kind that `fit` takes. Columns are matched by name if both tables have names, and
            further ones are passed over; otherwise in order. A new level counts as missing.
        check_input : bool, default=True
            Ignored, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            For a Dask DataFrame the result is lazy.
        """
        return self._for_each_row(X, "predict", self._predictions)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measures R² on some rows.

        Parameters
        ----------
        X : table
            The rows, as for `predict`.
        y : array-like of shape (n_rows,)
            Their targets.
        sample_weight : array-like of shape (n_rows,), default=None
            Their weights.

        Returns
        -------
        float
            Where `y` is constant, it is 1 for a perfect fit and otherwise 0.
        """
        X, y, sample_weight = self._to_score(X, y, sample_weight)
        predicted = self.predict(X)
        return _score(Target(to_numbers(y)), predicted, sample_weight)


def _as_grown(tree: Tree, n_threads: int) -> Tree:
    return tree


def check_in_memory(X: Any, method: str) -> None:
    if is_partitioned(X):
        raise ValueError(
            f"{method} needs the rows in memory, and is not supported on a partitioned table; "
            "use compute() or map_partitions"
        )


def _score(target: Target, predicted: NDArray[Any], sample_weight: Any) -> float:
    if (n_rows := len(predicted)) != len(target.values):
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(target.values):,}")
    if not n_rows:
        raise ValueError("X has no rows")
    weights = None if sample_weight is None else check_weights(sample_weight, n_rows)
    return estimator_score(Answers(target, target.values, predicted, weights=weights))
