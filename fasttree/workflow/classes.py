"""Finding the class that a text names."""

from functools import cached_property
from typing import Any

from fasttree._wording import listed, option
from fasttree.schema.levels import typed_value
from fasttree.schema.positive import positive_index
from fasttree.schema.target import check_weights, encode_labels


class Classes:
    """The labels in some targets. `weights` are those of the first target's rows.

    A message names the `setting` that needed the classes.
    """

    def __init__(self, task: str, *targets: Any, weights: Any = None) -> None:
        self._task, self._targets, self._weights = task, targets, weights

    def labels(self, setting: str) -> list[Any]:
        """The classes, in sorted order."""
        if self._task != "classification":
            raise ValueError(
                f"{setting} needs classes, but the task is regression; see {option('task')}"
            )
        return self._labels

    def named(self, text: str, setting: str) -> Any:
        """A boolean or a number may be typed as the file spells it: true, or 1.0."""
        by_name = {str(label): label for label in self.labels(setting)}
        if text in by_name:
            return by_name[text]
        value = typed_value(text)
        for name, label in by_name.items():
            if value is not None and not isinstance(label, str) and typed_value(name) == value:
                return label
        raise ValueError(f"{setting}: {text!r} is not one of the classes, {listed(by_name)}")

    def default_positive(self) -> Any:
        """The positive class that a model of the first target takes; None unless it has two."""
        if self._task != "classification":
            return None
        labels, weights = encode_labels(self._targets[0]), self._weights
        weights = None if weights is None else check_weights(weights, len(labels.codes))
        index = positive_index(None, labels, weights)
        return None if index is None else labels.classes.tolist()[index]

    @cached_property
    def _labels(self) -> list[Any]:
        return sorted({label for y in self._targets for label in encode_labels(y)[0].tolist()})
