"""Pictures of an evaluation's held-out probabilities: ROC, precision-recall and calibration.

Each pools the tested rows of all splits. With more than two classes, each class in turn is the
positive one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree._types import Floats
from fasttree._wording import listed, quoted
from fasttree.export import palette
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.wording import BASELINE, title
from fasttree.plot.canvas import axes_for, caption, finish, legend_below, percent_ticks
from fasttree.plot.of_results import evaluations_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CURVES = 12  # one colour each
_MAX_POINTS = 2_000  # of a curve, so that its file stays small
_LIMITS = -0.02, 1.02
_REFERENCE: dict[str, Any] = {"color": palette.GREY, "linestyle": "--", "linewidth": 1}


@dataclass(frozen=True)
class _Ranking:
    """The distinct probabilities of one class, highest first, and the rows' weight at each."""

    name: str
    colour: str
    probabilities: Floats
    positives: Floats
    negatives: Floats


def roc(result: Evaluation | Comparison, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Draws the share of positive rows found against that of false alarms, at every threshold.

    The legend has the area under each curve.

    Parameters
    ----------
    result : Evaluation or Comparison
        It must hold probabilities. The tested rows of all splits are pooled.
    positive : label, default=None
        The class to draw; None takes the result's own. With more than two classes, None draws each
        class against the rest; or, for several algorithms or over 12 classes, one curve for each
        algorithm that pools all classes.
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
    >>> ft.plot.roc(result).figure.savefig("roc.png")
    """
    rankings, subject = _rankings(result, positive)
    ax = _axes(ax, rankings)
    for each in rankings:
        found, false = (_cumulative_share(side) for side in (each.positives, each.negatives))
        area = np.diff(false) @ (found[1:] + found[:-1]) / 2
        label = f"{each.name}: pooled AUC {area:.3f}"
        ax.plot(*_thinned(false, found), color=each.colour, label=label)
    ax.plot([0, 1], [0, 1], label="Guessing", **_REFERENCE)
    return _finish(ax, f"ROC curve: {subject}", "False positive rate", "True positive rate")


def precision_recall(
    result: Evaluation | Comparison, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """Draws precision against recall, at every threshold. The legend has the average precision.

    Parameters
    ----------
    result : Evaluation or Comparison
        It must hold probabilities. The tested rows of all splits are pooled.
    positive : label, default=None
        The class to draw, as for `roc`.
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
    >>> ft.plot.precision_recall(result).figure.savefig("precision-recall.png")
    """
    rankings, subject = _rankings(result, positive)
    ax = _axes(ax, rankings)
    for each in rankings:
        recall = _cumulative_share(each.positives)
        precision = each.positives.cumsum() / (each.positives + each.negatives).cumsum()
        label = f"{each.name}: pooled AP {np.diff(recall) @ precision:.3f}"
        points = _thinned(recall, np.append(precision[0], precision))
        ax.plot(*points, color=each.colour, label=label, drawstyle="steps-pre")
    shares = {
        f"{each.positives.sum() / (each.positives + each.negatives).sum():.3g}" for each in rankings
    }
    if len(shares) == 1:
        ax.axhline(float(*shares), label="Guessing", **_REFERENCE)
    return _finish(ax, f"Precision and recall: {subject}", "Recall", "Precision")


def calibration(
    result: Evaluation | Comparison,
    *,
    positive: Any = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draws how often a class occurs against its predicted probability.

    Parameters
    ----------
    result : Evaluation or Comparison
        It must hold probabilities. The tested rows of all splits are pooled.
    positive : label, default=None
        The class to draw, as for `roc`.
    n_bins : int, default=10
        The most bins, of about equal weight. Rows of one probability stay in one bin, and a mark's
        area grows with its bin's weight.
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
    >>> ft.plot.calibration(result, n_bins=5).figure.savefig("calibration.png")
    """
    if not (isinstance(n_bins, int | np.integer) and n_bins >= 1):
        raise ValueError(f"n_bins must be a whole number from 1, not {n_bins!r}")
    rankings, subject = _rankings(result, positive)
    ax, highest = _axes(ax, rankings), 0.0
    for each in rankings:
        weights = each.positives + each.negatives
        middles = (weights.cumsum() - weights / 2) / weights.sum()
        bins = np.unique((middles * n_bins).astype(np.intp), return_inverse=True)[1]
        totals = np.bincount(bins, weights)
        predicted = np.bincount(bins, weights * each.probabilities) / totals
        observed = np.bincount(bins, each.positives) / totals
        ax.plot(predicted, observed, color=each.colour, label=each.name)
        ax.scatter(predicted, observed, 10 + 120 * totals / totals.sum(), each.colour, zorder=3)
        highest = max(highest, predicted.max(), observed.max())
    ax.plot([0, 1], [0, 1], label="Perfectly calibrated", **_REFERENCE)
    if highest < 0.5:  # a rare class would fill only a corner
        limits = -0.02 * highest, 1.15 * highest
        ax.set(xlim=limits, ylim=limits)
    return _finish(ax, f"Calibration: {subject}", "Predicted probability", "Observed share")


def can_rank(result: Evaluation | Comparison) -> bool:
    """Whether a result has probabilities, and tested rows of more than one class."""
    evaluations = evaluations_in(result)
    recalls = np.array(list(evaluations[0].class_recall.values()))
    has_probabilities = any(each.probabilities is not None for each in evaluations[:-1])
    return has_probabilities and int(np.count_nonzero(~np.isnan(recalls))) > 1


def _rankings(result: Evaluation | Comparison, positive: Any) -> tuple[list[_Ranking], str]:
    """One for each curve, and the words that say which class is the positive one."""
    evaluations = evaluations_in(result)
    first = evaluations[0]
    if first.classes is None:
        raise ValueError("this picture needs classes, but the task is regression")
    shown = [each for each in evaluations if each.name != BASELINE] or evaluations
    shown = [each for each in shown if each.probabilities is not None]
    if not shown:
        raise ValueError(
            "the result holds no probabilities: evaluate an algorithm that has predict_proba, "
            "with probabilities=True"
        )
    labels = first.classes.tolist()
    positive = first.positive if positive is None else positive
    if positive is not None and positive not in labels:
        raise ValueError(f"positive is {quoted(positive)}, but the classes are {listed(labels)}")
    if positive is not None:
        subject = f"class {caption(positive, 20)}"
        curves = [(caption(title(each.name)), each, [labels.index(positive)]) for each in shown]
    elif len(shown) == 1 and len(labels) <= MAX_CURVES:
        subject = "each class against the rest"
        curves = [(caption(label, 16), shown[0], [k]) for k, label in enumerate(labels)]
    else:
        subject = "all classes pooled"
        curves = [(caption(title(each.name)), each, list(range(len(labels)))) for each in shown]
    rankings = [_rank(*curve, palette.class_colour(k)) for k, curve in enumerate(curves)]
    if not (
        defined := [each for each in rankings if each.positives.any() and each.negatives.any()]
    ):
        raise ValueError("this picture needs tested rows both of the positive class and of another")
    return defined, subject


def _rank(name: str, evaluation: Evaluation, positives: list[int], colour: str) -> _Ranking:
    """Each tested row counts once for each of the classes `positives`."""
    assert evaluation.classes is not None
    assert evaluation.probabilities is not None
    is_positive = evaluation.predictions["actual"][:, None] == evaluation.classes[positives]
    weights = np.ones(len(is_positive)) if evaluation.weights is None else evaluation.weights
    present = weights > 0
    is_positive, weights = is_positive[present], weights[present, None]
    probabilities = evaluation.probabilities[:, positives][present].ravel()
    distinct, ranks = np.unique(-probabilities, return_inverse=True)
    totals: Any = (
        np.bincount(ranks, (weights * side).ravel()) for side in (is_positive, ~is_positive)
    )
    # matplotlib leaves a label that starts with an underscore out of the legend.
    return _Ranking(f" {name}" if name.startswith("_") else name, colour, -distinct, *totals)


def _cumulative_share(weights: Floats) -> Floats:
    return np.append(0, weights.cumsum()) / weights.sum()


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Points at even distances along the curve, if it has too many to draw."""
    if len(x) <= _MAX_POINTS:
        return x, y
    distance = np.append(0, (abs(np.diff(x)) + abs(np.diff(y))).cumsum())
    after = distance.searchsorted(np.linspace(0, distance[-1], _MAX_POINTS // 2))
    kept = np.union1d(after, (after - 1).clip(0))  # both ends of each long step
    return x[kept], y[kept]


def _axes(ax: Axes | None, rankings: list[_Ranking]) -> Axes:
    ax = axes_for(ax, height=4.3 + 0.2 * (len(rankings) // 2))
    ax.set(xlim=_LIMITS, ylim=_LIMITS)
    return ax


def _finish(ax: Axes, heading: str, x_label: str, y_label: str) -> Axes:
    percent_ticks(ax.xaxis)
    percent_ticks(ax.yaxis)
    ax.grid(alpha=0.3)
    handles, labels = ax.get_legend_handles_labels()
    legend_below(ax, handles, 2 if max(map(len, labels)) <= 33 else 1)
    return finish(ax, heading, x_label, y_label)
