"""From an experiment's algorithms to learners, each with its table and its inner splits."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import ZERO_RULES, is_estimator, is_native
from fasttree.harness.execution.inputs import forms_for
from fasttree.harness.execution.learners import (
    EstimatorLearner,
    FunctionLearner,
    Learner,
    NativeLearner,
)
from fasttree.harness.execution.thresholds import threshold_metric
from fasttree.harness.experiment import Experiment
from fasttree.harness.resampling.planning import TEN_FOLDS, SplitPlanner
from fasttree.metrics.given import require_weights
from fasttree.models.base import Model
from fasttree.models.protocol import FitContext
from fasttree.models.quantiles import QuantileRegressor
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.features import is_auto
from fasttree.schema.target import Target
from fasttree.splits.rules import NO_RULES, FoldRules


def holds_out_rows(algorithm: object) -> bool:
    """Whether its fit does, to tune itself or to calibrate its intervals."""
    if isinstance(algorithm, QuantileRegressor):
        return algorithm.holds_out_rows
    return bool(getattr(algorithm, "prune", None) or getattr(algorithm, "shrinkage", None) == "cv")


def inner_rules_of_all_rows(
    experiment: Experiment, given: Arguments, features: TypedColumns | None
) -> FoldRules:
    """Those of a fit on all rows. The rows are searched for ties only if a fit holds some out."""
    features = features if any(map(holds_out_rows, experiment.algorithms.values())) else None
    rows = given.groups, given.times, given.independent
    return SplitPlanner(
        given.resampling or TEN_FOLDS, features, experiment.target, *rows
    ).inner_rules


def make_learners(
    experiment: Experiment,
    given: Arguments,
    features: TypedColumns | None,
    inner_rules: FoldRules,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[tuple[str, Learner]]:
    main, target = next(iter(experiment.scorers.values())), experiment.target
    metric = main.same_as or ("log_loss" if main.needs_proba else None)
    context = FitContext(
        inner_rules,
        metric,
        target.positive,
        target.costs_by_label,
        progress=progress,
        calibrates=given.interval is not None,
    )
    tuned = threshold_metric(experiment.algorithms.values(), target, metric)
    for name, algorithm in experiment.algorithms.items():
        each = _with_costs(algorithm, target)
        # Our own estimators need not type the columns again.
        types_alike = is_native(each) and is_auto(getattr(each, "categorical_features", None))
        X = features if types_alike and features is not None else given.X
        if is_native(each) and each.task == target.task:
            yield name, NativeLearner(each, X, target, context)
            continue
        if target.weights is not None:
            require_weights(getattr(each, "fit", each), name)
        forms, typed = forms_for(each, X, given.has_test_gaps)
        data = each, X, given.y, target, forms, typed if any(forms) else None
        if is_estimator(each):
            yield name, EstimatorLearner(*data, context, tuned)
        else:
            yield name, FunctionLearner(*data)


def zero_rule_learner(given: Arguments, target: Target) -> Learner:
    table = given.backend.table_for_zero_rule(given.X, len(target.values))
    context = FitContext(NO_RULES, None, target.positive, target.costs_by_label)
    return NativeLearner(_with_costs(ZERO_RULES[target.task](), target), table, target, context)


def _with_costs(algorithm: Any, target: Target) -> Any:
    takes_costs = isinstance(algorithm, Model) and hasattr(algorithm, "costs")
    if takes_costs and target.costs is not None and not algorithm.costs:
        algorithm = copy.copy(algorithm)
        algorithm.costs = target.costs_by_label
    return algorithm
