"""Splits that others made: checked, and recognised as the kind that they are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fasttree._types import Codes, Rows
from fasttree._wording import counted
from fasttree.schema.features import to_features
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.rules import FoldRules
from fasttree.splits.split import Split, all_but


def plan_given(resampling: Any, X: Any, y: Any, groups: Any, n_rows: int, rules: FoldRules) -> Plan:
    """Another library's splitter gets `X`, `y` and `groups` as the caller gave them."""
    splits = _read_splits(_pairs(resampling, X, y, groups), n_rows)
    scheme, repeats = _recognise(splits, n_rows)
    origin = f" from {type(resampling).__name__}" if hasattr(resampling, "split") else ", given"
    return Plan(
        splits,
        scheme,
        counted(len(splits), "split") + origin,
        rules=rules,
        repeats=repeats,
        test_to_train=sum(each.n_test for each in splits) / sum(len(s.train()) for s in splits),
        notes=[] if rules.groups is None else _divided_groups(splits, rules.groups),
    )


def _read_splits(pairs: Iterable[Any], n_rows: int) -> list[Split]:
    splits = []
    for number, pair in enumerate(pairs, 1):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"split {number} is not a (train, test) pair")
        train = _indexes(pair[0], n_rows, f"the training rows of split {number}")
        test = _indexes(pair[1], n_rows, f"the test rows of split {number}")
        if np.array_equal(train, all_but(test, n_rows)):
            splits.append(Split.holding_out(test, n_rows))
        elif (shared := np.isin(test, train)).any():
            raise ValueError(
                f"split {number} has row {test[shared][0]} among both its training and test rows"
            )
        else:
            splits.append(Split(test, train.copy))
    if not splits:
        raise ValueError("resampling gave no splits")
    return splits


def _recognise(splits: Sequence[Split], n_rows: int) -> tuple[Scheme, int]:
    """The scheme that others' splits follow, and its repeats."""
    if any(np.bincount(split.train()).max() > 1 for split in splits):
        return Scheme.BOOTSTRAP, len(splits)
    if any(np.bincount(split.test).max() > 1 for split in splits):
        return Scheme.OTHER, 1
    if len(splits) == 1:
        return Scheme.HOLD_OUT, 1
    if all(split.train().max() < split.test.min() for split in splits):
        return Scheme.TIME, 1
    if all(len(split.test) == 1 for split in splits):
        return Scheme.ONE_OUT, 1
    if repeats := _count_partitions(splits, n_rows):
        return Scheme.FOLDS, repeats
    # Test sets that are drawn afresh differ from each other; a fixed one gives no new evidence.
    n_distinct = len({np.sort(split.test).tobytes() for split in splits})
    return (Scheme.HOLD_OUT, len(splits)) if 2 * n_distinct > len(splits) else (Scheme.OTHER, 1)


def _divided_groups(splits: Sequence[Split], groups: Codes) -> list[str]:
    n_splits = sum(bool(np.isin(groups[each.test], groups[each.train()]).any()) for each in splits)
    note = (
        f"A group is on both sides of {counted(n_splits, 'split')}, so the scores may be too high "
        "for new groups. fasttree's own resamplings keep groups whole."
    )
    return [note] if n_splits else []


def _pairs(resampling: Any, X: Any, y: Any, groups: Any) -> Iterable[Any]:
    if isinstance(resampling, str | type) or not (
        hasattr(resampling, "split") or isinstance(resampling, Iterable)
    ):
        raise TypeError(
            "resampling is an object such as KFold(5), or a list of (train, test) index pairs, "
            f"not {resampling!r}"
        )
    if not hasattr(resampling, "split"):
        return resampling
    if isinstance(X, Mapping):  # a splitter would take its columns for rows
        X = to_features(X)
    return resampling.split(X, y) if groups is None else resampling.split(X, y, groups)


def _indexes(given: Any, n_rows: int, what: str) -> Rows:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"{what} are empty")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise ValueError(f"{what} must be a list of whole numbers, or a boolean for each row")
    if rows.min() < 0 or rows.max() >= n_rows:
        stray = rows.min() if rows.min() < 0 else rows.max()
        raise ValueError(f"{what} include {stray}, but indexes run from 0 to {n_rows - 1}")
    return rows.astype(np.intp)


def _count_partitions(splits: Sequence[Split], n_rows: int) -> int:
    """How often the splits test the same rows exactly once each, or 0 if they are no folds."""
    times = np.zeros(n_rows, np.intp)
    for split in splits:
        times[split.test] += 1
    repeats = int(times.max())
    n_folds, extra = divmod(len(splits), repeats)
    if extra or n_folds < 2:
        return 0
    for start in range(0, len(splits), n_folds):
        tested = np.concatenate([split.test for split in splits[start : start + n_folds]])
        if not np.array_equal(np.bincount(tested, minlength=n_rows), times > 0):
            return 0
    return repeats
