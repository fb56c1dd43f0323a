"""Extremely randomised trees: random forests with random splits, and no bootstrap."""

from dataclasses import dataclass

from fasttree.models.docstrings import with_own_defaults
from fasttree.models.forests import RandomForestClassifier, RandomForestRegressor


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest of extremely randomised classification trees. It averages their probabilities.

    It is a `RandomForestClassifier` in which each tree takes all the rows, and a node takes the
    best of one random split for each column that it draws. Its boundaries are smoother.

    Examples
    --------
    >>> import fasttree as ft
    >>> X, y = {"age": list(range(40))}, ["young"] * 20 + ["old"] * 20
    >>> ft.ExtraTreesClassifier(n_estimators=30).fit(X, y).predict({"age": [3, 35]}).tolist()
    ['young', 'old']
    """

    splitter: str = "random"
    bootstrap: bool = False

    _noun = "forest of extra trees"


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest of extremely randomised regression trees. It averages their predictions.

    It is a `RandomForestRegressor` in which each tree takes all the rows, and a node takes the best
    of one random split for each column. Intervals need `bootstrap=True`.

    Examples
    --------
    >>> import fasttree as ft
    >>> X, y = {"age": list(range(40))}, [10] * 20 + [50] * 20
    >>> ft.ExtraTreesRegressor(n_estimators=30).fit(X, y).predict({"age": [3, 35]}).tolist()
    [10.0, 50.0]
    """

    max_features: int | float | str | None = 1.0
    splitter: str = "random"
    bootstrap: bool = False

    _noun = "forest of extra trees"
