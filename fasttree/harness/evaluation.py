"""`evaluate` and `compare`: the data, the splits and the metrics stay, and the algorithms vary."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.harness.checks import arguments
from fasttree.harness.checks.data import leak_notes, split_notes
from fasttree.harness.checks.dependence import Ties
from fasttree.harness.execution.algorithms import (
    ZERO_RULES,
    check_algorithm,
    default_name,
    is_native,
)
from fasttree.harness.execution.learners import make_learner
from fasttree.harness.execution.parallel import run_on_partitions, run_trials
from fasttree.harness.execution.progress import progress_bar
from fasttree.harness.execution.thresholds import threshold_metric
from fasttree.harness.execution.trial import Trial
from fasttree.harness.experiment import Experiment, check_names, choose_task
from fasttree.harness.resampling import TimeSplit
from fasttree.harness.resampling.planning import TEN_FOLDS, Design
from fasttree.harness.resampling.stricter import stricter_plan
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.tables import count_rows
from fasttree.harness.wording import BASELINE
from fasttree.models.input_warnings import check_index_order, extreme_weights
from fasttree.models.protocol import FitContext
from fasttree.partitioned import check_supported, is_partitioned, open_table
from fasttree.schema.capacity import check_shape
from fasttree.schema.columns import unnamed_columns
from fasttree.schema.features import Features, is_auto, to_features
from fasttree.splits.plan import InnerSplits, Plan, Scheme


def evaluate(
    algorithm: Any,
    X: Any,
    y: Any,
    *,
    resampling: Any = TEN_FOLDS,
    metrics: Any = None,
    task: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    times: Any = None,
    independent: bool = False,
    importance: bool = False,
    probabilities: bool | None = None,
    refit: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Scores an algorithm on rows that it has not seen, beside Zero Rule.

    algorithm: an object with `fit` and `predict`, copied afresh for each split, or a function
        `(X_train, y_train, X_test) -> predictions`. To test a fitted model as it is, use `score`.
    resampling: `KFold`, `HoldOut`, `LeaveOneOut`, `Bootstrap` or `TimeSplit`, any object with
        scikit-learn's `split`, or a list of `(train, test)` index pairs.
    metrics: names, functions `(actual, predicted) -> float`, scikit-learn's scorers, or `Metric`s.
        The first is the main one. By default accuracy, with costs cost and accuracy, and for
        regression rmse, mae and r2.
    task: "classification" or "regression". By default the estimator's kind, else judged from `y`.
    positive: the positive class of two. By default the algorithm's own; else the 1, true or yes
        of such a pair, or the rarer class.
    sample_weight: the rows' weights, which reach both fitting and scoring.
    groups: a label for each row. No group is on both sides of a split.
    costs: `{(actual, predicted): cost}` for the metric "cost"; other mistakes cost 1. Every
        algorithm with probabilities decides by them. By default the algorithm's own `costs`.
    times: a date or number for each row. The splits then run forward in time, over whole moments.
    independent: True says that the rows are independent draws. Otherwise, without groups or times,
        our shuffled splits keep each entity's rows and each row's copies together. Where rows
        follow time or resemble their neighbours, `Evaluation.stricter` holds a second test, and a
        win needs both.
    importance: whether to measure `Evaluation.importances`, by shuffling each column.
    probabilities: whether to keep `Evaluation.probabilities` if no metric needs them. By default
        they are kept, unless there are more than 4 classes and they would take over 128 MB.
    refit: whether to fit on all rows as well, for `Evaluation.model`.
    n_jobs: how many cores to use; -1 is all. By default fasttree's estimators use all where that
        pays, and other algorithms take one split at a time.
    progress: on a terminal, a bar appears within a second; True shows it at once, False never.
    """
    name = default_name(algorithm)
    return compare(
        {name: algorithm},
        X,
        y,
        resampling=resampling,
        metrics=metrics,
        task=task,
        positive=positive,
        sample_weight=sample_weight,
        groups=groups,
        costs=costs,
        times=times,
        independent=independent,
        importance=importance,
        probabilities=probabilities,
        refit=refit,
        n_jobs=n_jobs,
        progress=progress,
    )[name]


def compare(
    algorithms: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    resampling: Any = TEN_FOLDS,
    metrics: Any = None,
    task: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    times: Any = None,
    independent: bool = False,
    importance: bool = False,
    probabilities: bool | None = None,
    refit: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Evaluates several algorithms, and Zero Rule as "zero_rule", on identical splits.

    `algorithms` maps names to algorithms. The other arguments are those of `evaluate`.
    """
    check_names(algorithms, "compare")
    check_index_order(X=X, y=y, sample_weight=sample_weight, groups=groups, times=times)
    for name, algorithm in algorithms.items():
        check_algorithm(name, algorithm)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    if importance and is_partitioned(X):  # before its rows are read
        raise ValueError("importance is not supported on a partitioned table")
    X, y, sample_weight, groups = _opened(algorithms, X, y, sample_weight, groups)

    # A partitioned table shows its own progress, by the depth reached.
    with progress_bar(False if is_partitioned(X) else progress) as steps:
        count_rows(X, y)
        task = choose_task(task, algorithms, y)
        experiment = Experiment.of(algorithms, y, task, metrics, positive, sample_weight, costs)
        target, features = experiment.target, _features(algorithms, X)
        experiment.notes += [
            *arguments.refitted_models(algorithms),
            *extreme_weights(target.weights),
        ]
        design = Design(resampling, features, target, groups, times, independent)
        plan = design.plan(X, y, groups)
        stricter = stricter_plan(features, target, design.ties, plan) if design.ties else None
        experiment.choose_outputs(X, plan, importance, probabilities)
        trials = _make_trials(experiment, X, features, y, plan)

        @cache
        def about_data() -> list[str]:
            if features is None:
                return []
            is_settled = independent or design.ties is not None
            about_splits = [] if is_settled else split_notes(features, target, plan)
            rows = (design.ties or Ties()).first_rows(len(target.values))
            return about_splits + leak_notes(features, target, rows)

        # The stricter splits follow the others, and share their prepared table.
        splits = [*plan.splits, *(stricter.splits if stricter else ())]
        steps.expect(len(trials) * len(splits) + (len(trials) - 1 if refit else 0))
        if is_partitioned(X):
            results = run_on_partitions(X, trials, splits, refit, steps.advance)
        else:
            results = run_trials(trials, splits, n_jobs, refit, steps.advance, about_data)
        experiment.notes += about_data()
    return experiment.conclude(plan, trials, results, stricter=stricter)


def fit_all_rows(
    model: Any,
    X: Any,
    y: Any,
    *,
    resampling: Any = TEN_FOLDS,
    metrics: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    times: Any = None,
    independent: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """A copy of one of our estimators, fitted as `evaluate` would fit it on a split.

    It tunes itself for the main metric, keeps groups, entities and copies whole, and with `times`
    or a `TimeSplit` validates forward in time. Nothing is tested. A forest tells `progress` its
    trees grown, and their total.
    """
    algorithms = {default_name(model): model}
    check_algorithm(default_name(model), model)
    check_index_order(X=X, y=y, sample_weight=sample_weight, groups=groups, times=times)
    X, y, sample_weight, groups = _opened(algorithms, X, y, sample_weight, groups)
    count_rows(X, y)
    task = choose_task(None, algorithms, y)
    experiment = Experiment.of(algorithms, y, task, metrics, positive, sample_weight, costs)
    tunes = getattr(model, "prune", None) or getattr(model, "shrinkage", None) == "cv"
    features = _features(algorithms, X) if tunes else None
    design = Design(
        resampling or TEN_FOLDS, features, experiment.target, groups, times, independent
    )
    scheme = Scheme.TIME if isinstance(design.resampling, TimeSplit) else Scheme.FOLDS
    context = replace(_fit_context(experiment, design.inner_splits(scheme)), progress=progress)
    (model,), table = experiment.algorithms.values(), _table_for(model, X, features)
    learner = make_learner(default_name(model), model, table, y, experiment.target, context)
    return learner.fit(None, None).model


def _opened(algorithms: Mapping[str, Any], X: Any, *vectors: Any) -> tuple[Any, ...]:
    """A Dask table is read on its workers, and the vectors beside it are fetched."""
    if not is_partitioned(X):
        return X, *vectors
    for name, algorithm in algorithms.items():
        check_supported(algorithm, name)
    trees = [each for each in algorithms.values() if hasattr(each, "categorical_features")]
    wanted = trees[0].categorical_features if trees else "auto"
    return open_table(X, *vectors, categorical_features=wanted)


def _fit_context(experiment: Experiment, inner_splits: InnerSplits | None) -> FitContext:
    main, target = next(iter(experiment.scorers.values())), experiment.target
    metric = main.same_as or ("log_loss" if main.needs_proba else None)
    return FitContext(inner_splits, metric, target.positive, target.costs_by_label)


def _make_trials(experiment: Experiment, X: Any, features: Any, y: Any, plan: Plan) -> list[Trial]:
    """A trial for each algorithm, and last for Zero Rule."""
    algorithms, target = experiment.algorithms, experiment.target
    zero_rule = ZERO_RULES[target.task]()
    if type(algorithms.get(BASELINE, zero_rule)) is not type(zero_rule):
        raise ValueError(f"the name {BASELINE!r} is kept for {type(zero_rule).__name__}")
    blank = np.broadcast_to(np.uint8(0), (len(target.values), 1))  # Zero Rule reads no column
    entries = [
        (name, each, _table_for(each, X, features))
        for name, each in algorithms.items()
        if name != BASELINE
    ]
    no_columns = X if is_partitioned(X) else Features(unnamed_columns(1), [blank])
    entries.append((BASELINE, zero_rule, no_columns))
    context = _fit_context(experiment, plan.inner_splits)
    tuned = threshold_metric(algorithms.values(), target, context.metric)
    return [
        experiment.trial(name, make_learner(name, each, table, y, target, context, tuned), plan)
        for name, each, table in entries
    ]


def _features(algorithms: Mapping[str, Any], X: Any) -> Any:
    """`X` as typed columns, or None if it is no table: a list of documents, say."""
    if is_partitioned(X):
        return X
    if hasattr(X, "tocsr") and not any(map(is_native, algorithms.values())):
        return None  # too large, made dense
    try:
        check_shape(X)
        return to_features(X)
    except (TypeError, ValueError):
        return None


def _table_for(algorithm: Any, X: Any, features: Any) -> Any:
    """Our own estimators need not type the columns again."""
    types_alike = is_native(algorithm) and is_auto(getattr(algorithm, "categorical_features", None))
    return features if types_alike and features is not None else X
