"""The protocol by which the harness fits one estimator on many splits of one table.

It calls `prepare` once, which checks and bins the table. Then, for each split and on a shallow copy
of the estimator, it calls `fit_rows` and the two predictions. No split copies the table.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeGuard

from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.schema.target import Task
from fasttree.splits.rules import NO_RULES, SplitRules

_ROW_METHODS = {"fit": "fit_rows", "predict": "predict_rows", "predict_proba": "predict_proba_rows"}


@dataclass(frozen=True)
class FitContext:
    """What the caller knows that a fit should respect. The estimator's own arguments come first."""

    rules: SplitRules = NO_RULES  # for the inner folds of self-tuning
    metric: str | None = None  # the main metric, which `prune="auto"` then tunes for
    positive: int | None = None  # the positive one of two classes, as an index
    costs: Mapping[tuple[Any, Any], float] | None = None  # those of the metric "cost"
    n_threads: int | None = None  # unlike the others, it replaces the estimator's `n_jobs`
    progress: Callable[[int, int], None] | None = None  # gets a forest's trees grown, and in all


class RowEstimator(Protocol):
    """`rows` index the prepared table, and may repeat. Classes are indexes into sorted labels."""

    @property
    def task(self) -> Task: ...

    def check_parameters(self) -> None: ...

    def prepare(self, X: Any, y: Any, sample_weight: Any = None) -> Any: ...

    def fit_rows(
        self, prepared: Any, rows: Rows | None = None, context: FitContext = ...
    ) -> Self: ...

    def predict_rows(
        self, prepared: Any, rows: Rows, n_threads: int | None = None
    ) -> NDArray[Any]: ...

    def predict_proba_rows(self, prepared: Any, rows: Rows, n_threads: int | None = None) -> Floats:
        """Only classifiers have it."""


def fits_on_rows(estimator: Any) -> TypeGuard[RowEstimator]:
    """Whether the protocol gives what `fit` and `predict` would.

    It does not if a subclass overrides one of those without its counterpart for rows.
    """
    scopes = [getattr(estimator, "__dict__", {}), *map(vars, type(estimator).__mro__)]

    def defined_at(name: str) -> int:
        return next((at for at, scope in enumerate(scopes) if name in scope), len(scopes))

    return all(
        hasattr(estimator, name) for name in ("prepare", "fit_rows", "predict_rows")
    ) and all(
        defined_at(for_rows) <= defined_at(method) for method, for_rows in _ROW_METHODS.items()
    )
