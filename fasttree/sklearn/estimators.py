"""Our estimators with scikit-learn's defaults. A model file holds the class that each extends."""

from dataclasses import dataclass
from typing import Any

from fasttree import models
from fasttree._wording import quoted
from fasttree.models.docstrings import with_own_defaults
from fasttree.models.trees import DecisionTree
from fasttree.schema.columns import Level
from fasttree.schema.features import Features, is_auto
from fasttree.tree.tables import LocalTable


class _RefusingNumbersAsText(DecisionTree):
    """scikit-learn would take "1.5" as a number, and we as a level. Forests ask their trees."""

    def _open(self, X: Any) -> LocalTable:
        table = super()._open(X)
        if is_auto(self.categorical_features) and not isinstance(X, Features):
            for index, levels in table.columns.levels.items():
                if all(map(_spells_number, levels)):
                    raise ValueError(
                        f"column {quoted(table.columns[index].name)} holds numbers as text, such "
                        f"as {quoted(levels[0])}; convert it with astype(float), or name it in "
                        "categorical_features"
                    )
        return table


def _spells_number(level: Level) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return isinstance(level, str)


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(models.DecisionTreeClassifier, _RefusingNumbersAsText):
    """`fasttree.DecisionTreeClassifier` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[1], [9]]).tolist()
    ['a', 'b']
    """

    criterion: str = "gini"
    random_state: Any = None


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(models.DecisionTreeRegressor, _RefusingNumbersAsText):
    """`fasttree.DecisionTreeRegressor` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor().fit([[1], [2], [8], [9]], [10, 10, 50, 50])
    >>> model.predict([[1], [9]]).tolist()
    [10.0, 50.0]
    """

    random_state: Any = None


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree of random splits, such as `ExtraTreesClassifier` grows.

    Examples
    --------
    >>> from fasttree.sklearn import ExtraTreeClassifier
    >>> model = ExtraTreeClassifier().fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[1], [9]]).tolist()
    ['a', 'b']
    """

    splitter: str = "random"
    max_features: int | float | str | None = "sqrt"


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree of random splits, such as `ExtraTreesRegressor` grows.

    Examples
    --------
    >>> from fasttree.sklearn import ExtraTreeRegressor
    >>> model = ExtraTreeRegressor().fit([[1], [2], [8], [9]], [10, 10, 50, 50])
    >>> model.predict([[1], [9]]).tolist()
    [10.0, 50.0]
    """

    splitter: str = "random"
    max_features: int | float | str | None = 1.0


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(models.RandomForestClassifier):
    """`fasttree.RandomForestClassifier` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import RandomForestClassifier
    >>> model = RandomForestClassifier(random_state=0).fit([[1], [2], [8], [9]], list("aabb"))
    >>> model.predict([[1], [9]]).tolist()
    ['a', 'b']
    """

    criterion: str = "gini"
    random_state: Any = None

    _tree_class = DecisionTreeClassifier


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(models.RandomForestRegressor):
    """`fasttree.RandomForestRegressor` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import RandomForestRegressor
    >>> model = RandomForestRegressor(random_state=0).fit([[1], [2], [8], [9]], [10, 10, 50, 50])
    >>> model.predict([[0], [10]]).round(-1).tolist()
    [10.0, 50.0]
    """

    max_features: int | float | str | None = 1.0
    random_state: Any = None

    _tree_class = DecisionTreeRegressor


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(models.ExtraTreesClassifier):
    """`fasttree.ExtraTreesClassifier` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import ExtraTreesClassifier
    >>> model = ExtraTreesClassifier().fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[1], [9]]).tolist()
    ['a', 'b']
    """

    criterion: str = "gini"
    random_state: Any = None

    _tree_class = ExtraTreeClassifier


@with_own_defaults
@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(models.ExtraTreesRegressor):
    """`fasttree.ExtraTreesRegressor` with scikit-learn's defaults.

    Examples
    --------
    >>> from fasttree.sklearn import ExtraTreesRegressor
    >>> model = ExtraTreesRegressor().fit([[1], [2], [8], [9]], [10, 10, 50, 50])
    >>> model.predict([[1], [9]]).tolist()
    [10.0, 50.0]
    """

    random_state: Any = None

    _tree_class = ExtraTreeRegressor
