"""fit, show and predict."""

from pathlib import Path

import numpy as np
import pytest

import fasttree as ft
from fasttree.io import source

FIT = "fit penguins.csv --target species -o m.json"


def predicted(finished):
    return [row["predicted"] for row in finished.rows]


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {"prune": "auto"}),
        ("--prune cv", {"prune": "cv"}),
        (
            "--shrinkage 2.5 --min-level-rows 60",
            {"prune": "auto", "shrinkage": 2.5, "min_level_rows": 60},
        ),
        ("--prune 1se --seed 3", {"prune": "1se", "random_state": 3}),
        ("--prune none --max-depth 2 --merge-leaves", {"max_depth": 2, "merge_leaves": True}),
        (
            "--ccp-alpha 0.1 --class-weight Gentoo=2",
            {"ccp_alpha": 0.1, "class_weight": {"Gentoo": 2}},
        ),
    ],
)
def test_the_saved_tree_is_the_librarys(run, flags, parameters):
    assert run(f"{FIT} {flags}").out == ""
    table = ft.read_table("penguins.csv", target="species")
    expected = ft.DecisionTreeClassifier(**parameters).fit(table.X, table.y)
    assert ft.load_model("m.json").get_params() == expected.get_params()
    assert predicted(run("predict m.json penguins.csv")) == expected.predict(table.X).tolist()


def test_pruning_respects_groups(run, save):
    rng = np.random.default_rng(0)
    save("t.csv", "who,x,y", [(n, rng.random(), rng.integers(2)) for n in range(60)] * 5)
    run("fit t.csv --drop who --prune 1se --independent -o by_heart.json")
    run("fit t.csv --group who --prune 1se -o honest.json")
    assert (
        ft.load_model("honest.json").get_n_leaves()
        < 5
        < ft.load_model("by_heart.json").get_n_leaves()
    )


def test_one_group_is_enough_to_fit(run, save):
    save("t.csv", "who,x,y", [("me", n % 7, "ab"[n % 7 > 3]) for n in range(30)])
    run("fit t.csv --group who -o m.json")
    assert ft.load_model("m.json").predict([[0], [6]]).tolist() == ["a", "b"]


def test_the_mark_of_a_gap_is_remembered_unless_given_anew(run, save):
    save("t.csv", "x,y", [(0.5, "low"), (9.5, "high"), (-200, "gap")] * 3)
    run("fit t.csv --missing -200 --prune none -o m.json")
    save("new.csv", "x", [("-200.0",), (-1,)])
    finished = run("predict m.json new.csv")
    assert predicted(finished) == ["gap", "low"]
    assert "Took --missing -200 from the model" in finished.err
    finished = run("predict m.json new.csv --missing -1")
    assert predicted(finished) == ["low", "gap"]
    assert "from the model" not in finished.err


def test_show(run):
    run(FIT)
    out = run("show m.json").out
    assert "predicts 'species' from 7 features" in out
    assert ft.export.text(ft.load_model("m.json")) in out
    assert len(run("show m.json --max-depth 1").out) < len(out)


def test_columns_are_matched_by_name_with_or_without_the_target(run, save, load):
    run(FIT)
    rows = load("penguins.csv")
    names = [name for name in reversed(rows[0]) if name != "species"]
    lines = [[f"{number:04}", *map(row.get, names)] for number, row in enumerate(rows)]
    save("new.csv", ",".join(["id", *names]).upper(), lines)
    assert run("predict m.json new.csv --keep id --proba -o out.csv").out == ""
    written = load("out.csv")
    assert [row["predicted"] for row in written] == predicted(run("predict m.json penguins.csv"))
    assert [row["ID"] for row in written[:2]] == ["0000", "0001"]
    shares = np.array([[*row.values()][2:] for row in written], float)
    assert list(written[0])[2] == "probability_Adelie"
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_kinds_come_from_the_model_and_unseen_levels_are_reported(run, save):
    save("t.csv", "code,y", [("007", "a"), ("7", "b"), ("1.10", "c"), ("1.1", "d")] * 3)
    run("fit t.csv --categorical code --prune none -o m.json")
    save("one.csv", "code", [("007",)])
    assert predicted(run("predict m.json one.csv")) == ["a"]
    save("more.csv", "code", [("1.10",), ("8",), ("1.1",)])
    finished = run("predict m.json more.csv")
    assert predicted(finished)[::2] == ["c", "d"]
    assert "never saw in 1 row, such as '8'" in finished.err


def test_rows_pass_through_in_batches(run, monkeypatch):
    run(FIT)
    whole = run("predict m.json penguins.csv").out
    sizes, predict = [], ft.DecisionTreeClassifier.predict
    monkeypatch.setattr(source, "_BATCH_CELLS", 700)
    monkeypatch.setattr(
        ft.DecisionTreeClassifier,
        "predict",
        lambda model, X: sizes.append(len(X)) or predict(model, X),
    )
    assert run("predict m.json penguins.csv").out == whole
    assert sizes == [100, 100, 100, 44]


def test_formulas_stay_text_and_numbers_stay_numbers(run, save):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+A1", "-5"]
    save("t.csv", "x,=id,y", [(x / 2, label, label) for x, label in enumerate(labels)])
    run("fit t.csv --drop 2 --prune none -o m.json")
    rows = run("predict m.json t.csv --keep 2").rows
    inert = ["'=1+1", "'@SUM(A1)", "'-2+3", "'+A1", "-5"]
    assert [row["predicted"] for row in rows] == [row["'=id"] for row in rows] == inert
    save("t.csv", "x,y", [(0.5, -1.5e-9)] * 3)
    run("fit t.csv --prune none -o m.json")
    assert float(predicted(run("predict m.json t.csv"))[0]) == pytest.approx(-1.5e-9)


def test_a_model_fitted_in_python_with_line_ends_in_its_labels(run, save, load):
    labels = ["a\rb", 'c,"d"\n', "e"]
    ft.save_model(ft.DecisionTreeClassifier().fit([[0], [1], [2]], labels), "m.json")
    save("t.csv", "any name", [(0,), (1,), (2,)])
    assert "by position" in run("predict m.json t.csv -o out.csv").err
    assert [row["predicted"] for row in load("out.csv")] == labels


def test_a_bad_row_leaves_the_earlier_output_whole(run, monkeypatch):
    run(FIT)
    monkeypatch.setattr(source, "_BATCH_CELLS", 700)
    Path("out.csv").write_text("earlier")
    with open("penguins.csv", "a") as file:
        file.write("Adelie,Dream,long,18,190,3700,male,2009\n")
    assert "line 346: 'long'" in run("predict m.json penguins.csv -o out.csv", status=1).err
    assert Path("out.csv").read_text() == "earlier"
