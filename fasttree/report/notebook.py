"""Models and results in a notebook."""

from typing import Any

from fasttree.harness.results import Comparison, Evaluation
from fasttree.report.folding import folding_tree
from fasttree.report.markup import fill
from fasttree.report.scores import scores_of

_MAX_ENDS = 100  # the output is saved with the notebook


def render(shown: Any) -> str | None:
    """None for a model that has no tree that can be shown."""
    if isinstance(shown, Evaluation | Comparison):
        return fill("notebook.html", scores=scores_of(shown))
    if not hasattr(shown, "tree_") or shown.tree_.slopes:
        return None
    return fill("notebook.html", name=repr(shown), tree=folding_tree(shown, _MAX_ENDS))
