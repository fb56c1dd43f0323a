"""The fastest exact decision tree, inside an honest test harness."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from fasttree import classic, export, plot, reference, report
    from fasttree import sklearn as sklearn
    from fasttree.export import explain
    from fasttree.harness import (
        AlgorithmError,
        Bootstrap,
        Comparison,
        Difference,
        Evaluation,
        EvaluationWarning,
        HoldOut,
        KFold,
        LeaveOneOut,
        Metric,
        TimeSplit,
        compare,
        evaluate,
        score,
    )
    from fasttree.io import Table, read_table
    from fasttree.models import (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        ObliqueForestClassifier,
        ObliqueForestRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
        ZeroRuleClassifier,
        ZeroRuleRegressor,
        load_model,
        save_model,
    )
    from fasttree.models.drift import Drift
    from fasttree.workflow.drift import drift
    from fasttree.workflow.prediction import predict_file
    from fasttree.workflow.size_curve import SizeCurve, size_curve

__version__ = "0.2.0"
__all__ = [
    "AlgorithmError",
    "Bootstrap",
    "Comparison",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Difference",
    "Drift",
    "Evaluation",
    "EvaluationWarning",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HoldOut",
    "KFold",
    "LeaveOneOut",
    "Metric",
    "ObliqueForestClassifier",
    "ObliqueForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SizeCurve",
    "Table",
    "TimeSplit",
    "ZeroRuleClassifier",
    "ZeroRuleRegressor",
    "classic",
    "compare",
    "drift",
    "evaluate",
    "explain",
    "export",
    "load_model",
    "plot",
    "predict_file",
    "read_table",
    "reference",
    "report",
    "save_model",
    "score",
    "size_curve",
]

# Each name is imported when it is first used, so that a program loads only what it needs.
# `sklearn` is not in `__all__`, or `import *` would hide the package of that name.
_MODULES = ("classic", "export", "plot", "reference", "report", "sklearn")
_HOMES = {
    "io": "Table read_table",
    "export": "explain",
    "harness": "AlgorithmError Bootstrap Comparison Difference Evaluation EvaluationWarning "
    "HoldOut KFold LeaveOneOut Metric TimeSplit compare evaluate score",
    "models.extra_trees": "ExtraTreesClassifier ExtraTreesRegressor",
    "models.drift": "Drift",
    "workflow.drift": "drift",
    "workflow.prediction": "predict_file",
    "workflow.size_curve": "SizeCurve size_curve",
    "models": "DecisionTreeClassifier DecisionTreeRegressor ZeroRuleClassifier ZeroRuleRegressor "
    "ObliqueForestClassifier ObliqueForestRegressor RandomForestClassifier RandomForestRegressor "
    "load_model save_model",
}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return _import_module(f"fasttree.{name}")
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = found = getattr(_import_module(f"fasttree.{home}"), name)
            return found
    raise AttributeError(f"module 'fasttree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
