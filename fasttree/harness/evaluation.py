"""`evaluate` and `compare`: the data, the splits and the metrics stay, and the algorithms vary."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

from fasttree.harness.arguments import Arguments, blaming_test_table
from fasttree.harness.checks.arguments import refitted_models
from fasttree.harness.checks.leaks import leak_notes
from fasttree.harness.checks.overlap import copies_and_leaks, shared_groups, split_notes
from fasttree.harness.checks.ties import TiedRows
from fasttree.harness.execution.algorithms import (
    ZERO_RULES,
    check_algorithm,
    default_name,
    is_native,
)
from fasttree.harness.execution.predictors import FunctionPredictor
from fasttree.harness.execution.progress import progress_bar
from fasttree.harness.execution.trial import Trial
from fasttree.harness.experiment import Experiment, check_names
from fasttree.harness.fitting import (
    inner_rules_of_all_rows,
    make_learners,
    tunes_itself,
    zero_rule_learner,
)
from fasttree.harness.resampling.planning import TEN_FOLDS, SplitPlanner
from fasttree.harness.resampling.stricter import stricter_plan
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.scoring import experiment_on_test_set, run_on_test_set
from fasttree.harness.wording import BASELINE
from fasttree.models.input_warnings import extreme_weights
from fasttree.schema.features import Features
from fasttree.splits.plan import plan_test_set
from fasttree.tree.threads import thread_count


def evaluate(
    algorithm: Any,
    X: Any,
    y: Any,
    *,
    resampling: Any = TEN_FOLDS,
    test: tuple[Any, ...] | None = None,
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
    test: `(X, y)` of a separate test table, or `(X, y, sample_weight)` or `(X, y, sample_weight,
        groups)`. Nothing is split: the algorithm is fitted on all of `X`, for `Evaluation.model`,
        and scored on that table as by `score`. `groups`, `times` and a `TimeSplit` then only guide
        its self-tuning.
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
    return _compare({name: algorithm}, Arguments.among(locals()))[name]


def compare(
    algorithms: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    resampling: Any = TEN_FOLDS,
    test: tuple[Any, ...] | None = None,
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
    return _compare(algorithms, Arguments.among(locals()))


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
    asked = Arguments.among(locals() | {"progress": None})
    experiment, given = _experiment({default_name(model): model}, asked)
    features = given.backend.typed_columns([model], given.X) if tunes_itself(model) else None
    inner_rules = inner_rules_of_all_rows(experiment, given, features)
    ((_, learner),) = make_learners(experiment, given, features, inner_rules, progress)
    return learner.fit(None, None).model


def _compare(algorithms: Mapping[str, Any], given: Arguments) -> Comparison:
    experiment, given = _experiment(algorithms, given)
    zero_rule = ZERO_RULES[experiment.target.task]
    if BASELINE in algorithms and type(algorithms[BASELINE]) is not zero_rule:
        raise ValueError(f"the name {BASELINE!r} is kept for {zero_rule.__name__}")
    experiment.algorithms.pop(BASELINE, None)  # it takes part anyway
    experiment.notes += [*refitted_models(algorithms), *extreme_weights(experiment.target.weights)]
    return (_on_splits if given.test is None else _on_test_table)(experiment, given)


def _experiment(algorithms: Mapping[str, Any], given: Arguments) -> tuple[Experiment, Arguments]:
    for name, algorithm in algorithms.items():
        check_algorithm(name, algorithm)
    trees = [each for each in algorithms.values() if hasattr(each, "categorical_features")]
    wanted = trees[0].categorical_features if trees else "auto"
    given = given.opened(algorithms, categorical_features=wanted)
    return Experiment.of(algorithms, given), given


def _on_splits(experiment: Experiment, given: Arguments) -> Comparison:
    X, target, refit = given.X, experiment.target, given.refit
    with progress_bar(given.progress) as steps:
        features = given.backend.typed_columns(experiment.algorithms.values(), X)
        planner = SplitPlanner(
            given.resampling, features, target, given.groups, given.times, given.independent
        )
        plan = planner.plan(X, given.y, given.groups)
        stricter = None
        if features is not None and planner.ties:
            stricter = stricter_plan(features, target, planner.ties, plan)
        experiment.choose_outputs(given, plan)
        learners = dict(make_learners(experiment, given, features, plan.inner_rules))
        learners[BASELINE] = zero_rule_learner(given, target)
        trials = [experiment.trial(name, learner, plan) for name, learner in learners.items()]

        @cache
        def about_data() -> list[str]:
            if features is None:
                return []
            is_settled = given.independent or planner.ties is not None
            about_splits = [] if is_settled else split_notes(features, target, plan)
            rows = (planner.ties or TiedRows()).first_rows(len(target.values))
            return about_splits + leak_notes(features, target, rows)

        # The stricter splits follow the others, and share their prepared table.
        splits = [*plan.splits, *(stricter.splits if stricter else ())]
        steps.expect(len(trials) * len(splits) + (len(trials) - 1 if refit else 0))
        results = given.backend.run(trials, splits, given.n_jobs, refit, steps.advance, about_data)
        experiment.notes += about_data()
    return experiment.conclude(plan, trials, results, stricter)


def _on_test_table(experiment: Experiment, given: Arguments) -> Comparison:
    algorithms, target = experiment.algorithms, experiment.target
    n_threads = None if given.n_jobs is None else thread_count(given.n_jobs, 0)
    models, seconds = {}, {}
    with progress_bar(given.progress) as steps:
        features = given.backend.typed_columns(algorithms.values(), given.X)
        given, test = given.with_test_table(features)
        inner = inner_rules_of_all_rows(experiment, given, features)
        forests = [
            each for each in algorithms.values() if is_native(each) and each.kind == "forest"
        ]
        steps.expect(len(algorithms) + sum(each.n_estimators for each in forests))
        learners = make_learners(experiment, given, features, inner, lambda *_: steps.advance())
        for name, learner in learners:
            start = perf_counter()
            with Trial(name, learner, target, [], 0).blaming(None):
                fitted = learner.fit(None, n_threads)
            models[name] = fitted if isinstance(fitted, FunctionPredictor) else fitted.model
            seconds[name] = perf_counter() - start
            steps.advance()
    positive = None if target.positive is None else target.labels[target.positive]
    with blaming_test_table():
        test = test.opened(algorithms, like=next(iter(models.values()), None))
        test = replace(test, task=target.task, positive=positive, costs=target.costs_by_label)
        scoring = experiment_on_test_set(algorithms, test, target.classes)
        plan = plan_test_set(len(scoring.target.values), test.groups)
    overlap = shared_groups(given.groups, test.groups)
    if isinstance(features, Features):
        overlap[:0] = copies_and_leaks(features, target, test.X, scoring.target)
    scoring.notes[:0] = overlap + experiment.notes
    return run_on_test_set(scoring, test, plan, models, seconds)
