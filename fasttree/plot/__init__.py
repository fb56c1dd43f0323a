"""Pictures, drawn with matplotlib. Each takes `ax=` and returns the `Axes` that it drew on."""

from fasttree.plot.of_data import scatter
from fasttree.plot.of_models import importances, pruning, tree
from fasttree.plot.of_probabilities import calibration, precision_recall, roc
from fasttree.plot.of_results import confusion, scores, size_curve

__all__ = [
    "calibration",
    "confusion",
    "importances",
    "precision_recall",
    "pruning",
    "roc",
    "scatter",
    "scores",
    "size_curve",
    "tree",
]
