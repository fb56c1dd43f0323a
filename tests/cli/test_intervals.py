"""--interval in predict, evaluate, compare and score."""

from pathlib import Path

import numpy as np
import pytest

import fasttree as ft

MASS = "penguins.csv --target body_mass_g"


@pytest.mark.parametrize("flags", ["", "--forest --trees 20"])
def test_predict_adds_the_model_s_own_ends(run, flags):
    run(f"fit {MASS} {flags} -o model.json")
    rows = run("predict model.json penguins.csv --interval 0.8 --keep island").rows
    assert list(rows[0]) == ["island", "predicted", "low", "high"]
    model = ft.load_model("model.json")
    table = ft.read_table("penguins.csv", like=model, target="body_mass_g")
    ends = np.array([[row["low"], row["high"]] for row in rows], float)
    assert (ends[table.rows] == model.predict_interval(table.X, 0.8)).all()
    details = run("score model.json penguins.csv --interval 0.8 --json").json["details"]
    assert next(iter(details.values()))["prediction_intervals"]["asked"] == 0.8


def test_predict_refuses_before_it_writes(run, save):
    predict = "predict model.json penguins.csv -o out.csv --interval"
    run(f"fit {MASS} --prune none -o model.json")
    assert "fit it with --prune auto" in run(f"{predict} 0.9", 1).err
    run("fit penguins.csv --target species -o model.json")
    assert "--interval needs a regression tree" in run(f"{predict} 0.9", 1).err
    run(f"fit {MASS} -o model.json")
    assert "a coverage of up to 0.994" in run(f"{predict} 0.999", 1).err
    assert "--interval" in run(f"{predict} 90", 2).err
    assert not Path("out.csv").exists()
    save("prices.csv", "low,price", [(n % 7, n / 3) for n in range(50)])
    run("fit prices.csv -o model.json")
    clash = run("predict model.json prices.csv --keep low --interval 0.9", 1)
    assert "the output has a column of that name" in clash.err


def test_evaluate_shows_them_on_the_screen_in_the_report_and_for_each_row(run, load):
    files = "--report report.html --predictions tested.csv"
    screen = run(f"evaluate {MASS} --folds 3 --interval 0.9 {files}").out
    rows = load("tested.csv")
    coverage = np.mean([float(r["low"]) <= float(r["actual"]) <= float(r["high"]) for r in rows])
    for text in screen, Path("report.html").read_text("utf-8"):
        for part in f"{coverage:.1%}", "one constant interval", "its own, on distant rows":
            assert part in text


def test_compare_gives_no_ends_for_other_algorithms(run, load):
    ridge = "--algorithm sklearn.linear_model:Ridge"
    run(f"compare {MASS} --folds 2 {ridge} --interval 0.9 --predictions tested.csv")
    has_ends = {(row["algorithm"], row["low"] != "nan") for row in load("tested.csv")}
    assert has_ends == {("tree", True), ("Ridge", False), ("zero_rule", True)}
