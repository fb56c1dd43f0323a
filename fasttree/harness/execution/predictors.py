"""Fitted algorithms, each giving its predictions in the target's form: class indexes or numbers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fasttree.data.vectors import as_array
from fasttree.harness.execution.algorithms import gets_codes
from fasttree.harness.execution.shuffling import with_each_column_shuffled
from fasttree.harness.metrics.constants import Constant
from fasttree.harness.metrics.formulas import Answers
from fasttree.harness.tables import count_rows, take_rows
from fasttree.harness.target import Floats, Rows, Target
from fasttree.models.base import Prepared
from fasttree.models.zero_rule import ZeroRule
from fasttree.partitioned import is_partitioned


class Predictor:
    """`select` and `shuffled` give test rows, in whatever form the two predictions take them."""

    model: Any = None

    def select(self, rows: Rows) -> Any:
        raise NotImplementedError

    def shuffled(self, rows: Rows, rng: Generator) -> Iterator[Any]:
        """The rows with each column shuffled in turn."""
        return with_each_column_shuffled(self.select(rows), rng)

    def predict(self, selection: Any) -> NDArray[Any]:
        raise NotImplementedError

    def predict_proba(self, selection: Any) -> Floats | None:
        return None

    def chosen(self) -> dict[str, Any] | None:
        """What self-tuning chose."""
        return None


def rows_for(algorithm: Any, X: Any, rows: Rows) -> Any:
    table = take_rows(X, rows)
    return np.asarray(table, float) if gets_codes(algorithm, table) else table


class NativePredictor(Predictor):
    def __init__(self, model: Any, prepared: Prepared, n_threads: int | None) -> None:
        self.model, self._prepared, self._n_threads = model, prepared, n_threads

    def select(self, rows: Rows) -> tuple[Prepared, Rows]:
        return self._prepared, rows

    def shuffled(self, rows: Rows, rng: Generator) -> Iterator[tuple[Prepared, Rows]]:
        positions = np.arange(len(rows))
        for features in with_each_column_shuffled(self._prepared.features.take(rows), rng):
            yield replace(self._prepared, features=features), positions

    def predict(self, selection: tuple[Prepared, Rows]) -> NDArray[Any]:
        predicted = self.model.predict_rows(*selection, self._n_threads)
        return predicted.astype(self._prepared.target.dtype)

    def predict_proba(self, selection: tuple[Prepared, Rows]) -> Floats:
        prepared, rows = selection
        if isinstance(self.model, ZeroRule):  # all its rows share one line
            line = self.model.predict_proba_rows(prepared, rows[:1], 1)  # type: ignore[attr-defined]
            return np.broadcast_to(line, (len(rows), line.shape[1]))
        return self.model.predict_proba_rows(prepared, rows, self._n_threads)

    def chosen(self) -> dict[str, Any] | None:
        if getattr(self.model, "prune", None) != "auto":
            return None
        settings = self.model.settings_
        chosen = {
            "metric": settings.prune_metric,
            "n_leaves": int(self.model.get_n_leaves()),
            "shrinkage": settings.shrinkage,
            "n_inner_folds": settings.n_inner_folds,
        }
        has_levels = bool(self.model.columns_.levels)
        return chosen | ({"min_level_rows": settings.min_level_rows} if has_levels else {})


class FunctionPredictor(Predictor):
    def __init__(self, function: Callable[[Any], Any], X: Any, target: Target) -> None:
        self._function, self._X, self._target = function, X, target

    def select(self, rows: Rows) -> Any:
        return rows_for(self._function, self._X, rows)

    def predict(self, selection: Any) -> NDArray[Any]:
        n_rows = count_rows(selection)
        return _encode(self._function(selection), n_rows, self._target)


class EstimatorPredictor(Predictor):
    """Any model, through its public methods. `train` is None where the rows are all or unknown."""

    def __init__(self, model: Any, X: Any, target: Target, train: Rows | None = None) -> None:
        self.model, self._X, self._target, self._train = model, X, target, train

    def select(self, rows: Rows) -> Any:
        # A partitioned table comes here only from `score`, which tests all of it.
        return self._X if is_partitioned(self._X) else rows_for(self.model, self._X, rows)

    def predict(self, selection: Any) -> NDArray[Any]:
        n_rows = count_rows(selection)
        return _encode(self.model.predict(selection), n_rows, self._target)

    def predict_proba(self, selection: Any) -> Floats:
        """A column for every class, including those that the training rows lacked."""
        target, n_rows = self._target, count_rows(selection)
        given = np.asarray(self.model.predict_proba(selection), float)
        if hasattr(self.model, "classes_"):
            codes = target.codes_of(self.model.classes_)
        elif given.shape[1:] == (len(target.labels),) or self._train is None:
            codes = np.arange(len(target.labels))
        else:
            codes = np.unique(target.values[self._train])
        if given.shape != (n_rows, len(codes)):
            raise ValueError(f"predict_proba has shape {given.shape}, not {(n_rows, len(codes))}")
        if not np.isfinite(given).all():
            raise ValueError("predict_proba holds NaN or an infinity")
        probabilities = np.zeros((n_rows, len(target.labels)))
        probabilities[:, codes] = given
        return probabilities


class ConstantPredictor(Predictor):
    def __init__(self, constant: Constant, target: Target) -> None:
        self._constant, self._target = constant, target

    def select(self, rows: Rows) -> Answers:
        return self._constant.instead_of(Answers.about(self._target, rows, rows, None))

    def predict(self, selection: Answers) -> NDArray[Any]:
        return selection.predicted

    def predict_proba(self, selection: Answers) -> Floats | None:
        return selection.probabilities


def _encode(predicted: Any, n_rows: int, target: Target) -> NDArray[Any]:
    given = (as_array if isinstance(predicted, list | tuple) else np.asanyarray)(predicted)
    if not given.ndim:
        raise ValueError(f"it gave {predicted!r:.40}, not a prediction for each test row")
    if given.shape not in ((n_rows,), (n_rows, 1)):
        size = " x ".join(f"{length:,}" for length in given.shape)
        raise ValueError(f"it gave {size} predictions for {n_rows:,} test rows")
    try:
        return target.encode(given.ravel())
    except ValueError as error:
        raise ValueError(f"its predictions do not suit {target.task}: {error}") from None
