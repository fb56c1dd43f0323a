"""Another library's fitted estimator, with what the harness did around it."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.harness.execution.encoding import Encoding
from fasttree.harness.tables import count_rows
from fasttree.schema.features import Features
from fasttree.schema.target import Target


class Adapted:
    """A fitted `estimator` that takes the table as you gave it, and decides by the costs.

    Attributes that it lacks, such as `coef_`, are those of `estimator`.
    """

    def __init__(
        self, estimator: Any, encoding: Encoding | None, trained: Target, has_indexes: bool
    ) -> None:
        """`trained` has each class of the training rows once, which `has_indexes` numbers anew."""
        self.estimator, self._encoding = estimator, encoding
        self._trained, self._has_indexes = trained, has_indexes
        if trained.classes is not None:
            self.classes_ = trained.classes
            self.positive_ = None if trained.positive is None else trained.labels[trained.positive]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("estimator", "fit"):
            raise AttributeError(name)
        found = getattr(self.estimator, name)
        if name == "predict_proba":  # here, so that it exists only where the estimator's does
            return self._probabilities
        if name in ("decision_function", "apply", "transform"):
            return lambda X: found(self._input(X))
        if callable(found):  # it would be given the table unconverted
            raise AttributeError(f"{name} is a method of this model's .estimator")
        return found

    def __repr__(self) -> str:
        return f"Adapted({self.estimator!r})"

    def predict(self, X: Any) -> Any:
        trained = self._trained
        if trained.costs is not None:
            with suppress(AttributeError, NotImplementedError):  # it has no probabilities
                return trained.decode(trained.costs.cheapest(self.predict_proba(X)))
        predicted = self.estimator.predict(self._input(X))
        return trained.decode(trained.values[predicted]) if self._has_indexes else predicted

    def _probabilities(self, X: Any) -> Floats:
        table, trained = self._input(X), self._trained
        labels = getattr(self.estimator, "classes_", None)
        labels = trained.decode(trained.values) if self._has_indexes else labels
        given = self.estimator.predict_proba(table)
        return of_all_classes(given, count_rows(table), labels, trained, trained.values)

    def _input(self, X: Any) -> Any:
        return as_numbers(X) if self._encoding is None else self._encoding(X)


def as_numbers(X: Any) -> Any:
    """Other libraries do not know the `X` of `read_table`, so they get the numbers inside it."""
    return np.asarray(X, float) if isinstance(X, Features) else X


def of_all_classes(
    given: Any, n_rows: int, labels: Any, target: Target, trained: NDArray[Any] | None
) -> Floats:
    """Probabilities with a column for every class, including those that the training rows lacked.

    `labels` name the columns given. Without them, those are all classes or the `trained` ones.
    """
    given = np.asarray(given, float)
    if labels is not None:
        codes = target.codes_of(labels)
    elif given.shape[1:] == (len(target.labels),) or trained is None:
        codes = np.arange(len(target.labels))
    else:
        codes = np.unique(trained)
    if given.shape != (n_rows, len(codes)):
        raise ValueError(f"predict_proba has shape {given.shape}, not {(n_rows, len(codes))}")
    if not np.isfinite(given).all():
        raise ValueError("predict_proba holds NaN or an infinity")
    probabilities = np.zeros((n_rows, len(target.labels)))
    probabilities[:, codes] = given
    return probabilities
