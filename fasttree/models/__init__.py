"""The estimators, and the file that keeps them."""

from fasttree.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ZeroRuleClassifier",
    "ZeroRuleRegressor",
]
