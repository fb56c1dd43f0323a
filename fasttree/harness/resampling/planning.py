"""From the `resampling` argument, whatever its kind, to the plan of an evaluation."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes
from fasttree._wording import counted
from fasttree.harness.checks.dependence import Ties, find_ties
from fasttree.harness.resampling.methods import KFold, Resampling, TimeSplit
from fasttree.schema.target import Target
from fasttree.splits import periods
from fasttree.splits.assignment import encode_groups
from fasttree.splits.given import divided_groups, read_splits, recognise
from fasttree.splits.inner_splits import make_inner_splits
from fasttree.splits.plan import InnerSplits, Plan, Scheme, Split

# Every repeat's test rows and predictions are kept.
MAX_REPEATS = 10_000
MAX_REPEATED_ROWS = 10**9

_FEW_COPIES = 0.02  # of the rows: they sway no tuning, and plain inner folds are quicker

TEN_FOLDS = KFold()


class Design:
    """How the rows may be split, given all that the caller said of them and the checks found.

    `features` is `X` as typed columns, or None if it is no table.
    """

    def __init__(
        self,
        resampling: Any,
        features: Any,
        target: Target,
        groups: Any = None,
        times: Any = None,
        independent: bool = False,
    ) -> None:
        if not isinstance(independent, bool | np.bool_):
            raise ValueError(f"independent is True or False, not {independent!r:.40}")
        if independent and (groups is not None or times is not None):
            raise ValueError("independent rows have no groups or times; give only one of them")
        n_rows = len(target.values)
        self.target, self._features = target, features
        self.resampling = resampling if times is None else _forward(resampling)
        self.groups: Codes | None = None if groups is None else encode_groups(groups, n_rows)
        self.times: NDArray[Any] | None = None
        is_forward = isinstance(self.resampling, TimeSplit)
        if times is not None:
            self.times = periods.read_times(times, n_rows)
        elif is_forward and features is not None:
            self.times = periods.times_in(features)
        is_shuffled = isinstance(resampling, Resampling) and not is_forward
        # Only our own shuffles are ours to mend, and only if the caller said nothing of the rows.
        is_checked = is_shuffled and groups is None and not independent and features is not None
        self.ties: Ties | None = find_ties(features, target) if is_checked else None
        if self.ties is not None:
            self.groups = self.ties.groups

    def inner_splits(self, scheme: Scheme) -> InnerSplits | None:
        gap, groups = getattr(self.resampling, "gap", 0), self.groups
        if self.ties and groups is not None and groups.max() > (1 - _FEW_COPIES) * len(groups):
            groups = None
        return make_inner_splits(scheme, self.target, groups, gap, self.times)

    def plan(self, X: Any, y: Any, groups: Any) -> Plan:
        """Another library's splitter gets `X`, `y` and `groups` as the caller gave them."""
        resampling, target, n_rows = self.resampling, self.target, len(self.target.values)
        n_groups = None if self.groups is None else int(self.groups.max()) + 1
        if isinstance(resampling, Resampling):
            repeats = getattr(resampling, "repeats", 1)
            _check_repeats(repeats, n_rows)
            if self.ties and n_groups and isinstance(resampling, KFold):
                resampling = replace(resampling, n_folds=min(resampling.n_folds, n_groups))
            population = replace(resampling.population(target, self.groups), times=self.times)
            resampling.check(population)
            splits = list(resampling.make_splits(population))
            scheme, description = resampling.scheme(population), resampling.describe(population)
            notes = resampling.notes(target)
            n_trained = sum(n_rows - split.n_test for split in splits)
            if n_groups:
                whole = f"{counted(n_groups, 'group')} kept whole"
                description += f", {self.ties.description if self.ties else whole}"
        else:
            splits = read_splits(resampling, X, y, groups, n_rows)
            scheme, repeats = recognise(splits, n_rows)
            is_splitter = hasattr(resampling, "split")
            description = counted(len(splits), "split")
            description += f" from {type(resampling).__name__}" if is_splitter else ", given"
            notes = divided_groups(splits, self.groups)
            n_trained = sum(len(split.train()) for split in splits)
        ratio = sum(split.n_test for split in splits) / n_trained
        inner = self.inner_splits(scheme)
        plan = Plan(
            splits, scheme, description, repeats, ratio, n_groups, inner, notes, groups=self.groups
        )
        if scheme is not Scheme.TIME:
            return plan
        if not isinstance(resampling, TimeSplit) and self.times is None and self._features:
            self.times = periods.times_in(self._features)  # they only name the periods
        ends = periods.periods_of(splits, self.times)
        return replace(plan, periods=ends, tested_on="on later rows")


def _forward(resampling: Any) -> Any:
    """The time splits that stand for our shuffled ones, where the rows have times."""
    if isinstance(resampling, TimeSplit) or not isinstance(resampling, Resampling):
        return resampling
    if isinstance(resampling, KFold) and resampling.repeats == 1:
        return TimeSplit() if resampling is TEN_FOLDS else TimeSplit(resampling.n_folds)
    raise ValueError(
        f"rows with times are tested forward in time, which {resampling} does not do; "
        "use TimeSplit, or leave out times"
    )


def _check_repeats(repeats: int, n_rows: int) -> None:
    if repeats > MAX_REPEATS:
        raise ValueError(f"repeats is {repeats:,}, and the limit is {MAX_REPEATS:,}")
    if repeats > 1 and repeats * n_rows > MAX_REPEATED_ROWS:
        raise ValueError(
            f"{repeats:,} repeats of {n_rows:,} rows are too many to keep: repeats times rows "
            f"may be at most {MAX_REPEATED_ROWS:,}"
        )


def plan_test_set(n_rows: int, groups: Any) -> Plan:
    """One split that tests all rows, and trains on none."""
    codes = None if groups is None else encode_groups(groups, n_rows)
    n_groups = None if codes is None else int(codes.max()) + 1
    description = "a test set" + (f" of {counted(n_groups, 'group')}" if n_groups else "")
    split = Split.holding_out(np.arange(n_rows), n_rows)
    return Plan([split], Scheme.TEST_SET, description, 1, 0.0, n_groups, None, [], groups=codes)
