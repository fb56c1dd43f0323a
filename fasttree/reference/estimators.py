"""The estimators, with the plain-Python growth in place of the compiled one."""

from fasttree import models
from fasttree.reference.growth import apply, grow


class DecisionTreeClassifier(models.DecisionTreeClassifier):
    """`fasttree.DecisionTreeClassifier`, grown and applied in plain Python on one thread."""

    _grow = staticmethod(grow)
    _apply = staticmethod(apply)


class DecisionTreeRegressor(models.DecisionTreeRegressor):
    """`fasttree.DecisionTreeRegressor`, grown and applied in plain Python on one thread."""

    _grow = staticmethod(grow)
    _apply = staticmethod(apply)
