"""`evaluate` and `compare`: the data, the splits and the metrics stay, and the algorithms vary."""

from collections.abc import Mapping
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.data.features import Features, to_features
from fasttree.data.schema import unnamed_columns
from fasttree.data.targets import judge_task
from fasttree.data.wording import listed
from fasttree.harness.checks.leaks import data_notes
from fasttree.harness.execution.learners import (
    NativeLearner,
    check_algorithm,
    gets_codes,
    make_learner,
    task_of,
)
from fasttree.harness.execution.parallel import run_trials
from fasttree.harness.execution.progress import progress_bar
from fasttree.harness.execution.trial import Trial
from fasttree.harness.metrics.scorers import Scorer, make_scorers, name_of
from fasttree.harness.resampling.methods import KFold
from fasttree.harness.resampling.planning import make_plan
from fasttree.harness.resampling.splits import Plan
from fasttree.harness.results import notes
from fasttree.harness.results.evaluation import Comparison, Evaluation
from fasttree.harness.tables import count_rows
from fasttree.harness.target import Target, make_target
from fasttree.harness.wording import BASELINE, named, warn
from fasttree.models.base import Model
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

_TEN_FOLDS = KFold()
_ZERO_RULES = {"classification": ZeroRuleClassifier, "regression": ZeroRuleRegressor}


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
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Scores an algorithm on rows that it has not seen, beside Zero Rule.

    algorithm: an object with `fit` and `predict`, copied afresh for each split, or a function
        `(X_train, y_train, X_test) -> predictions`.
    resampling: `KFold`, `HoldOut`, `LeaveOneOut`, `Bootstrap` or `TimeSplit`, any object with
        scikit-learn's `split`, or a list of `(train, test)` index pairs.
    metrics: names, functions `(actual, predicted) -> float`, or `Metric`s. The first is the main
        one. By default accuracy, or for regression rmse, mae and r2.
    task: "classification" or "regression". By default the estimator's kind, else judged from `y`.
    positive: the positive class of two, by default the last in sorted order.
    sample_weight: the rows' weights, which reach both fitting and scoring.
    groups: a label for each row. No group is on both sides of a split.
    n_jobs: how many cores to use; -1 is all. By default fasttree's estimators use all where that
        pays, and other algorithms take one split at a time.
    progress: on a terminal, a bar appears after a second; True shows it at once, False never.
    """
    name = _default_name(algorithm)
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
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Evaluates several algorithms, and Zero Rule as "zero_rule", on identical splits.

    `algorithms` maps names to algorithms. The other arguments are those of `evaluate`.
    """
    if not isinstance(algorithms, Mapping) or not all(isinstance(key, str) for key in algorithms):
        raise TypeError('compare takes a dict of names and algorithms, such as {"tree": tree}')
    if not algorithms:
        raise ValueError("there are no algorithms to compare")
    for name, algorithm in algorithms.items():
        check_algorithm(name, algorithm)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count_rows(X, y)
    target = make_target(y, _choose_task(task, algorithms, y), positive, sample_weight)
    scorers = make_scorers(metrics, target)
    plan = make_plan(resampling, X, y, target, groups)
    trials = _make_trials(algorithms, X, y, target, plan, scorers)

    features = _features(X, trials)
    suspicions = cache(
        lambda: [] if features is None else data_notes(features, target, plan.splits)
    )
    with progress_bar(len(trials) * len(plan.splits), progress) as advance:
        outcomes = run_trials(trials, plan.splits, n_jobs, advance, suspicions)
    names = [trial.name for trial in trials]
    run = Comparison(dict(zip(names, outcomes, strict=True)), target, plan, scorers)
    notes.annotate(run, [*plan.notes, *_coding_notes(algorithms, X), *suspicions()])
    warn(run.notes)
    return run


def _default_name(algorithm: Any) -> str:
    if type(algorithm) in _ZERO_RULES.values():
        return BASELINE
    name = "tree" if isinstance(algorithm, Model) else name_of(algorithm)
    return "algorithm" if name in ("<lambda>", BASELINE) else name


def _choose_task(task: str | None, algorithms: Mapping[str, Any], y: Any) -> str:
    if task is not None:
        if task not in _ZERO_RULES:
            raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
        return task
    tasks = {task_of(algorithm): name for name, algorithm in algorithms.items()}
    if all(each in tasks for each in _ZERO_RULES):
        raise ValueError(
            f"{tasks['classification']} is a classifier and {tasks['regression']} a regressor; "
            "say which task= to score"
        )
    return next(filter(None, tasks), None) or judge_task(y)


def _make_trials(
    algorithms: Mapping[str, Any],
    X: Any,
    y: Any,
    target: Target,
    plan: Plan,
    scorers: Mapping[str, Scorer],
) -> list[Trial]:
    """A trial for each algorithm, and last for Zero Rule."""
    zero_rule = _ZERO_RULES[target.task]()
    if type(algorithms.get(BASELINE, zero_rule)) is not type(zero_rule):
        raise ValueError(f"the name {BASELINE!r} is kept for {type(zero_rule).__name__}")
    needs_proba = next((each.name for each in scorers.values() if each.needs_proba), None)
    blank = np.broadcast_to(np.uint8(0), (len(target.values), 1))  # Zero Rule reads no column
    entries = [(name, each, X) for name, each in algorithms.items() if name != BASELINE]
    entries.append((BASELINE, zero_rule, Features(unnamed_columns(1), [blank])))
    trials = []
    for name, algorithm, table in entries:
        learner = make_learner(name, algorithm, table, y, target, plan.inner_splits, needs_proba)
        trials.append(Trial(name, learner, target, list(scorers.values()), len(plan.splits)))
    return trials


def _features(X: Any, trials: list[Trial]) -> Features | None:
    """`X` as typed columns, or None if it is no table: a list of documents, say."""
    for trial in trials[:-1]:
        if isinstance(trial.learner, NativeLearner):
            return trial.learner.prepared.features
    try:
        return to_features(X)
    except (TypeError, ValueError):
        return None


def _coding_notes(algorithms: Mapping[str, Any], X: Any) -> list[str]:
    others = [name for name, algorithm in algorithms.items() if gets_codes(algorithm, X)]
    coded = [column.name for column in X.columns if column.levels] if others else []
    if not coded:
        return []
    return [
        f"For {listed(others)}, the levels of the {named(coded, 'column', 'columns')} are "
        "numbered in sorted order, which may not suit them."
    ]
