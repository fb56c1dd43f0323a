"""What all models share: from a user's table to fitted trees, and from those to predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.exceptions import NotFittedError, familiar
from fasttree.data.features import Features, conform, ready_matrix, to_features
from fasttree.data.schema import Columns
from fasttree.data.targets import check_weights, encode_labels, name_of, to_numbers
from fasttree.data.vectors import Floats
from fasttree.models import state
from fasttree.models.capacity import check_classes, check_shape
from fasttree.models.inner_folds import by_groups
from fasttree.models.protocol import FitContext, Rows
from fasttree.models.settings import FittedSettings
from fasttree.models.sklearn_api import Estimator
from fasttree.models.table import LocalTable
from fasttree.tree.flat import Tree

Blocks = Sequence[NDArray[Any]]

_NO_CONTEXT = FitContext()


@dataclass(eq=False)
class Prepared:
    """Checked training data. Any number of fits on its rows may share it, in any threads."""

    features: Features
    table: LocalTable
    target: NDArray[Any]  # indexes into `classes`, or numbers where that is None
    classes: NDArray[Any] | None
    weights: Floats | None
    target_name: str | None
    seed: int = 0  # drawn once, where `random_state` is not a number

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)


class Model(Estimator):
    """One tree or several. It implements `protocol.RowEstimator`.

    A subclass gives `trees_`, `_learn` and `_predict_blocks`, and for classes `_proba_blocks`.
    """

    columns_: Columns
    target_name_: str | None
    settings_ = FittedSettings()
    _named: bool  # whether the columns' names are the user's

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learns from the rows of `X` and their targets `y`. A row of weight 0 is absent.

        Rows with the same value in `groups` stay on one side of every inner fold of self-tuning.
        """
        prepared = self.prepare(X, y, sample_weight)
        if groups is None:
            return self.fit_rows(prepared)
        inner_splits = by_groups(groups, prepared.target, prepared.classes is not None)
        return self.fit_rows(prepared, None, FitContext(inner_splits))

    @property
    def trees_(self) -> Sequence[Tree]:
        """The fitted trees."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "columns_" in vars(self)

    @property
    def n_features_in_(self) -> int:
        self._check_fitted()
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """As in scikit-learn, it exists only if each column had a name, and that was text."""
        self._check_fitted()
        names = self.columns_.names
        if not (self._named and all(isinstance(name, str) for name in names)):
            raise AttributeError("this model was fitted on columns without names")
        return np.array(names, object)

    def __getstate__(self) -> state.State:
        """A pickle holds what a model file does, beside the other attributes as they are."""
        return {
            "format_version": state.FORMAT_VERSION,
            "attributes": {k: v for k, v in vars(self).items() if k not in state.LEARNED},
            **(state.learned_state(self) if self.__sklearn_is_fitted__() else {}),
        }

    def __setstate__(self, saved: state.State) -> None:
        try:
            state.check_version(saved)
            vars(self).update(state.field(saved, "attributes", dict))
            if "columns" in saved:
                vars(self).update(state.learned_attributes(saved, self.task == "classification"))
        except ValueError as fault:
            raise ValueError(f"cannot unpickle the {type(self).__name__}: {fault}") from None

    def check_parameters(self) -> None:
        """Raises ValueError for the first argument that is out of range."""

    def prepare(self, X: Any, y: Any, sample_weight: Any = None) -> Prepared:
        """Checks and types the training data, for any number of calls of `fit_rows`."""
        self.check_parameters()
        check_shape(X)
        features = self._features(X)
        check_shape(features)  # lists and dicts have no shape until they are read
        target: NDArray[Any]
        if self.task == "classification":
            classes, target = labels = encode_labels(y)
            check_classes(labels)
        else:
            classes, target = None, to_numbers(y)
        n_rows = features.n_rows
        if len(target) != n_rows:
            raise ValueError(f"X has {n_rows:,} rows, but y has {len(target):,}")
        weights = None if sample_weight is None else check_weights(sample_weight, n_rows)
        return Prepared(features, self._table(features), target, classes, weights, name_of(y))

    def fit_rows(
        self, prepared: Prepared, rows: Rows | None = None, context: FitContext = _NO_CONTEXT
    ) -> Self:
        """Fits on some rows, which may repeat. The model knows the classes of all rows."""
        vars(self).update(self._learn(prepared, rows, context))
        self.columns_, self._named = prepared.features.columns, prepared.features.named
        self.target_name_ = prepared.target_name
        if prepared.classes is not None:
            self.classes_ = prepared.classes
        return self

    def predict_rows(
        self, prepared: Prepared, rows: Rows, n_threads: int | None = None
    ) -> NDArray[Any]:
        """Predictions in the form of `prepared.target`."""
        return self._predict_blocks(prepared.features.blocks, rows, n_threads)

    # TRANSITION: the old names, until their callers have moved.
    def _prepare(self, *arguments: Any) -> Prepared:
        return self.prepare(*arguments)

    def _fit_rows(self, prepared: Prepared, rows: Any = None, inner_splits: Any = None) -> Self:
        return self.fit_rows(prepared, rows, FitContext(inner_splits))

    def _predict_rows(self, prepared: Prepared, rows: Rows) -> NDArray[Any]:
        return self.predict_rows(prepared, rows)

    def _predict_proba_rows(self, prepared: Prepared, rows: Rows) -> NDArray[Any]:
        return self.predict_proba_rows(prepared, rows)

    def _check_parameters(self) -> None:
        self.check_parameters()

    @property
    def _task(self) -> str:
        return self.task

    # END TRANSITION

    def _conform(self, X: Any) -> Features:
        self._check_fitted()
        check_shape(X)
        return conform(X, self.columns_, self._named, type(self).__name__)

    def _blocks_of(self, X: Any) -> Blocks:
        columns = vars(self).get("columns_")
        if columns and (matrix := ready_matrix(X, columns)) is not None:
            return (matrix,)
        return self._conform(X).blocks

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise familiar(NotFittedError)(f"this {name} is not fitted yet: call fit first")

    def _features(self, X: Any) -> Features:
        return to_features(X)

    def _table(self, features: Features) -> LocalTable:
        return LocalTable(features.blocks, features.columns.n_levels)

    def _learn(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> dict[str, Any]:
        """The fitted attributes by name, less those that `fit_rows` takes from `prepared`."""
        raise NotImplementedError

    def _predict_blocks(
        self, blocks: Blocks, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        """Each row's class index, or its number. `n_threads` replaces `n_jobs`."""
        raise NotImplementedError


class Classifier(Model):
    task = "classification"

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        predicted = self._predict_blocks(self._blocks_of(X))
        return self.classes_.take(predicted)

    def predict_proba(self, X: Any) -> Floats:
        """For each row, each class's probability, in the order of `classes_`."""
        return self._proba_blocks(self._blocks_of(X))

    def predict_proba_rows(
        self, prepared: Prepared, rows: Rows, n_threads: int | None = None
    ) -> Floats:
        """`predict_proba` of some of the prepared rows."""
        return self._proba_blocks(prepared.features.blocks, rows, n_threads)

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows' weight that is predicted right."""
        predicted = self._predict_blocks(self._blocks_of(X))
        labels, codes = encode_labels(y)
        weights = _scoring_weights(len(predicted), len(codes), sample_weight)
        known = {label: code for code, label in enumerate(self.classes_.tolist())}
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y has labels such as {labels.tolist()[0]!r}, but the model's classes are "
                f"such as {next(iter(known))!r}"
            )
        actual = np.array([known.get(label, -1) for label in labels.tolist()]).take(codes)
        return float(np.average(actual == predicted, weights=weights))

    @property
    def n_classes_(self) -> int:
        self._check_fitted()
        return len(self.classes_)

    def _proba_blocks(
        self, blocks: Blocks, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        raise NotImplementedError


class Regressor(Model):
    task = "regression"

    def predict(self, X: Any) -> Floats:
        """Each row's number."""
        return self._predict_blocks(self._blocks_of(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². Where `y` is constant, it is 1 for a perfect fit and otherwise 0."""
        predicted, actual = self.predict(X), to_numbers(y)
        weights = _scoring_weights(len(predicted), len(actual), sample_weight)
        if weights is not None:
            predicted, actual, weights = (a[weights > 0] for a in (predicted, actual, weights))
        if actual.min() == actual.max():
            return float((predicted == actual).all())
        exponent = np.frexp(np.abs(actual).max())[1]  # an exact scaling keeps the squares in range
        with np.errstate(over="ignore"):  # an error beyond all range scores -inf
            actual, predicted = np.ldexp(actual, -exponent), np.ldexp(predicted, -exponent)
            mean = np.average(actual, weights=weights)
            spread = np.average((actual - mean) ** 2, weights=weights)
            return float(1 - np.average((actual - predicted) ** 2, weights=weights) / spread)


def _scoring_weights(n_rows: int, n_targets: int, sample_weight: Any) -> Floats | None:
    if n_rows != n_targets:
        raise ValueError(f"X has {n_rows:,} rows, but y has {n_targets:,}")
    if not n_rows:
        raise ValueError("X has no rows")
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, n_rows)
    return np.ldexp(weights, -np.frexp(weights.max())[1])
