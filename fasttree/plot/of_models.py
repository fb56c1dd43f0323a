"""Pictures of a fitted tree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree._extras import require
from fasttree.data.wording import counted
from fasttree.export import palette, spelling
from fasttree.export.outline import Depth, Outline
from fasttree.plot.canvas import axes_for, caption, finish, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tree(model: Any, max_depth: Depth = "auto", *, ax: Axes | None = None) -> Axes:
    """The tree, with each node's condition, prediction, rows and class shares.

    "auto" cuts it at a depth that shows at most 16 leaves, and is at most 5; None shows all.
    """
    require("matplotlib", "plot")
    from fasttree.plot import diagram

    return diagram.draw(Outline(model), max_depth, ax)


def importances(model: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """The `top` columns by their share of the tree's decrease in impurity."""
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    columns, shares = Outline(model).columns, model.feature_importances_
    order = np.argsort(-shares, kind="stable")[:top]
    ax = axes_for(ax, height=max(2.4, 1.1 + 0.25 * len(order)))
    names = [caption(columns[feature].name) for feature in order]
    bars = ax.barh(range(len(order)), shares[order], color=palette.BLUE, tick_label=names)
    ax.bar_label(bars, [spelling.percent(share) for share in shares[order]], padding=3, fontsize=9)
    ax.set(xlim=(0, 1.15 * shares.max() or 1), ylim=(len(order) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").PercentFormatter(1))
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    of_all = f": the top {top} of {len(columns):,}" if top < len(columns) else ""
    return finish(ax, f"Importances{of_all}", "Share of the decrease in impurity", "Column")


def pruning(model: Any, *, ax: Axes | None = None) -> Axes:
    """The cross-validated error of each size of tree that `prune` chose among."""
    outline, curve = Outline(model), model.pruning_curve_
    if curve is None:
        raise ValueError('this model has no pruning curve: fit it with prune="cv" or prune="1se"')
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
    if sizes.max() > 30:
        ax.set_xscale("log")
        ticker = require("matplotlib.ticker", "plot")
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if sizes.max() < 999 else (1,)))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.minorticks_off()
    else:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.grid(axis="y", alpha=0.3)
    legend_below(ax, ax.get_legend_handles_labels()[0], 2)
    error = "Share misclassified" if outline.classes else "Mean squared error"
    return finish(ax, "Pruning: cross-validated error by size", "Leaves", error)
