"""The tree as boxes, from the root on the left to the leaves on the right.

The layout is in points, and the text scales with the axes, so the boxes hold it at any size.
"""

import re
import textwrap
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fasttree.export import palette, spelling
from fasttree.export.outline import Depth, TreeOutline, Visit
from fasttree.plot.canvas import axes_for, literal

_FONT, _LINE = 9, 12.5
_PAD, _BAR = 6, 6  # inside a box
_ACROSS, _DOWN = 22, 8  # between boxes
_AUTO_ENDS, _AUTO_DEPTH, MAX_ENDS = 16, 5, 300
_LARGEST_FIGURE = 100  # inches
_WRAP, _WRAP_OF_SUMS, _LONGEST_TERM = 30, 36, 100  # characters


@dataclass
class _Box:
    visit: Visit
    lines: list[tuple[str, dict[str, Any]]]  # the text, and its style
    band: float = 0  # the height of its whole subtree
    left: float = 0
    middle: float = 0
    width: float = 0

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _BAR + 2 * _PAD


class _ScaledText(Text):
    def draw(self, renderer: Any) -> None:
        assert self.axes is not None
        pixels_per_unit = self.axes.transData.get_matrix()[0, 0]
        self.set_fontsize(_FONT * abs(pixels_per_unit) / renderer.points_to_pixels(1))
        super().draw(renderer)
        self.stale = False


def _write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    style = {"color": palette.INK, "va": "baseline", "in_layout": False, **style}
    ax.add_artist(_ScaledText(x, y + 0.75 * _LINE, literal(text), **style))


def _width(text: str, weight: str = "normal", **_: Any) -> float:
    font = FontProperties(size=_FONT, weight=weight)
    # Hinting widens small text a little.
    return 1.05 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def draw(outline: TreeOutline, max_depth: Depth, ax: Axes | None) -> Axes:
    depth = outline.depth_to_show(max_depth, _AUTO_ENDS, _AUTO_DEPTH)
    visits = list(outline.walk(depth))
    if (n_ends := sum(visit.is_end for visit in visits)) > MAX_ENDS:
        raise ValueError(
            f"{n_ends:,} leaves are too many to read in one picture: lower max_depth, "
            "or use the text export"
        )
    boxes = {visit.node: _Box(visit, _lines(outline, visit)) for visit in visits}
    width, height = max(_place_across(boxes), 300), _place_down(outline, boxes)
    key, key_height = _place_key(outline, width)
    notes = _wrapped(" ".join(outline.notes(depth)), int(width / (0.58 * _FONT)))
    bottom = height + key_height + len(notes) * _LINE + _PAD

    inches = np.array([width + 4 * _PAD, bottom + 3 * _PAD]) / 72
    ax = axes_for(ax, *np.maximum(inches * min(1, _LARGEST_FIGURE / inches.max()), 1))
    ax.set(xlim=(-_PAD, width + _PAD), ylim=(bottom, -_PAD), aspect="equal")
    ax.set_axis_off()
    _draw_branches(ax, boxes)
    for box in boxes.values():
        _draw_box(ax, outline, box)
    for x, y, colour, text in key:
        ax.add_patch(Rectangle((x, height + y + 2), 8, 8, color=colour, linewidth=0))
        _write(ax, x + 12, height + y, text)
    for number, note in enumerate(notes):
        _write(ax, 0, height + key_height + number * _LINE, note, color="#555555")
    return ax


def _lines(outline: TreeOutline, visit: Visit) -> list[tuple[str, dict[str, Any]]]:
    condition = outline.branch(visit, max_levels=4)
    if visit.condition and visit.condition.sum:
        wrapped = _wrapped_sum(condition)
    else:
        wrapped = _wrapped(
            spelling.shortened(condition, 200).replace(" or missing", " or\0missing")
        )
    lines: list[tuple[str, dict[str, Any]]] = [(line, {"weight": "bold"}) for line in wrapped]
    label, support = outline.label(visit.node), f"({outline.support(visit.node)})"
    if outline.formula(visit.node):
        lines += [(line, {}) for line in (*_wrapped_sum(label), support)]
    else:
        lines.append((f"{spelling.brief(label)} {support}", {}))
    if shrunk := outline.shrunk(visit.node):
        lines.append((shrunk, {}))
    if hidden := outline.hidden(visit):
        lines.append((hidden, {"style": "italic", "color": "#555555"}))
    return lines


def _wrapped(text: str, width: int = _WRAP) -> list[str]:
    """A NUL is a space at which no line ends."""
    return [line.replace("\0", " ") for line in textwrap.wrap(text, width, break_on_hyphens=False)]


def _wrapped_sum(text: str) -> list[str]:
    """No term is left out, and one that fits a line is not broken."""
    lines: list[str] = []
    for term in re.split(r" (?=(?:[-+>]|<=) )", text):
        if lines and len(joined := f"{lines[-1]} {term}") <= _WRAP_OF_SUMS:
            lines[-1] = joined
        else:
            lines += _wrapped(spelling.shortened(term, _LONGEST_TERM), _WRAP_OF_SUMS)
    return lines


def _place_across(boxes: dict[int, _Box]) -> float:
    """Give each depth a column as wide as its widest text; return the whole width."""
    widths: dict[int, float] = {}
    for box in boxes.values():
        needed = max(_width(text, **style) for text, style in box.lines) + 2 * _PAD
        widths[box.visit.depth] = max(needed, widths.get(box.visit.depth, 0))
    for box in boxes.values():
        box.width = widths[box.visit.depth]
        if box.visit.parent is not None:
            parent = boxes[box.visit.parent]
            box.left = parent.left + parent.width + _ACROSS
    return sum(widths.values()) + _ACROSS * (len(widths) - 1)


def _place_down(outline: TreeOutline, boxes: dict[int, _Box]) -> float:
    """Give each subtree a band of its own, so that no boxes overlap; return the whole height."""
    children = {
        node: [] if box.visit.is_end else [boxes[child] for child in outline.children(node)]
        for node, box in boxes.items()
    }
    for node, box in reversed(boxes.items()):
        box.band = max(box.height + _DOWN, sum(child.band for child in children[node]))
    tops = {0: 0.0}
    for node, box in boxes.items():
        top = tops[node] + (box.band - sum(child.band for child in children[node])) / 2
        for child in children[node]:
            tops[child.visit.node], top = top, top + child.band
    for node, box in reversed(boxes.items()):
        first = tops[node] + (box.height + _DOWN) / 2
        last = tops[node] + box.band - (box.height + _DOWN) / 2
        between = [child.middle for child in children[node]] or [first, last]
        box.middle = min(max(sum(between) / 2, first), last)
    return boxes[0].band


def _place_key(
    outline: TreeOutline, width: float
) -> tuple[list[tuple[float, float, str, str]], float]:
    """The colours' meanings, flowing in rows under the tree, and the height that they take."""
    placed, x, y = [], 0.0, float(_PAD)
    for colour, text in palette.key(outline):
        if x + 12 + _width(text) > width:
            x, y = 0, y + _LINE
        placed.append((x, y, colour, text))
        x += 26 + _width(text)
    return placed, y + _LINE + _PAD / 2


def _draw_branches(ax: Axes, boxes: dict[int, _Box]) -> None:
    elbows = []
    for box in boxes.values():
        if box.visit.parent is not None:
            start, bend = boxes[box.visit.parent].middle, box.left - _ACROSS / 2
            xs, ys = (
                (box.left - _ACROSS, bend, bend, box.left),
                (start, start, box.middle, box.middle),
            )
            elbows.append(list(zip(xs, ys, strict=True)))
    ax.add_collection(LineCollection(elbows, color=palette.GREY, linewidth=1, zorder=0))


def _draw_box(ax: Axes, outline: TreeOutline, box: _Box) -> None:
    node, top = box.visit.node, box.middle - box.height / 2
    ax.add_patch(
        FancyBboxPatch(
            (box.left, top),
            box.width,
            box.height,
            boxstyle="round,pad=0,rounding_size=4",
            facecolor=palette.node_fill(outline, node) if box.visit.is_end else "white",
            edgecolor=palette.GREY,
            linewidth=0.8,
            linestyle="--" if outline.hidden(box.visit) else "-",
        )
    )
    for number, (text, style) in enumerate(box.lines):
        _write(ax, box.left + _PAD, top + _PAD - 2 + number * _LINE, text, **style)
    colours, shares = zip(*palette.bar(outline, node), strict=True)
    edges = box.left + _PAD + np.cumsum([0, *shares]) * (box.width - 2 * _PAD)
    low = top + box.height - _PAD
    parts = [
        [(start, low), (end, low), (end, low - _BAR), (start, low - _BAR)]
        for start, end in pairwise(edges)
    ]
    ax.add_collection(PolyCollection(parts, facecolor=colours, linewidth=0, zorder=2))
