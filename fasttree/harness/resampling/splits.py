"""The splits of one evaluation, and what statistics need to know about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from fasttree.harness.target import Rows
from fasttree.models.tuning import InnerSplits


class Scheme(Enum):
    """How splits relate to each other, which decides what can be inferred from their scores."""

    FOLDS = auto()
    HOLD_OUT = auto()
    ONE_OUT = auto()
    BOOTSTRAP = auto()
    TIME = auto()
    OTHER = auto()


@dataclass(frozen=True, eq=False)
class Split:
    """Test rows, and a recipe for the training rows: they are many, so they are made at need."""

    test: Rows
    train: Callable[[], Rows]

    @classmethod
    def holding_out(cls, test: Rows, n_rows: int) -> "Split":
        return cls(test, partial(all_but, test, n_rows))


@dataclass(frozen=True, eq=False)
class Plan:
    splits: Sequence[Split]
    scheme: Scheme
    description: str
    repeats: int
    test_to_train: float  # the ratio of their sizes
    n_groups: int | None
    inner_splits: InnerSplits | None
    notes: Sequence[str]

    @property
    def splits_per_repeat(self) -> int:
        return len(self.splits) // self.repeats


def all_but(rows: Rows, n_rows: int) -> Rows:
    kept = np.ones(n_rows, bool)
    kept[rows] = False
    return np.flatnonzero(kept)
