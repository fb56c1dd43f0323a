"""The kinds of algorithm, each behind one call that fits on some rows and predicts others."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree.data.features import Features
from fasttree.data.targets import Labels
from fasttree.data.vectors import as_array
from fasttree.harness.metrics.scorers import require_weights
from fasttree.harness.tables import take_rows
from fasttree.harness.target import Floats, Rows, Target
from fasttree.models.base import Model, Prepared
from fasttree.models.tuning import InnerSplits
from fasttree.tree.threads import thread_count

Predictions = tuple[NDArray[Any], Floats | None]  # in the target's form; with probabilities
Predictor = Callable[[Rows], Predictions]


class Learner(Protocol):
    def fit(self, train: Rows, n_threads: int) -> Predictor: ...


def make_learner(
    name: str,
    algorithm: Any,
    X: Any,
    y: Any,
    target: Target,
    inner_splits: InnerSplits | None,
    needs_proba: str | None,
) -> Learner:
    """`needs_proba` names a metric that asks for probabilities, if there is one."""
    if needs_proba and not hasattr(algorithm, "predict_proba"):
        raise ValueError(f"{needs_proba} needs probabilities, but {name} has no predict_proba")
    if _is_native(algorithm) and algorithm._task == target.task:
        return NativeLearner(algorithm, X, target, inner_splits, bool(needs_proba))
    if target.weights is not None:
        require_weights(getattr(algorithm, "fit", algorithm), name)
    if _is_estimator(algorithm):
        return EstimatorLearner(algorithm, X, y, target, bool(needs_proba))
    return FunctionLearner(algorithm, X, y, target)


def check_algorithm(name: str, algorithm: Any) -> None:
    if isinstance(algorithm, type):
        raise TypeError(f"{name} is a class; give an instance, such as {algorithm.__name__}()")
    if not (_is_estimator(algorithm) or callable(algorithm)):
        raise TypeError(
            f"{name} is not an algorithm: it needs fit and predict, or to be a function "
            "(X_train, y_train, X_test) -> predictions"
        )
    if _is_native(algorithm):
        try:
            algorithm._check_parameters()  # now, and not once the others have had their turn
        except (TypeError, ValueError) as error:
            error.add_note(f"These are the settings of {name}.")
            raise


def task_of(algorithm: Any) -> str | None:
    """The task that an estimator says it is for."""
    if isinstance(algorithm, Model):
        return algorithm._task
    try:
        kind = algorithm.__sklearn_tags__().estimator_type
    except AttributeError:
        kind = getattr(algorithm, "_estimator_type", None)
    return {"classifier": "classification", "regressor": "regression"}.get(kind)


def _is_estimator(algorithm: Any) -> bool:
    return hasattr(algorithm, "fit") and hasattr(algorithm, "predict")


def _is_native(algorithm: Any) -> bool:
    """A subclass's own `fit` or `predict` must be called, so it cannot go through the hook."""
    methods = [getattr(algorithm, name, None) for name in ("fit", "predict", "predict_proba")]
    return isinstance(algorithm, Model) and all(
        method.__module__.startswith("fasttree.") for method in methods if method
    )


class NativeLearner:
    """One of our estimators. All splits share one prepared table, and none copies it."""

    def __init__(
        self, model: Any, X: Any, target: Target, inner_splits: InnerSplits | None, proba: bool
    ) -> None:
        self._model, self._X, self._target = model, X, target
        self._inner_splits, self._proba = inner_splits, proba
        self._prepared: Prepared | None = None
        self._preparing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeLearner, (self._model, self._X, self._target, self._inner_splits, self._proba)

    @property
    def prepared(self) -> Prepared:
        with self._preparing:
            if self._prepared is None:
                target = self._target
                y = (
                    target.values
                    if target.classes is None
                    else Labels(target.classes, target.values)
                )
                self._prepared = self._model._prepare(self._X, y, target.weights)
            return self._prepared

    @contextmanager
    def threads(self, n_jobs: int | None, n_splits: int) -> Iterator[int]:
        """The threads of all splits together. The model's own `n_jobs` is the default."""
        table = self.prepared.table
        n_jobs = getattr(self._model, "n_jobs", None) if n_jobs is None else n_jobs
        n_threads = thread_count(n_jobs, table.n_rows * table.n_columns * n_splits)
        table.binning_threads = n_threads  # the other splits wait while the first one bins
        yield n_threads
        self._prepared = None  # or a comparison would hold the bins of all its trees at once

    def fit(self, train: Rows, n_threads: int) -> Predictor:
        prepared, model = self.prepared, copy.copy(self._model)
        if hasattr(model, "n_jobs"):
            model.n_jobs = n_threads
        model._fit_rows(prepared, train, self._inner_splits)

        def predict(test: Rows) -> Predictions:
            predicted = model._predict_rows(prepared, test).astype(prepared.target.dtype)
            return predicted, model._predict_proba_rows(prepared, test) if self._proba else None

        return predict


class _ForeignLearner:
    """Gets copies of its rows, in the kind of table that the user gave."""

    def __init__(self, algorithm: Any, X: Any, y: Any, target: Target) -> None:
        self._algorithm, self._X, self._y, self._target = algorithm, X, y, target

    def _rows(self, rows: Rows) -> Any:
        table = take_rows(self._X, rows)
        return np.asarray(table, float) if gets_codes(self._algorithm, table) else table

    def _weights(self, train: Rows) -> dict[str, Floats]:
        weights = self._target.weights_of(train)
        return {} if weights is None else {"sample_weight": weights}

    def _encode(self, predicted: Any, test: Rows) -> NDArray[Any]:
        given = (as_array if isinstance(predicted, list | tuple) else np.asanyarray)(predicted)
        if not given.ndim:
            raise ValueError(f"it gave {predicted!r:.40}, not a prediction for each test row")
        if given.shape not in ((len(test),), (len(test), 1)):
            size = " x ".join(f"{length:,}" for length in given.shape)
            raise ValueError(f"it gave {size} predictions for {len(test):,} test rows")
        try:
            return self._target.encode(given.ravel())
        except ValueError as error:
            raise ValueError(f"its predictions do not suit {self._target.task}: {error}") from None


def gets_codes(algorithm: Any, X: Any) -> bool:
    """Other libraries do not know the `X` of `read_table`, so they get the numbers inside it."""
    return isinstance(X, Features) and not isinstance(algorithm, Model)


class FunctionLearner(_ForeignLearner):
    """The function's one call both fits and predicts."""

    def fit(self, train: Rows, n_threads: int) -> Predictor:
        def predict(test: Rows) -> Predictions:
            given = self._rows(train), take_rows(self._y, train), self._rows(test)
            return self._encode(self._algorithm(*given, **self._weights(train)), test), None

        return predict


class EstimatorLearner(_ForeignLearner):
    def __init__(self, estimator: Any, X: Any, y: Any, target: Target, proba: bool) -> None:
        super().__init__(estimator, X, y, target)
        self._proba = proba

    def fit(self, train: Rows, n_threads: int) -> Predictor:
        # A clone forgets an earlier fit, which may have seen the test rows.
        is_clonable = hasattr(self._algorithm, "__sklearn_clone__")
        model = (
            self._algorithm.__sklearn_clone__() if is_clonable else copy.deepcopy(self._algorithm)
        )
        model.fit(self._rows(train), take_rows(self._y, train), **self._weights(train))

        def predict(test: Rows) -> Predictions:
            predicted = self._encode(model.predict(self._rows(test)), test)
            return predicted, self._probabilities(model, train, test) if self._proba else None

        return predict

    def _probabilities(self, model: Any, train: Rows, test: Rows) -> Floats:
        """A column for every class, including those that the training rows lacked."""
        target = self._target
        given = np.asarray(model.predict_proba(self._rows(test)), float)
        if hasattr(model, "classes_"):
            codes = target.codes_of(model.classes_)
        elif given.shape[1:] == (len(target.labels),):
            codes = np.arange(len(target.labels))
        else:
            codes = np.unique(target.values[train])
        if given.shape != (len(test), len(codes)):
            raise ValueError(
                f"predict_proba has shape {given.shape}, not {(len(test), len(codes))}"
            )
        if not np.isfinite(given).all():
            raise ValueError("predict_proba holds NaN or an infinity")
        probabilities = np.zeros((len(test), len(target.labels)))
        probabilities[:, codes] = given
        return probabilities
