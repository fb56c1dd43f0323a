"""`evaluate` and `compare`: the data, the splits and the metrics stay, and the algorithms vary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.data.features import Features, to_features
from fasttree.data.schema import unnamed_columns
from fasttree.data.wording import quoted
from fasttree.harness.checks import arguments
from fasttree.harness.checks.data import data_notes
from fasttree.harness.execution.algorithms import ZERO_RULES, check_algorithm, default_name
from fasttree.harness.execution.learners import NativeLearner, make_learner
from fasttree.harness.execution.parallel import run_on_partitions, run_trials
from fasttree.harness.execution.progress import progress_bar
from fasttree.harness.execution.trial import Trial
from fasttree.harness.experiment import Experiment, check_names, choose_task
from fasttree.harness.resampling import KFold, TimeSplit, periods
from fasttree.harness.resampling.inner_splits import make_inner_splits
from fasttree.harness.resampling.planning import make_plan
from fasttree.harness.resampling.splits import Plan, Scheme
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.tables import count_rows
from fasttree.harness.wording import BASELINE
from fasttree.models.fold_assignment import encode_groups
from fasttree.models.input_warnings import extreme_weights, reordered_indexes
from fasttree.models.protocol import FitContext, InnerSplits
from fasttree.partitioned import check_supported, is_partitioned, open_table

_TEN_FOLDS = KFold()


def evaluate(
    algorithm: Any,
    X: Any,
    y: Any,
    *,
    resampling: Any = _TEN_FOLDS,
    metrics: Any = None,
    task: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    times: Any = None,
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
    positive: the positive class of two, by default the last in sorted order.
    sample_weight: the rows' weights, which reach both fitting and scoring.
    groups: a label for each row. No group is on both sides of a split.
    costs: `{(actual, predicted): cost}` for the metric "cost"; other mistakes cost 1. By default
        the algorithm's own `costs`.
    times: a date or number for each row, which names the periods of time splits.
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
    resampling: Any = _TEN_FOLDS,
    metrics: Any = None,
    task: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    times: Any = None,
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
        experiment.notes += [
            *arguments.refitted_models(algorithms),
            *reordered_indexes(X=X, y=y, sample_weight=sample_weight, groups=groups),
            *extreme_weights(experiment.target.weights),
            *arguments.numbered_levels(algorithms, X),
        ]
        plan = make_plan(resampling, X, y, experiment.target, groups)
        experiment.choose_outputs(X, plan, importance, probabilities)
        trials = _make_trials(experiment, X, y, plan)
        features = _features(X, trials)
        if plan.scheme is Scheme.TIME:
            plan = _with_periods(plan, times, features, len(experiment.target.values))
        about_data = cache(
            lambda: [] if features is None else data_notes(features, experiment.target, plan)
        )
        steps.expect(len(trials) * len(plan.splits) + (len(trials) - 1 if refit else 0))
        if is_partitioned(X):
            results = run_on_partitions(X, trials, plan.splits, refit, steps.advance)
        else:
            results = run_trials(trials, plan.splits, n_jobs, refit, steps.advance, about_data)
        experiment.notes += about_data()
    return experiment.conclude(plan, trials, results)


def fit_all_rows(
    model: Any,
    X: Any,
    y: Any,
    *,
    resampling: Any = None,
    metrics: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    costs: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """A copy of one of our estimators, fitted as `evaluate` would fit it on a split.

    It tunes itself for the main metric, keeps groups whole, and under a `TimeSplit` validates
    forward in time. Nothing is tested. A forest tells `progress` its trees grown, and their total.
    """
    algorithms = {default_name(model): model}
    check_algorithm(default_name(model), model)
    X, y, sample_weight, groups = _opened(algorithms, X, y, sample_weight, groups)
    n_rows, task = count_rows(X, y), choose_task(None, algorithms, y)
    experiment = Experiment.of(algorithms, y, task, metrics, positive, sample_weight, costs)
    codes = None if groups is None else encode_groups(groups, n_rows)
    scheme = Scheme.TIME if isinstance(resampling, TimeSplit) else Scheme.FOLDS
    inner = make_inner_splits(scheme, experiment.target, codes, getattr(resampling, "gap", 0))
    context = replace(_fit_context(experiment, inner), progress=progress)
    learner = make_learner(default_name(model), model, X, y, experiment.target, context)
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


def _make_trials(experiment: Experiment, X: Any, y: Any, plan: Plan) -> list[Trial]:
    """A trial for each algorithm, and last for Zero Rule."""
    algorithms, target = experiment.algorithms, experiment.target
    zero_rule = ZERO_RULES[target.task]()
    if type(algorithms.get(BASELINE, zero_rule)) is not type(zero_rule):
        raise ValueError(f"the name {BASELINE!r} is kept for {type(zero_rule).__name__}")
    blank = np.broadcast_to(np.uint8(0), (len(target.values), 1))  # Zero Rule reads no column
    entries = [(name, each, X) for name, each in algorithms.items() if name != BASELINE]
    no_columns = X if is_partitioned(X) else Features(unnamed_columns(1), [blank])
    entries.append((BASELINE, zero_rule, no_columns))
    context = _fit_context(experiment, plan.inner_splits)
    return [
        experiment.trial(name, make_learner(name, algorithm, table, y, target, context), plan)
        for name, algorithm, table in entries
    ]


def _features(X: Any, trials: Sequence[Trial]) -> Any:
    """`X` as typed columns, or None if it is no table: a list of documents, say."""
    if is_partitioned(X):
        return X
    for trial in trials[:-1]:
        if isinstance(trial.learner, NativeLearner):
            return trial.learner.prepared.features
    try:
        return None if hasattr(X, "tocsr") else to_features(X)  # too large, made dense
    except (TypeError, ValueError):
        return None


def _with_periods(plan: Plan, times: Any, features: Any, n_rows: int) -> Plan:
    notes = list(plan.notes)
    if times is not None:
        times = periods.read_times(times.compute() if hasattr(times, "compute") else times, n_rows)
    elif isinstance(features, Features) and (dates := periods.date_columns(features)):
        times = periods.times_in(features)
        if times is None:
            notes.append(
                "Time splits take the rows in the order given, which is not that of the column "
                f"{quoted(features.columns[dates[0]].name)}. If that is their time, sort by it."
            )
    return replace(plan, periods=periods.periods_of(plan.splits, times), notes=notes)
