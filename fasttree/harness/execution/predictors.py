"""Fitted algorithms, each giving its predictions in the target's form: class indexes or numbers."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.harness.execution.adapted import Adapted, as_numbers, of_all_classes
from fasttree.harness.execution.shuffling import with_each_column_from
from fasttree.harness.statistics.best_constant import ConstantAnswer
from fasttree.harness.tables import count_rows
from fasttree.metrics.formulas import Answers
from fasttree.models.base import Model, Prepared
from fasttree.models.trees import DecisionTree
from fasttree.schema.target import Target
from fasttree.schema.vectors import as_array

TakeRows = Callable[[Rows], Any]


class Predictor:
    """`select` and `shuffled` give test rows, in whatever form the two predictions take them."""

    model: Any = None

    def select(self, rows: Rows) -> Any:
        raise NotImplementedError

    def shuffled(self, rows: Rows, donors: Rows) -> Iterator[Any]:
        """The rows with each column in turn taken from the rows `donors`, which may take turns.

        None may stand for a column that the model never reads.
        """
        return with_each_column_from(self.select(rows), self.select(np.resize(donors, len(rows))))

    def predict(self, selection: Any) -> NDArray[Any]:
        raise NotImplementedError

    def predict_proba(self, selection: Any) -> Floats | None:
        return None

    def predict_interval(self, selection: Any, coverage: float) -> Floats:
        """Only our own regression trees and forests are asked."""
        raise NotImplementedError

    def chosen(self) -> dict[str, Any] | None:
        """What self-tuning chose."""
        return None

    def subtree(self, max_leaves: int) -> Self | None:
        """None unless the model is a single tree of ours; itself if that is small enough."""
        if not isinstance(self.model, DecisionTree):
            return None
        if self.model.get_n_leaves() <= max_leaves:
            return self
        cut = copy.copy(self)
        cut.model = self.model.subtree(max_leaves)
        return cut


class NativePredictor(Predictor):
    def __init__(self, model: Any, prepared: Prepared, n_threads: int | None) -> None:
        self.model, self._prepared, self._n_threads = model, prepared, n_threads

    def select(self, rows: Rows) -> tuple[Prepared, Rows]:
        return self._prepared, rows

    def shuffled(self, rows: Rows, donors: Rows) -> Iterator[tuple[Prepared, Rows] | None]:
        positions, table = np.arange(len(rows)), self._prepared.table.features
        used = set(self.model._used_columns())
        changed = with_each_column_from(table.take(rows), table.take(np.resize(donors, len(rows))))
        for index, features in enumerate(changed):
            if index in used:
                yield replace(self._prepared, table=self.model._table_class(features)), positions
            else:
                yield None

    def predict(self, selection: tuple[Prepared, Rows]) -> NDArray[Any]:
        predicted = self.model.predict_rows(*selection, self._n_threads)
        return predicted.astype(self._prepared.target.values.dtype)

    def predict_proba(self, selection: tuple[Prepared, Rows]) -> Floats:
        prepared, rows = selection
        if self.model.kind == "zero_rule":  # all its rows share one line
            line = self.model.predict_proba_rows(prepared, rows[:1], 1)
            return np.broadcast_to(line, (len(rows), line.shape[1]))
        return self.model.predict_proba_rows(prepared, rows, self._n_threads)

    def predict_interval(self, selection: tuple[Prepared, Rows], coverage: float) -> Floats:
        return self.model.predict_interval_rows(*selection, coverage, self._n_threads)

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
    def __init__(self, function: Callable[[Any], Any], take: TakeRows, target: Target) -> None:
        self.function, self._take, self._target = function, take, target

    def select(self, rows: Rows) -> Any:
        return self._take(rows)

    def predict(self, selection: Any) -> NDArray[Any]:
        n_rows = count_rows(selection)
        return _encode(self.function(selection), n_rows, self._target)


class EstimatorPredictor(Predictor):
    """Any model, through its public methods. `train` is None where the rows are all or unknown."""

    def __init__(
        self,
        model: Any,
        take: TakeRows,
        target: Target,
        train: Rows | None = None,
        convert: Callable[[Any], Any] = as_numbers,
    ) -> None:
        self.model, self._take, self._target, self._train = model, take, target, train
        self._convert = None if isinstance(model, Model | Adapted) else convert

    def select(self, rows: Rows) -> Any:
        return self._take(rows)

    def predict(self, selection: Any) -> NDArray[Any]:
        n_rows = count_rows(selection)
        return _encode(self.model.predict(self._input(selection)), n_rows, self._target)

    def predict_proba(self, selection: Any) -> Floats:
        target, n_rows = self._target, count_rows(selection)
        given = self.model.predict_proba(self._input(selection))
        trained = None if self._train is None else target.values[self._train]
        return of_all_classes(given, n_rows, getattr(self.model, "classes_", None), target, trained)

    def predict_interval(self, selection: Any, coverage: float) -> Floats:
        return self.model.predict_interval(selection, coverage)

    def _input(self, selection: Any) -> Any:
        return selection if self._convert is None else self._convert(selection)


class ConstantPredictor(Predictor):
    def __init__(self, constant: ConstantAnswer, target: Target) -> None:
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
