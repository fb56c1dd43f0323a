"""What can be told of an algorithm before it runs."""

from typing import Any

from fasttree._wording import callable_name
from fasttree.harness.wording import BASELINE
from fasttree.models.base import Model, ModelKind
from fasttree.models.protocol import fits_on_rows
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

ZERO_RULES = {"classification": ZeroRuleClassifier, "regression": ZeroRuleRegressor}


def check_algorithm(name: str, algorithm: Any) -> None:
    if isinstance(algorithm, type):
        raise TypeError(f"{name} is a class; give an instance, such as {algorithm.__name__}()")
    if not (is_estimator(algorithm) or callable(algorithm)):
        raise TypeError(
            f"{name} is not an algorithm: it needs fit and predict, or to be a function "
            "(X_train, y_train, X_test) -> predictions"
        )
    if is_native(algorithm):
        try:
            algorithm.check_parameters()  # now, and not once the others have had their turn
        except (TypeError, ValueError) as error:
            error.add_note(f"These are the settings of {name}.")
            raise


def default_name(algorithm: object) -> str:
    if type(algorithm) in ZERO_RULES.values():
        return BASELINE
    if isinstance(algorithm, Model):
        return "forest" if algorithm.kind == "forest" else "tree"
    return "algorithm" if (name := callable_name(algorithm)) in ("<lambda>", BASELINE) else name


def task_of(algorithm: Any) -> str | None:
    """The task that an estimator says it is for."""
    if isinstance(algorithm, Model):
        return algorithm.task
    try:
        kind = algorithm.__sklearn_tags__().estimator_type
    except AttributeError:
        kind = getattr(algorithm, "_estimator_type", None)
    return {"classifier": "classification", "regressor": "regression"}.get(kind)


def costs_of(algorithm: Any) -> Any:
    return getattr(algorithm, "costs", None) if isinstance(algorithm, Model) else None


def is_estimator(algorithm: object) -> bool:
    return hasattr(algorithm, "fit") and hasattr(algorithm, "predict")


def is_native(algorithm: object) -> bool:
    """Whether it is one of ours, and can be fitted on rows of a table that all splits share."""
    return isinstance(algorithm, Model) and fits_on_rows(algorithm)


def is_native_forest(algorithm: Any) -> bool:
    return is_native(algorithm) and algorithm.kind == "forest"


def is_fitted(algorithm: Any) -> bool:
    """By scikit-learn's convention, under which fitted attributes end in an underscore."""
    if hasattr(algorithm, "__sklearn_is_fitted__"):
        return bool(algorithm.__sklearn_is_fitted__())
    arguments = getattr(type(algorithm).__init__, "__code__", None)  # such as `lambda_`
    names = getattr(algorithm, "__dict__", {}).keys() - set(getattr(arguments, "co_varnames", ()))
    return any(name.endswith("_") and not name.startswith("_") for name in names)


def kind_of(algorithm: object) -> ModelKind | None:
    """Our models say which they are. Other libraries' trees and forests are told by name."""
    if isinstance(algorithm, Model):
        return algorithm.kind
    if has_class_named(algorithm, "Forest"):
        return "forest"
    return "tree" if has_class_named(algorithm, "DecisionTree") else None


def has_class_named(algorithm: object, word: str) -> bool:
    """By name, so that other libraries' classes count without being imported."""
    return any(word in each.__name__ for each in type(algorithm).__mro__)
