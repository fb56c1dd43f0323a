"""Our text, DOT and picture of a tree, behind scikit-learn's signatures."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import IO, Any

import numpy as np

from fasttree._extras import require
from fasttree.export import spelling
from fasttree.export.dot_code import digraph
from fasttree.export.outline import Outline, TreeOutline
from fasttree.export.prose import indented
from fasttree.io.output import atomic_write
from fasttree.models.docstrings import completed_from
from fasttree.schema.columns import Columns

Names = Sequence[Any] | None


def export_text(
    decision_tree: Any,
    *,
    feature_names: Names = None,
    class_names: Names = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Writes a tree as `fasttree.export.text` does, which is not scikit-learn's layout.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree of fasttree's.
    feature_names : array-like of str, default=None
        A name for each column. None takes the tree's own.
    class_names : array-like of str, default=None
        A name for each of `classes_`; a regressor ignores it. None or a bool takes the labels.
    max_depth : int or None, default=10
        The depth of the last splits that are shown, where the root's is 0. None shows all.
    spacing : int, default=3
        The spaces by which each level is indented.
    decimals : int, default=2
        Those of predicted numbers and of weights. A threshold keeps the digits that it needs.
    show_weights : bool, default=False
        Whether a classifier's leaves list each class's weight.

    Returns
    -------
    str

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeClassifier, export_text
    >>> model = DecisionTreeClassifier().fit([[10], [20], [60]], [0, 0, 1])
    >>> text = export_text(model, feature_names=["age"], class_names=["fell", "keep"])
    >>> text.splitlines()[:2]
    ['age <= 40 -> fell (2 rows, 100%)', 'age > 40 -> keep (1 row, 100%)']
    """
    _check_whole("spacing", spacing, 1)
    _check_whole("decimals", decimals)
    model = _renamed(decision_tree, feature_names, class_names)
    outline = _DetailedOutline(model, decimals, weights=show_weights)
    return indented(outline, _depth(max_depth), spacing=spacing) + "\n"


@completed_from(export_text)
def export_graphviz(
    decision_tree: Any,
    out_file: str | os.PathLike[str] | IO[str] | None = None,
    *,
    max_depth: int | None = None,
    feature_names: Names = None,
    class_names: Names | bool = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
) -> str | None:
    """Writes a tree in Graphviz's language as `fasttree.export.dot` does: conditions are on edges.

    Parameters
    ----------
    decision_tree : see export_text
    out_file : str, path-like or open file, default=None
        Where to write. None returns the source.
    max_depth : int, default=None
        The depth of the last splits that are shown, where the root's is 0. None shows all.
    feature_names, class_names : see export_text
    label, filled, rounded, special_characters
        Ignored. Numbers are always labelled, and boxes are rounded, with the leaves in colour.
    leaves_parallel : bool, default=False
        Whether the leaves stand in one line.
    impurity : bool, default=True
        Whether each node shows its impurity.
    node_ids : bool, default=False
        Whether each node shows its index in `tree_`.
    proportion : bool, default=False
        Whether a classifier's nodes show their share of all rows, as a regressor's always do.
    rotate : bool, default=False
        Whether the tree grows from left to right.
    precision : int, default=3
        The decimals of predicted numbers and impurities. A threshold keeps those that it needs.
    fontname : str, default="helvetica"
        The font.

    Returns
    -------
    str or None
        The source, unless it went to `out_file`.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeClassifier, export_graphviz
    >>> model = DecisionTreeClassifier().fit([[10], [20], [60]], [0, 0, 1])
    >>> export_graphviz(model, "tree.dot", feature_names=["age"], rotate=True)
    """
    _check_whole("precision", precision)
    model, depth = _renamed(decision_tree, feature_names, class_names), _depth(max_depth)
    outline = _DetailedOutline(model, precision, impurity, node_ids, proportion)
    layout = ["rankdir=LR"] if rotate else []
    if leaves_parallel:
        ends = (str(visit.node) for visit in outline.walk(depth) if visit.is_end)
        layout.append(f"{{rank=same; {'; '.join(ends)}}}")
    source = digraph(outline, depth, fontname, layout)
    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        with atomic_write(out_file) as file:
            file.write(source)
    else:
        out_file.write(source)
    return None


@completed_from(export_graphviz)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Names = None,
    class_names: Names | bool = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
) -> list[Any]:
    """Draws a tree as `fasttree.plot.tree` does, from left to right.

    It is cut at the depth that shows at most 300 leaves, and a line under it then says so.

    Parameters
    ----------
    decision_tree, max_depth, feature_names, class_names : see export_graphviz
    label, filled, rounded, fontsize
        Ignored. Numbers are always labelled, boxes are rounded, with the leaves in colour, and the
        text is as large as the axes allow.
    impurity, node_ids, proportion, precision : see export_graphviz
    ax : matplotlib.axes.Axes, default=None
        Where to draw; it is cleared first. None takes pyplot's current axes.

    Returns
    -------
    list of matplotlib.text.Text
        One for each line of text, where scikit-learn has one for each box.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeClassifier, plot_tree
    >>> model = DecisionTreeClassifier().fit([[10], [20], [60]], [0, 0, 1])
    >>> plot_tree(model, feature_names=["age"])[0].figure.savefig("tree.png")
    """
    require("matplotlib", "plot")
    from fasttree.plot import diagram

    _check_whole("precision", precision)
    model = _renamed(decision_tree, feature_names, class_names)
    outline = _DetailedOutline(model, precision, impurity, node_ids, proportion)
    deepest = _depth(max_depth) or outline.tree.max_depth
    ax = require("matplotlib.pyplot", "plot").gca() if ax is None else ax
    ax.clear()
    diagram.draw(outline, outline.depth_to_show("auto", diagram.MAX_ENDS, deepest), ax)
    return list(ax.texts)


class _DetailedOutline(TreeOutline):
    """Beside a node's rows, it gives what scikit-learn's arguments ask for."""

    def __init__(
        self,
        model: Any,
        decimals: int,
        impurity: bool = False,
        node_ids: bool = False,
        proportion: bool = False,
        weights: bool = False,
    ) -> None:
        super().__init__(Outline(model), model.node_values_)
        criterion = "absolute_error" if model.settings_.has_medians else model.criterion
        self._criterion = criterion if impurity else None
        self._decimals, self._has_ids = decimals, node_ids
        self._has_shares, self._has_weights = proportion, weights

    def label(self, node: int) -> str:
        if self.classes or self.tree.formulas:
            return super().label(node)
        return self._rounded(self.prediction(node))

    def support(self, node: int) -> str:
        tree, parts = self.tree, [super().support(node)]
        if self.classes and self._has_shares:
            share = tree.n_node_samples[node] / tree.n_node_samples[0]
            parts.append(f"{spelling.percent(share)} of all")
        if self.classes and self._has_weights:
            weights = tree.values_at(np.array([node]))[0] * tree.weighted_n_node_samples[node]
            parts.append(f"weights [{', '.join(map(self._rounded, weights))}]")
        if self._criterion:
            parts.append(f"{self._criterion} = {self._rounded(tree.impurity[node])}")
        if self._has_ids:
            parts.append(f"node {node}")
        return "; ".join(parts)

    def _rounded(self, value: float) -> str:
        return spelling.number(round(float(value), self._decimals))


def _renamed(model: Any, feature_names: Any, class_names: Any) -> Any:
    """A copy of a fitted tree, with these names for its columns and classes."""
    Outline(model).single_tree("this view")
    model = copy.copy(model)
    if feature_names is not None:
        names = _one_for_each("feature_names", feature_names, len(model.columns_), "columns")
        pairs = zip(model.columns_, names, strict=True)
        model.columns_ = Columns(replace(column, name=name) for column, name in pairs)
    if model.task == "classification" and not isinstance(class_names, bool | None):
        names = _one_for_each("class_names", class_names, model.n_classes_, "classes")
        model.classes_ = np.array(names, object)
    return model


def _one_for_each(argument: str, names: Any, count: int, things: str) -> list[str]:
    if isinstance(names, str) or not np.iterable(names) or len(names := list(names)) != count:
        raise ValueError(
            f"{argument} must list a name for each of the tree's {count:,} {things}, "
            f"not {names!r:.100}"
        )
    return list(map(str, names))


def _depth(max_depth: int | None) -> int | None:
    """scikit-learn writes a condition in the node that splits, and we in its children."""
    if max_depth is None:
        return None
    _check_whole("max_depth", max_depth)
    return int(max_depth) + 1


def _check_whole(name: str, value: Any, least: int = 0) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}")
