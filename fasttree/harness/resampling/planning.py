"""From the `resampling` argument, whatever its kind, to the plan of an evaluation."""

from dataclasses import replace
from typing import Any

import numpy as np

from fasttree._arrays import in_memory, repeated
from fasttree._wording import counted
from fasttree.harness.checks.ties import find_ties
from fasttree.harness.resampling.methods import KFold, LeaveOneOut, Resampling, TimeSplit
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.target import Target
from fasttree.splits.assignment import strata_of
from fasttree.splits.given import plan_given
from fasttree.splits.periods import read_times, times_in, with_periods
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.rules import NO_RULES, FoldRules, encode_groups

# Every repeat's test rows and predictions are kept.
MAX_REPEATS = 10_000
MAX_REPEATED_ROWS = 10**9

_FEW_COPIES = 0.02  # of the rows: they sway no tuning, and plain inner folds are quicker

TEN_FOLDS = KFold()


class SplitPlanner:
    """How the rows may be split, given all that the caller said of them and the checks found.

    `features` is `X` as typed columns, or None if it is no table.
    """

    def __init__(
        self,
        resampling: Any,
        features: TypedColumns | None,
        target: Target,
        groups: Any = None,
        times: Any = None,
        independent: bool = False,
    ) -> None:
        if independent and (groups is not None or times is not None):
            raise ValueError("independent rows have no groups or times; give only one of them")
        n_rows = len(target.values)
        self._target, self._features = target, features
        self._resampling = resampling = resampling if times is None else _forward(resampling)
        codes, is_forward = encode_groups(groups, n_rows), isinstance(resampling, TimeSplit)
        if times is not None:
            times = read_times(times, n_rows)
        elif is_forward and features is not None:
            times = times_in(features)
        is_shuffled = isinstance(resampling, Resampling) and not is_forward
        # Only our own shuffles are ours to mend, and only if the caller said nothing of the rows.
        is_checked = is_shuffled and groups is None and not independent
        self.ties = find_ties(features, target) if is_checked and features is not None else None
        codes, gap = self.ties.groups if self.ties else codes, getattr(resampling, "gap", 0)
        self.rules = FoldRules(groups=codes, is_forward=is_forward, times=times, gap=gap)
        has_few_copies = self.ties and self.rules.n_groups - 1 > (1 - _FEW_COPIES) * n_rows
        self.inner_rules = NO_RULES if has_few_copies else self.rules

    def plan(self, X: Any, y: Any, groups: Any) -> Plan:
        """Another library's splitter gets `X`, `y` and `groups` as the caller gave them."""
        inner, times, n_rows = self.inner_rules, self.rules.times, len(self._target.values)
        if isinstance(self._resampling, Resampling):
            plan = self._own_plan(self._resampling)
        else:
            plan = plan_given(self._resampling, X, y, groups, n_rows, self.rules)
            if plan.scheme is Scheme.TIME and times is None and self._features:
                times = times_in(self._features)  # they only name the periods
        if plan.scheme is Scheme.TIME:
            plan, inner = with_periods(plan, times), replace(inner, is_forward=True)
        elif plan.scheme is Scheme.BOOTSTRAP and inner.groups is None:
            inner = FoldRules(groups=np.arange(n_rows))  # a row's copies must not test each other
        return replace(plan, inner_rules=inner)

    def _own_plan(self, resampling: Resampling) -> Plan:
        values, n_groups, repeats = self._target.values, self.rules.n_groups, resampling.repeats
        _check_repeats(repeats, n_rows := len(values))
        if resampling.scheme is Scheme.BOOTSTRAP or isinstance(resampling, LeaveOneOut):
            values = in_memory(values, repr(resampling))
        if self.ties and n_groups and isinstance(resampling, KFold):
            resampling = replace(resampling, n_folds=min(resampling.n_folds, n_groups))
        strata = (
            strata_of(values) if resampling.stratify else repeated(np.zeros((), np.uint8), values)
        )
        description, made = resampling.make_splits(strata, self.rules)
        if n_groups:
            whole = f"{counted(n_groups, 'group')} kept whole"
            description += f", {self.ties.description if self.ties else whole}"
        splits = list(made)
        n_tested = sum(split.n_test for split in splits)
        is_one_out = resampling.scheme is Scheme.FOLDS and len(splits) == n_tested
        return Plan(
            splits,
            Scheme.ONE_OUT if is_one_out else resampling.scheme,
            description,
            rules=self.rules,
            repeats=repeats,
            test_to_train=n_tested / (n_rows * len(splits) - n_tested),
            notes=resampling.notes(self._target),
        )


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
