import pickle

import numpy as np
import pytest

import fasttree as ft
from fasttree.tree.flat import Tree
from fasttree.tree.training import TrainingTable
from tests.tree.problems import assert_same_tree

KINDS = ["DecisionTreeClassifier", "DecisionTreeRegressor"]


def table(n=60):
    rng = np.random.default_rng(0)
    size, wood = rng.normal(size=n), rng.choice(["ash", "elm", "oak", None], n)
    y = (size + rng.normal(size=n) > 0).astype(int) + (wood == "elm")
    return {"size": np.where(rng.random(n) < 0.1, np.nan, size), "wood": wood}, y


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [{}, {"prune": "cv"}, {"ccp_alpha": 0.02}, {"max_depth": 3, "merge_leaves": True}],
    ids=str,
)
def test_the_same_arguments_give_the_same_model(kind, options):
    X, y = table()
    plain, fast = (getattr(home, kind)(**options).fit(X, y) for home in (ft.reference, ft))
    assert plain.get_params() == fast.get_params()
    assert_same_tree(plain.tree_, fast.tree_)
    assert plain.score(X, y) == pytest.approx(fast.score(X, y))


@pytest.mark.parametrize("kind", KINDS)
def test_neither_the_compiled_search_nor_the_compiled_routing_is_used(kind, monkeypatch):
    monkeypatch.delattr(TrainingTable, "bins")
    monkeypatch.delattr(Tree, "_predictor")
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 1000, [0, 1, 1, 0] * 1000
    assert getattr(ft.reference, kind)().fit(X, y).predict(X).tolist() == y
    with pytest.raises(AttributeError, match="bins"):
        getattr(ft, kind)().fit(X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_stays_a_reference_model(kind):
    X, y = table()
    model = getattr(ft.reference, kind)().fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert type(copy) is type(model)
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
