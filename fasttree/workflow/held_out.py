"""The table of held-out predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree._arrays import in_batches
from fasttree._progress import spinner
from fasttree.harness import Evaluation
from fasttree.io import Table
from fasttree.io.table_writer import write_table
from fasttree.workflow.prediction import probability_names

_CELLS_PER_BATCH = 1_000_000


def write_predictions(
    path: str, evaluations: Sequence[Evaluation], tested: Table, proba: bool = False
) -> None:
    """A line for each tested row, in the file's order. Rows and splits count from 1."""
    with spinner("Writing the predictions"), write_table(path) as append:
        for evaluation in evaluations:
            run, name = evaluation._run, evaluation.name
            lines, given = run.predictions(name), run.answers(name, proba).probabilities
            for batch in in_batches(lines["row"]):
                own = {title: np.asarray(values[batch]) for title, values in lines.items()}
                columns, n_lines = _columns(evaluation, own, tested), len(own["row"])
                if len(evaluations) > 1:
                    columns["algorithm"] = np.broadcast_to(np.array(name, object), n_lines)
                if proba:
                    names = probability_names(evaluation.classes)
                    shares = np.nan if given is None else np.asarray(given[batch])
                    shares = np.broadcast_to(shares, (n_lines, len(names)))
                    columns |= zip(names, shares.T, strict=True)
                order = np.argsort(columns["row"], kind="stable")
                step = max(1, _CELLS_PER_BATCH // len(columns))
                for start in range(0, n_lines, step):
                    rows = order[start : start + step]
                    append({title: values[rows] for title, values in columns.items()})


def _columns(evaluation: Evaluation, lines: dict[str, Any], tested: Table) -> dict[str, Any]:
    actual, predicted = lines["actual"], lines["predicted"]
    columns = {"row": tested.rows[lines["row"]] + 1, "actual": actual, "predicted": predicted}
    if evaluation.task == "classification":
        columns["correct"] = actual == predicted
    else:
        columns["error"] = predicted - actual
        if evaluation.baseline.prediction_intervals:  # other libraries' algorithms give none
            columns |= {
                end: lines.get(end, np.full(len(actual), np.nan)) for end in ("low", "high")
            }
    return columns | {"split": lines["split"] + 1}
