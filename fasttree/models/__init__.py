"""The estimators, and the file that keeps them."""

from fasttree.models.file import load_model, save_model
from fasttree.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ZeroRuleClassifier",
    "ZeroRuleRegressor",
    "load_model",
    "save_model",
]
