"""Two features by class, and the regions of a tree fitted on them."""

from __future__ import annotations

import itertools
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree._extras import require
from fasttree._wording import counted, listed
from fasttree.export import palette
from fasttree.export.conditions import Condition
from fasttree.export.outline import Outline, TreeOutline
from fasttree.harness.experiment import choose_task
from fasttree.models.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.plot.canvas import axes_for, caption, finish, label_ticks, legend_beside, padded
from fasttree.plot.points import MARKERS, draw_points
from fasttree.schema.columns import Column
from fasttree.schema.features import Features, to_features
from fasttree.schema.target import make_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MICROSECONDS_A_DAY = 86_400e6
_CALENDAR = np.array(["0001-01-01", "9999-12-31T23:59"], "datetime64[m]")  # matplotlib's range
_MAX_CLASSES = 48
_REGION_LEAVES = 12
_REGION_GRID = 600  # cells a side
_REGION_OPACITY = 0.3


def scatter(
    X: Any,
    y: Any,
    first: str | int = 0,
    second: str | int = 1,
    *,
    regions: Any = False,
    task: str | None = None,
    target_name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws two columns of a table against each other, coloured by the target.

    Above 10,000 rows it draws a grid of 240 by 240 cells, so that a lone row still shows. A cell
    has the class of a random one of its rows, or their mean. If the rows fall in at most 1,000
    cells, each is a mark of its majority class, sized by its rows. The title counts the rows that
    have no finite position.

    Parameters
    ----------
    X : table
        Any table in memory that a tree takes.
    y : array-like of shape (n_rows,)
        Numbers, or up to 48 classes.
    first, second : str or int, default=0 and 1
        The names or indexes of the columns that run across and up.
    regions : bool or decision tree, default=False
        Shades what a tree predicts that is fitted on these two columns alone: True for one of at
        most 12 leaves, or an estimator whose settings to use, such as `split_columns`.
    task : {"classification", "regression"}, default=None
        None judges it from `y`. An estimator in `regions` overrules it.
    target_name : str, default=None
        The legend's title; None takes the name of `y`.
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
    >>> ft.plot.scatter(X, y, regions=True).figure.savefig("scatter.png")
    """
    matplotlib = require("matplotlib", "plot")
    given = regions if isinstance(regions, DecisionTree) else None
    if given is None and regions not in (True, False):
        raise TypeError(f"regions must be True, False or a fasttree decision tree, not {regions!r}")
    if given:
        given.check_parameters()
    features = to_features(X, given.categorical_features if given else "auto")
    pair = _two_columns(features, first, second)
    task = given.task if given else choose_task(task, {}, y)
    learned = make_target(y, task, n_rows=pair.n_rows, copy=False)
    classes, target = learned.classes, learned.values
    if classes is not None and len(classes) > _MAX_CLASSES:
        raise ValueError(f"{len(classes):,} classes are too many to tell apart by colour and shape")
    across, up = _positions(pair, 0), _positions(pair, 1)
    drawn = np.isfinite(across) & np.isfinite(up)
    if not drawn.any():
        raise ValueError("no row has a finite value in both columns")
    x_limits, y_limits = map(_limits, pair.columns, (across[drawn], up[drawn]))
    model = _region_model(given, task).fit(pair, y) if regions else None

    legend_columns = 1 if classes is None else 1 + (len(classes) - 1) // 16
    ax = axes_for(ax, 5.8 + 1.4 * legend_columns, 4.8)
    ax.set(xlim=x_limits, ylim=y_limits)
    name = target_name or learned.name or ("Target" if classes is None else "Class")
    if classes is None:
        scale = matplotlib.cm.ScalarMappable(matplotlib.colors.Normalize(), "viridis")
        scale.set_clim(target.min(), target.max())
        ax.figure.colorbar(scale, ax=ax, label=caption(name))
        draw_points(ax, across[drawn], up[drawn], target[drawn], scale)
    else:
        scale = None
        draw_points(ax, across[drawn], up[drawn], target[drawn], None)
        handles = [
            matplotlib.lines.Line2D([], [], color=palette.class_colour(k), marker=marker, ls="")
            for k, marker in zip(range(len(classes)), itertools.cycle(MARKERS))
        ]
        legend_beside(ax, handles, [caption(label, 20) for label in classes], caption(name, 20))
    title = counted(int(drawn.sum()), "row")
    if model is not None:
        outline = Outline(model).single_tree("regions")
        if outline.tree.fills is None:
            _draw_regions(ax, outline, scale)
        else:
            _draw_predictions(ax, model, outline, scale)
        title += f", and the regions of {counted(outline.tree.n_leaves, 'leaf', 'leaves')}"
    if not drawn.all():
        left_out = counted(int((~drawn).sum()), "row")
        title += f"\n(not drawn: {left_out} with a missing or infinite value)"
    for axis, column in zip((ax.xaxis, ax.yaxis), pair.columns, strict=True):
        _mark(axis, column)
    return finish(ax, title, *(caption(column.name, 45) for column in pair.columns))


def _two_columns(features: Features, *wanted: str | int) -> Features:
    names = [column.name for column in features.columns]
    chosen = []
    for one in wanted:
        if one in names:
            chosen.append(names.index(one))
        elif isinstance(one, Integral) and 0 <= int(one) < len(names):
            chosen.append(int(one))
        else:
            raise ValueError(f"X has no column {one!r}: it has {listed(names, 10)}")
    if chosen[0] == chosen[1]:
        raise ValueError(f"choose two different columns, not {names[chosen[0]]!r} twice")
    columns = [features.columns[j] for j in chosen]
    return Features(columns, [features.column(j)[:, None] for j in chosen])


def _region_model(given: DecisionTree | None, task: str) -> DecisionTree:
    if given:
        return type(given)(**given.get_params()).set_params(categorical_features="auto")
    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return kind(max_leaf_nodes=_REGION_LEAVES, merge_leaves=True)


def _on_axis(value: Any, column: Column) -> Any:
    """Where a number, a date or a threshold lies. One between levels must not halve a level."""
    if column.kind == "ordinal":
        return np.floor(value) + 0.5
    if column.kind != "date":
        return value
    epoch = require("matplotlib.dates", "plot").date2num(np.datetime64(0, "us"))
    return epoch + value / _MICROSECONDS_A_DAY


def _off_axis(positions: NDArray[np.float64], column: Column) -> NDArray[np.float64]:
    """The numbers that the tree sees for places on an axis."""
    if column.has_levels:
        return positions.round()
    if column.kind == "date":
        return (positions - _on_axis(0, column)) * _MICROSECONDS_A_DAY
    return (positions > 0.5).astype(float) if column.is_boolean else positions


def _positions(pair: Features, feature: int) -> NDArray[np.float64]:
    column, values = pair.columns[feature], pair.column(feature)
    if not column.has_levels:
        return _on_axis(values, column)
    jitter = np.random.default_rng(feature).uniform(-0.35, 0.35, len(values))
    return values + jitter


def _limits(column: Column, positions: NDArray[np.float64]) -> tuple[float, float]:
    if column.has_levels:
        return -0.5, len(column.levels) - 0.5
    low, high = padded(positions)
    if column.kind != "date":
        return low, high
    first, last = require("matplotlib.dates", "plot").date2num(_CALENDAR)
    return max(low, first), min(high, last)


def _mark(axis: Any, column: Column) -> None:
    """Put levels or dates on an axis, in place of the numbers that stand for them."""
    if column.kind == "date":
        dates = require("matplotlib.dates", "plot")
        axis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8, minticks=3))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif column.has_levels:
        label_ticks(axis, column.levels)
    elif column.is_boolean:
        label_ticks(axis, (False, True))


def _spans(condition: Condition | None, limits: tuple[float, float]) -> list[tuple[float, float]]:
    """The stretches of an axis that meet a condition."""
    if condition is None:
        return [limits]
    if condition.is_categorical:
        codes = range(len(condition.column.levels))
        met = [code for code in codes if (code in condition.codes) != condition.takes_missing]
        return [(code - 0.5, code + 0.5) for code in met]
    low, high = (
        np.clip(_on_axis(bound.value, condition.column), *limits) if bound else limit
        for bound, limit in zip((condition.low, condition.high), limits, strict=True)
    )
    return [(low, high)] if low < high else []


def _draw_regions(ax: Axes, outline: TreeOutline, scale: Any) -> None:
    rectangles, colours = [], []
    for visit in outline.walk():
        if not visit.is_end:
            continue
        node = visit.node
        colour = (
            scale.to_rgba(outline.prediction(node), alpha=_REGION_OPACITY)
            if scale
            else palette.node_fill(outline, node)
        )
        for (left, right), (bottom, top) in itertools.product(
            _spans(visit.path.get(0), ax.get_xlim()), _spans(visit.path.get(1), ax.get_ylim())
        ):
            rectangles.append([(left, bottom), (right, bottom), (right, top), (left, top)])
            colours.append(colour)
    shading = require("matplotlib.collections", "plot").PolyCollection(
        rectangles, facecolors=colours, edgecolors="white", linewidths=0.6, zorder=0
    )
    ax.add_collection(shading, autolim=False)


def _draw_predictions(ax: Axes, model: Any, outline: TreeOutline, scale: Any) -> None:
    """On a fine grid, since with sums a region is no rectangle, and has no one colour."""
    limits, shape = (ax.get_xlim(), ax.get_ylim()), (_REGION_GRID, _REGION_GRID)
    middles = (np.linspace(*ends, 2 * _REGION_GRID + 1)[1::2] for ends in limits)
    cells = np.meshgrid(*map(_off_axis, middles, outline.columns))
    grid = Features(outline.columns, [each.reshape(-1, 1) for each in cells])
    leaves = model.apply(grid).reshape(shape)
    if scale:
        image = scale.to_rgba(model.predict(grid).reshape(shape), alpha=_REGION_OPACITY)
    else:
        fills = [palette.node_fill(outline, node) for node in range(outline.tree.node_count)]
        image = require("matplotlib.colors", "plot").to_rgba_array(fills)[leaves]
    image[1:][leaves[1:] != leaves[:-1]] = image[:, 1:][leaves[:, 1:] != leaves[:, :-1]] = 1
    ax.imshow(image, extent=(*limits[0], *limits[1]), origin="lower", aspect="auto", zorder=0)
