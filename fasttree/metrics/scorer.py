"""The form in which the harness and self-tuning use any metric, named or a user's."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from typing import Any, Literal

import numpy as np

from fasttree._arrays import is_on_workers
from fasttree._types import Floats
from fasttree.metrics.formulas import Answers
from fasttree.metrics.pruning import TuningMetric


class Family(Flag):
    """How a score is made of the rows, which decides how its interval and its test are found."""

    UNKNOWN = auto()
    LOSS = auto()  # it is built on a loss for each row
    HITS = auto()  # the share of all rows that are right
    # The positive class's score, of labels or of ranks; with more classes, the mean of each one's.
    POSITIVE_LABELS = auto()
    POSITIVE_RANKS = auto()
    BALANCED = auto()  # all classes count alike, so their shares do not change what chance scores
    AGREEMENT = auto()  # from -1 to 1, where chance scores 0

    CLASS_MEANS = POSITIVE_LABELS | POSITIVE_RANKS | BALANCED
    BY_CLASS = CLASS_MEANS | AGREEMENT
    COUNTED = HITS | BY_CLASS  # they count rows


@dataclass(frozen=True)
class Scorer:
    """The defaults assume nothing, as for a user's function."""

    name: str
    formula: Callable[[Answers], float]  # NaN where the rows do not define it
    _: KW_ONLY
    greater_is_better: bool = True
    needs_proba: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)
    in_percent: bool = False
    undefined_when: str = ""
    is_mean: bool = False  # over the rows, so that the splits' scores can be averaged

    # The rest holds for scikit-learn's functions too, which rank models as this one does.
    same_as: str | None = None  # the name in the registry
    sklearn_names: tuple[str, ...] = ()
    check_target: Callable[[Floats, Floats | None], None] | None = None  # of y and the weights

    pruning: TuningMetric = TuningMetric()  # noqa: RUF009, as it is frozen
    error_name: str = ""  # of what `pruning` minimises
    # The metric for which the threshold of two classes is tuned, where a half is not the best.
    threshold_for: str = ""

    family: Family = Family.UNKNOWN
    # The number that scores best on every row. Classes, and without it quantiles, are tried.
    best_number: Literal["mean", "median", "median of ratios"] | None = None
    chance: Callable[[Answers], float] | None = None  # where guessing beats every constant
    # The rows that a score of classes rests on, from a class's actual and predicted rows.
    rests_on: Callable[[Any, Any], Any] = np.minimum
    is_correlation: bool = False
    losses: Callable[[Answers], Floats] | None = None  # each row's; of numbers, in any unit
    loss_power: float = 1  # the score goes with this power of their mean
    is_relative: bool = False  # it is 1 less their mean's share of the target's variance
    can_be_zero: bool = False  # a loss of classes, of which a few rows may show none
    mistake: Callable[[Answers], float] | None = None  # the loss of a wrong class, if it is not 1

    def __call__(self, answers: Answers) -> float:
        if answers.weights is not None and not answers.weights.any():
            return np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.formula(answers)

    def or_nan(self, answers: Answers) -> float:
        """For rows or answers that the harness picked, on which a user's metric may fail."""
        if not len(answers.actual):
            return np.nan
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return self(answers)
            except Exception:
                if is_on_workers(answers.actual):  # the cluster's own failure must not be hidden
                    return self.or_nan(answers.in_memory())
                return np.nan

    @property
    def sign(self) -> int:
        """Times this, a greater score is better."""
        return 1 if self.greater_is_better else -1

    @property
    def ranks(self) -> bool:
        """Whether it may compare one row's probability with another's."""
        return self.needs_proba and self.family is not Family.LOSS

    @property
    def perfect(self) -> float:
        """The score of no loss. scikit-learn's D² scores are relative, as R² is."""
        return float(self.is_relative or "d2_" in self.name)

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "undefined"
        if self.in_percent:
            return f"{value:.2%}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"

    def format_difference(self, value: float) -> str:
        size = f"{100 * abs(value):.2f}" if self.in_percent else self.format(abs(value))
        return f"{'-' if value < 0 else '+'}{size}"
