"""What code that was written for scikit-learn's trees expects of ours."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree as peer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fasttree as ft
from fasttree.schema import containers
from fasttree.tree.threads import n_cores


def counts(n=300, n_columns=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, n_columns)).astype(np.float32)
    return X, rng.poisson(np.exp(X[:, 0] + X[:, 1] / 2)), rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("criterion", ["poisson", "friedman_mse"])
def test_other_criteria_give_scikit_learns_tree_and_paths(criterion):
    X, y, weights = counts()
    arguments = {"min_samples_leaf": 15, "ccp_alpha": 0.01}
    ours = ft.DecisionTreeRegressor(criterion=criterion, **arguments).fit(X, y, weights)
    criterion = criterion.replace("friedman_mse", "squared_error")
    theirs = peer.DecisionTreeRegressor(criterion=criterion, **arguments).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())
    assert ours.n_outputs_ == 1


@pytest.mark.parametrize("prune", ["auto", "cv"])
def test_a_poisson_tree_is_tuned_for_its_deviance_and_predicts_no_zero(prune):
    X, y, _ = counts()
    model = ft.DecisionTreeRegressor(criterion="poisson", prune=prune).fit(X, y)
    assert (model.settings_.prune_metric, model.tree_.feature[0]) == ("poisson_deviance", 0)
    assert model.predict(X).min() > 0


@pytest.mark.parametrize(
    ("arguments", "y", "message"),
    [
        ({"criterion": "poisson"}, [1, -2], "never negative"),
        ({"criterion": "poisson"}, [0, 0], "not all 0"),
        ({"prune": "cv", "prune_metric": "poisson_deviance"}, [1, -2], "down to -2 at row 1"),
        ({}, [[1, 2], [3, 4]], "one target for each row"),
        ({"lookahead": 1}, [1, 2], "set max_depth or max_leaf_nodes"),
        ({"lookahead": 1, "max_depth": 2, "splitter": "random"}, [1, 2], "excludes"),
    ],
)
def test_what_cannot_be_served_is_refused(arguments, y, message):
    with pytest.raises(ValueError, match=message):
        ft.DecisionTreeRegressor(**arguments).fit([[0], [1]], y)


@pytest.mark.parametrize("given", [None, "sqrt", "log2", 1, 4, 0.01, 0.55, 1.0])
def test_max_features_counts_as_in_scikit_learn(given):
    X, y, _ = counts(20, 20)
    ours, theirs = (kind.DecisionTreeRegressor(max_features=given).fit(X, y) for kind in (ft, peer))
    assert ours.max_features_ == theirs.max_features_


@pytest.mark.parametrize(
    ("arguments", "n_trees"),
    [({}, 1), ({"max_features": 1.0}, 1), ({"max_features": 2}, 3), ({"splitter": "random"}, 3)],
)
def test_the_seed_matters_only_where_something_is_drawn(arguments, n_trees):
    X, y, _ = counts()
    models = [ft.DecisionTreeClassifier(random_state=s, **arguments) for s in (0, 0, 1, 2**70)]
    assert len({model.fit(X, y > 1).tree_.threshold.tobytes() for model in models}) == n_trees


def test_a_pipeline_that_gives_a_sparse_matrix(penguins):
    X, y = penguins[0][["island", "sex"]], penguins[1]
    by_sparse, by_dense = (
        make_pipeline(OneHotEncoder(sparse_output=is_sparse), ft.DecisionTreeClassifier()).fit(X, y)
        for is_sparse in (True, False)
    )
    assert_array_equal(by_sparse.predict_proba(X), by_dense.predict_proba(X))


def test_a_sparse_matrix_is_predicted_in_pieces(monkeypatch):
    X, y, _ = counts()
    model = ft.DecisionTreeClassifier(max_depth=3).fit(X, y > 1)
    monkeypatch.setattr(containers, "_PIECE_BYTES", 1000)
    monkeypatch.setattr(containers, "MAX_DENSE_BYTES", 1000)
    for method in model.predict, model.predict_proba, model.apply:
        assert_array_equal(method(sparse.csc_array(X)), method(X))
    assert model.score(sparse.coo_array(X), y > 1) == model.score(X, y > 1)


@pytest.mark.filterwarnings("error")
def test_an_index_in_another_order_is_refused():
    X = pd.DataFrame({"a": [1, 2, 3]}, index=[7, 8, 9])
    model = ft.DecisionTreeRegressor().fit(X, X["a"].reset_index(drop=True), groups=X.index)
    for method in model.fit, model.score:
        with pytest.raises(ValueError, match=r"order.*y\.loc\[X\.index\].*y\.to_numpy\(\)"):
            method(X, X["a"][::-1])
        with pytest.raises(ValueError, match="X and sample_weight"):
            method(X, X["a"], X["a"][::-1])
    y = X["a"][::-1]
    assert model.fit(X, y.loc[X.index]).predict(X).tolist() == [1, 2, 3]
    assert model.fit(X, y.to_numpy()).predict(X).tolist() == [3, 2, 1]
    with pytest.raises(ValueError, match="sort_index"):
        model.fit(X.set_axis([7, 7, 8]), y.set_axis([8, 7, 7]))


@pytest.mark.filterwarnings("error")
def test_extreme_weights_are_warned_of():
    model = ft.DecisionTreeRegressor().fit([[0], [1], [2]], [0, 1, 2], [0, 1e-300, 1e-290])
    with pytest.warns(UserWarning, match="extremely uneven, from 1e-20 to 1"):
        model.fit([[0], [1], [2]], [0, 1, 2], [0, 1e-20, 1])


def test_a_percentage_of_zero_is_refused():
    X, y, model = [[0], [1], [2]], [0, 1.5, 2], ft.DecisionTreeRegressor(prune="cv")
    with pytest.raises(ValueError, match="0 in 1 row; use mae"):
        ft.score(model.fit(X, y), X, y, metrics="mape")
    with pytest.raises(ValueError, match="0 in 1 row; use mae"):
        model.set_params(prune_metric="mape").fit(X, y)
    assert model.fit(X, y, [0, 1, 1]).predict(X).min() >= 1.5


def test_cores_are_counted_by_joblib(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert n_cores() == 1
