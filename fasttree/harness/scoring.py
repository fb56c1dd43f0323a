"""`score`: a model that is already fitted, on a test set."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import looked_up
from fasttree._types import Rows
from fasttree._wording import counted, listed, named, quoted
from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import default_name, is_fitted
from fasttree.harness.execution.learners import AlreadyFitted
from fasttree.harness.execution.predictors import (
    ConstantPredictor,
    FunctionPredictor,
    Predictor,
)
from fasttree.harness.experiment import Experiment, check_names, choose_task, shared_positive
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.statistics.best_constant import majority_or_mean
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers
from fasttree.metrics.scorer import Family
from fasttree.models.base import Model
from fasttree.models.docstrings import completed_from
from fasttree.models.drift import RowSample, drift_notes
from fasttree.models.protocol import fits_on_rows
from fasttree.partitioned import is_partitioned
from fasttree.schema.exceptions import NotFittedError, sklearn_or_own
from fasttree.schema.target import Labels, encode_labels
from fasttree.splits.plan import Plan, plan_test_set
from fasttree.tree.training import spread_rows


def score(
    model: Any,
    X: Any,
    y: Any,
    *,
    metrics: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    groups: Any = None,
    importance: bool = False,
    probabilities: bool | None = None,
    interval: float | None = None,
    subtree: int | None = None,
) -> Evaluation:
    """Test a fitted model as it is, on rows that it was not fitted on.

    The training rows are not at hand, so Zero Rule is the majority class or the mean of the test
    rows.

    Parameters
    ----------
    model : estimator
        Any object with `predict`. It is never refitted.
    X : table of shape (n_rows, n_columns)
        The test rows, with all of the model's columns.
    y : array-like of shape (n_rows,)
        Their classes or numbers. A label that the model does not know is refused, with its row.
        It counts as a new class, and so as a mistake, only if the model does not have exactly two
        classes, it differs from each by more than case, spaces or a final dot, and no metric is a
        mean over the classes.
    metrics : metric or list of metrics, default=None
        Names, functions, scorers or `Metric` objects. The verdict is about the first. None is
        accuracy; with costs, cost and accuracy; for numbers, rmse, mae and r2.
    positive : label, default=None
        The positive class of two. None takes the model's `positive_`, where it has one.
    sample_weight : array-like of shape (n_rows,), default=None
        The test rows' weights.
    costs : dict, default=None
        `{(actual, predicted): cost}`, for the metric "cost". They change no prediction. None takes
        the model's own.
    groups : array-like of shape (n_rows,), default=None
        A label for each row. The intervals allow for rows of one group being alike.
    importance : bool, default=False
        Whether to measure `Evaluation.importances`.
    probabilities : bool, default=None
        Whether to keep `Evaluation.probabilities` if no metric needs them. None keeps them unless
        they are very large.
    interval : float, default=None
        A coverage, such as 0.9, at which to test `predict_interval` of a regression tree or forest
        of fasttree's, for `Evaluation.prediction_intervals`.
    subtree : int, default=None
        A number of leaves. A tree of fasttree's is also tested as `model.subtree` cuts it, for
        `Evaluation.subtree`.

    Returns
    -------
    Evaluation
        With one split, which tests all rows.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> X, y = table.X[1::2], table.y[1::2]
    >>> model = ft.DecisionTreeClassifier(max_depth=4).fit(table.X[::2], table.y[::2])
    >>> result = ft.score(model, X, y, metrics=["accuracy", "f1"])
    >>> result.n_rows, result.beats_baseline
    (172, True)
    """
    name = "model" if default_name(model) == BASELINE else default_name(model)
    return _score({name: model}, Arguments.among(locals()))[name]


@completed_from(score)
def score_all(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    metrics: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    groups: Any = None,
    importance: bool = False,
    probabilities: bool | None = None,
    interval: float | None = None,
    subtree: int | None = None,
) -> Comparison:
    """Test several fitted models as they are, on the same rows.

    Parameters
    ----------
    models : dict of str to estimator
        Each fitted model by its name.
    X, y, metrics, positive, sample_weight, costs, groups, importance, probabilities : see score
    interval, subtree : see score

    Returns
    -------
    Comparison
        Each model's `Evaluation`, and the differences among them.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> X, y = table.X[1::2], table.y[1::2]
    >>> model = ft.DecisionTreeClassifier(max_depth=4).fit(table.X[::2], table.y[::2])
    >>> from fasttree.harness import score_all
    >>> score_all({"saved": model}, X, y).leader("saved", "zero_rule")
    'saved'
    """
    check_names(models, "score_all")
    return _score(models, Arguments.among(locals()))


def _score(models: Mapping[str, Any], given: Arguments) -> Comparison:
    for name, model in models.items():
        _check_model(name, model)
    if is_partitioned(given.X):
        _check_same_columns(models)
    given = given.opened(models, like=next(iter(models.values())))
    known = [np.asarray(each.classes_) for each in models.values() if hasattr(each, "classes_")]
    task = "classification" if len(known) == len(models) else choose_task(None, models, given.y)
    classes = np.unique(np.concatenate(known)) if task == "classification" and known else None
    if given.positive is None and classes is not None and len(classes) == 2:
        given = replace(given, positive=shared_positive(models, "positive_"))
    experiment = experiment_on_test_set(models, replace(given, task=task), classes)
    experiment.check_intervals(are_fitted=True)
    plan = plan_test_set(experiment.target.all_rows(), given.groups)
    return run_on_test_set(experiment, given, plan, models, {})


def experiment_on_test_set(
    algorithms: Mapping[str, Any], given: Arguments, classes: NDArray[Any] | None
) -> Experiment:
    """`classes` are those that were trained on. Other labels may be mistyped, and are checked."""
    if classes is None:
        return Experiment.of(algorithms, given)
    y, new, notes = _among_known_classes(encode_labels(given.y), classes)
    if new and (len(classes) == 2 or _spellings(new) & _spellings(classes.tolist())):
        raise _unknown_class(y, new, classes)
    experiment = Experiment.of(algorithms, replace(given, y=y))
    for scorer in experiment.scorers.values() if new and len(classes) > 1 else ():
        if scorer.family in Family.CLASS_MEANS:  # where one row may weigh as much as a whole class
            raise _unknown_class(y, new, classes, f", or score accuracy and not {scorer.name}")
    return replace(experiment, notes=experiment.notes + notes, new_classes=new)


def run_on_test_set(
    experiment: Experiment,
    given: Arguments,
    plan: Plan,
    models: Mapping[str, Any],
    fit_seconds: Mapping[str, float],
) -> Comparison:
    """A function has no model, so among `models` it stands as its `FunctionPredictor`."""
    X, target = given.X, experiment.target
    take = partial(given.backend.test_rows, X)
    experiment.choose_outputs(given, plan)
    predictors: dict[str, Predictor] = {
        name: FunctionPredictor(model.function, take, target)
        if isinstance(model, FunctionPredictor)
        else given.backend.predictor(model, X, target)
        for name, model in models.items()
    }
    truth = Answers(target, target.values, target.values, None, target.weights)
    predictors[BASELINE] = ConstantPredictor(majority_or_mean(truth), target)
    trials = [
        experiment.trial(name, AlreadyFitted(each), plan) for name, each in predictors.items()
    ]
    results = []
    for trial in trials:
        outcome = trial.run(plan.splits[0], 0, 1)
        seconds = outcome.fit_seconds + fit_seconds.get(trial.name, 0)
        results.append(([replace(outcome, fit_seconds=seconds)], predictors[trial.name].model))
    notes = [*experiment.notes, *_drift_notes(models, take, len(target.values))]
    comparison = replace(experiment, notes=notes).conclude(plan, trials, results)
    given.backend.settle(comparison)
    return comparison


def _drift_notes(models: Mapping[str, Any], take: Callable[[Rows], Any], n_rows: int) -> list[str]:
    """For the first of our models: any others were most likely fitted on the same rows."""
    for model in models.values():
        if isinstance(model, Model) and model._profile and fits_on_rows(model):
            sample = RowSample(model, model._used_columns())
            sample.add_table(take(spread_rows(n_rows, sample.max_rows).astype(np.intp)))
            return drift_notes(sample)
    return []


def _check_model(name: str, model: Any) -> None:
    if name == BASELINE:
        raise ValueError(f"the name {BASELINE!r} is kept for Zero Rule")
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise TypeError(f"score tests a fitted model with a predict method, not {model!r:.60}")
    if hasattr(model, "__sklearn_is_fitted__") and not is_fitted(model):
        raise sklearn_or_own(NotFittedError)(
            f"{name} is not fitted yet: call fit first, or cross-validate it with ft.evaluate"
        )


def _check_same_columns(models: Mapping[str, Any]) -> None:
    """Partitions are read once, in the first model's columns, which would lose another's levels."""
    (first, columns), *others = (
        (name, list(getattr(model, "columns_", ()))) for name, model in models.items()
    )
    for name in (name for name, own in others if columns and own and own != columns):
        raise ValueError(
            f"{first} and {name} differ in their columns or levels; on a partitioned table, score "
            "each alone"
        )


def _spellings(labels: list[Any]) -> set[str]:
    return {"".join(str(label).casefold().split()).rstrip(".") for label in labels}


def _unknown_class(labels: Labels, new: list[Any], known: Any, remedy: str = "") -> ValueError:
    alike = [label for label in new if _spellings([label]) & _spellings(known.tolist())]
    label = (alike or new)[0]
    rows = np.flatnonzero(labels.codes == labels.classes.tolist().index(label))
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return ValueError(
        f"the label {quoted(label)} of test row {rows[0] + 1:,}{more} (counting labelled rows from "
        f"1) is not one of the model's classes, {listed(known.tolist())}; mend it{remedy}"
    )


def _among_known_classes(labels: Labels, known: Any) -> tuple[Labels, list[Any], list[str]]:
    """The test labels among the models' classes and their own; the new classes; a note on them."""
    tested, known_labels = labels.classes.tolist(), set(known.tolist())
    is_new = np.array([label not in known_labels for label in tested])
    if is_new.all():
        raise ValueError(
            f"y has none of the model's classes: it holds {listed(tested)}, and the model "
            f"predicts {listed(known.tolist())}"
        )
    new = labels.classes[is_new]
    classes = np.sort(np.concatenate([known, new])) if len(new) else known
    index_of = {label: index for index, label in enumerate(classes.tolist())}
    codes = np.array([index_of[label] for label in tested], np.min_scalar_type(len(classes)))
    y = Labels(classes, looked_up(codes, labels.codes))
    if not len(new):
        return y, [], []
    n_new = int(np.count_nonzero(looked_up(is_new, labels.codes)))
    note = (
        f"The model does not know the {named(new.tolist(), 'class', 'classes')} "
        f"({counted(n_new, 'test row')}), so it is always wrong there."
    )
    return y, new.tolist(), [note]
