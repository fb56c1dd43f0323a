"""Pictures of a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree._extras import require
from fasttree._types import Floats
from fasttree._wording import counted
from fasttree.export import palette, spelling
from fasttree.export.outline import Depth, Outline
from fasttree.harness.results import Evaluation
from fasttree.metrics.registry import METRICS
from fasttree.plot.canvas import (
    axes_for,
    caption,
    finish,
    leaf_ticks,
    legend_below,
    percent_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_BAR = 0.005  # of the total, below which a bar would read 0%


def tree(model: Any, max_depth: Depth = "auto", *, ax: Axes | None = None) -> Axes:
    """Draws a tree, with each node's condition, prediction, rows and class shares.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    max_depth : int, "auto" or None, default="auto"
        Where to cut the tree. "auto" shows at most 16 leaves, to depth 5, and None shows all. More
        than 300 leaves are refused.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> ft.plot.tree(model).figure.savefig("tree.png")
    """
    require("matplotlib", "plot")
    from fasttree.plot import diagram

    return diagram.draw(Outline(model).single_tree("the picture of a tree"), max_depth, ax)


def importances(model: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draws the columns' importances as bars. One that matters next to nothing gets none.

    Parameters
    ----------
    model : estimator or Evaluation
        A fitted tree or forest, for each column's share of the decrease in impurity; or an
        evaluation made with `importance=True`, for its permutation importances.
    top : int, default=20
        The most columns to show.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> ft.plot.importances(model).figure.savefig("importances.png")
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    if not isinstance(model, Evaluation):
        names = Outline(model).columns.names
        ax = _bars(ax, "Importances", names, model.feature_importances_, top, spelling.percent)
        percent_ticks(ax.xaxis)
        ax.set_xlabel("Share of the decrease in impurity")
        return ax
    if model.importances is None:
        raise ValueError("this evaluation has no importances: make it with importance=True")
    losses = np.nan_to_num(np.array(list(model.importances.values()), np.float64))
    ax = _bars(ax, "Permutation importance", list(model.importances), losses, top, model.format)
    if model.format(0).endswith("%"):
        percent_ticks(ax.xaxis)
    ax.set_xlabel(f"Worsening of {caption(model.metric, 20)} ({caption(model.name, 12)})")
    return ax


def _bars(
    ax: Axes | None,
    heading: str,
    names: Sequence[object],
    values: Floats,
    top: int,
    spell: Callable[[float], str],
) -> Axes:
    order = np.argsort(-values, kind="stable")[:top].tolist()
    # Among many columns of like importance, each has a small share and still deserves its bar.
    shortest = _MIN_BAR * min(values.clip(0).sum(), 4 * values.max())
    order = [k for k in order if values[k] > max(shortest, 0) and spell(values[k]) != spell(0)]
    ax = axes_for(ax, height=max(2.4, 1.1 + 0.25 * len(order)))
    bars = ax.barh(range(len(order)), values[order], color=palette.BLUE)
    ax.set_yticks(range(len(order)), [caption(names[k]) for k in order])
    ax.bar_label(bars, [spell(value) for value in values[order]], padding=3, fontsize=9)
    ax.set(xlim=(0, 1.2 * values.max() if order else 1), ylim=(max(len(order), 1) - 0.4, -0.6))
    ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    if not order:
        ax.text(0.5, 0, "No column matters", ha="center", va="center")
    elif len(order) < len(names):
        heading += f": top {len(order)} of {len(names):,}"
    return finish(ax, heading, "", "Column")


def pruning(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draws the cross-validated error of each size that `prune` chose among.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A tree that was fitted with `prune`.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> import fasttree as ft
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> y = X.sum(axis=1) > 1
    >>> model = ft.DecisionTreeClassifier(prune="cv").fit(X, y)
    >>> ft.plot.pruning(model).figure.savefig("pruning.png")
    """
    outline = Outline(model).single_tree("the pruning curve")
    if (curve := model.pruning_curve_) is None:
        raise ValueError('this model has no pruning curve: fit it with prune="auto", "cv" or "1se"')
    ax = axes_for(ax, height=4.1)
    sizes, errors, spread = curve.n_leaves, curve.errors, curve.standard_errors
    ax.plot(sizes, errors, color=palette.BLUE, marker="." if len(sizes) < 50 else "", label="Error")
    ax.fill_between(
        sizes,
        errors - spread,
        errors + spread,
        color=palette.tint(palette.BLUE, 0.2),
        label="± 1 standard error",
    )
    chosen = int(sizes[curve.chosen])
    label = f"Chosen: {counted(chosen, 'leaf', 'leaves')}"
    ax.axvline(chosen, color=palette.ORANGE, linestyle="--", label=label)
    leaf_ticks(ax, int(sizes.max()))
    ax.grid(axis="y", alpha=0.3)
    legend_below(ax, ax.get_legend_handles_labels()[0], 2)
    error = "Share misclassified" if outline.classes else "Mean squared error"
    if metric := model.settings_.prune_metric:
        name = METRICS[metric].error_name
        error = name[0].upper() + name[1:]
    return finish(ax, "Pruning: cross-validated error by size", "Leaves", error)
