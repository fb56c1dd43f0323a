"""Files and pickles of earlier releases open whole, and so do today's."""

import base64
import hashlib
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.csv
import pytest
from numpy.testing import assert_array_equal

import fasttree as ft
from fasttree.models.store.fields import narrowed, pack_array, read_array
from fasttree.models.store.file import _checksum
from fasttree.schema.columns import Columns
from fasttree.tree.flat import ARRAYS
from tests.export.runtimes import in_python

SAVED = Path(__file__).parent / "saved"
PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def table():
    return ft.read_table(PENGUINS, target="species")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same_model(model, other, X):
    assert repr(other) == repr(model)
    assert other.settings_ == model.settings_
    assert [vars(column) for column in other.columns_] == [vars(c) for c in model.columns_]
    assert_array_equal(outputs(other, X), outputs(model, X))
    assert_array_equal(other.predict(X), model.predict(X))
    for tree, expected in zip(other.trees_, model.trees_, strict=True):
        for name in ARRAYS:
            assert getattr(tree, name).tobytes() == getattr(expected, name).tobytes(), name
    members = (getattr(each, "estimators_", ()) for each in (model, other))
    for member, again in zip(*members, strict=True):
        assert_same_model(member, again, X)


def assert_comes_back(model, X, path):
    ft.save_model(model, path)
    assert_same_model(model, ft.load_model(path), X)
    assert_same_model(model, pickle.loads(pickle.dumps(model)), X)
    version = json.loads(path.read_text("ascii"))["format_version"]
    assert model.__getstate__()["format_version"] == version == 3


@pytest.mark.parametrize("name", ["classifier", "regressor", "zero-rule"])
def test_the_first_release_s_models_open_whole(name, table, path):
    file = SAVED / f"version-1-{name}.json"
    model = ft.load_model(file)
    unpickled = pickle.loads(file.with_suffix(".pickle").read_bytes())
    assert_same_model(model, unpickled, table.X)
    assert unpickled.get_params().keys() == type(model)().get_params().keys()
    assert model.settings_.class_weight == ((1, 1, 2.5) if name == "classifier" else None)
    expected = json.loads((SAVED / "version-1-predictions.json").read_text())[name]
    assert outputs(model, table.X)[::40].tolist() == expected
    assert_comes_back(unpickled, table.X, path)
    if name != "regressor":
        assert unpickled.fit(table.X, table.y).score(table.X, table.y) > 0.4


@pytest.mark.parametrize(
    "file",
    sorted(file for file in SAVED.glob("format-*/*") if file.stem != "answers"),
    ids=lambda file: f"{file.parent.name}/{file.name}",
)
def test_a_release_s_model_gives_the_answers_that_the_release_gave(file, path):
    """Each release wrote its folder, from loans.csv. Some leaves are ties; "bad" is the rarer."""
    model = ft.load_model(file) if file.suffix == ".json" else pickle.loads(file.read_bytes())
    answers = json.loads((file.parent / "answers.json").read_text())[file.stem]
    rows = pyarrow.csv.read_csv(SAVED / "loans.csv").take(np.arange(0, 70, 3))
    for method, expected in answers.items():
        assert getattr(model, method)(rows).tolist() == expected
    assert_comes_back(model, rows, path)
    if file.stem in ("majority", "mean"):
        return
    assert in_python(model, rows) == answers["predict"]
    if "predict_proba" in answers:
        assert model.positive_ == "good"
        last = [each[-1] for each in answers["predict_proba"]]
        assert in_python(model, rows, output="probability") == last


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"prune": "cv", "class_weight": "balanced"},
        {"prune": "auto"},
        {"shrinkage": 5.0},
        {"min_level_rows": 60},
        {"costs": {("Adelie", "Gentoo"): 7}},
    ],
)
def test_the_settings_come_back(arguments, table, path):
    model = ft.DecisionTreeClassifier(max_depth=3, **arguments).fit(table.X, table.y)
    assert_comes_back(model, table.X, path)


@pytest.mark.parametrize("constraints", [[1, 0], {"a": 1}])
def test_constraints_come_back_as_they_were_given(constraints, path):
    X = {"a": [0, 1, 2, 3], "b": [1, 0, 0, 1]}
    model = ft.DecisionTreeRegressor(monotonic_cst=constraints).fit(X, [0, 3, 2, 5])
    assert_comes_back(model, X, path)


@pytest.mark.parametrize(
    "facts",
    [
        {"source_type": "number", "missing_text": ("?", "NA")},
        {"source_type": "text", "text_format": ","},
        {"source_type": "duration"},
        {"is_complete": False, "largest": 0.0, "is_percent": True},
    ],
)
def test_what_is_known_of_a_column_comes_back(facts, path):
    X = np.array([[0.0], [1.0]])
    model = ft.DecisionTreeClassifier().fit(X, [0, 1])
    model.columns_ = Columns([replace(model.columns_[0], **facts)])
    assert_comes_back(model, X, path)


def test_a_tree_of_many_classes_stays_as_small_as_its_rows(path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 3)), np.arange(2000) % 500
    model = ft.DecisionTreeClassifier().fit(X, y)
    ft.save_model(model, path)
    assert path.stat().st_size < 150 * len(y)
    assert "value" not in vars(model.tree_)
    assert_comes_back(model, X[:50], path)


@pytest.mark.parametrize(
    "forest",
    [
        ft.RandomForestClassifier(3, class_weight="balanced_subsample", min_samples_leaf=0.02),
        ft.RandomForestClassifier(3, costs={("Adelie", "Gentoo"): 7}, min_level_rows=60),
        ft.RandomForestRegressor(25, oob_score=True, max_depth=3),
    ],
)
def test_a_forest_comes_back_to_the_bit(forest, table, path):
    y = table.y if forest.task == "classification" else np.sqrt(np.arange(len(table.y)))
    forest.fit(table.X, y, np.linspace(0.5, 2, len(y)))
    assert_comes_back(forest, table.X, path)
    assert vars(ft.load_model(path)).get("oob_score_") == vars(forest).get("oob_score_")


def test_a_version_2_file_keeps_opening(table):
    forest = ft.load_model(SAVED / "version-2-forest.json")
    expected = json.loads((SAVED / "version-2-predictions.json").read_text())
    assert forest.predict_proba(table.X)[::40].tolist() == expected


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("node_counts", 0, 4, "impossible number of nodes"),
        ("node_counts", 0, 255, "items, not"),
        ("is_split", 0, False, "in tree 0, .* do not make one tree"),
        ("feature", -1, 99, "in tree 1, node .* column that does not exist"),
        ("leaf_classes", 0, 3, "classes unknown"),
        ("leaf_class_weights", 0, 0, "do not add up"),
        ("weighted_n_node_samples", 0, 1, "do not add up"),
        ("n_node_samples", 1, 0, "count of rows"),
    ],
)
def test_an_edited_forest_is_refused_by_its_fault(name, index, value, message, path):
    document = json.loads((SAVED / "version-2-forest.json").read_text())
    packed = document["trees"][name]
    array = np.frombuffer(base64.b64decode(packed["base64"]), packed["type"]).copy()
    array[index] = value
    packed["base64"] = base64.b64encode(array).decode()
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    with pytest.raises(ValueError, match=message):
        ft.load_model(path)


@pytest.mark.parametrize(
    ("name", "item", "message"),
    [
        ("is_split", 0, "do not make one tree"),
        ("feature", 99, "in tree 0, node 0 names a column that does not exist"),
        ("threshold_xor", 2**62, "impossible threshold"),
        ("n_node_samples", 0, "count of rows"),
        ("leaf_class_weights", 0, "do not add up"),
        ("leaf_n_classes", 9, "leaf_classes has .* items, not"),
    ],
)
def test_an_edited_group_is_refused_by_its_fault(name, item, message, table):
    state = ft.RandomForestClassifier(2).fit(table.X, table.y).__getstate__()
    group = state["trees"][0]
    array = read_array(group, name, bool if name == "is_split" else np.int64)
    array[0] = item
    group[name] = pack_array(array)
    with pytest.raises(ValueError, match=message):
        ft.RandomForestClassifier().__setstate__(state)


def test_trees_come_back_from_several_groups(table, path, monkeypatch):
    monkeypatch.setattr("fasttree.models.store.trees._GROUP_NODES", 50)
    assert_comes_back(ft.RandomForestClassifier(7).fit(table.X, table.y), table.X, path)
    document = json.loads(path.read_text())
    assert 1 < len(document["trees"]) < 7
    checksum = document.pop("checksum")
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    assert checksum == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("items", "kind"),
    [
        ([0.0, 255.0], "uint8"),
        ([-0.0, 1.0], "float32"),
        ([0.5, np.nan, np.inf], "float32"),
        ([0.1], "float64"),
        ([2.0**63], "float32"),
        ([70_000], "uint32"),
        ([-1], "int64"),
        (np.array([-1], np.int32), "int64"),
    ],
)
def test_an_array_is_narrowed_only_where_no_bit_is_lost(items, kind):
    array = np.array(items)
    assert narrowed(array).dtype == kind
    assert narrowed(array).astype(array.dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("module", ["resampling", "resampling.methods"])
def test_the_resampling_inside_a_pickled_search_opens(module):
    """Each release's pickles name it by one of these modules."""
    assert pickle.loads(f"cfasttree.harness.{module}\nKFold\n.".encode()) is ft.KFold
