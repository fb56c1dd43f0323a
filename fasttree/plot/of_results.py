"""Pictures of an evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fasttree._extras import require
from fasttree.export import palette, spelling
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.wording import BASELINE, title
from fasttree.plot.canvas import (
    axes_for,
    caption,
    finish,
    label_ticks,
    leaf_ticks,
    legend_below,
    padded,
    percent_ticks,
)
from fasttree.plot.points import MARKERS, draw_points
from fasttree.workflow.size_curve import SizeCurve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_SIZE_TICKS = 12
_COARSE_GRID = 20  # cells a side
_MAX_COUNTED = 26  # classes whose cells have room for a count


def evaluations_in(result: Evaluation | Comparison) -> list[Evaluation]:
    """Each algorithm's evaluation; Zero Rule's comes last."""
    if isinstance(result, Comparison):
        return list(result.values())
    if not isinstance(result, Evaluation):
        raise TypeError(f"expected what evaluate or compare returns, not {type(result).__name__}")
    return list(dict.fromkeys([result, result.baseline]))


def scores(
    result: Evaluation | Comparison, metric: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draws each split's score beside Zero Rule's, with a line at each overall score.

    A stricter test gets a line too, and so does the best constant if it is not Zero Rule.

    Parameters
    ----------
    result : Evaluation or Comparison
        What `evaluate` or `compare` returned.
    metric : str, default=None
        One of its metrics; None takes the main one.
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
    >>> result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=3), X, y)
    >>> ft.plot.scores(result).figure.savefig("scores.png")
    """
    evaluations = evaluations_in(result)
    metric = metric or result.metric
    overall = [each.score(metric) for each in evaluations]
    ax = axes_for(ax, height=3.6 + 0.2 * len(evaluations))
    marks, first = [], evaluations[0]
    overall_on = "overall" if first.stricter is None else first.tested_on
    for k, (each, score) in enumerate(zip(evaluations, overall, strict=True)):
        colour = palette.GREY if each.name == BASELINE else palette.class_colour(k)
        marks += ax.plot(
            np.arange(1, each.n_splits + 1),
            each.scores[metric],
            linestyle="",
            marker=MARKERS[k % len(MARKERS)],
            markersize=6 if each.n_splits <= 30 else 3,
            color=colour,
            label=f"{caption(title(each.name))}: {each.format(score, metric)} {overall_on}",
            zorder=2 if each.name == BASELINE else 3,
        )
        ax.axhline(score, color=colour, linewidth=1, linestyle="--")
        if each.stricter is not None and each.name != BASELINE:
            strict = each.stricter.score(metric)
            where = each.stricter.tested_on
            label = f"{caption(title(each.name))}: {each.format(strict, metric)} {where}"
            marks.append(ax.axhline(strict, color=colour, linewidth=1, ls="-.", label=label))
    constant = first.best_constant.score
    if metric == result.metric and first.format(constant) != first.format(overall[-1]):
        label = f"Best constant: {first.format(constant)} {overall_on}"
        marks.append(ax.axhline(constant, color=palette.INK, lw=1, ls=":", label=label))
    legend_below(ax, marks, 1)
    margin = max(0.5, 0.02 * first.n_splits)
    ax.set_xlim(1 - margin, first.n_splits + margin)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if first.format(0, metric).endswith("%"):
        percent_ticks(ax.yaxis)
    ax.grid(axis="y", alpha=0.3)
    return finish(ax, "Scores by split", "Split", caption(metric))


def size_curve(curve: SizeCurve, *, ax: Axes | None = None) -> Axes:
    """Draws the held-out score of greedy and searched trees by their number of leaves.

    Parameters
    ----------
    curve : SizeCurve
        What `fasttree.size_curve` returned. Its forest and Zero Rule are level lines.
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
    >>> curve = ft.size_curve(ft.DecisionTreeClassifier(), X, y, n_leaves=[2, 4], forest=False)
    >>> ft.plot.size_curve(curve).figure.savefig("sizes.png")
    """
    if not isinstance(curve, SizeCurve):
        raise TypeError(f"expected what size_curve returns, not {type(curve).__name__}")
    ax = axes_for(ax, height=4.3)
    ax.plot(curve.n_leaves, curve.greedy, color=palette.BLUE, marker="o", label="Greedy tree")
    ax.plot(
        curve.n_leaves, curve.searched, color=palette.ORANGE, marker="s", label="With lookahead"
    )
    if (sums := curve.sums) is not None:
        ax.plot(curve.n_leaves, sums, color=palette.COLOURS[3], marker="^", label="With sums")
    levels = ("Forest", curve.forest, palette.GREEN), ("Zero Rule", curve.baseline, palette.GREY)
    for name, score, colour in levels:
        if score is not None:
            ax.axhline(score, color=colour, linestyle="--", label=f"{name}: {curve.format(score)}")
    leaf_ticks(ax, int(max(curve.n_leaves)))
    if len(curve.n_leaves) <= _MAX_SIZE_TICKS:
        ax.set_xticks(curve.n_leaves)
    if curve.format(0).endswith("%"):
        percent_ticks(ax.yaxis)
    ax.grid(axis="y", alpha=0.3)
    legend_below(ax, ax.get_legend_handles_labels()[0], 2)
    return finish(ax, "Held-out score by size", "Leaves", caption(curve.metric))


def confusion(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Draws the tested rows by actual and predicted class, shaded by their share of the actual one.

    Parameters
    ----------
    evaluation : Evaluation
        Of one classifier. Up to 26 classes, each cell shows its count.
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
    >>> result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=3), X, y)
    >>> ft.plot.confusion(result).figure.savefig("confusion.png")
    """
    if not isinstance(evaluation, Evaluation):
        raise TypeError(f"expected one algorithm's Evaluation, not {type(evaluation).__name__}")
    if evaluation.classes is None or evaluation.confusion is None:
        raise ValueError("a confusion matrix needs classes, but the task is regression")
    counts, n_classes = evaluation.confusion, len(evaluation.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    side = min(3.2 + 0.26 * n_classes, 10)
    ax = axes_for(ax, side + 1.6, side)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    percent = require("matplotlib.ticker", "plot").PercentFormatter(1)
    ax.figure.colorbar(image, ax=ax, label="Share of the actual class", format=percent)
    if n_classes <= _MAX_COUNTED:
        cells = {cell: _count(counts[cell].item()) for cell in np.ndindex(counts.shape)}
        size = min(10, 72 * (side - 0.6) / n_classes / (0.75 * max(map(len, cells.values()))))
        for (actual, predicted), text in cells.items():
            colour = "white" if shares[actual, predicted] > 0.6 else palette.INK
            if counts[actual, predicted]:
                ax.text(predicted, actual, text, color=colour, size=size, ha="center", va="center")
    for axis in (ax.xaxis, ax.yaxis):
        label_ticks(axis, evaluation.classes.tolist())
    return finish(ax, "Confusion matrix", "Predicted", "Actual")


def _count(count: float) -> str:
    """A number of rows, or their weight."""
    return f"{count:,.0f}" if 100 <= count < 1e9 else spelling.rounded(count, 3)


def predicted_against_actual(
    evaluation: Evaluation, *, shows_rows: bool = True, ax: Axes | None = None
) -> Axes:
    """What takes the confusion matrix's place in the report of a regression.

    Without `shows_rows`, it counts the rows in a coarse grid, from which no value can be read.
    """
    actual, predicted = (evaluation.predictions[column] for column in ("actual", "predicted"))
    ax = axes_for(ax)
    limits = padded(np.concatenate([actual, predicted]))
    ax.set(xlim=limits, ylim=limits)
    ax.plot(limits, limits, color=palette.GREY, linewidth=1, zorder=3)
    if shows_rows:
        draw_points(ax, actual, predicted, np.zeros(len(actual), np.intp), None)
    else:
        counts = np.histogram2d(predicted, actual, _COARSE_GRID, [limits, limits])[0]
        shades = require("matplotlib.colors", "plot").LogNorm(0.3, max(2, counts.max()))
        cells = np.ma.masked_equal(counts, 0)
        image = ax.imshow(
            cells, "Blues", shades, aspect="auto", origin="lower", extent=(*limits, *limits)
        )
        ax.figure.colorbar(image, ax=ax, label="Rows", format="{x:,.0f}").ax.set_ylim(bottom=1)
    return finish(ax, "Predictions of tested rows", "Actual", "Predicted")
