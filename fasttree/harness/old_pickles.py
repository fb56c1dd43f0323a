"""Opens pickles of release 0.1.0, whose modules and results were laid out differently."""

import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

from fasttree.harness.metrics.named import NAMED
from fasttree.harness.results.comparison import Comparison
from fasttree.harness.results.evaluation import Evaluation
from fasttree.harness.results.run import Run

_MOVED_MODULES = {
    "harness.formulas": "harness.metrics.formulas",
    "harness.inner_splits": "harness.resampling.inner_splits",
    "harness.significance": "harness.results.significance",
    "harness.splits": "harness.resampling.splits",
    "harness.trial": "harness.execution.trial",
}
_MOVED_NAMES = {
    "harness.metrics.Scorer": "harness.metrics.named.Scorer",
    "harness.metrics._call_own": "harness.metrics.scorers.call_function",
    "harness.resampling._before": "harness.resampling.methods._before",
    "harness.resampling._each_repeated": "harness.resampling.methods._each_repeated",
    # A finished result never calls this one; it only has to exist.
    "harness.inner_splits._grouped_folds": "models.inner_folds.by_groups",
}


def register_old_names() -> None:
    for old, new in _MOVED_MODULES.items():
        sys.modules[f"fasttree.{old}"] = import_module(f"fasttree.{new}")
    for old, new in _MOVED_NAMES.items():
        old_module, old_name = f"fasttree.{old}".rsplit(".", 1)
        module, name = f"fasttree.{new}".rsplit(".", 1)
        setattr(import_module(old_module), old_name, getattr(import_module(module), name))


def restore(result: Evaluation | Comparison, state: dict[str, Any]) -> None:
    """Sets a result's state, and rebuilds an old one once all its parts have been read.

    An old comparison and its evaluations point at each other, so either may be read last.
    """
    vars(result).update(state)
    comparison = state.get("_run", result)
    if isinstance(comparison, Run):
        return
    old = dict(vars(comparison))
    evaluations = old.get("_evaluations", {})
    if not evaluations or not all(map(vars, evaluations.values())):
        return
    target = old["_target"]
    scorers = {
        name: named
        if (named := NAMED[target.task].get(name)) and named.formula is each.formula
        else each
        for name, each in old["_scorers"].items()
    }
    outcomes = {name: vars(each)["_outcomes"] for name, each in evaluations.items()}
    plan = replace(old["_plan"], inner_splits=None)
    run = Run(target, plan, scorers, outcomes, len(target.values))
    new = Comparison(run, {name: each.notes for name, each in evaluations.items()})
    for name, each in evaluations.items():
        each.__dict__ = vars(new[name]) | {"baseline": evaluations[new[name].baseline.name]}
    comparison.__dict__ = vars(new) | {"_evaluations": evaluations, "notes": old["notes"]}
