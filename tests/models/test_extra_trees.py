import inspect
import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from tests.models.test_forests import mixed_table, outputs
from tests.tree.problems import assert_same_tree

pytestmark = pytest.mark.parametrize("kind", ["ExtraTreesClassifier", "ExtraTreesRegressor"])


def test_they_are_a_forest_of_random_splits_on_all_rows(kind):
    X, y = mixed_table()
    extra = getattr(ft, kind)(4).fit(X, y)
    drawn = "sqrt" if extra.task == "classification" else None
    forest = getattr(ft, kind.replace("ExtraTrees", "RandomForest"))(4, max_features=drawn)
    forest.set_params(splitter="random", bootstrap=False).fit(X, y)
    for tree, expected in zip(extra.trees_, forest.trees_, strict=True):
        assert_same_tree(tree, expected)
    assert {tree.n_node_samples[0] for tree in extra.trees_} == {len(y)}


def test_the_reference_grows_the_same_trees(kind):
    X, y = mixed_table(n_rows=40)
    fast, plain = (getattr(home, kind)(2).fit(X, y) for home in (ft, ft.reference))
    assert isinstance(plain[0], getattr(ft.reference, type(fast[0]).__name__))
    for tree, expected in zip(fast.trees_, plain.trees_, strict=True):
        assert_same_tree(tree, expected)


def test_they_are_saved_as_themselves(kind, tmp_path):
    (X, y), new = mixed_table(), mixed_table(1)[0]
    extra = getattr(ft, kind)(4, max_depth=5).fit(X, y)
    ft.save_model(extra, tmp_path / "model.json")
    for back in ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(extra)):
        assert repr(back) == f"{kind}(n_estimators=4, max_depth=5)"
        assert_array_equal(outputs(back, new), outputs(extra, new))


def test_their_python_export_predicts_the_same(kind):
    (X, y), new, program = mixed_table(), mixed_table(1)[0], {}
    extra = getattr(ft, kind)(3).fit(X, y)
    exec(ft.export.python(extra), program)
    assert program["__doc__"].startswith("A forest of extra trees")
    rows = [dict(zip(new, cells, strict=True)) for cells in zip(*new.values(), strict=True)]
    assert_allclose(list(map(program["predict"], rows)), extra.predict(new))


def test_out_of_bag_scores_need_a_bootstrap(kind):
    extra = getattr(ft, kind)(30, oob_score=True)
    with pytest.raises(ValueError, match="needs bootstrap=True"):
        extra.fit(*mixed_table())
    assert 0.3 < extra.set_params(bootstrap=True).fit(*mixed_table()).oob_score_ < 0.9


def test_their_help_is_whole(kind):
    text = inspect.getdoc(getattr(ft, kind))
    assert "bootstrap : bool, default=False\n    Whether each tree draws" in text
    assert text.count("Examples\n") == text.count("Attributes\n") == 1
