"""A tuned threshold for other libraries' estimators, where one of our trees tunes its own."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fasttree._types import Rows
from fasttree.harness.execution.predictors import Predictor
from fasttree.metrics.registry import METRICS
from fasttree.models.protocol import FitContext
from fasttree.models.threshold import best_threshold_of_rows
from fasttree.schema.costs import Costs
from fasttree.schema.target import Target
from fasttree.splits.inner_folds import ENOUGH_HELD_OUT, inner_folds
from fasttree.splits.rules import FoldRules

_N_FOLDS = 3  # each is one more fit


def threshold_metric(algorithms: Iterable[Any], target: Target, main: str | None) -> str | None:
    """The metric for which one of the algorithms tunes its threshold, if one does."""
    if target.positive is None or target.costs is not None:
        return None
    tuned = (each for each in algorithms if getattr(each, "prune", None) == "auto")
    names = (getattr(each, "prune_metric", None) or main for each in tuned)
    aims = (METRICS[name].threshold_for for name in names if name in METRICS)
    return next(filter(None, aims), None)


def tuned_costs(
    fit: Callable[[Rows], Predictor], rows: Rows, target: Target, context: FitContext, metric: str
) -> Costs | None:
    """Those of the best threshold on inner folds of `rows`; None if a class is too rare to tell."""
    assert target.positive is not None
    rules = context.rules
    if rules.groups is None and not rules.is_forward:
        rules = FoldRules(groups=target.all_rows())  # a row that repeats must not test itself
    splits = inner_folds(rows, target, 0, rules, _N_FOLDS)
    splits = splits[-1:] if len(rows) > _N_FOLDS * ENOUGH_HELD_OUT else splits
    folds = [(train, each.test) for each in splits if np.ptp(target.values[train := each.train()])]
    if not folds:
        return None
    given: list[Any] = []
    for train, test in folds:
        predictor = fit(train)
        given.append(predictor.predict_proba(predictor.select(test)))
    tested = np.concatenate([test for _, test in folds])
    threshold = best_threshold_of_rows(
        METRICS[metric].pruning.for_classes(target.positive),
        np.concatenate(given)[:, target.positive],
        target.values[tested],
        target.weights_of(tested),
        target.positive,
    )
    return Costs.at_threshold(threshold, target.positive)
