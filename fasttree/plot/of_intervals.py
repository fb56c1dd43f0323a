"""The picture of an evaluation's prediction intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fasttree._wording import option
from fasttree.export import palette
from fasttree.harness.results import Evaluation
from fasttree.harness.results.intervals import tested_intervals
from fasttree.harness.results.summary import percent, width_text
from fasttree.harness.wording import title
from fasttree.models.calibration import interval_levels, weighted_quantiles
from fasttree.plot.canvas import axes_for, caption, finish, legend_below, padded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIFTHS = ("Lowest", "2nd", "3rd", "4th", "Highest")
_ROWS_PER_STEP = 200  # fewer would show mostly chance
_MAX_STEPS_PER_FIFTH = 4


def intervals(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Draws the prediction intervals beside the errors, from the lowest predictions to the highest.

    Where the intervals are right, the marks lie near the edges of the band.

    Parameters
    ----------
    evaluation : Evaluation
        Of one regressor, tested with `interval=`.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> import fasttree as ft
    >>> X, noise = np.random.default_rng(0).random((2, 500, 1))
    >>> y = (X * noise)[:, 0]
    >>> result = ft.evaluate(ft.DecisionTreeRegressor(prune="auto"), X, y, interval=0.9)
    >>> ft.plot.intervals(result).figure.savefig("intervals.png")
    """
    if not isinstance(evaluation, Evaluation):
        raise TypeError(f"expected one algorithm's Evaluation, not {type(evaluation).__name__}")
    tested = tested_intervals(evaluation._run, evaluation.name)
    if tested is None or (scores := evaluation.prediction_intervals) is None:
        raise ValueError(f"there are no intervals to draw; evaluate with {option('interval', 0.9)}")
    n_steps = int(np.clip(len(tested.actual) // (5 * _ROWS_PER_STEP), 1, _MAX_STEPS_PER_FIFTH))
    parts, levels = tested.parts(5 * n_steps), interval_levels(scores.asked)
    lines = np.full((4, len(parts)), np.nan)
    for step, part in enumerate(each for each in parts if len(each.actual)):
        lines[:2, step] = [part.mean(end - part.predicted) for end in (part.low, part.high)]
        lines[2:, step] = weighted_quantiles(part.actual - part.predicted, part.weights, levels)
    edges, half = np.linspace(0, 5, len(parts) + 1), scores.one_width / 2

    ax = axes_for(ax, height=4.6)
    label = f"Intervals: {scores.coverage:.1%} covered, {width_text(scores.mean_width)} wide"
    band = ax.stairs(lines[1], edges, baseline=lines[0], fill=True, label=f"{label} on average")
    band.set(color=palette.BLUE, alpha=0.3, linewidth=0)
    label = f"The middle {percent(scores.asked)} of the errors"
    middles = np.tile((edges[:-1] + edges[1:]) / 2, 2)
    (marks,) = ax.plot(middles, lines[2:].ravel(), "o", ms=4, color=palette.INK, label=label)
    label = f"One width that covers as many: {width_text(scores.one_width)}"
    one_width = ax.hlines([-half, half], 0, 5, colors=palette.ORANGE, ls="--", lw=1.2, label=label)
    ax.axhline(0, color=palette.GREY, linewidth=0.8)
    ax.set(xlim=(0, 5), ylim=padded(np.nan_to_num(np.append(lines, [-half, half]))))
    shares = ("-" if np.isnan(share) else f"{share:.1%}" for share in scores.coverage_by_fifth)
    names = [f"{fifth}: {share}" for fifth, share in zip(_FIFTHS, shares, strict=True)]
    ax.set_xticks(np.arange(5) + 0.5, names, fontsize=8)
    ax.set_xticks(range(6), minor=True)
    ax.tick_params(axis="x", which="major", length=0, pad=6)
    ax.grid(axis="x", which="minor", alpha=0.3)
    legend_below(ax, [band, marks, one_width], 1)
    heading = f"{percent(scores.asked)} intervals of {caption(title(evaluation.name))}"
    return finish(
        ax, heading, "Fifths of the predictions, and their coverage", "Actual - predicted"
    )
