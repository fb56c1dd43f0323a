"""scikit-learn's conventions, kept without importing it."""

import inspect
from typing import Any, ClassVar, Self

from fasttree.data.targets import Task


class Estimator:
    """The arguments of `__init__` are kept as given, and checked by `fit`."""

    task: ClassVar[Task]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments by name. None of them is an estimator, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in _defaults(self)}

    def set_params(self, /, **params: Any) -> Self:
        """Changes arguments, for the next `fit`."""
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
            input_tags=InputTags(allow_nan=True),
        )

    def get_metadata_routing(self) -> Any:
        """Where scikit-learn routes metadata, `fit` and `score` both take `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.score):
            method.add_request(param="sample_weight", alias=True)
        return request


def _defaults(estimator: Estimator) -> dict[str, Any]:
    arguments = inspect.signature(type(estimator)).parameters
    return {name: argument.default for name, argument in arguments.items()}
