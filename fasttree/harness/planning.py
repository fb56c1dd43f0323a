"""From the `resampling` argument, whatever its kind, to the plan of an evaluation."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fasttree.data.wording import counted
from fasttree.harness.dealing import Codes, Population, encode_groups, renumbered
from fasttree.harness.resampling import KFold, Resampling, TimeSplit
from fasttree.harness.splits import InnerSplits, Plan, Scheme, Split, all_but
from fasttree.harness.target import Rows, Target


def make_plan(resampling: Any, X: Any, y: Any, target: Target, groups: Any) -> Plan:
    n_rows = len(target.values)
    codes = None if groups is None else encode_groups(groups, n_rows)
    if isinstance(resampling, Resampling):
        population = resampling._population(target, codes)
        resampling._check(population)
        splits = list(resampling._splits(population))
        scheme, description = resampling._scheme(population), resampling._describe(population)
        repeats, notes = getattr(resampling, "repeats", 1), resampling._notes(target)
        n_tested = sum(len(split.test) for split in splits)
        n_trained = n_rows * len(splits) - n_tested
        if codes is not None:
            description += f", {counted(population.n_units, 'group')} kept whole"
    else:
        splits = _checked(_pairs(resampling, X, y, groups), n_rows)
        scheme, repeats = _recognise(splits, n_rows)
        maker = f" from {type(resampling).__name__}" if hasattr(resampling, "split") else ", given"
        description = counted(len(splits), "split") + maker
        notes = _divided_groups(splits, codes)
        n_tested = sum(len(split.test) for split in splits)
        n_trained = sum(len(split.train()) for split in splits)
    inner = _inner_splits(scheme, target, codes, getattr(resampling, "gap", 0))
    ratio = n_tested / n_trained
    return Plan(splits, scheme, description, repeats, ratio, codes is not None, inner, notes)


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
    return resampling.split(X, y) if groups is None else resampling.split(X, y, groups)


def _checked(pairs: Iterable[Any], n_rows: int) -> list[Split]:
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


def _divided_groups(splits: Sequence[Split], groups: Codes | None) -> list[str]:
    if groups is None:
        return []
    n_splits = sum(bool(np.isin(groups[each.test], groups[each.train()]).any()) for each in splits)
    note = (
        f"A group is on both sides of {counted(n_splits, 'split')}, so the scores may be too high "
        "for new groups. fasttree's own resamplings keep groups whole."
    )
    return [note] if n_splits else []


def _inner_splits(
    scheme: Scheme, target: Target, groups: Codes | None, gap: int
) -> InnerSplits | None:
    """How a model that tunes itself must split its training rows, if not at random."""
    if scheme is Scheme.TIME:
        return partial(_forward_folds, groups, gap)
    if groups is None and scheme is Scheme.BOOTSTRAP:
        groups = np.arange(len(target.values))  # a row's copies must not test each other
    return None if groups is None else partial(_grouped_folds, target, groups)


def _grouped_folds(
    target: Target, groups: Codes, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    codes = renumbered(groups[rows])
    if not codes.any():
        return []
    folds = KFold(min(n_folds, int(codes.max()) + 1), seed=seed)
    population = folds._population(Target(target.values[rows], target.classes), codes)
    return [(rows[split.train()], rows[split.test]) for split in folds._splits(population)]


def _forward_folds(
    groups: Codes | None, gap: int, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    rows = np.sort(rows)
    population = Population.unstratified(len(rows), None if groups is None else groups[rows])
    splits = TimeSplit(min(n_folds, len(rows) - 1), gap=gap)._splits(population)
    return [(rows[train], rows[split.test]) for split in splits if len(train := split.train())]
