"""`evaluate` and `compare`: the data, the splits and the metrics stay, and the algorithms vary."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

from fasttree._progress import progress_bar
from fasttree.harness.arguments import Arguments, blaming_test_table
from fasttree.harness.checks.arguments import refitted_models
from fasttree.harness.checks.leaks import leak_notes
from fasttree.harness.checks.overlap import copies_and_leaks, shared_groups, split_notes
from fasttree.harness.checks.ties import TiedRows
from fasttree.harness.execution.algorithms import (
    ZERO_RULES,
    check_algorithm,
    default_name,
    is_native_forest,
)
from fasttree.harness.execution.parallel import cluster_client
from fasttree.harness.execution.predictors import FunctionPredictor
from fasttree.harness.execution.trial import Trial
from fasttree.harness.experiment import Experiment, check_names
from fasttree.harness.fitting import (
    holds_out_rows,
    inner_rules_of_all_rows,
    make_learners,
    zero_rule_learner,
)
from fasttree.harness.memory import check_forests_fit
from fasttree.harness.resampling.planning import TEN_FOLDS, SplitPlanner
from fasttree.harness.resampling.stricter import stricter_plan
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.scoring import experiment_on_test_set, run_on_test_set
from fasttree.harness.wording import BASELINE
from fasttree.models.docstrings import completed_from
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
    interval: float | None = None,
    subtree: int | None = None,
    refit: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Score an algorithm on rows that it has not seen, beside Zero Rule.

    To test a fitted model as it is, use `score`.

    Parameters
    ----------
    algorithm : estimator or callable
        An object with `fit` and `predict`, copied afresh for each split, or a function
        `(X_train, y_train, X_test) -> predictions`.
    X : table of shape (n_rows, n_columns)
        An array, a frame, a dict of columns, the `X` of `read_table` or a Dask DataFrame; or any
        sequence of rows that the algorithm takes. Text, dates and missing values are converted for
        other libraries' estimators. A complete table of numbers stays as it is.
    y : array-like of shape (n_rows,)
        Each row's class or number.
    resampling : splitter or list of (train, test), default=KFold()
        `KFold`, `HoldOut`, `LeaveOneOut`, `Bootstrap` or `TimeSplit`, any object with
        scikit-learn's `split`, or pairs of row indexes.
    test : tuple, default=None
        `(X, y)` of a separate test table, which `sample_weight` and then `groups` may follow.
        Nothing is split: the algorithm is fitted on all of `X`, for `Evaluation.model`, and scored
        on that table as by `score`. `times` and a `TimeSplit` then only guide its self-tuning.
    metrics : metric or list of metrics, default=None
        Names, functions `(actual, predicted) -> float`, scikit-learn's functions and scorers, or
        `Metric` objects. The first is the main one, which the verdict is about and `prune="auto"`
        tunes for. None is accuracy; with costs, cost and accuracy; for numbers, rmse, mae and r2,
        with mae first if every model has `criterion="absolute_error"`.
    task : {"classification", "regression"}, default=None
        None takes the estimator's kind. For a function it is judged from `y`: text, booleans and
        up to 20 distinct whole numbers are classes.
    positive : label, default=None
        The positive class of two. None takes that of fasttree's estimators; else the 1, true or
        yes of such a pair; else the rarer class.
    sample_weight : array-like of shape (n_rows,), default=None
        The rows' weights, for fitting and for scoring. An algorithm or a metric that cannot take
        them is refused.
    groups : array-like of shape (n_rows,), default=None
        A label for each row. No group is on both sides of a split.
    costs : dict, default=None
        `{(actual, predicted): cost}`, for the metric "cost". Other mistakes cost 1, and other
        right answers 0. Every algorithm that has probabilities, and no costs or threshold of its
        own, predicts the cheapest class. None takes the algorithm's own `costs`.
    times : array-like of shape (n_rows,), default=None
        A date or a number for each row, in any order. The folds then run forward in time, and no
        moment is both trained on and tested. Other shuffled resamplings are refused.
    independent : bool, default=False
        Whether the rows are independent draws. Otherwise, without `groups` or `times`, fasttree's
        shuffled splits keep each entity's rows and each row's copies together. Where rows follow
        time or resemble their neighbours, `Evaluation.stricter` holds a second test, and a win
        needs both.
    importance : bool, default=False
        Whether to measure `Evaluation.importances`. A function is called, and so fitted, again
        for each column.
    probabilities : bool, default=None
        True keeps `Evaluation.probabilities` at any size, and False computes them only if a
        metric needs them. With more than 4 classes, or on a partitioned table, None keeps them up
        to 128 MB, or 1 GB if a metric uses them. Without them, `pooled` and `by` cannot score
        such a metric again.
    interval : float, default=None
        A coverage, such as 0.9, at which to test `predict_interval` of fasttree's regression trees
        and forests, for `Evaluation.prediction_intervals`. Zero Rule gives one constant interval.
    subtree : int, default=None
        A number of leaves, such as 12. Each split's tree of fasttree's is also cut to its best
        subtree within that size, by its training rows alone, for `Evaluation.subtree`.
    refit : bool, default=False
        Whether to fit on all rows as well, for `Evaluation.model`.
    n_jobs : int, default=None
        How many cores to use; -1 is all. With None, fasttree's estimators use all where that
        pays, and other algorithms take one split at a time.
    progress : bool, default=None
        On a terminal, None shows a bar within a second, True at once, and False never.

    Returns
    -------
    Evaluation
        The scores, the verdict and the held-out predictions. Print it for a summary.

    Raises
    ------
    AlgorithmError
        If the algorithm or a metric fails.

    Warns
    -----
    EvaluationWarning
        For each reason to doubt the result, such as a column that gives the target away.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> result = ft.evaluate(tree, table.X, table.y)
    >>> result.format(result.score()), result.beats_baseline
    ('97.38%', True)

    With a separate test table:

    >>> train, test = slice(0, None, 2), slice(1, None, 2)
    >>> held_out = table.X[test], table.y[test]
    >>> ft.evaluate(tree, table.X[train], table.y[train], test=held_out).method
    'a test set'
    """
    name = default_name(algorithm)
    return _compare({name: algorithm}, Arguments.among(locals()))[name]


@completed_from(evaluate)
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
    interval: float | None = None,
    subtree: int | None = None,
    refit: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Evaluate several algorithms, and Zero Rule, on identical splits.

    Parameters
    ----------
    algorithms : dict of str to estimator or callable
        Each algorithm by its name, in a form that `evaluate` takes. The name "zero_rule" is taken.
        If they differ in their task, positive class or costs, say which to score.
    X, y, resampling, test, metrics, task, positive, sample_weight, groups, costs : see evaluate
    times, independent, importance, probabilities, interval, subtree, refit : see evaluate
    n_jobs, progress : see evaluate

    Returns
    -------
    Comparison
        Each algorithm's `Evaluation`, and the differences among them.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> trees = {f"depth {n}": ft.DecisionTreeClassifier(max_depth=n) for n in (2, 4)}
    >>> ft.compare(trees, table.X, table.y).ranking()
    ['depth 4', 'depth 2', 'zero_rule']
    """
    check_names(algorithms, "compare")
    return _compare(algorithms, Arguments.among(locals()))


@completed_from(evaluate)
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
    """Fit a copy of a model on all rows, as `evaluate` would fit it on a split.

    It tunes itself for the main metric, keeps groups, entities and copies whole, and with `times`
    or a `TimeSplit` validates forward in time. Nothing is tested.

    Parameters
    ----------
    model : estimator
        It is left as it is.
    X, y, resampling, metrics, positive, sample_weight, groups, costs : see evaluate
    times, independent : see evaluate
    progress : callable, default=None
        A forest calls it with the number of trees grown, and their total.

    Returns
    -------
    estimator
        The fitted copy.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> from fasttree.harness import fit_all_rows
    >>> tree = ft.DecisionTreeClassifier(prune="auto")
    >>> fit_all_rows(tree, table.X, table.y, metrics="log_loss").settings_.prune_metric
    'log_loss'
    """
    asked = Arguments.among(locals() | {"progress": None})
    experiment, given = _experiment({default_name(model): model}, asked)
    features = given.backend.typed_columns([model], given.X) if holds_out_rows(model) else None
    check_forests_fit(experiment, given, features, None)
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
    experiment = Experiment.of(algorithms, given)
    experiment.check_intervals(are_fitted=False)
    return experiment, given


def _on_splits(experiment: Experiment, given: Arguments) -> Comparison:
    X, target, refit = given.X, experiment.target, given.refit
    with progress_bar(given.progress) as steps:
        features = given.backend.typed_columns(experiment.algorithms.values(), X)
        planner = SplitPlanner(
            given.resampling, features, target, given.groups, given.times, given.independent
        )
        plan = planner.plan(X, given.y, given.groups)
        if refit or cluster_client() is None:  # in time order, the last split is the largest
            largest = None if refit else plan.splits[-1]
            check_forests_fit(experiment, given, features, largest, len(plan.splits))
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
            rows = (planner.ties or TiedRows()).first_rows(target)
            return about_splits + leak_notes(features, target, rows)

        # The stricter splits follow the others, and share their prepared table.
        splits = [*plan.splits, *(stricter.splits if stricter else ())]
        steps.expect(len(trials) * len(splits) + (len(trials) - 1 if refit else 0))
        results = given.backend.run(trials, splits, given.n_jobs, refit, steps.advance, about_data)
        experiment.notes += about_data()
    given.backend.settle(comparison := experiment.conclude(plan, trials, results, stricter))
    return comparison


def _on_test_table(experiment: Experiment, given: Arguments) -> Comparison:
    algorithms, target = experiment.algorithms, experiment.target
    n_threads = None if given.n_jobs is None else thread_count(given.n_jobs, 0)
    models, seconds = {}, {}
    with progress_bar(given.progress) as steps:
        features = given.backend.typed_columns(algorithms.values(), given.X)
        given, test = given.with_test_table(features)
        check_forests_fit(experiment, given, features, None)
        inner = inner_rules_of_all_rows(experiment, given, features)
        forests = filter(is_native_forest, algorithms.values())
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
        plan = plan_test_set(scoring.target.all_rows(), test.groups)
    overlap = shared_groups(given.groups, test.groups)
    if isinstance(features, Features):
        overlap[:0] = copies_and_leaks(features, target, test.X, scoring.target)
    scoring.notes[:0] = overlap + experiment.notes
    return run_on_test_set(scoring, test, plan, models, seconds)
