"""The report: one HTML file that needs no other file, no script and no network."""

import base64
import datetime
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fasttree import plot
from fasttree._wording import option
from fasttree.export.outline import Outline
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.wording import BASELINE
from fasttree.io.output import atomic_write
from fasttree.models.base import Model
from fasttree.models.trees import DecisionTree
from fasttree.plot.canvas import render
from fasttree.plot.of_probabilities import MAX_CURVES, can_rank
from fasttree.plot.of_results import evaluations_in, predicted_against_actual
from fasttree.report.answer import answer_of, called, where_tested
from fasttree.report.folding import folding_tree
from fasttree.report.markup import TitledTable, fill
from fasttree.report.mistakes import find_mistakes
from fasttree.report.model import summarize
from fasttree.report.rules import rules_of
from fasttree.report.scores import group_table, scores_of, size_table
from fasttree.report.thresholds import OWN_LINE, thresholds_of
from fasttree.schema.features import to_features
from fasttree.workflow.size_curve import SizeCurve

_MAX_ENDS = 1_000  # of the folding tree
_MAX_CLASSES = 200  # in a picture of the confusion matrix

Result = Evaluation | Comparison


class Drawing(NamedTuple):
    description: str  # for those who cannot see it
    draw: Callable[..., Any]
    caption: str = ""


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
    """Writes a result as one HTML file, for someone who did not run it.

    First comes the answer in plain words; then the tree's rules, or those of its best subtree; for
    two classes, a table of thresholds; the pictures and further scores; and last the method. Make
    the result with `refit=True, subtree=12, importance=True`, as the command does, for the rules,
    their own score, and importances on held-out rows.

    The file has no script and no link. It shows no row of the table unless `X` or `rows` asks for
    the mistakes; it then lists up to 200 misclassified rows, or a regression's largest errors.
    Without matplotlib, it warns and leaves the pictures out.

    Parameters
    ----------
    path : str or path-like
        The file. If writing fails, an earlier one there stays whole.
    result : Evaluation or Comparison
        What `evaluate`, `score` or `compare` returned.
    model : estimator, default=None
        A fitted tree or forest, for its rules, settings and importances; a tree also folds and
        unfolds, up to 1,000 leaves and depth 40. None takes the evaluation's own, or a comparison's
        best tree. Permutation importances in the result take the place of the model's.
    X : table, default=None
        The table that was evaluated, to list the mistakes with their cells in the 30 most important
        columns.
    title : str, default=None
        The heading; None gives "Evaluation".
    notes : iterable of str, default=()
        Sentences about the data, to put with the method.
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
    first, subject, owner = evaluations_in(result)[0], _subject(result), _owner(result, model)
    if model is None and owner and isinstance(owner.model, Model):
        model = owner.model
    has_splits = model is not None and getattr(model, "kind", None) != "zero_rule"
    outline = Outline(model) if has_splits else None
    is_tree = outline is not None and not outline.is_forest
    rules = rules_of(model, owner) if is_tree else None
    subtree = rules.subtree if rules else None
    target = (outline and outline.target_name) or subject._run.target.name
    beside = result if isinstance(result, Comparison) else comparison
    groups = [group_table(result, *pair) for pair in ([by] if isinstance(by, tuple) else by or ())]
    shows_rows = X is not None or rows is not None
    mistakes = _mistakes(first, outline, X, rows) if shows_rows else None
    if mistakes is not None and isinstance(result, Comparison):
        mistakes = replace(mistakes, heading=f"{mistakes.heading} of {first.name}")
    notes = [notes] if isinstance(notes, str) else list(notes)
    drawings = [*_of_columns(result, outline), *_of_result(result, beside or result, shows_rows)]
    if is_tree and model.pruning_curve_ is not None:
        drawings.append(Drawing("The error by the tree's size", partial(plot.pruning, model)))
    if size_curve is not None:
        drawings.append(Drawing("Held-out score by size", partial(plot.size_curve, size_curve)))
    try:
        pictures = [
            (each, base64.b64encode(render(each.draw, "svg")).decode()) for each in drawings
        ]
    except ImportError as error:
        pictures = []
        notes.append(f"The report has no pictures: {error}")
        warnings.warn(notes[-1], stacklevel=2)
    size_pictures = [pictures.pop()] if pictures and size_curve is not None else []
    html = fill(
        "report.html",
        title=title or "Evaluation",
        answer=answer_of(subject, beside, subtree, target),
        rules=rules,
        owner=owner.name if owner and owner is not subject else "",
        is_forest=outline is not None and outline.is_forest,
        thresholds=thresholds_of(subject, model if outline and owner is subject else None),
        own_line=OWN_LINE,
        scores=scores_of(result, comparison, subtree),
        notes=notes,
        groups=groups,
        pictures=pictures,
        sizes=None if size_curve is None else size_table(size_curve),
        size_pictures=size_pictures,
        model=outline and summarize(outline),
        tree=folding_tree(model, _MAX_ENDS) if is_tree else None,
        mistakes=mistakes,
        date=datetime.date.today().isoformat(),
        version=metadata.version("fasttree"),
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


def _subject(result: Result) -> Evaluation:
    """Whom the answer is about: of several algorithms, the best."""
    if isinstance(result, Evaluation):
        return result
    return result[min(result.ranking(), key=lambda name: name == BASELINE)]


def _owner(result: Result, model: Any) -> Evaluation | None:
    """The evaluation that the given model belongs to; without one, that of the best fitted tree."""
    if isinstance(result, Evaluation):
        return result
    ranked = (result[name] for name in result.ranking())
    if model is not None:
        return next((each for each in ranked if each.model is model), None)
    return next((each for each in ranked if isinstance(each.model, DecisionTree)), None)


def _of_columns(result: Result, outline: Outline | None) -> Iterator[Drawing]:
    """Permutation importance is measured on held-out rows, so overfitting cannot inflate it."""
    measured = [each for each in evaluations_in(result)[:-1] if each.importances is not None]
    for each in measured:
        caption = (
            f"How much worse {called(each.name)} does {where_tested(each)} when a column is "
            "shuffled. Two columns that say the same may both look unimportant."
        )
        yield Drawing(
            f"Permutation importance in {each.name}", partial(plot.importances, each), caption
        )
    if outline is not None and not measured:
        caption = (
            "Each column's part in fitting the training rows, which flatters columns of many "
            f"values. Measuring it on held-out rows takes {option('importance', True)}."
        )
        yield Drawing("The columns' importances", partial(plot.importances, outline.model), caption)


def _of_result(result: Result, beside: Result, shows_rows: bool) -> Iterator[Drawing]:
    """`beside` is the result with the other algorithms, for the pictures that hold several."""
    yield Drawing("Each split's score beside Zero Rule's", partial(plot.scores, beside))
    classes = evaluations_in(result)[0].classes
    if isinstance(result, Evaluation):
        if classes is None:
            draw = partial(predicted_against_actual, result, shows_rows=shows_rows)
            yield Drawing("Predicted against actual values", draw)
        elif len(classes) <= _MAX_CLASSES:
            yield Drawing("The confusion matrix", partial(plot.confusion, result))
    for each in evaluations_in(beside)[:-1]:
        if each.prediction_intervals:
            yield Drawing(f"Prediction intervals of {each.name}", partial(plot.intervals, each))
    if classes is not None and len(classes) <= MAX_CURVES and can_rank(beside):
        yield Drawing("The ROC curve", partial(plot.roc, beside))
        yield Drawing("Precision against recall", partial(plot.precision_recall, beside))
        yield Drawing("Calibration of the probabilities", partial(plot.calibration, beside))
