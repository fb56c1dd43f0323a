"""The target as class codes or as numbers, and the rows' weights."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import is_on_workers, kept, looked_up, positions
from fasttree._types import Floats, Rows
from fasttree._wording import argument, listed
from fasttree.schema.capacity import check_classes
from fasttree.schema.coding import factorize, recode
from fasttree.schema.containers import NamedColumns, open_container, read_vector
from fasttree.schema.costs import Costs
from fasttree.schema.exceptions import DataConversionWarning, sklearn_or_own
from fasttree.schema.positive import positive_index
from fasttree.schema.vectors import NOUNS, Vector, as_array, sample_of

Task = Literal["classification", "regression"]

_MOST_NUMBERED_CLASSES = 20


class Labels(NamedTuple):
    classes: NDArray[Any]  # sorted
    codes: NDArray[np.integer]  # each row's index in `classes`


@dataclass(frozen=True, eq=False)
class Target:
    """What is learned, as the harness, the models and the growers all take it.

    `values` are indexes into `classes`, or the numbers themselves where `classes` is None.
    """

    values: NDArray[Any]
    classes: NDArray[Any] | None = None
    positive: int | None = None  # of two classes, as an index
    weights: Floats | None = None
    costs: Costs | None = None
    name: str | None = None

    @property
    def is_regression(self) -> bool:
        return self.classes is None

    @property
    def task(self) -> Task:
        return "regression" if self.is_regression else "classification"

    @property
    def n_classes(self) -> int:
        """A count, for sizing arrays; to tell the task, ask `is_regression`."""
        return 0 if self.classes is None else len(self.classes)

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
        return positions(self.values)

    def without_rows(self) -> "Target":
        """Its description, which is small enough to send."""
        return replace(self, values=np.empty(0, self.values.dtype), weights=None)

    def weights_of(self, rows: Rows) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.classes is None else looked_up(self.classes, values)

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
    y: Any,
    task: str,
    positive: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    *,
    n_rows: int | None = None,
    copy: bool = True,
) -> Target:
    """`n_rows` are those of `X`. Without `copy`, the target changes if the inputs do."""
    classes: NDArray[Any] | None
    values: NDArray[Any]
    if task == "classification":
        classes, values = labels = encode_labels(y)
        if not isinstance(y, Labels):  # whoever encoded them has checked them
            check_classes(labels)
    else:
        classes, values = None, to_numbers(y)
    values = kept(values)
    if n_rows not in (None, len(values)):
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(values):,}")
    weights = None if sample_weight is None else check_weights(sample_weight, len(values))
    if classes is not None:
        positive = positive_index(positive, (classes, values), weights)
        costs = None if costs is None else Costs.from_labels(costs, classes, positive)
    elif costs is not None:
        raise ValueError("costs are for mistakes between classes, but the task is regression")
    elif positive is not None:
        raise ValueError("a positive class needs exactly two classes, but the task is regression")
    if copy:
        values, weights = values.copy(), None if weights is None else weights.copy()
    return Target(values, classes, positive, weights, costs, name_of(y))


def encode_labels(y: Any) -> Labels:
    """Labels that are already encoded are given back as they are."""
    if isinstance(y, Labels):
        return y
    y = _one_column(y)
    vector = read_vector(y, "y", as_levels=True)
    if vector.kind == "date":
        raise ValueError("y holds dates, but labels are text, booleans or whole numbers")
    if vector.kind == "numeric":
        cells = vector.cells
        if cells.dtype.kind == "f":
            _check_whole(cells)
            cells = cells + 0  # joins -0.0 and 0.0
        distinct, codes = factorize(cells)
        classes = np.sort(distinct)
        return Labels(classes, recode(codes, classes.searchsorted(distinct)))
    if vector.cells.min(initial=0) < 0:
        raise _missing("y", "label", vector.missing())
    vector = vector.sorted()
    labels = vector.levels
    if labels and isinstance(labels[0], str):
        is_text_array = isinstance(y, np.ndarray) and y.dtype.kind == "U"
        return Labels(np.array(labels, str if is_text_array else object), vector.cells)
    if labels and isinstance(labels[-1], str):
        raise ValueError(f"y mixes numbers ({labels[0]!r}) and text ({labels[-1]!r:.40})")
    classes = np.array(labels)
    if classes.dtype.kind == "f":
        _check_whole(looked_up(classes, vector.cells))
    if classes.dtype.kind == "O" or classes.tolist() != labels:
        raise ValueError("y holds whole numbers beyond 64 bits; give such labels as text")
    return Labels(classes, vector.cells)


def to_numbers(y: Any) -> Floats:
    """A regression target, which must be finite."""
    return _finite(read_vector(_one_column(y), "y"), "y")


def check_weights(weights: Any, n_rows: int) -> Floats:
    """One finite weight for each row, none negative and not all zero. A number serves them all."""
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    name = argument("sample_weight", flag="weight")
    numbers = _finite(read_vector(weights, name), name)
    if len(numbers) != n_rows:
        raise ValueError(f"{name} has {len(numbers):,} values, but there are {n_rows:,} rows")
    if numbers.min(initial=0) < 0:
        row = numbers.argmin()
        raise ValueError(f"{name} must not be negative, but is {numbers[row]} at row {row}")
    with np.errstate(over="ignore"):
        total = numbers.sum()
    if total == 0:
        raise ValueError(f"{name} is zero for every row; some weight must be positive")
    if total == np.inf:
        raise ValueError(f"{name} adds up to more than a float can hold; scale it down")
    return numbers


def judge_task(y: Any) -> Task:
    """Text, categories, booleans and up to 20 distinct whole numbers are classes."""
    vector = read_vector(_one_column(y), "y")
    if vector.kind == "categorical":
        return "classification"
    known = vector.cells[~vector.missing()]
    if known.dtype.kind == "f" and (known != np.floor(known)).any():
        return "regression"
    are_many = (
        len(factorize(some)[0]) > _MOST_NUMBERED_CLASSES for some in (sample_of(known), known)
    )
    return "regression" if any(are_many) else "classification"


def name_of(y: Any) -> str | None:
    """The name that a series carries."""
    name = getattr(y, "name", None)
    return None if name is None else str(name) or None


def _one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("this call requires y to be passed, but the target y is None")
    if isinstance(y, list | tuple) or (hasattr(y, "__array__") and not hasattr(y, "__len__")):
        y = as_array(y)
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) != 2:
        return y
    if shape[1] != 1:
        raise ValueError(
            f"y must be 1-D, with one target for each row, but has shape {shape}; "
            "several outputs are not supported, so fit a model for each"
        )
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected; its one column is the target",
        sklearn_or_own(DataConversionWarning),
        stacklevel=2,
    )
    table = open_container(y)
    return table.columns[0] if isinstance(table, NamedColumns) else table[:, 0]


def _check_whole(labels: NDArray[np.floating]) -> None:
    is_whole = (labels == np.floor(labels)) & np.isfinite(labels)
    if is_whole.all():
        return
    if np.isnan(labels).any():
        raise _missing("y", "label", np.isnan(labels))
    row = is_whole.argmin()
    raise ValueError(
        f"y is continuous ({labels[row]} at row {row}), but labels are text, booleans or whole "
        "numbers; use a regressor to predict numbers"
    )


def _finite(vector: Vector, what: str) -> Floats:
    if not vector.is_of_numbers():
        text = next((level for level in vector.levels if isinstance(level, str)), None)
        example = "" if text is None else f" such as {text!r:.40}"
        raise ValueError(f"{what} must hold numbers, but holds {NOUNS[vector.kind]}{example}")
    cells = vector.numbers(what)
    numbers = cells.astype(np.float64, copy=False)
    if not is_on_workers(numbers):
        numbers = np.require(numbers, requirements=["C", "A"])  # the kernels need them aligned
    if cells.dtype.kind == "f" and not np.isfinite(numbers).all():
        if np.isnan(numbers).any():
            raise _missing(what, "value", np.isnan(numbers))
        raise ValueError(
            f"{what} must be finite, but is infinite at row {np.isinf(numbers).argmax()}"
        )
    return numbers


def _missing(what: str, noun: str, is_missing: NDArray[np.bool_]) -> ValueError:
    count = np.count_nonzero(is_missing)
    more = f" and in {count - 1:,} more" if count > 1 else ""
    return ValueError(
        f"{what} has a missing {noun} (NaN, None or null) at row {is_missing.argmax()}{more}; "
        "leave out such rows"
    )
