"""The kinds of algorithm, each behind one call that fits on some rows and gives a `Predictor`."""

import copy
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from fasttree._types import Floats, Rows
from fasttree.harness.execution.adapted import Adapted, as_numbers
from fasttree.harness.execution.algorithms import has_class_named
from fasttree.harness.execution.encoding import Categories, Encoding
from fasttree.harness.execution.in_partitions import PartitionedPredictor, by_rows
from fasttree.harness.execution.inputs import (
    Form,
    needs_class_indexes,
    switch_on_categories,
)
from fasttree.harness.execution.predictors import (
    EstimatorPredictor,
    FunctionPredictor,
    NativePredictor,
    Predictor,
)
from fasttree.harness.execution.thresholds import tuned_costs
from fasttree.harness.tables import take_rows
from fasttree.models.base import Model, Prepared
from fasttree.models.protocol import FitContext
from fasttree.schema.costs import Costs
from fasttree.schema.features import Features
from fasttree.schema.target import Labels, Target
from fasttree.splits.inner_folds import SAMPLE_SHARE
from fasttree.tree.flat import Tree
from fasttree.tree.requests import LazyRequest
from fasttree.tree.tables import LocalTable


class Learner(Protocol):
    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        """None stands for all rows, and for the estimator's own number of threads."""


class NativeLearner:
    """One of our estimators. All splits share one prepared table, and none copies it."""

    def __init__(self, model: Any, X: Any, target: Target, context: FitContext) -> None:
        self._model, self._X, self._target = model, X, target
        self._context, self.is_forest = context, model.kind == "forest"
        self._prepared: Prepared | None = None
        self._preparing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeLearner, (self._model, self._X, self._target, self._context)

    @property
    def prepared(self) -> Prepared:
        with self._preparing:
            if self._prepared is None:
                values, classes = self._target.values, self._target.classes
                y = values if classes is None else Labels(classes, values)
                self._prepared = self._model.prepare(self._X, y, self._target.weights)
                self._prepared.target = replace(self._prepared.target, name=self._target.name)
            return self._prepared

    @contextmanager
    def threads(self, n_jobs: int | None, n_splits: int) -> Iterator[int]:
        """The threads of all splits together. The model's own `n_jobs` is the default."""
        table = self.prepared.table
        assert isinstance(table, LocalTable)
        n_jobs = getattr(self._model, "n_jobs", None) if n_jobs is None else n_jobs
        n_trees = n_splits * (self._model.n_estimators if self.is_forest else 1)
        n_threads = table.thread_count(n_jobs, table.n_rows * len(table.columns) * n_trees)
        table.training.binning_threads = n_threads  # the other splits wait while the first bins
        # A fit announces its trees only as it starts. Told of the others, with their samples and
        # the fit on all rows, the table keeps its buffers and can judge whether ranks will pay.
        if n_splits > 1:
            table.training.n_trees += math.ceil((n_splits + 1) * (1 + SAMPLE_SHARE))
        yield n_threads
        self._prepared = None  # or a comparison would hold the bins of all its trees at once

    def requests(self, train: Rows | None) -> Sequence[LazyRequest]:
        """For the trees that `fit` needs on these rows."""
        return self._model.plan_rows(self.prepared, train, self._context).requests

    def take_trees_from(self, grown: Iterator[Tree]) -> None:
        """The fits must then come in the order in which their `requests` were grown."""
        self._context = replace(self._context, grown=grown)

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        prepared, model = self.prepared, copy.copy(self._model)
        calibrates = self._context.calibrates or train is None  # that model goes to the user
        context = replace(
            self._context, n_threads=n_threads, calibrates=calibrates, profiles=train is None
        )
        model.fit_rows(prepared, train, context)
        if isinstance(prepared.table, LocalTable):
            return NativePredictor(model, prepared, n_threads)
        on_partition = partial(by_rows, prepared.target.without_rows())
        return PartitionedPredictor(model, prepared.table, on_partition)


@dataclass(frozen=True, eq=False)
class _ForeignLearner:
    """Gets copies of its rows, in the first of the `forms` that suits it."""

    algorithm: Any
    X: Any
    y: Any
    target: Target
    forms: list[Form]
    features: Features | None  # from which the forms are made

    def _training_data(
        self, train: Rows | None, form: Form
    ) -> tuple[Encoding | None, Any, Any, dict[str, Floats]]:
        rows = self.target.all_rows() if train is None else train
        weights = self.target.weights_of(rows)
        keywords = {} if weights is None else {"sample_weight": weights}
        if form is None or self.features is None:
            encoding, X_train = None, take_rows(self.X, rows)
            X_train = X_train if isinstance(self.algorithm, Model) else as_numbers(X_train)
        else:
            features = self.features.take(rows)
            encoding = form(features)
            X_train = encoding(features)
        return encoding, X_train, take_rows(self.y, rows), keywords


class FunctionLearner(_ForeignLearner):
    """The function's one call both fits and predicts."""

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        def fit_and_predict(X_test: Any) -> Any:
            encoding, X_train, y_train, keywords = self._training_data(train, self.forms[0])
            return self.algorithm(X_train, y_train, (encoding or as_numbers)(X_test), **keywords)

        return FunctionPredictor(fit_and_predict, partial(take_rows, self.X), self.target)


@dataclass(frozen=True, eq=False)
class EstimatorLearner(_ForeignLearner):
    context: FitContext
    threshold_metric: str | None  # for which it gets the best threshold

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        target, algorithm = self.target, self.algorithm
        decides_itself = isinstance(algorithm, Model) or has_class_named(algorithm, "Threshold")
        if decides_itself or not hasattr(algorithm, "predict_proba"):
            return self._fit(train, None)
        if self.threshold_metric is None:
            return self._fit(train, target.costs)
        rows, plain = target.all_rows() if train is None else train, partial(self._fit, costs=None)
        return self._fit(
            train, tuned_costs(plain, rows, target, self.context, self.threshold_metric)
        )

    def _fit(self, train: Rows | None, costs: Costs | None) -> Predictor:
        """Not all that an estimator takes is declared, so one that refuses a form gets the next."""
        refusals = []
        for form in self.forms:
            try:
                model = self._fitted(train, form, costs)
                return EstimatorPredictor(model, partial(take_rows, self.X), self.target, train)
            except (TypeError, ValueError) as error:
                refusals.append(error)
        raise refusals[0]

    def _fitted(self, train: Rows | None, form: Form, costs: Costs | None) -> Any:
        # A clone forgets an earlier fit, which may have seen the test rows.
        clone = getattr(self.algorithm, "__sklearn_clone__", None)
        model = clone() if clone else copy.deepcopy(self.algorithm)
        if isinstance(model, Model):
            model._forget_fit()
        encoding, X_train, y_train, keywords = self._training_data(train, form)
        if isinstance(encoding, Categories):
            switch_on_categories(model, encoding.columns)
        target = self.target
        values = target.values if train is None else target.values[train]
        seen = values[:0] if target.classes is None else np.unique(values)
        has_indexes = target.classes is not None and needs_class_indexes(model)
        model.fit(X_train, seen.searchsorted(values) if has_indexes else y_train, **keywords)
        if encoding is None and costs is None and not has_indexes:
            return model
        trained = replace(target, values=seen, weights=None, costs=costs)
        return Adapted(model, encoding, trained, has_indexes)


@dataclass(frozen=True)
class AlreadyFitted:
    """A model that `score` tests as it is."""

    predictor: Predictor

    def fit(self, train: Rows | None, n_threads: int | None) -> Predictor:
        return self.predictor
