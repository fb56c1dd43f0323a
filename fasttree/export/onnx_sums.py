"""Weighted sums in ONNX. The terms are added one by one: `MatMul` would choose its own order."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.export.onnx_builder import Graph
from fasttree.export.sums import Sum

_UNHELD = -np.inf, np.inf


def sum_columns(graph: Graph, matrix: str, sums: Sequence[Sum]) -> str:
    """A matrix with a column for each sum."""
    table = _TermTable(graph, matrix, sums)
    products = (
        graph.add(
            "Mul",
            graph.add("Gather", table.operands, graph.constant(places, np.int64), axis=1),
            graph.constant(weights, np.float64),
        )
        for places, weights in zip(table.places.T, table.weights.T, strict=True)
    )
    return reduce(partial(graph.add, "Add"), products)


def formula_values(graph: Graph, matrix: str, formulas: Sequence[Sum], chosen: str) -> str:
    """For each row, the value of the formula whose index the vector `chosen` has."""

    def own(by_formula: Any, dtype: type = np.float64) -> str:
        return graph.add("Gather", graph.constant(by_formula, dtype), chosen)

    def held(value: str, ends: NDArray[np.float64]) -> str:
        return graph.add("Min", graph.add("Max", value, own(ends[..., 0])), own(ends[..., 1]))

    table = _TermTable(graph, matrix, formulas)
    values = graph.add("GatherElements", table.operands, own(table.places, np.int64), axis=1)
    products = graph.add("Mul", held(values, table.ranges), own(table.weights))
    total = own([each.intercept for each in formulas])
    for k in range(table.places.shape[1]):
        total = graph.add("Add", total, graph.column(products, k))
    return held(total, np.array([each.held_to for each in formulas]))


class _TermTable:
    """A row for each sum, with its terms' `weights`, `ranges` and `places` among the `operands`."""

    def __init__(self, graph: Graph, matrix: str, sums: Sequence[Sum]) -> None:
        shape = len(sums), max(1, *(len(each.terms) for each in sums))
        self.places, self.weights = np.zeros(shape, np.int64), np.zeros(shape)
        self.ranges = np.full((*shape, 2), _UNHELD)
        # A short sum is padded with 0 times the first operand. That is a level, so never infinite.
        places: dict[tuple[int, int | None], int] = {(0, 0): 0}
        fills: dict[int, float] = {}
        for row, each in enumerate(sums):
            for k, term in enumerate(each.terms):
                place = places.setdefault((term.feature, term.level), len(places))
                fills[term.feature] = term.fill
                self.places[row, k], self.weights[row, k] = place, term.weight
                self.ranges[row, k] = term.held_to or _UNHELD
        features, levels = zip(*places, strict=True)
        cells = graph.add("Gather", matrix, graph.constant(features, np.int64), axis=1)
        filled = graph.constant([fills.get(feature, 0) for feature in features], np.float64)
        numbers = graph.add("Where", graph.add("IsNaN", cells), filled, cells)
        codes = graph.constant([level or 0 for level in levels], np.float64)
        matches = graph.cast(graph.add("Equal", cells, codes), np.float64)
        is_number = graph.constant([level is None for level in levels], np.bool_)
        self.operands = graph.add("Where", is_number, numbers, matches)
