"""The splits of one evaluation, and what statistics need to know about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from fasttree._types import Codes, Rows

# From training rows, a number of folds and a seed, to each fold's training and test rows.
InnerSplits = Callable[[Rows, int, int], Sequence[tuple[Rows, Rows]]]


class Scheme(Enum):
    """How splits relate to each other, which decides what can be inferred from their scores."""

    FOLDS = auto()
    HOLD_OUT = auto()
    ONE_OUT = auto()
    BOOTSTRAP = auto()
    TIME = auto()
    BLOCKS = auto()  # stretches of neighbouring rows, each tested by a model of rows away from it
    OTHER = auto()
    TEST_SET = auto()  # a model that is already fitted, on rows of its own


@dataclass(frozen=True, eq=False)
class Split:
    """Test rows, and a recipe for the training rows: they are many, so they are made at need."""

    test: Rows
    train: Callable[[], Rows]

    @classmethod
    def holding_out(cls, test: Rows, n_rows: int) -> "Split":
        return cls(test, partial(all_but, test, n_rows))

    @property
    def n_test(self) -> int:
        return len(self.test)


@dataclass(frozen=True, eq=False)
class Fold:
    """A split that makes its test rows at need too. All folds together hold one byte a row."""

    fold_of_row: Codes
    number: int
    n_test: int

    @property
    def test(self) -> Rows:
        return np.flatnonzero(self.fold_of_row == self.number)

    def train(self) -> Rows:
        return np.flatnonzero(self.fold_of_row != self.number)


AnySplit = Split | Fold


@dataclass(frozen=True, eq=False)
class Plan:
    splits: Sequence[AnySplit]
    scheme: Scheme
    description: str
    repeats: int
    test_to_train: float  # the ratio of their sizes
    n_groups: int | None
    inner_splits: InnerSplits | None
    notes: Sequence[str]
    periods: Sequence[tuple[Any, Any]] = ()  # each time split's first and last tested moment
    groups: Codes | None = None  # each row's, as the intervals must allow for them
    tested_on: str = "on rows like these"
    stretches_per_split: int = 1  # of equal length, where a split tests neighbouring rows

    @property
    def splits_per_repeat(self) -> int:
        return len(self.splits) // self.repeats


def all_but(rows: Rows, n_rows: int) -> Rows:
    kept = np.ones(n_rows, bool)
    kept[rows] = False
    return np.flatnonzero(kept)
