"""Pickles of release 0.1.0 name modules and functions that have moved since."""

import sys
from importlib import import_module

_MOVED_MODULES = {
    "formulas": "metrics.formulas",
    "inner_splits": "resampling.inner_splits",
    "significance": "results.significance",
    "splits": "resampling.splits",
    "trial": "execution.trial",
    "cluster": "execution.cluster",
    "dealing": "resampling.fold_assignment",
    "summary": "results.summary",
}
_MOVED_NAMES = {
    "metrics.Scorer": "metrics.scorers.Scorer",
    "metrics._call_own": "metrics.scorers._call_own",
    "resampling._before": "resampling.methods._before",
    "resampling._each_repeated": "resampling.methods._each_repeated",
}


def register_old_names() -> None:
    for old, new in _MOVED_MODULES.items():
        sys.modules[f"{__package__}.{old}"] = import_module(f"{__package__}.{new}")
    for old, new in _MOVED_NAMES.items():
        old_module, old_name = f"{__package__}.{old}".rsplit(".", 1)
        module, name = f"{__package__}.{new}".rsplit(".", 1)
        setattr(import_module(old_module), old_name, getattr(import_module(module), name))
