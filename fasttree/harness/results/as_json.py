"""Results as plain dicts and lists, fit for strict JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.harness.results.run import Run

if TYPE_CHECKING:
    from fasttree.harness.results.evaluation import Evaluation

MAX_CLASSES_IN_MATRIX = 5000  # beyond it, only the confusion matrix's filled cells are listed
_FEW_CLASSES = 1000  # beyond it, the matrix is built as lists, whose empty cells share one zero


def of_evaluations(
    run: Run, evaluations: Sequence["Evaluation"], notes: Sequence[str]
) -> dict[str, Any]:
    first = evaluations[0]
    costs = first.costs and [
        {"actual": actual, "predicted": predicted, "cost": cost}
        for (actual, predicted), cost in first.costs.items()
    ]
    content = plain(
        {
            "rows": first.n_rows,
            "task": first.task,
            "classes": [] if first.classes is None else first.classes,
            "positive": first.positive,
            "method": first.method,
            "tested_on": first.tested_on,
            "metric": first.metric,
            "costs": costs or None,
            "best_constant": {
                "description": first.best_constant.description,
                "score": first.best_constant.score,
                "mean": first.best_constant.mean,
            },
            "notes": notes,
            "results": {each.name: _results(each) for each in evaluations},
            "details": {each.name: _details(run, each) for each in evaluations},
        }
    )
    for each in evaluations:  # already plain, and too large to go through twice
        content["details"][each.name] |= _confusion(run, each)
    return content


def plain(value: Any) -> Any:
    """Python's own types, with None for NaN and the infinities."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _results(evaluation: "Evaluation") -> dict[str, Any]:
    return {
        metric: {
            "score": evaluation.score(metric),
            "mean": evaluation.mean(metric),
            "std": evaluation.std(metric),
            "interval": evaluation.interval(metric),
            "why_no_interval": evaluation.why_no_interval(metric) or None,
            "scores": scores,
        }
        for metric, scores in evaluation.scores.items()
    }


def _brief(evaluation: "Evaluation") -> dict[str, Any]:
    return {
        "score": evaluation.score(),
        "beats_baseline": evaluation.beats_baseline,
        "results": _results(evaluation),
        "stricter": evaluation.stricter and _brief(evaluation.stricter),
    }


def _details(run: Run, evaluation: "Evaluation") -> dict[str, Any]:
    importances, stricter = evaluation.importances, evaluation.stricter
    intervals, subtree = evaluation.prediction_intervals, evaluation.subtree
    return {
        "verdict": evaluation.verdict,
        "beats_baseline": evaluation.beats_baseline,
        "versus_baseline": asdict(evaluation.versus_baseline),
        "versus_constant": asdict(evaluation.versus_constant),
        "class_recall": list(evaluation.class_recall.values()),
        "importances": importances and {str(name): loss for name, loss in importances.items()},
        "prediction_intervals": intervals and asdict(intervals),
        "subtree": subtree and {"max_leaves": run.subtree, **_brief(subtree)},
        "chosen": evaluation.chosen,
        "periods": evaluation.periods,
        "stricter": stricter and {"score": stricter.score(), **stricter.to_dict()},
        "fit_seconds": evaluation.fit_seconds,
        "predict_seconds": evaluation.predict_seconds,
    }


def _confusion(run: Run, evaluation: "Evaluation") -> dict[str, Any]:
    classes = evaluation.classes
    if classes is None or len(classes) <= _FEW_CLASSES:
        return {"confusion": plain(evaluation.confusion)}
    answers = run.answers(evaluation.name)
    keys = answers.actual.astype(np.intp) * len(classes) + answers.predicted
    keys, cell_of_row = np.unique(keys, return_inverse=True)
    counts = np.bincount(cell_of_row, answers.weights)
    columns = (each.tolist() for each in (*np.divmod(keys, len(classes)), counts))
    cells = [list(cell) for cell in zip(*columns, strict=True)]
    if len(classes) > MAX_CLASSES_IN_MATRIX:
        return {"confusion": None, "confusion_cells": cells}
    zero = counts.dtype.type(0).item()
    matrix = [[zero] * len(classes) for _ in classes]
    for row, column, count in cells:
        matrix[row][column] = count
    return {"confusion": matrix}
