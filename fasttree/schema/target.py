"""The target as the harness works on it: class codes or numbers, with the rows' weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree._wording import listed
from fasttree.schema.capacity import check_classes
from fasttree.schema.containers import read_vector
from fasttree.schema.costs import Costs
from fasttree.schema.positive import positive_index
from fasttree.schema.targets import Labels, check_weights, encode_labels, to_numbers


@dataclass(frozen=True, eq=False)
class Target:
    """`values` are indexes into `classes`, or the numbers themselves where `classes` is None."""

    values: NDArray[Any]
    classes: NDArray[Any] | None = None
    positive: int | None = None
    weights: Floats | None = None
    costs: Costs | None = None

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def labels(self) -> list[Any]:
        return [] if self.classes is None else self.classes.tolist()

    @property
    def costs_by_label(self) -> dict[tuple[Any, Any], float] | None:
        if self.costs is None:
            return None
        labels = self.labels
        return {(labels[a], labels[p]): cost for a, p, cost in self.costs.listed}

    def all_rows(self) -> Rows:
        return np.arange(len(self.values))

    def weights_of(self, rows: Rows) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.classes is None else self.classes[values]

    def encode(self, predicted: NDArray[Any]) -> NDArray[Any]:
        """Predictions in the form of `values`."""
        vector = read_vector(predicted, "a prediction", as_levels=self.classes is not None)
        if vector.missing().any():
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


def make_target(
    y: Any, task: str, positive: Any = None, sample_weight: Any = None, costs: Any = None
) -> Target:
    classes: NDArray[Any] | None
    values: NDArray[Any]
    if task == "classification":
        classes, values = labels = encode_labels(y)
        if not isinstance(y, Labels):  # whoever encoded them has checked them
            check_classes(labels)
    else:
        classes, values = None, to_numbers(y)
    weights = None if sample_weight is None else check_weights(sample_weight, len(values)).copy()
    if classes is None:
        if costs is not None:
            raise ValueError("costs are for mistakes between classes, but the task is regression")
        if positive is not None:
            raise ValueError(
                "a positive class needs exactly two classes, but the task is regression"
            )
    else:
        positive = positive_index(positive, labels, weights)
        costs = None if costs is None else Costs.from_labels(costs, classes, positive)
    # A copy, because results are worked out late, when the inputs may have changed.
    return Target(values.copy(), classes, positive, weights, costs)
