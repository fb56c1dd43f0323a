"""The report: one HTML file that needs no other file, no script and no network."""

import base64
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fasttree import plot
from fasttree.export.outline import Outline
from fasttree.harness.results import Comparison, Evaluation
from fasttree.io.output import atomic_write
from fasttree.models.base import Model
from fasttree.plot.canvas import render
from fasttree.plot.of_probabilities import MAX_CURVES, can_rank
from fasttree.plot.of_results import evaluations_in, predicted_against_actual
from fasttree.report.folding import folding_tree
from fasttree.report.markup import TitledTable, fill
from fasttree.report.mistakes import find_mistakes
from fasttree.report.model import summarize
from fasttree.report.scores import group_table, scores_of, size_table
from fasttree.schema.features import to_features
from fasttree.workflow.size_curve import SizeCurve

_MAX_ENDS = 1_000  # of the folding tree
_MAX_CLASSES = 200  # in a picture of the confusion matrix

Result = Evaluation | Comparison
Drawing = tuple[str, Callable[..., Any]]  # a description, and what draws it


def write_report(
    path: str | os.PathLike[str],
    result: Result,
    *,
    model: Any = None,
    X: Any = None,
    title: str | None = None,
    notes: Iterable[str] = (),
    rows: ArrayLike | None = None,
    by: tuple[Any, Any] | list[tuple[Any, Any]] | None = None,
    size_curve: SizeCurve | None = None,
    comparison: Comparison | None = None,
) -> None:
    """Writes a result's verdict, notes, scores and pictures as one HTML file.

    The file has no script and no link. It shows no row of the table unless `X` or `rows` asks for
    the mistakes; it then lists up to 200 misclassified rows, or a regression's largest errors. Up
    to 12 classes, the pictures include the ROC, precision-recall and calibration curves. Without
    matplotlib, it warns and leaves the pictures out.

    Parameters
    ----------
    path : str or path-like
        The file. If writing fails, an earlier one there stays whole.
    result : Evaluation or Comparison
        What `evaluate`, `score` or `compare` returned.
    model : estimator, default=None
        A fitted tree or forest, for its settings and importances; a tree also folds and unfolds, up
        to 1,000 leaves and depth 40. None takes the evaluation's own, if it has one. Permutation
        importances in the result take the place of the model's.
    X : table, default=None
        The table that was evaluated, to list the mistakes with their cells in the 30 most important
        columns.
    title : str, default=None
        The heading; None gives "Evaluation".
    notes : iterable of str, default=()
        Sentences to put before the result's own notes.
    rows : array-like of int, default=None
        Each row's index in its file, such as `table.rows`, to list the mistakes by.
    by : (name, values) or a list of such pairs, default=None
        Adds the scores of up to 200 groups. `values` is what `Evaluation.by` takes or returns.
    size_curve : SizeCurve, default=None
        Adds its picture and table.
    comparison : Comparison, default=None
        The one that the evaluation belongs to, for the other algorithms' scores.

    Examples
    --------
    >>> import numpy as np
    >>> import fasttree as ft
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> y = X.sum(axis=1) > 1
    >>> result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=3), X, y)
    >>> ft.report.write_report("report.html", result, title="Sums")
    """
    scores = scores_of(result, comparison)
    if model is None and isinstance(result, Evaluation):
        model = result.model if isinstance(result.model, Model) else None
    has_splits = model is not None and getattr(model, "kind", None) != "zero_rule"
    outline = Outline(model) if has_splits else None
    groups = [group_table(result, *pair) for pair in ([by] if isinstance(by, tuple) else by or ())]
    shows_rows = X is not None or rows is not None
    mistakes = _mistakes(evaluations_in(result)[0], outline, X, rows) if shows_rows else None
    if mistakes is not None and isinstance(result, Comparison):
        mistakes = replace(mistakes, heading=f"{mistakes.heading} of {next(iter(result))}")
    notes = [*([notes] if isinstance(notes, str) else notes), *scores.notes]
    drawings = [*_of_result(result, comparison or result, shows_rows), *_of_model(result, outline)]
    if size_curve is not None:
        drawings.append(("Held-out score by size", partial(plot.size_curve, size_curve)))
    try:
        pictures = [
            (description, base64.b64encode(render(draw, "svg")).decode())
            for description, draw in drawings
        ]
    except ImportError as error:
        pictures = []
        notes.append(f"The report has no pictures: {error}")
        warnings.warn(notes[-1], stacklevel=2)
    size_pictures = [pictures.pop()] if pictures and size_curve is not None else []
    html = fill(
        "report.html",
        title=title or "Evaluation",
        scores=scores,
        notes=notes,
        groups=groups,
        pictures=pictures,
        sizes=None if size_curve is None else size_table(size_curve),
        size_pictures=size_pictures,
        model=outline and summarize(outline),
        tree=folding_tree(model, _MAX_ENDS) if outline and not outline.is_forest else None,
        mistakes=mistakes,
    )
    with atomic_write(path) as file:
        file.write(html)


def _mistakes(
    evaluation: Evaluation, outline: Outline | None, X: Any, rows: ArrayLike | None
) -> TitledTable:
    n_rows = evaluation.n_rows
    indexes = np.arange(n_rows) if rows is None else np.asarray(rows)
    features = None if X is None else to_features(X)
    for name, length in (("rows", len(indexes)), ("X", features.n_rows if features else n_rows)):
        if length != n_rows:
            raise ValueError(f"{n_rows:,} rows were evaluated, but {name} has {length:,}")
    importances = evaluation.importances
    if importances is None and outline is not None:
        importances = dict(
            zip(outline.columns.names, outline.model.feature_importances_, strict=True)
        )
    return find_mistakes(evaluation, features, importances or {}, indexes + 1)


def _of_result(result: Result, beside: Result, shows_rows: bool) -> Iterator[Drawing]:
    """`beside` is the result with the other algorithms, for the pictures that hold several."""
    yield "Each split's score beside Zero Rule's", partial(plot.scores, beside)
    classes = evaluations_in(result)[0].classes
    if isinstance(result, Evaluation):
        if classes is None:
            draw = partial(predicted_against_actual, result, shows_rows=shows_rows)
            yield "Predicted against actual values", draw
        elif len(classes) <= _MAX_CLASSES:
            yield "The confusion matrix", partial(plot.confusion, result)
    for each in evaluations_in(beside)[:-1]:
        if each.prediction_intervals:
            yield f"Prediction intervals of {each.name}", partial(plot.intervals, each)
    if classes is not None and len(classes) <= MAX_CURVES and can_rank(beside):
        yield "The ROC curve", partial(plot.roc, beside)
        yield "Precision against recall", partial(plot.precision_recall, beside)
        yield "Calibration of the probabilities", partial(plot.calibration, beside)


def _of_model(result: Result, outline: Outline | None) -> Iterator[Drawing]:
    # Permutation importance is measured on held-out rows, so overfitting cannot inflate it.
    measured = [each for each in evaluations_in(result)[:-1] if each.importances is not None]
    for each in measured:
        yield f"Permutation importance in {each.name}", partial(plot.importances, each)
    if outline is not None:
        if not measured:
            yield "The columns' importances", partial(plot.importances, outline.model)
        if not outline.is_forest and outline.model.pruning_curve_ is not None:
            yield "Cross-validated error by the tree's size", partial(plot.pruning, outline.model)
