"""Axes to draw on, and the finishing touches that all pictures share."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from fasttree._extras import require
from fasttree.export import spelling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RESIZABLE = "fasttree-resizable"  # marks a figure that its picture may size
_MAX_TICKS = 30


def axes_for(ax: Axes | None, width: float = 5.4, height: float = 3.9) -> Axes:
    """The user's axes as they are, or new ones on a figure of this many inches."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if ax.figure.get_gid() == _RESIZABLE:
        ax.figure.set_size_inches(width, height)  # type: ignore[union-attr]
    return ax


def check_format(file_format: str) -> None:
    formats = require("matplotlib.backend_bases", "plot").FigureCanvasBase.get_supported_filetypes()
    if file_format not in formats:
        raise ValueError(f"a picture's name must end in one of .{', .'.join(sorted(formats))}")


def render(draw: Callable[..., Axes], file_format: str = "png", dpi: int = 150) -> bytes:
    """The file of what `draw(ax=...)` draws, made with no window and no pyplot."""
    figure = require("matplotlib.figure", "plot").Figure(layout="constrained")
    figure.set_gid(_RESIZABLE)
    file = io.BytesIO()
    # An SVG's text stays text, so the viewer's fonts supply what matplotlib's lack.
    text_as_text = require("matplotlib", "plot").rc_context({"svg.fonttype": "none"})
    with text_as_text, warnings.catch_warnings():
        if file_format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        draw(ax=figure.add_subplot())
        figure.savefig(file, format=file_format, dpi=dpi)
    return file.getvalue()


def literal(text: str) -> str:
    """Text that matplotlib will not read as a formula."""
    return text.replace("$", r"\$")


def caption(value: object, length: int = 28) -> str:
    """A user's name or label, short enough for an axis or a legend."""
    return literal(spelling.brief(value, length))


def finish(ax: Axes, title: str, x_label: str, y_label: str) -> Axes:
    ax.set_title(title, loc="left", fontsize=11)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def legend_beside(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str = "") -> None:
    """A legend outside the axes, where it can hide nothing."""
    ax.legend(
        handles,
        labels,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        alignment="left",
        fontsize=9,
        ncols=1 + (len(labels) - 1) // 16,
    )


def legend_below(ax: Axes, handles: Sequence[Any], n_columns: int) -> None:
    """A legend under the x label, which leaves a phone the full width."""
    place: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "borderaxespad": 3.8,
    }
    ax.legend(handles=handles, ncols=n_columns, frameon=False, fontsize=9, **place)


def label_ticks(axis: Any, names: Sequence[object]) -> None:
    """Name the positions 0, 1, 2 and so on: all that fit, and slanted where they would touch."""
    positions = range(0, len(names), 1 + (len(names) - 1) // _MAX_TICKS)
    labels = [caption(names[position], 18) for position in positions]
    longest = max(map(len, labels))
    crowded = axis.axis_name == "x" and longest > 2 and len(labels) * longest > 36
    slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(positions, labels, fontsize=9 if len(labels) <= 15 else 7, **slant)


def percent_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{spelling.rounded(round(100 * share, 12), 6)}%")


def leaf_ticks(ax: Axes, most_leaves: int) -> None:
    """Whole numbers of leaves along x, on a log scale where they are many."""
    if most_leaves <= 30:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        return
    ax.set_xscale("log")
    ticker = require("matplotlib.ticker", "plot")
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if most_leaves < 999 else (1,)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()


def padded(values: NDArray[Any]) -> tuple[float, float]:
    """Limits of an axis that hold the values with a margin."""
    low, high = float(values.min()), float(values.max())
    if math.isinf(10 * max(-low, high)):
        raise ValueError(f"values from {low:g} to {high:g} are too large for an axis")
    margin = 0.04 * (high - low) or max(0.5, 1e-6 * abs(low))
    return low - margin, high + margin
