"""The error and the warning that scikit-learn's users know by name."""

import sys
from typing import TypeVar

Kind = TypeVar("Kind", bound=type[Exception])


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class DataConversionWarning(UserWarning):
    """An input had another shape than it should, and was taken for what it must have meant."""


def sklearn_or_own(kind: Kind) -> Kind:
    """scikit-learn's class of that name if it is loaded: only then can a caller be expecting it."""
    return getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, kind)
