"""scikit-learn's conventions, kept without importing it."""

import inspect
from typing import Any, ClassVar, Self

from fasttree.schema.target import Task


class _Requests(dict[str, dict[str, bool | str | None]]):
    """What each method asks of metadata routing. It is replaced, and never changed."""

    def __sklearn_clone__(self) -> Self:
        return self


_DEFAULT_REQUESTS = _Requests(
    fit={"sample_weight": True, "groups": False}, score={"sample_weight": True}
)


class Estimator:
    """The arguments of `__init__` are kept as given, and checked by `fit`."""

    task: ClassVar[Task]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Lists the constructor's arguments.

        Parameters
        ----------
        deep : bool, default=True
            Changes nothing, since no argument is an estimator.

        Returns
        -------
        dict
            Each argument by its name, as it was given.
        """
        return {name: getattr(self, name) for name in _defaults(self)}

    def set_params(self, /, **params: Any) -> Self:
        """Changes arguments, for the next `fit`.

        Parameters
        ----------
        **params
            Arguments of the constructor. An unknown name raises ValueError.

        Returns
        -------
        self
        """
        known = _defaults(self)
        for name in params.keys() - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no parameter {name!r}; "
                f"it has {', '.join(known) or 'none'}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(self)
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_classifier = self.task == "classification"
        return Tags(
            estimator_type="classifier" if is_classifier else "regressor",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Says what scikit-learn's metadata routing passes to `fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For `sample_weight` (at first True) and `groups` (at first False): whether to pass it,
            the name under which it arrives, or None to refuse it.

        Returns
        -------
        self
        """
        return self._set_request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Says what scikit-learn's metadata routing passes to `score`.

        Parameters
        ----------
        **requests : bool, str or None
            For `sample_weight` (at first True), as in `set_fit_request`.

        Returns
        -------
        self
        """
        return self._set_request("score", requests)

    def get_metadata_routing(self) -> Any:
        """The requests, in scikit-learn's form."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method, aliases in self._requests().items():
            for name, alias in aliases.items():
                getattr(request, method).add_request(param=name, alias=alias)
        return request

    def _requests(self) -> _Requests:
        """scikit-learn's `clone` copies the attribute of this name."""
        requests: _Requests = vars(self).get("_metadata_request", _DEFAULT_REQUESTS)
        return requests

    def _set_request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        from sklearn.utils.metadata_routing import UNCHANGED

        known = self._requests()[method]
        for name, alias in requests.items():
            if name not in known:
                raise TypeError(f"{method} takes no {name!r}; it takes {' and '.join(known)}")
            is_name = isinstance(alias, str) and alias.isidentifier()
            if not (is_name or alias in (True, False, None, UNCHANGED)):
                raise ValueError(f"{name} must be True, False, None or a name, not {alias!r}")
        changes = {name: alias for name, alias in requests.items() if alias != UNCHANGED}
        self._metadata_request = _Requests(self._requests() | {method: known | changes})
        return self


def _defaults(estimator: Estimator) -> dict[str, Any]:
    arguments = inspect.signature(type(estimator)).parameters
    return {name: argument.default for name, argument in arguments.items()}
