"""A fitted model that answers for rows in partitions, on the workers that hold them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import positions, repeated
from fasttree._types import Floats, Rows
from fasttree.harness.execution.predictors import EstimatorPredictor, NativePredictor, Predictor
from fasttree.models.base import Prepared
from fasttree.schema.features import Features
from fasttree.schema.target import Target
from fasttree.tree.tables import LocalTable, OpenTable

OnPartition = Callable[[Any, Any], Predictor]  # from a model and one partition's `LocalTable`


class Selection(NamedTuple):
    rows: Rows
    swap: tuple[int, Floats] | None = None  # a column, and the cells that its rows get in turn


class PartitionedPredictor(Predictor):
    def __init__(self, model: Any, table: OpenTable, on_partition: OnPartition) -> None:
        self.model, self._table, self._on_partition = model, table, on_partition

    def select(self, rows: Rows) -> Selection:
        return Selection(rows)

    def shuffled(self, rows: Rows, donors: Rows) -> Iterator[Selection | None]:
        donated, used = self._table.take(donors), set(self.model._used_columns())
        for index in range(len(donated.columns)):
            yield Selection(rows, (index, donated.column(index))) if index in used else None

    def predict(self, selection: Selection) -> NDArray[Any]:
        return self._ask("predict", selection)

    def predict_proba(self, selection: Selection) -> Floats:
        return self._ask("predict_proba", selection)

    def predict_interval(self, selection: Selection, coverage: float) -> Floats:
        return self._ask("predict_interval", selection, coverage)

    def chosen(self) -> dict[str, Any] | None:
        return self._on_partition(self.model, None).chosen()

    def _ask(self, method: str, selection: Selection, *arguments: Any) -> NDArray[Any]:
        rows, swap = selection
        answer = partial(_answer, partial(self._on_partition, self.model), method, arguments, swap)
        if self.model.kind == "zero_rule":  # all rows get one answer
            return repeated(self._table.map(answer, np.zeros(1, np.intp))[0, ...], rows)
        turns = [] if swap is None else [positions(rows) % len(swap[1])]
        return self._table.map(answer, rows, *turns)


def by_rows(target: Target, model: Any, table: LocalTable) -> Predictor:
    """For a model that was fitted on the same table."""
    return NativePredictor(model, Prepared(table, target, 0), 1)


def by_public_methods(target: Target, model: Any, table: LocalTable) -> Predictor:
    """For any other, which is asked about whole partitions."""
    return EstimatorPredictor(model, lambda rows: table.features, target)


def _answer(
    on_partition: Callable[[LocalTable], Predictor],
    method: str,
    arguments: tuple[Any, ...],
    swap: tuple[int, Floats] | None,
    table: LocalTable,
    rows: Rows,
    turns: Rows | None = None,
) -> NDArray[Any]:
    if swap:
        (index, donated), blocks = swap, list(table.features.blocks)  # each holds one column
        blocks[index] = np.zeros((table.n_rows, 1))
        blocks[index][rows, 0] = donated[turns]
        table = LocalTable(Features(table.columns, blocks, table.named))
    predictor = on_partition(table)
    return getattr(predictor, method)(predictor.select(rows), *arguments)
