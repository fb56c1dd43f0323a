import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import check_estimator

import fasttree as ft
from tests.models.test_forests import mixed_table, outputs

ESTIMATORS = [name for name in ft.sklearn.__all__ if name[0].isupper()]


def make(name, **arguments):
    kind = getattr(ft.sklearn, name)
    return kind(5, **arguments) if kind.kind == "forest" else kind(**arguments)


def theirs(name):
    return getattr(sklearn.tree if name in sklearn.tree.__all__ else sklearn.ensemble, name)


@pytest.mark.parametrize("name", ft.sklearn.__all__)
def test_each_argument_of_scikit_learns_is_there_with_its_default(name):
    def arguments(thing):
        found = inspect.signature(thing).parameters.values()
        return {each.name: (each.kind, repr(each.default)) for each in found}

    ours, expected = arguments(getattr(ft.sklearn, name)), arguments(theirs(name))
    assert {argument: ours.get(argument) for argument in expected} == expected
    assert name in ESTIMATORS or list(ours) == list(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks_pass(name):
    results = check_estimator(model := make(name), on_fail=None, on_skip=None)
    assert len(results) > 40
    # As in scikit-learn's forests, weights do not add to the draws, where repeated rows would.
    excused = {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")}
    failed = {each["check_name"] for each in results if each["status"] == "failed"}
    assert failed <= (excused if getattr(model, "bootstrap", False) else set())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_copy_keeps_the_arguments_and_the_predictions(name, tmp_path):
    (X, y), new = mixed_table(), mixed_table(1)[0]
    model = make(name, max_depth=4).fit(X, y)
    ft.save_model(model, tmp_path / "model.json")
    loaded, unpickled = ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    assert loaded.get_params() == unpickled.get_params() == clone(model).get_params()
    assert loaded.get_params() == model.get_params()
    assert type(unpickled) is type(clone(model)) is type(model)
    assert type(loaded) is getattr(ft, name.replace("ExtraTree", "DecisionTree", name[9] != "s"))
    for back in loaded, unpickled:
        assert_array_equal(outputs(back, new), outputs(model, new))


def test_the_default_tree_is_scikit_learns():
    X, y = make_classification(400, flip_y=0.2, random_state=0)
    X, kind = X.astype(np.float32), "DecisionTreeClassifier"
    ours, expected = (each(max_depth=3).fit(X, y) for each in (type(make(kind)), theirs(kind)))
    assert_allclose(ours.predict_proba(X), expected.predict_proba(X))
    assert_allclose(ours.tree_.impurity, expected.tree_.impurity)


@pytest.mark.parametrize("name", ["ExtraTreeRegressor", "RandomForestClassifier"])
def test_without_a_seed_a_fit_follows_numpys(name):
    def predicted():
        return outputs(make(name).fit(*mixed_table()), mixed_table(1)[0])

    state = np.random.get_state()  # noqa: NPY002
    first, second = predicted(), predicted()
    np.random.set_state(state)  # noqa: NPY002
    assert_array_equal(predicted(), first)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_a_forest_has_trees_of_the_same_module(name):
    tree = make(name).fit(*mixed_table())[0]
    assert type(tree) is getattr(ft.sklearn, type(theirs(name)().estimator).__name__)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_several_outputs_are_refused(name):
    with pytest.raises(ValueError, match="several outputs are not supported"):
        make(name).fit([[0], [1]], [[0, 1], [1, 0]])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_numbers_as_text_are_not_taken_for_levels_unasked(name):
    X, y = np.array([["oak", "1.5"], ["7", "2"], ["elm", "nan"]]), [0, 1, 1]
    with pytest.raises(ValueError, match=r"column 'x1' holds numbers as text.*astype\(float\)"):
        make(name).fit(X, y)
    assert len(make(name, categorical_features=[1]).fit(X, y).columns_[1].levels) == 3
    assert make(name).fit(X[:, :1], y).columns_[0].levels == ("7", "elm", "oak")


def test_scikit_learn_is_neither_loaded_nor_hidden():
    program = """
import sys
from fasttree import *
from fasttree.sklearn import *
export_text(RandomForestClassifier(2).fit([[0], [1]], [0, 1])[0])
print("sklearn" in globals(), *sys.modules.keys() & {"sklearn", "scipy", "matplotlib", "pandas"})
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("False\n", "")
