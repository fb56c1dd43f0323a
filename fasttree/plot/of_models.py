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
    """The tree, with each node's condition, prediction, rows and class shares.

    "auto" cuts it at a depth that shows at most 16 leaves, and is at most 5; None shows all.
    """
    require("matplotlib", "plot")
    from fasttree.plot import diagram

    return diagram.draw(Outline(model).single_tree("the picture of a tree"), max_depth, ax)


def importances(model: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """The `top` columns of a tree or forest by their share of its decrease in impurity.

    Given an `Evaluation` made with `importance=True`, it shows the permutation importances.
    Columns that matter next to nothing get no bar.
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
    """The cross-validated error of each size of tree that `prune` chose among."""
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
