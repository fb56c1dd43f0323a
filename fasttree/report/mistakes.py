"""The rows that an algorithm got most wrong, with their cells."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import counted
from fasttree.export import spelling
from fasttree.harness.results import Evaluation
from fasttree.report.markup import TitledTable
from fasttree.schema.columns import Column
from fasttree.schema.features import Features

_MAX_ROWS, _MAX_COLUMNS = 200, 30
_LONGEST_CELL = 60


def find_mistakes(
    evaluation: Evaluation,
    features: Features | None,
    importances: Mapping[Any, float],
    row_numbers: NDArray[np.integer],
) -> TitledTable:
    """A row that several splits test is listed once, with its worst or its first mistake."""
    rows, actual, predicted = (evaluation.predictions[k] for k in ("row", "actual", "predicted"))
    is_regression = evaluation.classes is None
    wrong = np.flatnonzero(actual != predicted)
    if is_regression:
        wrong = wrong[np.argsort(-abs(actual[wrong] - predicted[wrong]), kind="stable")]
    _, firsts, misses = np.unique(rows[wrong], return_index=True, return_counts=True)
    tests = np.bincount(rows)
    rank = firsts if is_regression else -misses / tests[rows[wrong[firsts]]]
    worst = np.argsort(rank, kind="stable")[:_MAX_ROWS]
    lines = wrong[firsts[worst]]
    shown = rows[lines]

    pairs = zip(actual[lines].tolist(), predicted[lines].tolist(), strict=True)
    spelled = [_numbers(*pair) if is_regression else [*map(spelling.plain, pair)] for pair in pairs]
    table = [
        ("Row", [str(number) for number in row_numbers[shown]]),
        ("Actual", [pair[0] for pair in spelled]),
        ("Predicted", [pair[1] for pair in spelled]),
    ]
    if tests.max() > 1 and not is_regression:
        counts = zip(misses[worst], tests[shown], strict=True)
        table.append(("Wrong", [f"{missed} of {tested}" for missed, tested in counts]))

    tested = counted(int(np.count_nonzero(tests)), "tested row")
    if is_regression:
        heading, summary = "Largest errors", f"The worst {len(shown):,} of {tested}."
    else:
        heading, summary = "Misclassified rows", f"{len(firsts):,} of {tested}."
        if len(shown) < len(firsts):
            summary += f" The first {len(shown)} are listed."
    if features is not None:
        n_columns = len(features.columns)
        order = np.argsort(
            [-importances.get(name, 0) for name in features.columns.names], kind="stable"
        )
        for feature in order[:_MAX_COLUMNS].tolist():
            column, values = features.columns[feature], features.column(feature)[shown]
            table.append((spelling.plain(column.name), [_cell(column, v) for v in values.tolist()]))
        if n_columns > _MAX_COLUMNS:
            summary += f" {_MAX_COLUMNS} of {n_columns:,} columns are shown."
    cells = zip(*([name, *cells] for name, cells in table), strict=True)
    return TitledTable(heading, list(map(list, cells)) if len(shown) else [], summary)


def _numbers(actual: float, predicted: float) -> list[str]:
    """The prediction gets enough digits to show the size of its error."""
    return [spelling.number(actual), spelling.to_scale(predicted, abs(predicted - actual))]


def _cell(column: Column, value: Any) -> str:
    """Empty where the value is missing."""
    if column.has_levels:
        return spelling.brief(column.levels[int(value)], _LONGEST_CELL) if value >= 0 else ""
    if math.isnan(value):
        return ""
    if column.is_boolean:
        return str(bool(value))
    return spelling.moment(value) if column.kind == "date" else spelling.number(value)
