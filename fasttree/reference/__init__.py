"""The same trees in plain Python: slow, and written to be read as their definition."""

from fasttree.reference.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.reference.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fasttree.reference.oblique import ObliqueForestClassifier, ObliqueForestRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ObliqueForestClassifier",
    "ObliqueForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
