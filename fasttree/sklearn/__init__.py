"""scikit-learn's trees and forests, with its defaults, for a program that changes only its import.

The module neither needs nor loads scikit-learn.
"""

from fasttree.sklearn.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fasttree.sklearn.views import export_graphviz, export_text, plot_tree

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "export_graphviz",
    "export_text",
    "plot_tree",
]
