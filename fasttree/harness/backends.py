"""What the harness does one way with rows in memory, and another with rows in partitions."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from fasttree._arrays import is_on_workers
from fasttree._types import Rows
from fasttree.harness.execution.algorithms import is_native
from fasttree.harness.execution.in_partitions import PartitionedPredictor, by_public_methods
from fasttree.harness.execution.inputs import form_of_fitted
from fasttree.harness.execution.parallel import run_in_memory, run_on_partitions
from fasttree.harness.execution.predictors import EstimatorPredictor, Predictor
from fasttree.harness.free_memory import free_memory
from fasttree.harness.tables import take_rows
from fasttree.partitioned import PartitionedTable
from fasttree.partitioned.cells import TypedColumns
from fasttree.partitioned.room import ROW_BYTES, check_room, driver_room
from fasttree.schema.capacity import check_shape
from fasttree.schema.columns import unnamed_columns
from fasttree.schema.containers import is_sparse
from fasttree.schema.features import Features, to_features
from fasttree.schema.target import Target


class InMemory:
    few_classes = 4  # the probabilities of so few are small beside the table, and always kept
    run = staticmethod(run_in_memory)
    test_rows = staticmethod(take_rows)

    def free_memory(self) -> int | None:
        return free_memory()

    def predictor(self, model: Any, X: Any, target: Target) -> Predictor:
        """Of a model that is fitted already."""
        take = partial(take_rows, X)
        return EstimatorPredictor(model, take, target, convert=form_of_fitted(model, X))

    def forests_held(self, n_splits: int) -> int:
        """At once, of one algorithm."""
        return 1

    def check_answers(self, target: Target, n_numbers: int) -> None:
        """Refuses so many predictions and probabilities, if they would break a limit."""

    def settle(self, comparison: Any) -> None:
        """Its figures are worked out when they are asked for."""

    def typed_columns(self, algorithms: Iterable[Any], X: Any) -> TypedColumns | None:
        """None if `X` is no table: a list of documents, say."""
        if is_sparse(X) and not any(map(is_native, algorithms)):
            return None  # too large, made dense
        try:
            check_shape(X)
            return to_features(X)
        except (TypeError, ValueError):
            return None

    def table_for_zero_rule(self, X: Any, n_rows: int) -> TypedColumns:
        """It reads no column."""
        return Features(unnamed_columns(1), [np.broadcast_to(np.uint8(0), (n_rows, 1))])


class InPartitions:
    few_classes = 0  # the driver may hold the probabilities, though not the table
    run = staticmethod(run_on_partitions)

    def free_memory(self) -> int | None:
        return min(filter(None, [free_memory(), driver_room()]), default=None)

    def predictor(self, model: Any, X: PartitionedTable, target: Target) -> Predictor:
        return PartitionedPredictor(model, X, partial(by_public_methods, target.without_rows()))

    def forests_held(self, n_splits: int) -> int:
        """The scheduler keeps each, to predict classes and probabilities again if a worker dies."""
        return 1 + 2 * n_splits

    def check_answers(self, target: Target, n_numbers: int) -> None:
        if not is_on_workers(target.values):  # each is joined with the other splits' too
            need = f"keeping {n_numbers:,} held-out predictions and probabilities takes"
            check_room(len(target.values) * ROW_BYTES / 2 + 16 * n_numbers, need)

    def settle(self, comparison: Any) -> None:
        """Works out all that it shows, since it may outlive the cluster."""
        subtrees = filter(None, (each.subtree for each in comparison.values()))
        for result in comparison, *comparison.values(), *subtrees:
            result.to_dict(), result.report()

    def test_rows(self, X: PartitionedTable, rows: Rows) -> PartitionedTable:
        """A test set is tested whole."""
        return X

    def typed_columns(self, algorithms: Iterable[Any], X: PartitionedTable) -> PartitionedTable:
        return X

    def table_for_zero_rule(self, X: PartitionedTable, n_rows: int) -> PartitionedTable:
        """Its sums come from the trees' passes, so that the driver needs no index of the rows."""
        return X
