"""The kinds of algorithm, each behind one call that fits on some rows and gives a `Predictor`."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from fasttree.data.targets import Labels, name_of
from fasttree.harness.execution.algorithms import is_estimator, is_native
from fasttree.harness.execution.predictors import (
    EstimatorPredictor,
    FunctionPredictor,
    NativePredictor,
    Predictor,
    rows_for,
)
from fasttree.harness.metrics.scorers import require_weights
from fasttree.harness.tables import take_rows
from fasttree.harness.target import Floats, Rows, Target
from fasttree.models.base import Prepared
from fasttree.models.protocol import FitContext
from fasttree.tree.threads import thread_count


class Learner(Protocol):
    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        """None stands for all rows, and for the estimator's own number of threads."""


def make_learner(
    name: str, algorithm: Any, X: Any, y: Any, target: Target, context: FitContext
) -> Learner:
    if is_native(algorithm) and algorithm.task == target.task:
        return NativeLearner(algorithm, X, target, context, name_of(y))
    if target.weights is not None:
        require_weights(getattr(algorithm, "fit", algorithm), name)
    return (EstimatorLearner if is_estimator(algorithm) else FunctionLearner)(
        algorithm, X, y, target
    )


class NativeLearner:
    """One of our estimators. All splits share one prepared table, and none copies it."""

    def __init__(
        self, model: Any, X: Any, target: Target, context: FitContext, target_name: str | None
    ) -> None:
        self._model, self._X, self._target = model, X, target
        self._context, self._target_name = context, target_name
        self._prepared: Prepared | None = None
        self._preparing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeLearner, (self._model, self._X, self._target, self._context, self._target_name)

    @property
    def prepared(self) -> Prepared:
        with self._preparing:
            if self._prepared is None:
                values, classes = self._target.values, self._target.classes
                y = values if classes is None else Labels(classes, values)
                self._prepared = self._model.prepare(self._X, y, self._target.weights)
                self._prepared.target_name = self._target_name
            return self._prepared

    @contextmanager
    def threads(self, n_jobs: int | None, n_splits: int) -> Iterator[int]:
        """The threads of all splits together. The model's own `n_jobs` is the default."""
        table = self.prepared.table
        n_jobs = getattr(self._model, "n_jobs", None) if n_jobs is None else n_jobs
        n_trees = n_splits * getattr(self._model, "n_estimators", 1)
        n_threads = thread_count(n_jobs, table.n_rows * table.n_columns * n_trees)
        table.binning_threads = n_threads  # the other splits wait while the first one bins
        yield n_threads
        self._prepared = None  # or a comparison would hold the bins of all its trees at once

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        prepared, model = self.prepared, copy.copy(self._model)
        model.fit_rows(prepared, train, replace(self._context, n_threads=n_threads))
        return NativePredictor(model, prepared, n_threads)


class _ForeignLearner:
    """Gets copies of its rows, in the kind of table that the user gave."""

    def __init__(self, algorithm: Any, X: Any, y: Any, target: Target) -> None:
        self._algorithm, self._X, self._y, self._target = algorithm, X, y, target

    def _training_data(self, train: Rows | None) -> tuple[Any, Any, dict[str, Floats]]:
        rows = self._target.all_rows() if train is None else train
        weights = self._target.weights_of(rows)
        keywords = {} if weights is None else {"sample_weight": weights}
        return rows_for(self._algorithm, self._X, rows), take_rows(self._y, rows), keywords


class FunctionLearner(_ForeignLearner):
    """The function's one call both fits and predicts."""

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        def fit_and_predict(X_test: Any) -> Any:
            X_train, y_train, keywords = self._training_data(train)
            return self._algorithm(X_train, y_train, X_test, **keywords)

        return FunctionPredictor(fit_and_predict, self._X, self._target)


class EstimatorLearner(_ForeignLearner):
    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        # A clone forgets an earlier fit, which may have seen the test rows.
        clone = getattr(self._algorithm, "__sklearn_clone__", None)
        model = clone() if clone else copy.deepcopy(self._algorithm)
        X_train, y_train, keywords = self._training_data(train)
        model.fit(X_train, y_train, **keywords)
        return EstimatorPredictor(model, self._X, self._target, train)


class AlreadyFitted:
    """A model that `score` tests as it is."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        return self._predictor
