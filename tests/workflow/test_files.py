"""The command's work on files, from Python."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fasttree as ft
from fasttree.cli import main
from fasttree.workflow.dataset import Dataset
from fasttree.workflow.estimators import default_tree
from fasttree.workflow.objective import read_objective
from tests.test_docs import ROOT, examples_of

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

TOWNS = [f"town {letter}" for letter in "abcdefghijkl"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The town gives the species. In the test file, each row has a town of its own."""
    monkeypatch.chdir(tmp_path)
    rows = [(town, 2007 + at % 3, "ab"[at % 2]) for at, town in enumerate(TOWNS)]
    for name, lines in ("train.csv", rows * 20), ("test.csv", rows[::-1]):
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([("town", "year", "species"), *lines])


def run(line):
    with pytest.raises(SystemExit) as ending:
        main(line.split())
    assert ending.value.code == 0


@pytest.fixture
def model():
    table = ft.read_table("train.csv", drop="year")
    return ft.DecisionTreeClassifier().fit(table.X, table.y)


def test_the_manuals_recipe_takes_12_rows_of_12_towns():
    examples = examples_of(ROOT / "docs" / "how-to-test-file.md")
    names = {}
    for code in [code for language, code, _ in examples if language == "python"][1:]:
        exec(code, names)
    assert (names["result"].n_rows, names["result"].score()) == (12, 1)
    assert pd.read_csv("predicted.csv")["predicted"].tolist() == names["test"].y.tolist()


def test_predict_file_writes_what_the_command_writes(model):
    ft.save_model(model, "m.json")
    Path("new.csv").write_text("id;town\n007;town b\n008;elsewhere\n009;town c\n")
    run("predict m.json new.csv --sep ; --keep id --proba -o command.csv")
    notes = ft.predict_file(model, Path("new.csv"), Path("out.csv"), keep="id", proba=True, sep=";")
    assert Path("out.csv").read_bytes() == Path("command.csv").read_bytes()
    written = pd.read_csv("out.csv", dtype=str).iloc[::2]
    assert written[["id", "predicted"]].values.tolist() == [["007", "b"], ["009", "a"]]
    assert any("never saw in 1 row, such as 'elsewhere'" in note for note in notes)
    ft.predict_file(model, "new.csv", "out.parquet")
    assert pd.read_parquet("out.parquet")["predicted"].tolist()[::2] == ["b", "a"]


def test_predict_file_refuses_in_pythons_words_and_writes_nothing(model):
    numbers = ft.DecisionTreeRegressor().fit({"year": [1, 2]}, [0.5, 1.5])
    Path("clash.csv").write_text("town,predicted\ntown a,1\n")
    for given, path, keywords, error, cause in [
        (numbers, "test.csv", {"proba": True}, ValueError, "proba=True needs a classifier"),
        (model, "clash.csv", {"keep": "predicted"}, ValueError, "keep='predicted': the output"),
        (model, "test.csv", {"separator": ";"}, TypeError, "separator"),
        (model, "absent.csv", {}, FileNotFoundError, "absent.csv"),
        (ft.DecisionTreeClassifier(), "test.csv", {}, ValueError, "not fitted"),
        (LogisticRegression(), "test.csv", {}, TypeError, "fasttree model"),
    ]:
        with pytest.raises(error, match=cause):
            ft.predict_file(given, path, "out.csv", **keywords)
    assert not Path("out.csv").exists()
    with pytest.raises(ValueError, match="already in use"):
        ft.predict_file(model, "test.csv", "./test.csv")


def test_the_library_saves_the_model_that_the_command_saves():
    run("fit train.csv --weight year --threshold 0.2 --metric f1 -o command.json")
    dataset = Dataset("train.csv", weight="year")
    aims = read_objective(dataset, metrics=["f1"], threshold=0.2)
    tree = default_tree(dataset.table, aims["positive"], aims["costs"])
    saved = dataset.fit_and_save(tree, "m.json", **aims)
    assert Path("m.json").read_text() == Path("command.json").read_text()
    assert Dataset.for_model("test.csv", saved).score(saved).score("accuracy") == 1


def test_the_size_curves_forest_is_the_one_beside_the_tree():
    table = ft.read_table("train.csv")
    shared = {"criterion": "gini", "class_weight": "balanced", "random_state": 3}
    tree = ft.DecisionTreeClassifier(max_depth=2, min_level_rows=5, **shared)
    quick = {"n_leaves": [2], "resampling": ft.HoldOut(), "independent": True}
    forest = ft.size_curve(tree, table.X, table.y, refit=True, **quick).comparison["forest"].model
    assert forest.get_params() == ft.RandomForestClassifier(**shared).get_params()
    with pytest.raises(ValueError, match="may not look at a test table"):
        ft.size_curve(tree, table.X, table.y, test=(table.X, table.y))


def test_predict_file_sends_a_table_in_memory_to_predict(tmp_path):
    model = ft.ZeroRuleClassifier().fit([[0]], ["a"])
    with pytest.raises(TypeError, match=r"use model\.predict"):
        ft.predict_file(model, [[0]], tmp_path / "out.csv")


@pytest.mark.parametrize("keyword", ["seperator", "like", "notes"])
def test_predict_file_names_itself_for_a_keyword_that_it_lacks(model, keyword):
    with pytest.raises(TypeError, match=rf"^predict_file\(\) got an unexpected .* '{keyword}'$"):
        ft.predict_file(model, "test.csv", "out.csv", **{keyword: ";"})
