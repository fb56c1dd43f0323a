"""The forests, with the plain-Python growth in place of the compiled one."""

from fasttree import models
from fasttree.reference.estimators import DecisionTreeClassifier, DecisionTreeRegressor


class RandomForestClassifier(models.RandomForestClassifier):
    """`fasttree.RandomForestClassifier`, with its trees grown in plain Python."""

    _tree_class = DecisionTreeClassifier


class RandomForestRegressor(models.RandomForestRegressor):
    """`fasttree.RandomForestRegressor`, with its trees grown in plain Python."""

    _tree_class = DecisionTreeRegressor


class ExtraTreesClassifier(models.ExtraTreesClassifier):
    """`fasttree.ExtraTreesClassifier`, with its trees grown in plain Python."""

    _tree_class = DecisionTreeClassifier


class ExtraTreesRegressor(models.ExtraTreesRegressor):
    """`fasttree.ExtraTreesRegressor`, with its trees grown in plain Python."""

    _tree_class = DecisionTreeRegressor
