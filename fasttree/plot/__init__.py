"""Pictures, drawn with matplotlib. Each takes `ax=` and returns the `Axes` that it drew on."""

from fasttree.plot.of_data import scatter
from fasttree.plot.of_models import importances, pruning, tree
from fasttree.plot.of_results import confusion, scores

__all__ = ["confusion", "importances", "pruning", "scatter", "scores", "tree"]
