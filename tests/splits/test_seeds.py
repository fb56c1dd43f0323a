"""A seed must give the same folds in every release, or trees and scores would change."""

import numpy as np
import pytest

import fasttree as ft
from fasttree.schema.target import Target
from fasttree.splits.inner_folds import inner_folds
from fasttree.splits.rules import FoldRules

ROWS = np.arange(12)
CLASSES, PAIRS = ROWS % 3 // 2, ROWS // 2


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (None, [[1, 7, 8, 9], [2, 3, 4, 10], [0, 5, 6, 11]]),
        (PAIRS, [[2, 3, 4, 5], [6, 7, 10, 11], [0, 1, 8, 9]]),
    ],
)
def test_outer_folds(groups, expected):
    splits = ft.KFold(3, seed=1).split(ROWS, CLASSES, groups)
    assert [test.tolist() for _, test in splits] == expected


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (None, [[1, 5], [4], [2, 11], [7], [10], [6], [0], [9], [3], [8]]),
        (PAIRS, [[2, 3], [6, 7], [0, 1], [10, 11], [8, 9], [4, 5]]),
    ],
)
def test_inner_folds(groups, expected):
    folds = inner_folds(ROWS, Target(CLASSES, np.arange(2)), 1, FoldRules(groups=groups))
    assert [fold.test.tolist() for fold in folds] == expected
    assert all(np.array_equal(fold.train(), np.delete(ROWS, fold.test)) for fold in folds)
