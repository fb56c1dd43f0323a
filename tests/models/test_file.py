import copy
import datetime as dt
import json
import pickle
import re
from dataclasses import fields
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from fasttree.models.store.file import _checksum

VERSION_1 = Path(__file__).parent / "saved" / "version-1.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def awkward_table(n=80):
    rng = np.random.default_rng(0)

    def some(*cells):
        return [cells[index] for index in rng.integers(len(cells), size=n)]

    return {
        "size \ud800\n": some(-np.inf, -0.0, 5e-324, 0.1, 1 / 3, 1e300, np.inf, None),
        7: some("inf", "nan", "木", "", None),
        "code": some(1, 2.5, np.inf, "1", 2**70, None),
        "dry": some(True, False, None),
        "day": some(dt.date(2020, 1, 1), dt.date(1900, 5, 5), None),
    }


def bits(value):
    if isinstance(value, np.ndarray):
        return (
            value.dtype,
            value.shape,
            value.tolist() if value.dtype == object else value.tobytes(),
        )
    return repr(value)


def assert_same(model, other):
    assert type(other) is type(model)
    assert vars(other).keys() == vars(model).keys()
    for name, value in vars(model).items():
        if name in ("tree_", "pruning_curve_", "_calibration") and value is not None:
            for part in fields(value):
                assert bits(getattr(vars(other)[name], part.name)) == bits(
                    getattr(value, part.name)
                )
        else:
            assert bits(vars(other)[name]) == bits(value)


def assert_survives(model, path):
    ft.save_model(model, path)
    json.loads(path.read_text("ascii"), parse_constant=pytest.fail)
    assert_same(model, ft.load_model(path))
    assert_same(model, pickle.loads(pickle.dumps(model)))


@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeClassifier(categorical_features=["code"], class_weight={1: 0.1}),
        ft.DecisionTreeClassifier(categorical_features=[2], prune="cv", merge_leaves=True),
        ft.DecisionTreeRegressor(categorical_features=["code"], min_samples_leaf=0.02),
    ],
)
def test_a_tree_comes_back_to_the_bit(model, path):
    rng = np.random.default_rng(1)
    assert_survives(model.fit(awkward_table(), rng.integers(0, 3, 80), rng.random(80)), path)


@pytest.mark.parametrize("kind", [ft.ZeroRuleClassifier, ft.ZeroRuleRegressor])
def test_zero_rule_comes_back(kind, path):
    assert_survives(kind().fit([[1, "a"], [2, "b"]], [3, 4]), path)


@pytest.mark.parametrize(
    "y",
    [
        ["inf", "\\"],
        np.array(["a", "long"], "U9"),
        [True, False],
        np.array([2**64 - 1, 0], np.uint64),
        np.array([-1, 1], np.int8),
        np.array([1e30, 2], np.float32),
    ],
)
def test_classes_keep_their_type(y, path):
    assert_survives(ft.DecisionTreeClassifier().fit([[0], [1]], y), path)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
@pytest.mark.parametrize("kind", [ft.DecisionTreeClassifier, ft.DecisionTreeRegressor])
def test_extreme_weights_and_targets_come_back(kind, scale, path):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(60, 2)), rng.integers(0, 3, 60)
    y = y * scale if kind is ft.DecisionTreeRegressor else y
    assert_survives(kind().fit(X, y, scale * 10 ** rng.uniform(-20, 0, 60)), path)


def test_parameters_are_saved_as_plain_values(path):
    model = ft.reference.DecisionTreeClassifier(
        max_depth=np.int8(2),
        categorical_features=np.array([True]),
        random_state=np.random.RandomState(0),
    )
    ft.save_model(model.fit([[0]], [0]), path)
    plain = ft.DecisionTreeClassifier(max_depth=2, categorical_features=[True], random_state=None)
    assert repr(ft.load_model(path)) == repr(plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble])
def test_a_parameter_may_be_any_float(kind, path):
    model = ft.DecisionTreeClassifier(ccp_alpha=kind(0.25), class_weight={0: kind(2)})
    ft.save_model(model.fit([[0], [1]], [0, 1]), path)
    assert (
        repr(ft.load_model(path)) == "DecisionTreeClassifier(ccp_alpha=0.25, class_weight={0: 2.0})"
    )


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("models.trees", "DecisionTreeClassifier"),
        ("models.trees", "DecisionTreeRegressor"),
        ("models.zero_rule", "ZeroRuleClassifier"),
        ("models.zero_rule", "ZeroRuleRegressor"),
    ],
)
def test_a_pickle_names_only_the_estimator_whose_home_must_therefore_stay(module, name):
    model = getattr(ft, name)().fit({"a": ["x", "y"]}, [0, 1])
    named = re.findall(rb"c(fasttree\S*)\n(\w+)", pickle.dumps(model, protocol=2))
    assert named == [(f"fasttree.{module}".encode(), name.encode())]


def test_a_version_1_file_keeps_opening():
    model = ft.load_model(VERSION_1)
    rows = [
        ["Torgersen", 39.1, 18.7, 181, 3750, "male", 2007],
        ["Dream", 50.0, 19.5, 196, 3900, None, 2007],
        ["Atlantis", 50.0, 15.2, 218, None, "male", 2009],
    ]
    assert model.predict(rows).tolist() == ["Adelie", "Chinstrap", "Gentoo"]
    assert (model.target_name_, model.prune) == ("species", "cv")


def test_other_spacing_and_line_ends_do_no_harm(path):
    document = json.loads(VERSION_1.read_text())
    path.write_text(json.dumps(document, indent=4, sort_keys=True), newline="\r\n")
    assert_same(ft.load_model(VERSION_1), ft.load_model(path))


def test_a_failed_save_leaves_the_earlier_file_whole(path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match="not fitted"):
        ft.save_model(ft.DecisionTreeClassifier(), path)
    with pytest.raises(ValueError, match="max_depth"):
        ft.save_model(ft.load_model(VERSION_1).set_params(max_depth=-1), path)
    with pytest.raises(TypeError, match="a fasttree model and then a path"):
        ft.save_model(path, ft.load_model(VERSION_1))
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short"),
        (VERSION_1.read_bytes()[:-3], "cut short"),
        (pickle.dumps([1]), "not JSON"),
        (b"[1]", "not a fasttree model"),
        (b"[" * 100_000, "recursion"),
    ],
    ids=range(5),
)
def test_what_is_no_model_file(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot load the model .*model.json: .*{message}"):
        ft.load_model(path)


def edited(place, value):
    part = document = json.loads(VERSION_1.read_text())
    for step in place[:-1]:
        part = part[step]
    part[place[-1]] = value
    return document


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["format_version"], 4, "newer fasttree .* version 4"),
        (["format_version"], True, "format_version has a wrong type"),
        (["estimator"], "os.system", "is unknown"),
        (["estimator"], "ZeroRuleClassifier", "no parameter"),
        (["parameters", "n_jobs"], "all", "n_jobs must be"),
        (["parameters", "class_weight"], [[[], 1]], "not a list of pairs"),
        (["columns"], [], "no columns"),
        (["columns", 0, "levels", 0], "Zoo", "out of order"),
        (["columns", 1, "name"], "island", "two of one name"),
        (["file_style", "missing"], [-200], "missing holds an item of a wrong type"),
        (["file_style", "decimal"], ";", "neither a point nor a comma"),
        (["file_style", "date_format"], 1, "date_format has a wrong type"),
        (["classes", "labels"], ["Adelie"], "value has"),
        (["classes", "type"], "int8", "wrong type"),
        (["tree", "children_left", 1], 0, "node 1 has a wrong entry in children_left"),
        (["tree", "children_right", 1], 0, "node 1 has a wrong entry in children_right"),
        (["tree", "children_right", 0], 10**6, "node 0 has a wrong entry in children_right"),
        (["tree", "children_left", 0], -1, "do not make one tree"),
        (["tree", "feature", 0], 7, "column that does not exist"),
        (["tree", "feature", 0], 0, "kind of its column"),
        (["tree", "feature", 0], 10**30, "out of range"),
        (["tree", "feature", 0], 1.5, "wrong type"),
        (["tree", "threshold", 0], "nan", "impossible threshold"),
        (["tree", "threshold", 0], 206.25, "changed after it was saved"),
        (["tree", "value", 0], 0.0, "do not add up"),
        (["tree", "n_node_samples", 0], 3, "count of rows"),
        (["tree", "level_codes", 0], 3, "levels unknown"),
        (["tree", "level_offsets", 1], 99, "level_offsets"),
        (["pruning_curve", "chosen"], 99, "chosen size"),
    ],
)
def test_an_edited_file_is_refused_by_its_fault(place, value, message, path):
    path.write_text(json.dumps(edited(place, value)))
    with pytest.raises(ValueError, match=message):
        ft.load_model(path)


def places_in(part, place=()):
    if isinstance(part, dict | list):
        for step in part if isinstance(part, dict) else range(len(part)):
            yield (*place, step)
            yield from places_in(part[step], (*place, step))


json_values = st.recursive(
    st.integers(-3, 20)
    | st.sampled_from([None, True, 0.5, 1e308, 2**31, 2**63 - 1, 10**400, "inf", "nan", "date"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("number"), inner),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.sampled_from([*places_in(json.loads(VERSION_1.read_text()))]), json_values)
def test_any_edit_with_a_new_checksum_is_refused_or_works(tmp_path_factory, place, value):
    document, path = edited(place, value), tmp_path_factory.getbasetemp() / "edited.json"
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    try:
        model = ft.load_model(path)
    except ValueError:
        return
    rows = [[None] * 7]
    assert model.predict(rows)[0] in model.classes_
    assert model.predict_proba(rows).sum() == pytest.approx(1)


def test_a_pickle_is_checked_as_a_file_is():
    model = ft.load_model(VERSION_1)
    cyclic = copy.deepcopy(model.__getstate__())
    cyclic["tree"]["children_right"][1] = 0
    for state, message in (cyclic, "children_right"), (cyclic | {"format_version": 4}, "newer"):
        with pytest.raises(ValueError, match=f"cannot unpickle .*{message}"):
            ft.DecisionTreeClassifier().__setstate__(state)


def test_a_pickle_keeps_an_unfitted_model_and_added_attributes():
    model = ft.DecisionTreeRegressor(max_depth="not checked until fit")
    model.note = "mine"
    assert_same(model, pickle.loads(pickle.dumps(model)))


def test_joblib_can_map_a_model_from_disk(path):
    model = ft.load_model(VERSION_1)
    joblib.dump(model, path)
    assert_same(model, joblib.load(path, mmap_mode="r"))
