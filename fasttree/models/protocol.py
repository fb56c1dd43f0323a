"""The protocol by which the harness fits one estimator on many splits of one table.

It calls `prepare` once, which checks and bins the table. Then, for each split and on a shallow copy
of the estimator, it calls `fit_rows` and the two predictions. No split copies the table.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from fasttree.splits.rules import NO_RULES, FoldRules
from fasttree.tree.flat import Tree
from fasttree.tree.requests import LazyRequest, PendingTree

Result = TypeVar("Result")

_ROW_METHODS = {"fit": "fit_rows", "predict": "predict_rows", "predict_proba": "predict_proba_rows"}


@dataclass(frozen=True)
class FitContext:
    """What the caller knows that a fit should respect. The estimator's own arguments come first."""

    rules: FoldRules = NO_RULES  # for the inner folds of self-tuning
    metric: str | None = None  # the main metric, which `prune="auto"` then tunes for
    positive: int | None = None  # the positive one of two classes, as an index
    costs: Mapping[tuple[Any, Any], float] | None = None  # those of the metric "cost"
    n_threads: int | None = None  # unlike the others, it replaces the estimator's `n_jobs`
    progress: Callable[[int, int], None] | None = None  # gets a forest's trees grown, and in all
    calibrates: bool = True  # False where nobody will ask the fitted model for quantiles
    profiles: bool = True  # likewise, about drift
    n_kept: int = 0  # the trees of its earlier fit that a forest keeps; only its own `fit` sets it
    # Trees that are grown together for several single trees' plans. Each takes its own, in turn.
    grown: Iterator[Tree] | None = None


class FitPlan(NamedTuple, Generic[Result]):
    """A fit in two steps: the trees that it needs, and what it makes of them, in that order."""

    requests: Sequence[LazyRequest]
    finish: Callable[[Sequence[PendingTree]], Result]
    n_threads: int = 1


def fits_on_rows(model: object) -> bool:
    """Whether the protocol gives what the model's `fit` and `predict` would.

    It does not if a subclass overrides one of those without its counterpart for rows.
    """
    scopes = [vars(model), *map(vars, type(model).__mro__)]

    def defined_at(name: str) -> int:
        return next((at for at, scope in enumerate(scopes) if name in scope), len(scopes))

    return all(defined_at(own) <= defined_at(method) for method, own in _ROW_METHODS.items())
