"""The settings that a fit ended up with, whether they were given or chosen by self-tuning."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

from fasttree.schema.costs import Costs


@dataclass(frozen=True)
class FittedSettings:
    """A model's `settings_`. All are plain values, so `vars` of it can be saved as JSON.

    Attributes
    ----------
    prune_metric : str or None
        What self-tuning aimed at; None if there was none.
    asked_metric : str or None
        "precision" or "recall", where `prune_metric` stood in for it.
    n_inner_folds : int
        How many folds self-tuning scored; 1 is one held-out part.
    shrinkage : float
        In the units of the rows' weights.
    min_level_rows : int
        Levels of fewer training rows count as missing.
    lookahead : int
        0 where self-tuning preferred the greedy tree.
    max_features : int or None
        How many columns each node draws; None is all.
    class_weight : tuple of float, or None
        Each class's factor.
    costs : tuple of (int, int, float), or None
        The indexes of the actual and the predicted class, and the cost.
    monotonic_cst : tuple of int, or None
        1, -1 or 0 for each column. Of two classes it speaks of the second.
    positive : int or None
        The index of the positive one of two classes.
    threshold : float or None
        If one was tuned, the probability above which the positive class is predicted.
    has_medians : bool
        Whether the nodes' values are medians, and their impurities mean absolute errors.
    """

    prune_metric: str | None = None
    asked_metric: str | None = None
    n_inner_folds: int = 0
    shrinkage: float = 0.0
    min_level_rows: int = 1
    lookahead: int = 0
    max_features: int | None = None
    class_weight: tuple[float, ...] | None = None
    costs: tuple[tuple[int, int, float], ...] | None = None
    monotonic_cst: tuple[int, ...] | None = None
    positive: int | None = None
    threshold: float | None = None
    has_medians: bool = False

    def decision_costs(self, n_classes: int) -> Costs | None:
        """The costs by which the model decides; None if it takes the likeliest class."""
        if self.threshold is not None and self.positive is not None:
            return Costs.at_threshold(self.threshold, self.positive)
        return Costs(n_classes, self.costs, self.positive) if self.costs else None

    @classmethod
    def read(cls, saved: Any, n_columns: int, n_classes: int) -> Self:
        """From `vars` of an instance, as JSON gives it back. Any fault is a ValueError.

        What an earlier format lacks keeps its default.
        """

        def is_cost(item: Any) -> bool:
            return _is_list(item, 3, _is_amount) and all(
                _is_whole(i, 0, n_classes) for i in item[:2]
            )

        checks: dict[str, Callable[[Any], bool]] = {
            "prune_metric": lambda value: type(value) is str,
            "asked_metric": lambda value: type(value) is str,
            "n_inner_folds": lambda value: _is_whole(value, 0),
            "shrinkage": _is_amount,
            "min_level_rows": lambda value: _is_whole(value, 1),
            "lookahead": lambda value: _is_whole(value, 0),
            "max_features": lambda value: _is_whole(value, 1, n_columns + 1),
            "class_weight": lambda value: _is_list(value, n_classes, _is_amount),
            "costs": lambda value: _is_list(value, None, is_cost),
            "monotonic_cst": lambda value: (
                n_classes <= 2 and _is_list(value, n_columns, lambda item: _is_whole(item, -1, 2))
            ),
            "positive": lambda value: n_classes == 2 and _is_whole(value, 0, 2),
            "threshold": lambda value: n_classes == 2 and _is_amount(value) and 0 < value < 1,
            "has_medians": lambda value: value is False or (value is True and not n_classes),
        }
        if not isinstance(saved, dict) or saved.keys() - checks.keys():
            raise ValueError("some of the settings are unknown")
        for field in fields(cls):
            value = saved.get(field.name, field.default)
            if not ((value is None and field.default is None) or checks[field.name](value)):
                raise ValueError(f"the setting {field.name} is impossible")
        return cls(**{name: _frozen(value) for name, value in saved.items()})


def _is_whole(value: Any, start: int, stop: float = math.inf) -> bool:
    return type(value) is int and start <= value < stop


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**1023


def _is_list(value: Any, length: int | None, is_item: Callable[[Any], bool]) -> bool:
    is_list = isinstance(value, list | tuple) and length in (None, len(value))
    return is_list and all(map(is_item, value))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
