"""The target as the harness works on it: class codes or numbers, with the rows' weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.containers import read_vector
from fasttree.data.targets import Labels, check_weights, encode_labels, to_numbers
from fasttree.data.wording import listed
from fasttree.models.capacity import check_classes

Rows = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Target:
    """`values` are indexes into `classes`, or the numbers themselves where `classes` is None."""

    values: NDArray[Any]
    classes: NDArray[Any] | None = None
    positive: int | None = None
    weights: Floats | None = None

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def labels(self) -> list[Any]:
        return [] if self.classes is None else self.classes.tolist()

    def weights_of(self, rows: Rows) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.classes is None else self.classes[values]

    def encode(self, predicted: NDArray[Any]) -> NDArray[Any]:
        """Predictions in the form of `values`."""
        vector = read_vector(predicted, "a prediction", as_levels=self.classes is not None)
        if vector.gaps().any():
            raise ValueError("one is missing (NaN, None or null)")
        if self.classes is not None:
            vector = vector.as_categorical()
            return self.codes_of(np.array(vector.levels, object))[vector.cells]
        numbers = predicted.astype(np.float64)
        if np.isinf(numbers).any():
            raise ValueError("one is infinite")
        return numbers

    def codes_of(self, labels: Any) -> NDArray[Any]:
        """The codes of a few labels, in the smallest type that holds them."""
        known = {label: code for code, label in enumerate(self.labels)}
        try:
            codes = [known[label] for label in np.asarray(labels).tolist()]
        except KeyError as error:
            raise ValueError(f"{error} is not one of the classes, {listed(self.labels)}") from None
        return np.array(codes, np.min_scalar_type(len(known)))


def _labels(y: Any) -> Labels:
    labels = encode_labels(y)
    check_classes(labels)
    return labels


def make_target(y: Any, task: str, positive: Any = None, sample_weight: Any = None) -> Target:
    classes, values = _labels(y) if task == "classification" else (None, to_numbers(y))
    weights = None if sample_weight is None else check_weights(sample_weight, len(values)).copy()
    values = values.copy()  # results are worked out late, when the inputs may have changed
    labels = [] if classes is None else classes.tolist()
    if positive is None:
        return Target(values, classes, 1 if len(labels) == 2 else None, weights)
    if len(labels) != 2:
        found = "the task is regression" if classes is None else f"the target has {len(labels)}"
        raise ValueError(f"a positive class needs exactly two classes, but {found}")
    if positive not in labels:
        raise ValueError(f"the positive class {positive!r} is not one of {listed(labels)}")
    return Target(values, classes, labels.index(positive), weights)
