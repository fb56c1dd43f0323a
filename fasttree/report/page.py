"""The report: one HTML file that needs no other file, no script and no network."""

import base64
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fasttree import plot
from fasttree.data.features import to_features
from fasttree.data.output import atomic_write
from fasttree.export.outline import Outline
from fasttree.harness.results import Comparison, Evaluation
from fasttree.plot.canvas import render
from fasttree.plot.of_results import predicted_against_actual
from fasttree.report.folding import folding_tree
from fasttree.report.markup import fill
from fasttree.report.mistakes import Mistakes, find_mistakes
from fasttree.report.scores import scores_of

_MAX_ENDS = 1_000
_MAX_CLASSES = 200  # in a picture of the confusion matrix


def write_report(
    path: str | os.PathLike[str],
    result: Evaluation | Comparison,
    *,
    model: Any = None,
    X: Any = None,
    title: str | None = None,
    notes: Iterable[str] = (),
    rows: ArrayLike | None = None,
) -> None:
    """Write the verdict, notes, scores, pictures and misclassified rows of a result.

    `model` is a fitted tree to show. `X` is the table that was evaluated, for the cells of the
    misclassified rows, and `rows` gives each of its rows' index in the file that it came from.
    """
    scores = scores_of(result)
    tree = None if model is None else folding_tree(Outline(model).single_tree("x"), _MAX_ENDS)
    mistakes = _mistakes(result, model, X, rows) if isinstance(result, Evaluation) else None
    notes = [*([notes] if isinstance(notes, str) else notes), *scores.notes]
    try:
        pictures = [
            (description, base64.b64encode(render(draw, "svg")).decode())
            for description, draw in _drawings(result, model)
        ]
    except ImportError as error:
        pictures = []
        notes.append(f"The report has no pictures: {error}")
        warnings.warn(notes[-1], stacklevel=2)
    html = fill(
        "report.html",
        title=title or "Evaluation",
        scores=scores,
        notes=notes,
        pictures=pictures,
        tree=tree,
        mistakes=mistakes,
    )
    with atomic_write(path) as file:
        file.write(html)


def _mistakes(evaluation: Evaluation, model: Any, X: Any, rows: ArrayLike | None) -> Mistakes:
    n_rows = evaluation.n_rows
    indexes = np.arange(n_rows) if rows is None else np.asarray(rows)
    features = None if X is None else to_features(X)
    for name, length in (("rows", len(indexes)), ("X", features.n_rows if features else n_rows)):
        if length != n_rows:
            raise ValueError(f"{n_rows:,} rows were evaluated, but {name} has {length:,}")
    importances = None
    if features is not None and model is not None:
        names = [column.name for column in model.columns_]
        by_name = dict(zip(names, model.feature_importances_, strict=True))
        importances = np.array([by_name.get(column.name, 0) for column in features.columns])
    return find_mistakes(evaluation, features, importances, indexes + 1)


def _drawings(result: Evaluation | Comparison, model: Any) -> Iterator[tuple[str, Any]]:
    yield "Each split's score beside Zero Rule's", partial(plot.scores, result)
    if isinstance(result, Evaluation):
        if result.classes is None:
            yield "Predicted against actual values", partial(predicted_against_actual, result)
        elif len(result.classes) <= _MAX_CLASSES:
            yield "The confusion matrix", partial(plot.confusion, result)
    if model is not None:
        yield "The columns' importances", partial(plot.importances, model)
        if model.pruning_curve_ is not None:
            yield "Cross-validated error by the tree's size", partial(plot.pruning, model)
