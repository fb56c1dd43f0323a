"""What `compare` and `score` share: the target, the metrics, and the gathering of results."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttree._wording import argument, quoted
from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import ZERO_RULES, costs_of, kind_of, task_of
from fasttree.harness.execution.learners import Learner
from fasttree.harness.execution.parallel import Results
from fasttree.harness.execution.shuffling import column_names
from fasttree.harness.execution.trial import Trial, n_donors, n_shuffles
from fasttree.harness.results.comparison import Comparison
from fasttree.harness.results.notes import notes_by_algorithm
from fasttree.harness.results.run import Run
from fasttree.harness.wording import BASELINE, warn
from fasttree.metrics.given import make_scorers
from fasttree.metrics.scorer import Scorer
from fasttree.models.base import Model
from fasttree.models.calibration import interval_levels
from fasttree.models.quantiles import QuantileRegressor
from fasttree.schema.target import Target, judge_task, make_target
from fasttree.splits.plan import Plan

# Unless the caller says, probabilities are kept up to this many numbers, which take 128 MB.
MAX_UNASKED_PROBABILITIES = 2**24
MAX_SCORED_PROBABILITIES = 2**27  # where a metric uses them
_FEW_TEST_ROWS = 30  # in a split, below which importances are measured on all splits together
_MAX_POOLED_ANSWERS = 2**25  # that takes keeping the answers for each shuffled column


@dataclass(eq=False)
class Experiment:
    algorithms: dict[str, Any]
    target: Target
    scorers: dict[str, Scorer]
    notes: list[str]
    coverage: float | None = None  # of the prediction intervals, if they are tested
    column_names: Sequence[Any] | None = None  # where importances are measured
    keeps_probabilities: bool = False
    pools_importance: bool = False
    subtree: int | None = None  # the most leaves of the trees' best subtrees, if they are tested
    new_classes: Sequence[Any] = ()  # of a test set, which the fitted models do not know

    @classmethod
    def of(cls, algorithms: Mapping[str, Any], given: Arguments) -> "Experiment":
        positive, costs = given.positive, given.costs
        task = choose_task(given.task, algorithms, given.y)
        own_costs = [own for own in map(costs_of, algorithms.values()) if own is not None]
        costs_differ = costs is None and any(own != own_costs[0] for own in own_costs)
        if costs is None and own_costs and not costs_differ and task == "classification":
            costs = own_costs[0]
        if positive is None and task == "classification":
            ours = {name: each for name, each in algorithms.items() if isinstance(each, Model)}
            positive = shared_positive(ours, "positive")
        algorithms = {name: _speaking_of(positive, each) for name, each in algorithms.items()}
        target = make_target(given.y, task, positive, given.sample_weight, costs)
        metrics = given.metrics
        if metrics is None and _all_aim_at_medians(algorithms):
            metrics = ["mae", "rmse", "r2"]
        scorers, notes = make_scorers(metrics, target)
        if costs_differ and "cost" in scorers:
            raise ValueError("the algorithms have different costs; say which costs= to score")
        return cls(algorithms, target, scorers, notes, given.interval and float(given.interval))

    def check_intervals(self, are_fitted: bool) -> None:
        """Refuses, before any work, intervals that none can give, or one of ours cannot."""
        if self.coverage is None:
            return
        if not self.target.is_regression:
            raise ValueError(
                f"{argument('interval')} needs numbers, but the task is classification"
            )
        if not any(map(self._has_intervals, self.algorithms)):
            raise ValueError(
                f"{argument('interval')} needs a regression tree or forest of fasttree's"
            )
        for model in (each for name, each in self.algorithms.items() if self._has_intervals(name)):
            if are_fitted:
                model.calibration_for(interval_levels(self.coverage))
            else:
                model.check_holds_out()

    def _has_intervals(self, name: str) -> bool:
        return isinstance(self.algorithms[name], QuantileRegressor)

    def choose_outputs(self, given: Arguments, plan: Plan) -> None:
        """Settles what is measured and kept beside the scores."""
        X, importance, probabilities = given.X, given.importance, given.probabilities
        self.subtree = given.subtree and int(given.subtree)
        if importance:
            self.column_names = column_names(X)
        n_classes = len(self.target.labels)
        n_numbers = n_classes * plan.n_tested
        are_few = n_classes <= given.backend.few_classes
        if any(scorer.needs_proba for scorer in self.scorers.values()):
            is_one_split = len(plan.splits) == 1  # whose scoring holds them all anyway
            probabilities = (
                probabilities or are_few or is_one_split or n_numbers <= MAX_SCORED_PROBABILITIES
            )
        elif probabilities is None:
            probabilities = are_few or n_numbers <= MAX_UNASKED_PROBABILITIES
        self.keeps_probabilities = bool(probabilities and n_classes)
        n_kept = plan.n_tested + n_numbers * self.keeps_probabilities
        given.backend.check_answers(self.target, n_kept * len(self.algorithms))
        self.pools_importance = bool(importance) and self._can_pool_importance(plan)

    def _can_pool_importance(self, plan: Plan) -> bool:
        """A few rows, or one group, may be all of one class, where AUC or F1 says nothing."""
        sizes = [split.n_test for split in plan.splits]
        if len(sizes) == 1 or (plan.rules.groups is None and min(sizes) >= _FEW_TEST_ROWS):
            return False
        needs_proba = next(iter(self.scorers.values())).needs_proba
        n_answers = sum(sizes) * n_shuffles(len(sizes)) * len(self.column_names or ())
        n_answers *= len(self.target.labels) if needs_proba else 1
        return n_answers <= _MAX_POOLED_ANSWERS and (self.keeps_probabilities or not needs_proba)

    def trial(self, name: str, learner: Learner, plan: Plan) -> Trial:
        has_probabilities = name == BASELINE or hasattr(self.algorithms[name], "predict_proba")
        for scorer in self.scorers.values():
            if scorer.needs_proba and not has_probabilities:
                raise ValueError(
                    f"{scorer.name} needs probabilities, but {name} has no predict_proba"
                )
        return Trial(
            name,
            learner,
            self.target,
            list(self.scorers.values()),
            len(plan.splits),
            keeps_probabilities=self.keeps_probabilities and has_probabilities,
            n_donors=n_donors(len(self.column_names or ())) if name != BASELINE else 0,
            pools_importance=self.pools_importance and name != BASELINE,
            coverage=self.coverage if name == BASELINE or self._has_intervals(name) else None,
            subtree=self.subtree,
        )

    def conclude(
        self, plan: Plan, trials: Sequence[Trial], results: Results, stricter: Plan | None = None
    ) -> Comparison:
        """Gathers the results, and raises their notes as warnings. Stricter splits come last."""
        named = dict(zip((trial.name for trial in trials), results, strict=True))
        n_main = len(plan.splits)
        outcomes = {
            trial.name: trial.with_pooled_importances(named[trial.name][0][:n_main], plan.splits)
            for trial in trials
        }
        if self.column_names is not None:  # Zero Rule reads no column
            zeros = np.zeros(len(self.column_names))
            outcomes[BASELINE] = [replace(each, importances=zeros) for each in outcomes[BASELINE]]
        run = Run(
            self.target,
            plan,
            self.scorers,
            outcomes,
            len(self.target.values),
            self.column_names,
            trees=[name for name, each in self.algorithms.items() if kind_of(each) == "tree"],
            forests=[name for name, each in self.algorithms.items() if kind_of(each) == "forest"],
            new_classes=self.new_classes,
            coverage=self.coverage,
            subtree=self.subtree,
        )
        if stricter:
            later = {name: own[n_main:] for name, (own, _) in named.items()}
            run.stricter = replace(run, plan=stricter, outcomes=later, column_names=None)
        notes = notes_by_algorithm(run, list(dict.fromkeys([*plan.notes, *self.notes])))
        models = {name: model for name, (_, model) in named.items()}
        comparison = Comparison(run, notes, models)
        warn(comparison.notes)
        return comparison


def _speaking_of(positive: Any, algorithm: Any) -> Any:
    """A class that the caller named is the one that `monotonic_cst` is about, too."""
    is_open = isinstance(algorithm, Model) and getattr(algorithm, "positive", "") is None
    if positive is not None and is_open:
        algorithm = copy.copy(algorithm)
        algorithm.positive = positive
    return algorithm


def shared_positive(algorithms: Mapping[str, Any], attribute: str) -> Any:
    """The positive class that the algorithms name, if any does."""
    owners = {getattr(each, attribute, None): name for name, each in algorithms.items()}
    owners.pop(None, None)
    if len(owners) > 1:
        found = " and ".join(f"{quoted(label)} for {name}" for label, name in owners.items())
        raise ValueError(f"the positive class is {found}; say which positive= to score")
    return next(iter(owners), None)


def check_names(algorithms: Any, function: str) -> None:
    if not isinstance(algorithms, Mapping) or not all(isinstance(key, str) for key in algorithms):
        raise TypeError(
            f'{function} takes a dict of names and algorithms, such as {{"tree": tree}}'
        )
    if not algorithms:
        raise ValueError("there are no algorithms to compare")


def choose_task(task: str | None, algorithms: Mapping[str, Any], y: Any) -> str:
    if task is not None:
        if task not in ZERO_RULES:
            raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
        return task
    tasks = {task_of(algorithm): name for name, algorithm in algorithms.items()}
    if all(each in tasks for each in ZERO_RULES):
        raise ValueError(
            f"{tasks['classification']} is a classifier and {tasks['regression']} a regressor; "
            "say which task= to score"
        )
    return next(filter(None, tasks), None) or judge_task(y)


def _all_aim_at_medians(algorithms: Mapping[str, Any]) -> bool:
    """By the squared error, the mean would beat them on just the targets that they are for."""
    aims = {
        isinstance(each, Model) and getattr(each, "criterion", "") in ("absolute_error", "mae")
        for each in algorithms.values()
        if getattr(each, "kind", None) != "zero_rule"
    }
    return aims == {True}
