"""From the `resampling` argument, whatever its kind, to the plan of an evaluation."""

from typing import Any

from fasttree.data.wording import counted
from fasttree.harness.resampling.fold_assignment import encode_groups
from fasttree.harness.resampling.given_splits import divided_groups, read_splits, recognise
from fasttree.harness.resampling.inner_splits import make_inner_splits
from fasttree.harness.resampling.methods import Resampling
from fasttree.harness.resampling.splits import Plan
from fasttree.harness.target import Target


def make_plan(resampling: Any, X: Any, y: Any, target: Target, groups: Any) -> Plan:
    n_rows = len(target.values)
    codes = None if groups is None else encode_groups(groups, n_rows)
    n_groups = None if codes is None else int(codes.max()) + 1
    if isinstance(resampling, Resampling):
        population = resampling._population(target, codes)
        resampling._check(population)
        splits = list(resampling._splits(population))
        scheme, description = resampling._scheme(population), resampling._describe(population)
        repeats, notes = getattr(resampling, "repeats", 1), resampling._notes(target)
        n_trained = sum(n_rows - len(split.test) for split in splits)
        if n_groups:
            description += f", {counted(n_groups, 'group')} kept whole"
    else:
        splits = read_splits(resampling, X, y, groups, n_rows)
        scheme, repeats = recognise(splits, n_rows)
        maker = f" from {type(resampling).__name__}" if hasattr(resampling, "split") else ", given"
        description = counted(len(splits), "split") + maker
        notes = divided_groups(splits, codes)
        n_trained = sum(len(split.train()) for split in splits)
    inner = make_inner_splits(scheme, target, codes, getattr(resampling, "gap", 0))
    ratio = sum(len(split.test) for split in splits) / n_trained
    return Plan(splits, scheme, description, repeats, ratio, n_groups, inner, notes)
