"""The baseline that any model must beat: a tree that sees no column, and so stays one leaf."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Rows
from fasttree.models.base import Blocks, Classifier, Prepared, Regressor
from fasttree.models.protocol import FitContext
from fasttree.models.settings import FittedSettings
from fasttree.models.single_tree import SingleTree
from fasttree.models.table import LocalTable
from fasttree.schema.features import Features
from fasttree.tree.limits import Limits


class ZeroRule(SingleTree):
    kind = "zero_rule"

    def __init__(self) -> None:
        pass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags

    def _table(self, features: Features) -> LocalTable:
        return LocalTable([np.zeros((features.n_rows, 1), np.uint8)], np.zeros(1, np.int32))

    def _learn(self, prepared: Prepared, rows: Rows | None, context: FitContext) -> dict[str, Any]:
        target = prepared.target
        leaf = prepared.table.grow(
            target.values,
            criterion="squared_error" if target.is_regression else "gini",
            n_classes=target.n_classes,
            limits=Limits(max_depth=0),
            weights=target.weights,
            rows=rows,
        )
        return self._fitted(prepared, leaf, None, FittedSettings(positive=target.positive))

    def _look_up(
        self, by_node: NDArray[Any] | None, blocks: Blocks, rows: Rows | None, n_threads: int | None
    ) -> NDArray[Any]:
        leaves = np.zeros(len(blocks[0] if rows is None else rows), np.intp)
        return leaves if by_node is None else by_node.take(leaves)


@dataclass(kw_only=True, eq=False, repr=False)
class ZeroRuleClassifier(ZeroRule, Classifier):
    """Predicts the majority class for every row; the first in sorted order wins a tie."""

    positive: Any = None


class ZeroRuleRegressor(ZeroRule, Regressor):
    """Predicts the weighted mean for every row."""
