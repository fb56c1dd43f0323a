"""Pictures, drawn with matplotlib. Each takes `ax=` and returns the `Axes` that it drew on.

The colours repeat after 12 classes. Text in a script that matplotlib's font lacks needs another
`font.family` in its settings; the report and the command's SVG files use the viewer's fonts.
"""

from fasttree.plot.of_data import scatter
from fasttree.plot.of_intervals import intervals
from fasttree.plot.of_models import importances, pruning, tree
from fasttree.plot.of_probabilities import calibration, precision_recall, roc
from fasttree.plot.of_results import confusion, scores, size_curve

__all__ = [
    "calibration",
    "confusion",
    "importances",
    "intervals",
    "precision_recall",
    "pruning",
    "roc",
    "scatter",
    "scores",
    "size_curve",
    "tree",
]
