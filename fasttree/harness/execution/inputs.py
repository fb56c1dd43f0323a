"""Which form of a table suits another library's estimator, judged by what it declares."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from fasttree.harness.execution.adapted import as_numbers
from fasttree.harness.execution.algorithms import has_class_named, is_estimator
from fasttree.harness.execution.encoding import AsWritten, Categories, Encoding, Numbered, OneHot
from fasttree.harness.tables import has_nan
from fasttree.models.base import Model
from fasttree.schema.columns import Columns
from fasttree.schema.containers import is_sparse
from fasttree.schema.features import Features, to_features

Form = Callable[[Features], Encoding] | None  # from the training rows; None leaves a table as it is

# Elsewhere scikit-learn's tags are often just inherited, by code that reads a frame its own way.
_DECLARING_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")
# These hand the table on unread, and their own tags say nothing of what is inside them.
_WRAPPERS = ("Pipeline", "SearchCV", "Calibrated", "Threshold", "TransformedTarget", "Voting")


def forms_for(algorithm: Any, X: Any, has_test_gaps: bool) -> tuple[list[Form], Features | None]:
    """The forms to try, best first, and the typed columns that they are made from."""
    is_ours = isinstance(X, Features)
    readers = _readers(algorithm)
    if isinstance(algorithm, Model) or (
        not is_ours and all(isinstance(each, Model) for each in readers)
    ):
        return [None], None
    encodes = encodes_itself(algorithm)
    if not is_ours and (encodes or not is_estimator(algorithm)):
        return [None], None
    if (features := _typed(X)) is None:
        return [None], None
    if all(isinstance(each, Model) for each in readers):  # ours, inside a search, say
        return [None if features.columns.all_numeric else Encoding], features
    if encodes and not features.columns.all_numeric:
        return [AsWritten, Numbered] if find_spec("pandas") else [Numbered], features

    takes_nan = encodes or _takes_nan(algorithm)
    forms: list[Form] = [partial(OneHot, fills=False)] if takes_nan else []
    forms.append(partial(OneHot, fills=True))
    if features.columns.all_numeric:
        has_gaps = has_test_gaps or has_nan(features)
        held_numbers = all(each.source_type in ("number", "boolean") for each in features.columns)
        if (is_ours or held_numbers) and (takes_nan or not has_gaps):
            return [None, *forms] if has_gaps else [None], features
    elif all(map(_takes_categories, readers)) and find_spec("pandas"):
        limits = [each.max_bins for each in readers if getattr(each, "max_bins", None)]
        fills = any(_fit_takes(each, "cat_features") for each in readers)
        forms.insert(0, partial(Categories, max_levels=min(limits, default=None), fills=fills))
    if not is_ours and not all(map(_declares, readers)):
        forms.insert(0, None)
    return forms, features


def form_of_fitted(model: Any, X: Any) -> Callable[[Any], Any]:
    """For `score`: a pipeline that encoded a frame in training needs the cells, not our numbers."""
    if isinstance(X, Features) and hasattr(model, "feature_names_in_") and encodes_itself(model):
        return AsWritten(X)
    return as_numbers


def switch_on_categories(estimator: Any, columns: Columns) -> None:
    """XGBoost and CatBoost must be told of them."""
    for each in _readers(estimator) if columns.levels else ():
        if hasattr(each, "enable_categorical"):
            each.set_params(enable_categorical=True)
        elif _fit_takes(each, "cat_features") and not each.get_params().get("cat_features"):
            each.set_params(cat_features=list(columns.levels))


def needs_class_indexes(estimator: Any) -> bool:
    """XGBoost takes no other labels than 0, 1, 2 and so on."""
    return any(has_class_named(each, "XGBClassifier") for each in _readers(estimator))


def encodes_itself(estimator: Any) -> bool:
    """Whether a step of it picks columns, or turns text into numbers."""
    steps = [each for each in _parts(estimator).values() if not hasattr(each, "predict")]
    return any(
        has_class_named(each, "ColumnTransformer")
        or any(_tag(each, name) for name in ("categorical", "string", "dict"))
        for each in steps
        if not has_class_named(each, "Imputer")
    )


def _typed(X: Any) -> Features | None:
    try:
        return None if is_sparse(X) else to_features(X)
    except (TypeError, ValueError):  # no table: a list of documents, say
        return None


def _parts(estimator: Any) -> dict[str, Any]:
    """The estimators inside it, at any depth."""
    is_composite = _library(estimator) == "sklearn" or hasattr(estimator, "steps")
    settings = estimator.get_params() if is_composite and hasattr(estimator, "get_params") else {}
    return {name: each for name, each in settings.items() if hasattr(each, "fit")}


def _readers(estimator: Any) -> list[Any]:
    """The estimators that read the table, in their order."""
    is_wrapper = any(has_class_named(estimator, word) for word in _WRAPPERS)
    inner = [each for name, each in _parts(estimator).items() if is_wrapper and "__" not in name]
    return [reader for each in inner for reader in _readers(each)] or [estimator]


def _takes_nan(estimator: Any) -> bool:
    for each in _readers(estimator):
        if has_class_named(each, "Imputer"):
            return True
        if not (_tag(each, "allow_nan") or _takes_categories(each)):
            return False
    return True


def _takes_categories(estimator: Any) -> bool:
    return (
        getattr(estimator, "categorical_features", None) is not None
        or (
            hasattr(estimator, "enable_categorical")
            and vars(estimator).get("booster") != "gblinear"
        )
        or _fit_takes(estimator, "categorical_feature")
        or _fit_takes(estimator, "cat_features")
    )


def _declares(estimator: Any) -> bool:
    runs_own_code = has_class_named(estimator, "FunctionTransformer")
    is_known = _library(estimator) in _DECLARING_LIBRARIES and not runs_own_code
    return is_known and all(map(_declares, _parts(estimator).values()))


def _library(estimator: Any) -> str:
    """That of `fit`, which a subclass may have replaced."""
    return str(getattr(getattr(estimator, "fit", None), "__module__", "")).partition(".")[0]


def _tag(estimator: Any, name: str) -> bool:
    try:
        return bool(getattr(estimator.__sklearn_tags__().input_tags, name))
    except AttributeError:
        return False


def _fit_takes(estimator: Any, keyword: str) -> bool:
    try:
        return keyword in inspect.signature(estimator.fit).parameters
    except (AttributeError, TypeError, ValueError):
        return False
