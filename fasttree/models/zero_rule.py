"""The baseline that any model must beat: a tree that sees no column, and so stays one leaf."""

from dataclasses import dataclass
from typing import Any

from fasttree._types import Rows
from fasttree.models.base import Classifier, Learned, Prepared, Regressor
from fasttree.models.docstrings import completed_from
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.settings import FittedSettings
from fasttree.models.single_tree import SingleTree
from fasttree.models.trees import DecisionTreeClassifier
from fasttree.schema.features import to_features
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.limits import ONE_LEAF
from fasttree.tree.requests import Request
from fasttree.tree.tables import LocalTable
from fasttree.tree.training import blank_table


class ZeroRule(SingleTree):
    kind = "zero_rule"

    def __init__(self) -> None:
        pass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags

    def _open(self, X: Any) -> LocalTable:
        table = LocalTable(to_features(X))
        table.training = blank_table(table.n_rows)
        return table

    def _plan(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> FitPlan[Learned]:
        target, columns = prepared.target, prepared.table.columns
        criterion = CRITERIA["squared_error" if target.is_regression else "gini"]
        request = Request(target, criterion, ONE_LEAF, rows)
        settings = FittedSettings(positive=target.positive)
        return FitPlan(
            [lambda: request], lambda trees: self._fitted(columns, trees[0](1), settings)
        )


@completed_from(DecisionTreeClassifier)
@dataclass(kw_only=True, eq=False, repr=False)
class ZeroRuleClassifier(ZeroRule, Classifier):
    """The baseline that predicts the majority class, by weight, for every row.

    The first class in sorted order wins a tie. The probabilities are the classes' shares.

    Parameters
    ----------
    positive : see DecisionTreeClassifier

    Attributes
    ----------
    classes_, n_classes_, positive_, columns_, n_features_in_ : see DecisionTreeClassifier
    feature_names_in_, n_outputs_, target_name_ : see DecisionTreeClassifier
    tree_ : Tree
        A single leaf.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.ZeroRuleClassifier().fit([[1], [2], [3], [4]], ["no", "yes", "no", "no"])
    >>> model.predict([[2]]).tolist(), model.predict_proba([[2]]).tolist()
    (['no'], [[0.75, 0.25]])
    """

    positive: Any = None


@completed_from(DecisionTreeClassifier)
class ZeroRuleRegressor(ZeroRule, Regressor):
    """The baseline that predicts the weighted mean for every row. It has no parameters.

    Attributes
    ----------
    columns_, n_features_in_, feature_names_in_ : see DecisionTreeClassifier
    n_outputs_, target_name_ : see DecisionTreeClassifier
    tree_ : Tree
        A single leaf.

    Examples
    --------
    >>> import fasttree as ft
    >>> ft.ZeroRuleRegressor().fit([[1], [2], [3]], [10, 20, 60]).predict([[1]]).tolist()
    [30.0]
    """
