import json

import numpy as np
import pytest

import fasttree as ft

X = np.random.default_rng(0).random((300, 5))
XOR = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
FOLDS = ft.KFold(3)


def test_each_point_is_the_evaluation_of_that_tree():
    tree = ft.DecisionTreeClassifier(criterion="gini", max_depth=1, prune="auto")
    curve = ft.size_curve(tree, X, XOR, n_leaves=[4, 2], resampling=FOLDS)

    def score(model):
        return ft.evaluate(model, X, XOR, resampling=FOLDS).score()

    assert curve.n_leaves.tolist() == [2, 4]
    for lookahead, scores in enumerate([curve.greedy, curve.searched]):
        assert scores.tolist() == [
            score(
                ft.DecisionTreeClassifier(criterion="gini", max_leaf_nodes=n, lookahead=lookahead)
            )
            for n in (2, 4)
        ]
    assert curve.searched[1] > 0.95 > curve.greedy[1]
    assert curve.forest == score(ft.RandomForestClassifier(criterion="gini"))
    assert curve.baseline == score(ft.ZeroRuleClassifier())
    row = ["4", curve.format(curve.greedy[1]), curve.format(curve.searched[1])]
    assert row in [line.split() for line in str(curve).splitlines()]
    assert json.loads(json.dumps(curve.to_dict()))["searched"] == curve.searched.tolist()


def test_regression_without_a_forest():
    options = {"n_leaves": [4], "forest": False, "metrics": "mae", "resampling": FOLDS}
    curve = ft.size_curve(ft.DecisionTreeRegressor(), X, XOR * 2.5, **options)
    assert (curve.metric, curve.forest) == ("mae", None)
    assert curve.searched[0] < curve.greedy[0]
    assert "forest" not in str(curve)


@pytest.mark.parametrize("n_leaves", [[], [1, 4], [2.5], 8])
def test_bad_sizes_are_refused(n_leaves):
    with pytest.raises(ValueError, match="n_leaves must list whole numbers from 2"):
        ft.size_curve(ft.DecisionTreeClassifier(), X, XOR, n_leaves=n_leaves)


def test_only_a_tree_has_a_size_curve():
    with pytest.raises(TypeError, match="needs a fasttree decision tree, not ZeroRuleClassifier"):
        ft.size_curve(ft.ZeroRuleClassifier(), X, XOR)


def test_it_shows_the_headline_where_the_mean_over_splits_differs():
    tree, folds = ft.DecisionTreeClassifier(), ft.KFold(7)  # of unequal sizes
    curve = ft.size_curve(tree, X, XOR, n_leaves=[2], forest=False, resampling=folds)
    for name, shown in ("zero_rule", curve.baseline), ("greedy_2", curve.greedy[0]):
        assert shown == curve.comparison[name].score() != curve.comparison[name].mean()


@pytest.mark.parametrize("sums", [{"split_columns": 2}, {"leaf_columns": 2}])
def test_sums_go_to_a_third_kind_of_tree(sums):
    y, options = X[:, 0] + X[:, 1], {"n_leaves": [3], "forest": False, "resampling": FOLDS}
    plain = ft.size_curve(ft.DecisionTreeRegressor(), X, y, **options)
    curve = ft.size_curve(ft.DecisionTreeRegressor(**sums), X, y, **options)
    own = ft.evaluate(ft.DecisionTreeRegressor(max_leaf_nodes=3, **sums), X, y, resampling=FOLDS)
    assert plain.sums is None
    assert curve.to_dict() == plain.to_dict() | {"sums": [own.score()]}
    assert own.score() < curve.searched[0]
    assert str(curve).splitlines()[2].split() == ["leaves", "greedy", "lookahead", "sums"]
