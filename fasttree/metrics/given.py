"""From the `metrics` argument, whatever it holds, to scorers."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from fasttree._wording import callable_name, option
from fasttree.metrics import from_sklearn
from fasttree.metrics.formulas import Answers
from fasttree.metrics.registry import BY_TASK
from fasttree.metrics.scorer import Scorer
from fasttree.schema.target import Target

_DEFAULTS = {"classification": ["accuracy"], "regression": ["rmse", "mae", "r2"]}


@dataclass(frozen=True)
class Metric:
    """A metric of your own, with its name, its direction and its input.

    A bare function counts as a score of labels or numbers, where greater is better. One whose
    name ends in error, loss or deviance is refused as the main metric, and gets a warning as any
    other. `prune="auto"` cannot tune for your function: it tunes for log loss if the function
    needs probabilities, and otherwise for accuracy or squared error.

    Parameters
    ----------
    function : callable
        `function(actual, predicted) -> float`. Weights come as `sample_weight=`. A function of
        `sklearn.metrics`, or a partial of one, also gets the positive class as `pos_label`. A
        scorer gives the values that it gives in `cross_val_score`, so its losses are negative.
    name : str, default=None
        What results call it. None takes the function's name.
    greater_is_better : bool, default=None
        None is True, except for scikit-learn's losses.
    needs_proba : bool, default=None
        Whether `predicted` is the positive class's probability or, for more than two classes, a
        column for each in sorted order. None is False, except for scikit-learn's functions that
        take probabilities.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> def wrong(actual, predicted):
    ...     return (actual != predicted).mean()
    >>> metric = ft.Metric(wrong, greater_is_better=False)
    >>> round(ft.evaluate(tree, table.X, table.y, metrics=metric).score("wrong"), 2)
    0.03
    """

    function: Callable[..., float]
    _: KW_ONLY
    name: str | None = None
    greater_is_better: bool | None = None
    needs_proba: bool | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"a metric is a name, a function or a Metric, not {self.function!r}")
        is_known = from_sklearn.is_function(self.function)
        if self.greater_is_better is None:
            is_loss = is_known and from_sklearn.is_named_as_loss(self.function)
            object.__setattr__(self, "greater_is_better", not is_loss)
        if self.needs_proba is None:
            needs_proba = is_known and from_sklearn.takes_probabilities(self.function)
            object.__setattr__(self, "needs_proba", needs_proba)


def make_scorers(metrics: Any, target: Target) -> tuple[dict[str, Scorer], list[str]]:
    """The scorers by name, the main one first, and notes on what was assumed of them."""
    scorers: dict[str, Scorer] = {}
    notes = []
    for metric in _as_list(metrics, target):
        scorer = _scorer(metric, target)
        if scorer.name in scorers:
            remedy = "give it once" if isinstance(metric, str) else "Metric(name=...) renames one"
            raise ValueError(f"two metrics are called {scorer.name!r}; {remedy}")
        if _may_be_a_loss(metric):
            remedy = f"give ft.Metric({scorer.name}, greater_is_better=False) or True to say which"
            if not scorers:
                raise ValueError(f"{scorer.name!r} sounds as if lower is better; {remedy}")
            notes.append(f"Higher {scorer.name} counts as better, despite its name; {remedy}.")
        if scorer.check_target:
            scorer.check_target(target.values, target.weights)
        scorers[scorer.name] = scorer
    if not scorers:
        raise ValueError("metrics is empty: give at least one, or None for the default")
    return scorers, notes


def require_weights(function: Callable[..., Any], owner: str) -> None:
    """Refuses a function that would leave the weights out."""
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError:
        raise ValueError(f"{owner} takes no sample_weight, so it cannot use the weights") from None


def _as_list(metrics: Any, target: Target) -> Iterable[Any]:
    if metrics is None:
        return _DEFAULTS[target.task] if target.costs is None else ["cost", "accuracy"]
    if isinstance(metrics, dict):
        raise TypeError("metrics is a list; to name a function, use Metric(function, name=...)")
    if isinstance(metrics, set | frozenset):
        raise TypeError("metrics is a list, not a set: the first is the main one")
    return [metrics] if isinstance(metrics, str) or not isinstance(metrics, Iterable) else metrics


def _may_be_a_loss(metric: Any) -> bool:
    if isinstance(metric, str | Metric) or from_sklearn.is_function(metric):
        return False
    return from_sklearn.is_named_as_loss(metric)


def _scorer(metric: Any, target: Target) -> Scorer:
    if isinstance(metric, str):
        return _named(metric, target.task)
    metric = metric if isinstance(metric, Metric) else Metric(metric)
    function = metric.function
    if from_sklearn.is_scorer(function):
        scorer = from_sklearn.of_scorer(function, target)
        scorer = replace(scorer, name=metric.name or scorer.name)
    else:
        name, needs_proba = metric.name or callable_name(function), bool(metric.needs_proba)
        formula = partial(
            Answers.pass_to, function=function, needs_proba=needs_proba, column=target.positive
        )
        is_gain = bool(metric.greater_is_better)
        scorer = Scorer(name, formula, greater_is_better=is_gain, needs_proba=needs_proba)
        if from_sklearn.is_function(function):
            scorer = from_sklearn.of_function(function, scorer, target)
    if scorer.needs_proba and target.classes is None:
        raise ValueError(
            f"the metric {scorer.name!r} needs probabilities, but the task is regression"
        )
    if target.weights is not None:
        require_weights(function, f"the metric {scorer.name!r}")
    return scorer


def _named(name: str, task: str) -> Scorer:
    if name in BY_TASK[task]:
        return BY_TASK[task][name]
    hint = "".join(f", or set {option('task', each)}" for each in BY_TASK if name in BY_TASK[each])
    raise ValueError(f"{name!r} is not a metric for {task}; use {', '.join(BY_TASK[task])}{hint}")
