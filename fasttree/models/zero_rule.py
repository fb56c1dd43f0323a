"""The baseline that any model must beat: a tree that sees no column, and so stays one leaf."""

from dataclasses import dataclass
from typing import Any

from fasttree._types import Rows
from fasttree.models.base import Classifier, Learned, Prepared, Regressor
from fasttree.models.protocol import FitContext, FitPlan
from fasttree.models.settings import FittedSettings
from fasttree.models.single_tree import SingleTree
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


@dataclass(kw_only=True, eq=False, repr=False)
class ZeroRuleClassifier(ZeroRule, Classifier):
    """Predicts the majority class for every row; the first in sorted order wins a tie."""

    positive: Any = None


class ZeroRuleRegressor(ZeroRule, Regressor):
    """Predicts the weighted mean for every row."""
