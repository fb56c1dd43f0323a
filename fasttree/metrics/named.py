"""The metrics that have names, and the form in which the harness uses any metric."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree.metrics import formulas
from fasttree.metrics.formulas import Answers
from fasttree.schema.target import Target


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
    same_as: str | None = None  # the named metric that ranks models as this one does
    is_about_positive: bool = False  # with two classes, it describes the positive one

    def __call__(self, answers: Answers) -> float:
        if answers.weights is not None and not answers.weights.any():
            return np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.formula(answers)

    @property
    def is_mean(self) -> bool:
        """Whether it is a named mean over the rows, so that the splits' scores can be averaged."""
        is_named = self.bounds != (-np.inf, np.inf)
        return is_named and self.same_as in ("accuracy", *formulas.LOSSES)

    @property
    def ranks(self) -> bool:
        """Whether it may compare one row's probability with another's."""
        return self.needs_proba and self.same_as not in formulas.LOSSES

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
    return {scorer.name: replace(scorer, same_as=scorer.name) for scorer in scorers}


_share = partial(Scorer, bounds=(0, 1), in_percent=True)
_of_positive = partial(_share, is_about_positive=True)
_area = partial(Scorer, bounds=(0, 1), needs_proba=True, is_about_positive=True)
_agreement = partial(Scorer, bounds=(-1, 1))
_loss = partial(Scorer, bounds=(0, np.inf), greater_is_better=False)


def _mean_loss(name: str, needs_proba: bool = False, in_percent: bool = False) -> Scorer:
    formula = partial(formulas.mean_loss, name)
    return _loss(name, formula, needs_proba=needs_proba, in_percent=in_percent)


NAMED = {
    "classification": _by_name(
        _share("accuracy", formulas.accuracy),
        _share("balanced_accuracy", formulas.balanced_accuracy),
        _of_positive(
            "precision", formulas.precision, undefined_when="no row is predicted positive"
        ),
        _of_positive("recall", formulas.recall, undefined_when="no test row is positive"),
        _of_positive("f1", formulas.f1, undefined_when="no row is positive or predicted so"),
        _agreement("kappa", formulas.kappa, undefined_when="only one class occurs"),
        _agreement("mcc", formulas.mcc, undefined_when="one class alone is tested or predicted"),
        _area("roc_auc", formulas.roc_auc, undefined_when="the test rows hold one class"),
        _area(
            "average_precision",
            formulas.average_precision,
            undefined_when="no test row is positive",
        ),
        _mean_loss("log_loss", needs_proba=True),
        _mean_loss("brier", needs_proba=True),
        _mean_loss("cost"),
    ),
    "regression": _by_name(
        _mean_loss("mse"),
        _loss("rmse", formulas.rmse),
        _mean_loss("mae"),
        Scorer(
            "r2", formulas.r2, bounds=(-np.inf, 1), undefined_when="the test rows hold one value"
        ),
        _mean_loss("mape", in_percent=True),
        _mean_loss("poisson_deviance"),
    ),
}


def named_scorer(name: str, target: Target) -> Scorer:
    task = target.task
    if name not in NAMED[task]:
        hint = "".join(f", or set the task to {each}" for each in NAMED if name in NAMED[each])
        raise ValueError(f"{name!r} is not a metric for {task}; use {', '.join(NAMED[task])}{hint}")
    if name == "poisson_deviance" and (lowest := target.values.min()) < 0:
        raise ValueError(f"poisson_deviance is for counts and rates, but y goes down to {lowest:g}")
    return NAMED[task][name]


def score_or_nan(scorer: Scorer, answers: Answers) -> float:
    """For rows or answers that the harness picked, which a user's metric may not be defined on."""
    if not len(answers.actual):
        return np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return scorer(answers)
        except Exception:
            return np.nan
