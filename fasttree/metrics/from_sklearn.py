"""scikit-learn's metric functions and scorers, each given the input that it expects."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree._wording import callable_name
from fasttree.metrics.formulas import Answers
from fasttree.metrics.registry import BY_TASK
from fasttree.metrics.scorer import Scorer
from fasttree.schema.target import Target

# A function has its own scale and sign. All else is as for the named metric that it ranks with.
_OWN_FIELDS = (
    *("name", "formula", "greater_is_better", "needs_proba"),
    *("bounds", "in_percent", "undefined_when", "is_mean"),
)


def is_function(metric: Any) -> bool:
    function = metric.func if isinstance(metric, partial) else metric
    return inspect.isfunction(function) and _is_from_sklearn(function)


def is_scorer(metric: Any) -> bool:
    return _is_from_sklearn(type(metric))


def _is_from_sklearn(thing: Any) -> bool:
    return (thing.__module__ or "").startswith("sklearn.metrics")


def is_named_as_loss(function: Any) -> bool:
    name = callable_name(function)
    last_word = name.lower().rpartition("_")[2]
    return last_word in ("error", "loss", "deviance") and not name.startswith("neg_")


def takes_probabilities(function: Callable[..., float]) -> bool:
    """Its second argument says so. Older releases call it `y_pred` in the log losses."""
    second = list(arguments_of(function))[1:2]
    return "log_loss" in callable_name(function) or second in (["y_score"], ["y_proba"], ["y_prob"])


def arguments_of(function: Callable[..., float]) -> dict[str, object]:
    """Each one's default, by its name."""
    try:
        return {name: each.default for name, each in inspect.signature(function).parameters.items()}
    except ValueError:  # a compiled function may not tell
        return {}


def of_function(function: Callable[..., float], plain: Scorer, target: Target) -> Scorer:
    """`plain`, with the function told of the classes and of which is positive."""
    name, accepted = callable_name(function), arguments_of(function)
    if "pred_decision" in accepted:
        raise ValueError(f"{name} needs a decision function, but only probabilities are kept")
    given = function.keywords if isinstance(function, partial) else {}
    defaults: dict[str, Any] = {}
    if plain.needs_proba:
        defaults |= {"labels": target.classes, "multi_class": "ovr"}
    if target.positive is not None and given.get("average", "binary") == "binary":
        defaults["pos_label"] = target.labels[target.positive]
    keywords = {key: value for key, value in defaults.items() if key in accepted} | given
    column = None
    if plain.needs_proba and target.positive is not None:
        # Without `pos_label`, a function expects the probability of the last class.
        column = int(target.codes_of([keywords.get("pos_label", target.labels[1])])[0])
    told = partial(function, **keywords)
    formula = partial(Answers.pass_to, function=told, needs_proba=plain.needs_proba, column=column)
    return _like_named(replace(plain, formula=formula), name, target)


def _like_named(scorer: Scorer, function_name: str, target: Target) -> Scorer:
    for named in BY_TASK[target.task].values():
        if function_name in named.sklearn_names:
            return replace(named, **{field: getattr(scorer, field) for field in _OWN_FIELDS})
    return scorer


def of_scorer(scorer: Any, target: Target) -> Scorer:
    """A scorer negates a loss itself, so greater is always better."""
    # Its only public description is its repr: "make_scorer(log_loss, greater_is_better=False, ..."
    described = repr(scorer)
    found = re.match(r"make_scorer\(([^,]+)", described)
    if found is None:
        raise TypeError(f"a scorer must come from make_scorer or get_scorer, not {described:.60}")
    name = ("neg_" if "greater_is_better=False" in described else "") + found[1]
    name = "_".join([name, *re.findall(r"(?:average|multi_class)=(?!binary)(\w+)", described)])
    plain = Scorer(name, partial(_call_scorer, scorer), needs_proba="predict_proba" in described)
    return _like_named(plain, found[1], target)


def _call_scorer(scorer: Any, answers: Answers) -> float:
    weights = {} if answers.weights is None else {"sample_weight": answers.weights}
    actual = answers.target.decode(answers.actual)
    return float(scorer(_Replay(answers), np.empty((len(actual), 0)), actual, **weights))


class _Replay:
    """Stands in for the estimator that a scorer calls, and repeats its answers."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self.classes_ = answers.target.classes

    def predict(self, X: Any) -> NDArray[Any]:
        return self._answers.target.decode(self._answers.predicted).copy()

    def predict_proba(self, X: Any) -> Floats:
        return np.array(self._answers.probabilities)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        kind = "regressor" if self.classes_ is None else "classifier"
        return Tags(estimator_type=kind, target_tags=TargetTags(required=True))
