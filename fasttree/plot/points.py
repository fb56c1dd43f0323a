"""Rows as marks, or, when marks would bury each other, as a grid of coloured cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.export import palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARKERS = "os^DvPX"  # 7 shapes by 12 colours repeat only after 84 classes
_MAX_MARKS = 10_000
_MAX_SHAPES = 1_000  # in a vector file
_GRID = 240  # cells a side


def draw_points(
    ax: Axes, x: NDArray[np.float64], y: NDArray[np.float64], target: NDArray[Any], scale: Any
) -> None:
    """`target` holds numbers that `scale` turns into colours, or class indexes if it is None.

    The axes' limits must be set, and hold every point.
    """
    if len(x) > _MAX_MARKS:
        _draw_grid(ax, x, y, target, scale)
        return
    size = float(np.clip(600 / np.sqrt(len(x)), 6, 28))
    style: dict[str, Any] = {"s": size, "linewidths": 0, "alpha": 0.8, "zorder": 2}
    style["rasterized"] = len(x) > _MAX_SHAPES
    if scale is not None:
        ax.scatter(x, y, c=scale.to_rgba(target), **style)
        return
    counts = np.bincount(target)
    for k in np.argsort(-counts, kind="stable").tolist():  # rare classes on top
        rows, marker = target == k, MARKERS[k % len(MARKERS)]
        ax.scatter(x[rows], y[rows], color=palette.class_colour(k), marker=marker, **style)


def _draw_grid(
    ax: Axes, x: NDArray[np.float64], y: NDArray[np.float64], target: NDArray[Any], scale: Any
) -> None:
    """A cell shows a class or a mean of its rows, and is more opaque the more it holds."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    column = ((x - left) / (right - left) * _GRID).astype(np.intp).clip(0, _GRID - 1)
    row = ((y - bottom) / (top - bottom) * _GRID).astype(np.intp).clip(0, _GRID - 1)
    cells = row * _GRID + column
    counts = np.bincount(cells, minlength=_GRID**2)
    occupied = np.flatnonzero(counts)
    as_marks = len(occupied) <= _MAX_SHAPES  # so few cells would be specks

    def mean(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(cells, values, _GRID**2) / np.maximum(counts, 1)

    if scale is None:
        rgb = [list(bytes.fromhex(palette.class_colour(k)[1:])) for k in range(target.max() + 1)]
        colours = np.array(rgb)[_class_of_cells(cells, target, by_majority=as_marks)] / 255
    else:
        colours = scale.to_rgba(mean(target))[:, :3]
    fullness = np.log1p(counts) / np.log1p(counts.max())
    opacity = np.where(counts, 0.6 + 0.4 * fullness, 0)
    image = np.column_stack([colours, opacity]).clip(0, 1)
    if as_marks:
        sizes = 6 + 60 * fullness[occupied] ** 2
        ax.scatter(
            mean(x)[occupied], mean(y)[occupied], sizes, image[occupied], linewidths=0, zorder=2
        )
        return
    ax.imshow(
        image.reshape(_GRID, _GRID, 4),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        zorder=2,
    )


def _class_of_cells(
    cells: NDArray[np.intp], classes: NDArray[Any], by_majority: bool
) -> NDArray[np.intp]:
    """Each cell's majority class, or else a random row's, so that mixed classes look mixed.

    A mean colour would not do: a blend of two classes can look like a third.
    """
    n_classes = int(classes.max()) + 1
    votes = np.bincount(cells * n_classes + classes, minlength=_GRID**2 * n_classes)
    votes = votes.reshape(-1, n_classes)
    if by_majority:
        return votes.argmax(axis=1)
    drawn = np.random.default_rng(0).random(len(votes)) * votes.sum(axis=1)
    return (votes.cumsum(axis=1) > drawn[:, None]).argmax(axis=1)
