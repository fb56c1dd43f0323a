"""The splits of one evaluation, and what statistics need to know about them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from fasttree._types import Rows
from fasttree._wording import counted
from fasttree.splits.rules import NO_RULES, FoldRules, encode_groups
from fasttree.splits.split import Split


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
class Plan:
    splits: Sequence[Split]
    scheme: Scheme
    description: str = ""
    _: KW_ONLY
    rules: FoldRules = NO_RULES  # the intervals must allow for their groups
    inner_rules: FoldRules = NO_RULES  # for a model that tunes itself
    repeats: int = 1
    test_to_train: float = 0.0  # the ratio of their sizes
    notes: Sequence[str] = ()
    periods: Sequence[tuple[Any, Any]] = ()  # each time split's first and last tested moment
    tested_on: str = "on rows like these"
    stretches_per_split: int = 1  # of equal length, where a split tests neighbouring rows

    @property
    def n_tested(self) -> int:
        """The test rows of all splits together."""
        return sum(split.n_test for split in self.splits)


def plan_test_set(all_rows: Rows, groups: Any) -> Plan:
    """One split that tests all rows, and trains on none."""
    rules = FoldRules(groups=encode_groups(groups, len(all_rows)))
    of_groups = f" of {counted(rules.n_groups, 'group')}" if rules.n_groups else ""
    split = Split(all_rows, partial(np.arange, 0))
    return Plan([split], Scheme.TEST_SET, f"a test set{of_groups}", rules=rules)
