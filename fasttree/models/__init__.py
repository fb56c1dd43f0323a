"""The estimators, and the file that keeps them."""

from fasttree.models.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from fasttree.models.forests import RandomForestClassifier, RandomForestRegressor
from fasttree.models.oblique_forests import ObliqueForestClassifier, ObliqueForestRegressor
from fasttree.models.store.file import load_model, save_model
from fasttree.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ObliqueForestClassifier",
    "ObliqueForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ZeroRuleClassifier",
    "ZeroRuleRegressor",
    "load_model",
    "save_model",
]
