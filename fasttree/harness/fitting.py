"""From an experiment's algorithms to learners, each with its table and its inner splits."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import (
    ZERO_RULES,
    is_native,
)
from fasttree.harness.execution.learners import Learner, make_learner
from fasttree.harness.execution.thresholds import threshold_metric
from fasttree.harness.experiment import Experiment
from fasttree.harness.resampling.planning import TEN_FOLDS, Design
from fasttree.harness.wording import BASELINE
from fasttree.models.protocol import FitContext
from fasttree.partitioned import is_partitioned
from fasttree.schema.capacity import check_shape
from fasttree.schema.columns import unnamed_columns
from fasttree.schema.features import Features, is_auto, to_features
from fasttree.schema.target import Target
from fasttree.splits.rules import NO_RULES, SplitRules


def tunes_itself(algorithm: Any) -> bool:
    return bool(getattr(algorithm, "prune", None) or getattr(algorithm, "shrinkage", None) == "cv")


def inner_rules_of_all_rows(experiment: Experiment, given: Arguments, features: Any) -> SplitRules:
    """Those of a fit on all rows. The rows are searched for ties only if a model tunes itself."""
    features = features if any(map(tunes_itself, experiment.algorithms.values())) else None
    rows = given.groups, given.times, given.independent
    return Design(given.resampling or TEN_FOLDS, features, experiment.target, *rows).inner_rules


def make_learners(
    experiment: Experiment,
    given: Arguments,
    features: Any,
    inner_rules: SplitRules,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[tuple[str, Learner]]:
    main, target = next(iter(experiment.scorers.values())), experiment.target
    metric = main.same_as or ("log_loss" if main.needs_proba else None)
    context = FitContext(
        inner_rules, metric, target.positive, target.costs_by_label, progress=progress
    )
    tuned = threshold_metric(experiment.algorithms.values(), target, metric)
    for name, each in experiment.algorithms.items():
        # Our own estimators need not type the columns again.
        types_alike = is_native(each) and is_auto(getattr(each, "categorical_features", None))
        table = features if types_alike and features is not None else given.X
        yield name, make_learner(name, each, table, given.y, target, context, tuned)


def zero_rule_learner(given: Arguments, target: Target) -> Learner:
    blank = np.broadcast_to(np.uint8(0), (len(target.values), 1))  # it reads no column
    table = given.X if is_partitioned(given.X) else Features(unnamed_columns(1), [blank])
    context = FitContext(NO_RULES, None, target.positive, target.costs_by_label)
    return make_learner(BASELINE, ZERO_RULES[target.task](), table, given.y, target, context)


def typed_columns(algorithms: Mapping[str, Any], X: Any) -> Any:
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
