"""Held-out score against the number of leaves: what each further rule buys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree._wording import argument, option
from fasttree.harness import Comparison, compare
from fasttree.harness.results.as_json import plain
from fasttree.harness.results.summary import aligned
from fasttree.harness.wording import BASELINE
from fasttree.models.trees import DecisionTree
from fasttree.partitioned import is_partitioned
from fasttree.workflow.estimators import forest_beside

SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32)
_WITHOUT_SUMS = {"split_columns": 1, "leaf_columns": 0}


@dataclass(frozen=True, eq=False, repr=False)
class SizeCurve:
    """Held-out scores against the number of leaves, as `size_curve` returns them.

    Each score is the main metric's `Evaluation.score`, on the same splits. Printed, it is a table.

    Attributes
    ----------
    n_leaves : ndarray of shape (n_sizes,)
        The limits on the leaves, ascending.
    greedy, searched : ndarray of shape (n_sizes,)
        The scores at each limit, without and with lookahead. Neither tree has sums of columns.
    sums : ndarray of shape (n_sizes,) or None
        The scores with the tree's `split_columns` and `leaf_columns`, if it was given either.
    forest : float or None
        The forest's score, if there was one.
    baseline : float
        Zero Rule's score.
    metric, method : str
        The name of the main metric, and the splits in words.
    comparison : Comparison
        Every evaluation, under names such as "greedy_8", "searched_8", "sums_8" and "forest".

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier()
    >>> curve = ft.size_curve(tree, table.X, table.y, n_leaves=[3, 6], forest=False)
    >>> curve.format(curve.baseline), list(curve.comparison)[:2]
    ('44.19%', ['greedy_3', 'greedy_6'])
    """

    n_leaves: NDArray[np.intp]
    comparison: Comparison

    @property
    def metric(self) -> str:
        return self.comparison[BASELINE].metric

    @property
    def method(self) -> str:
        return self.comparison[BASELINE].method

    @property
    def greedy(self) -> Floats:
        return self._scores("greedy")

    @property
    def searched(self) -> Floats:
        """The scores with lookahead."""
        return self._scores("searched")

    @property
    def sums(self) -> Floats | None:
        return self._scores("sums") if f"sums_{self.n_leaves[0]}" in self.comparison else None

    @property
    def forest(self) -> float | None:
        return self.comparison["forest"].score() if "forest" in self.comparison else None

    @property
    def baseline(self) -> float:
        """Zero Rule's score."""
        return self.comparison[BASELINE].score()

    def format(self, score: float) -> str:
        """A score as reports print it, such as "74.22%"."""
        return self.comparison[BASELINE].format(score)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None where a score is undefined."""
        names = "metric", "method", "n_leaves", "greedy", "searched", "sums", "forest", "baseline"
        return {name: plain(getattr(self, name)) for name in names}

    def lines(self, headings: Sequence[str]) -> list[list[str]]:
        """The cells of its table. `headings` name the leaves, `greedy`, `searched` and `sums`."""
        series = [each for each in (self.greedy, self.searched, self.sums) if each is not None]
        rows = zip(self.n_leaves, *series, strict=True)
        cells = [[f"{size:,}", *map(self.format, scores)] for size, *scores in rows]
        return [list(headings[: 1 + len(series)]), *cells]

    def __repr__(self) -> str:
        lines = self.lines(["leaves", "greedy", "lookahead", "sums"])
        forest = "" if self.forest is None else f", and the forest {self.format(self.forest)}"
        return (
            f"Held-out {self.metric} by size; {self.method}\n\n{aligned(lines, 0)}\n\n"
            f"Zero Rule scores {self.format(self.baseline)}{forest}."
        )

    def _scores(self, kind: str) -> Floats:
        return np.array([self.comparison[f"{kind}_{size}"].score() for size in self.n_leaves])


def size_curve(
    tree: DecisionTree,
    X: Any,
    y: Any,
    *,
    n_leaves: Iterable[int] = SIZES,
    forest: object = True,
    **options: Any,
) -> SizeCurve:
    """Score greedy and searched trees of several sizes, and a forest, on identical splits.

    Parameters
    ----------
    tree : DecisionTreeClassifier or DecisionTreeRegressor
        It gives the other settings. Its `max_depth`, `max_leaf_nodes` and pruning are replaced.
        The searched trees take its `lookahead`, or else 1. Its `split_columns` and `leaf_columns`
        go to a third kind of tree, so that the curve shows what they gain.
    X : table of shape (n_rows, n_columns)
        The rows, in memory.
    y : array-like of shape (n_rows,)
        Each row's class or number.
    n_leaves : iterable of int, default=(2, 3, 4, 6, 8, 12, 16, 24, 32)
        The limits on the leaves to try.
    forest : bool or estimator, default=True
        True is a random forest of 100 trees, and False is none.
    **options
        The keywords of `compare`, such as `resampling` and `metrics`, except `test`.

    Returns
    -------
    SizeCurve
        The scores at each size.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier()
    >>> curve = ft.size_curve(tree, table.X, table.y, n_leaves=[3, 6], forest=False)
    >>> curve.n_leaves.tolist(), bool(curve.greedy[1] > curve.greedy[0])
    ([3, 6], True)
    """
    if not isinstance(tree, DecisionTree):
        raise TypeError(f"size_curve needs a fasttree decision tree, not {type(tree).__name__}")
    if is_partitioned(X):
        raise ValueError("size_curve is not supported on a partitioned table")
    if options.get("test") is not None:
        raise ValueError("size_curve chooses among sizes, so it may not look at a test table")
    if tree.criterion in ("absolute_error", "mae"):
        raise ValueError(
            f"{argument('size_curve')} compares greedy trees with lookahead, which does not "
            f"support {option('criterion', tree.criterion)}"
        )
    sizes = list(n_leaves) if isinstance(n_leaves, Iterable) else []
    if not sizes or not all(isinstance(size, Integral) and size >= 2 for size in sizes):
        raise ValueError(f"n_leaves must list whole numbers from 2, not {n_leaves!r}")
    sizes = sorted(set(map(int, sizes)))

    settings: dict[str, Any] = tree.get_params()
    settings |= {"max_depth": None, "prune": None, "prune_metric": None, "ccp_alpha": 0.0}
    sums = {
        name: settings.pop(name)
        for name, default in _WITHOUT_SUMS.items()
        if settings.get(name, default) != default
    }
    kinds = {"greedy": {"lookahead": 0}, "searched": {"lookahead": tree.lookahead or 1}}
    algorithms: dict[str, Any] = {
        f"{kind}_{size}": type(tree)(**settings).set_params(max_leaf_nodes=size, **own)
        for kind, own in (kinds | ({"sums": sums} if sums else {})).items()
        for size in sizes
    }
    if forest is True:
        forest = forest_beside(tree)
    if forest is not False and forest is not None:
        algorithms["forest"] = forest
    options.setdefault("probabilities", False)  # of so many algorithms, they would be large
    comparison = compare(algorithms, X, y, **options)
    return SizeCurve(np.array(sizes, np.intp), comparison)
