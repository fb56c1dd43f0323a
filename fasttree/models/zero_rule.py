"""The baseline that any model must beat: a tree that sees no column, and so stays one leaf."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.features import Features
from fasttree.models.base import Blocks, Classifier, Model, Prepared, Regressor, Rows
from fasttree.models.tuning import InnerSplits
from fasttree.tree.flat import Tree
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.training import TrainingTable


class ZeroRule(Model):
    def __init__(self) -> None:
        pass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags

    def _table(self, features: Features) -> TrainingTable:
        return TrainingTable([np.zeros((features.n_rows, 1), np.uint8)], np.zeros(1, np.int32))

    def _learn(
        self, prepared: Prepared, rows: Rows | None, inner_splits: InnerSplits | None
    ) -> tuple[Tree, None]:
        leaf = grow(
            prepared.table,
            prepared.target,
            criterion="gini" if prepared.n_classes else "squared_error",
            n_classes=prepared.n_classes,
            limits=Limits(max_depth=0),
            weights=prepared.weights,
            rows=rows,
        )
        return leaf, None

    def _leaves(self, blocks: Blocks, rows: Rows | None) -> NDArray[np.intp]:
        return np.zeros(len(blocks[0] if rows is None else rows), np.intp)


class ZeroRuleClassifier(ZeroRule, Classifier):
    """Predicts the heaviest class for every row; the first in sorted order wins a tie."""


class ZeroRuleRegressor(ZeroRule, Regressor):
    """Predicts the weighted mean for every row."""
