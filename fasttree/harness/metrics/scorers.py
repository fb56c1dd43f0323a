"""Metrics by name, and users' own."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from fasttree.harness.metrics import formulas
from fasttree.harness.metrics.formulas import Answers
from fasttree.harness.target import Target


@dataclass(frozen=True)
class Metric:
    """A metric of your own: `function(actual, predicted) -> float`.

    With `needs_proba`, `predicted` is the probability of the positive class, or for more than two
    classes a column for each, in sorted order. Weights come as `sample_weight=`.
    """

    function: Callable[..., float]
    _: KW_ONLY
    name: str | None = None
    greater_is_better: bool = True
    needs_proba: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"a metric is a name, a function or a Metric, not {self.function!r}")


@dataclass(frozen=True)
class Scorer:
    """A named metric or a user's, ready to score the harness's codes."""

    name: str
    formula: Callable[[Answers], float]
    greater_is_better: bool = True
    needs_proba: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)
    in_percent: bool = False
    undefined_when: str = ""

    def __call__(self, answers: Answers) -> float:
        if answers.weights is not None and not answers.weights.any():
            return np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.formula(answers)

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "undefined"
        if self.in_percent:
            return f"{value:.2%}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"

    def format_difference(self, value: float) -> str:
        size = f"{100 * abs(value):.2f}" if self.in_percent else self.format(abs(value))
        return f"{'-' if value < 0 else '+'}{size}"


def _by_name(*scorers: Scorer) -> dict[str, Scorer]:
    return {scorer.name: scorer for scorer in scorers}


_share = partial(Scorer, bounds=(0, 1), in_percent=True)
_agreement = partial(Scorer, bounds=(-1, 1))
_loss = partial(Scorer, bounds=(0, np.inf), greater_is_better=False)

_NAMED = {
    "classification": _by_name(
        _share("accuracy", formulas.accuracy),
        _share("balanced_accuracy", formulas.balanced_accuracy),
        _share("precision", formulas.precision, undefined_when="no row is predicted positive"),
        _share("recall", formulas.recall, undefined_when="no test row is positive"),
        _share("f1", formulas.f1, undefined_when="no row is positive or predicted so"),
        _agreement("kappa", formulas.kappa, undefined_when="only one class occurs"),
        _agreement("mcc", formulas.mcc, undefined_when="one class alone is tested or predicted"),
        Scorer(
            "roc_auc",
            formulas.roc_auc,
            needs_proba=True,
            bounds=(0, 1),
            undefined_when="the test rows hold one class",
        ),
        _loss("log_loss", formulas.log_loss, needs_proba=True),
    ),
    "regression": _by_name(
        _loss("mse", formulas.mse),
        _loss("rmse", formulas.rmse),
        _loss("mae", formulas.mae),
        Scorer(
            "r2", formulas.r2, bounds=(-np.inf, 1), undefined_when="the test rows hold one value"
        ),
    ),
}
_DEFAULTS = {"classification": ["accuracy"], "regression": ["rmse", "mae", "r2"]}
ACCURACY = _NAMED["classification"]["accuracy"]


def make_scorers(metrics: Any, target: Target) -> dict[str, Scorer]:
    """The scorers by name, the main one first."""
    if metrics is None:
        metrics = _DEFAULTS[target.task]
    elif isinstance(metrics, dict):
        raise TypeError("metrics is a list; to name a function, use Metric(function, name=...)")
    elif isinstance(metrics, set | frozenset):
        raise TypeError("metrics is a list, not a set: the first is the main one")
    elif isinstance(metrics, str) or not isinstance(metrics, Iterable):
        metrics = [metrics]
    scorers: dict[str, Scorer] = {}
    for metric in metrics:
        scorer = _named(metric, target.task) if isinstance(metric, str) else _own(metric, target)
        if scorer.name in scorers:
            raise ValueError(
                f"two metrics are called {scorer.name!r}; Metric(name=...) renames one"
            )
        scorers[scorer.name] = scorer
    if not scorers:
        raise ValueError("metrics is empty: give at least one, or None for the default")
    return scorers


def name_of(thing: Any) -> str:
    """What to call a function or an object that came without a name."""
    thing = thing.func if isinstance(thing, partial) else thing
    return getattr(thing, "__name__", type(thing).__name__)


def require_weights(function: Callable[..., Any], owner: str) -> None:
    """Refuses a function that would leave the weights out."""
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError:
        raise ValueError(f"{owner} takes no sample_weight, so it cannot use the weights") from None


def _named(name: str, task: str) -> Scorer:
    if name not in _NAMED[task]:
        hint = "".join(f", or set the task to {each}" for each in _NAMED if name in _NAMED[each])
        raise ValueError(
            f"{name!r} is not a metric for {task}; use {', '.join(_NAMED[task])}{hint}"
        )
    return _NAMED[task][name]


def _own(metric: Any, target: Target) -> Scorer:
    metric = metric if isinstance(metric, Metric) else Metric(metric)
    name = metric.name or name_of(metric.function)
    if metric.needs_proba and target.classes is None:
        raise ValueError(f"the metric {name!r} needs probabilities, but the task is regression")
    if target.weights is not None:
        require_weights(metric.function, f"the metric {name!r}")
    return Scorer(name, partial(_call_own, metric), metric.greater_is_better, metric.needs_proba)


def _call_own(metric: Metric, answers: Answers) -> float:
    target = answers.target
    predicted = target.decode(answers.predicted)
    if metric.needs_proba:
        assert answers.probabilities is not None
        columns = slice(None) if target.positive is None else target.positive
        predicted = answers.probabilities[:, columns]
    weights = {} if answers.weights is None else {"sample_weight": answers.weights.copy()}
    # Copies, because the function may write to what it is given.
    return float(metric.function(target.decode(answers.actual).copy(), predicted.copy(), **weights))
