import re
from pathlib import Path

import numpy as np
import pytest

import fasttree as ft

PENGUINS = "evaluate penguins.csv --target species"
QUICK = f"{PENGUINS} --prune none --max-depth 2"


def accuracies(finished, name="tree"):
    return finished.json["results"][name]["accuracy"]["scores"]


def test_the_screen(run):
    finished = run(PENGUINS)
    parts = [
        r"Read 344 rows under a header: 7 features \(5 numeric, 2 categorical\), 19 missing",
        r"'species': classification into Adelie \(152\), Chinstrap \(68\), Gentoo \(124\)",
        r"10-fold cross-validation, shuffled with seed 0",
        r"tree +9\d\.\d\d% .* to .*\n +zero_rule +44\.\d\d% .* to ",
        r"tree is better than Zero Rule",
        r"actual \\ predicted +Adelie +Chinstrap +Gentoo",
        r"fitted on all rows( has \d+ leaves. Its best subtree of \d+ leaves)?:\n\w+ (<=|is)",
        r"Tuned for accuracy on \d+ inner folds: \d+ leaves",
        r"Read in [\d.]+ s, evaluated in [\d.]+ s",
    ]
    assert re.search("(?s:.*)".join(parts), finished.out), finished.out
    assert finished.out.count("\n") <= 30 + 22  # a dozen leaves take 22 lines
    assert finished.err == ""


def test_json_holds_the_librarys_scores(run):
    finished = run(f"{PENGUINS} --folds 3 --seed 4 --json")
    table = ft.read_table("penguins.csv", target="species")
    tree = ft.DecisionTreeClassifier(prune="auto", random_state=4)
    expected = ft.evaluate(tree, table.X, table.y, resampling=ft.KFold(3, seed=4))
    assert accuracies(finished) == expected.scores["accuracy"].tolist()
    assert accuracies(finished, "zero_rule") == expected.baseline.scores["accuracy"].tolist()
    printed = finished.json
    assert [printed[key] for key in ("rows", "task", "target")] == [
        344,
        "classification",
        "species",
    ]
    assert printed["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert printed["features"][0] == {"name": "island", "kind": "categorical"}
    assert "Read 344 rows" in finished.err


def test_regression_has_its_own_defaults(run, load):
    finished = run(
        "evaluate penguins.csv --target body_mass_g --folds 3 --json --predictions p.csv"
    )
    table = ft.read_table("penguins.csv", target="body_mass_g")
    tree = ft.DecisionTreeRegressor(prune="auto", min_samples_leaf=5)
    expected = ft.evaluate(tree, table.X, table.y, resampling=ft.KFold(3))
    assert finished.json["results"]["tree"]["r2"]["mean"] == expected.mean("r2")
    assert "Left out 2 rows with no label." in finished.json["notes"]
    lines = load("p.csv")
    assert [line["row"] for line in lines[:4]] == ["1", "2", "3", "5"]  # the fourth has no label
    assert float(lines[0]["error"]) == float(lines[0]["predicted"]) - 3750


@pytest.mark.parametrize(
    ("flags", "n_splits", "method"),
    [
        ("--folds 3 --repeats 2", 6, "3-fold"),
        ("--test-size 0.25", 1, "hold-out of 86 rows"),
        ("--test-size 66 --repeats 4", 4, "hold-out of 66 rows"),
        ("--bootstrap --repeats 3", 3, "bootstrap"),
        ("--leave-one-out --group island", 3, "leave-one-group-out"),
        ("--time year --folds 2", 2, "forward"),
    ],
)
def test_methods(run, flags, n_splits, method):
    finished = run(f"{QUICK} {flags} --json")
    assert len(accuracies(finished)) == n_splits
    assert method in finished.json["method"]


def test_a_file_sorted_by_class_is_shuffled(run, save):
    save("sorted.csv", "x,y", [(row + 0.5 + 99 * (row // 3), f"k{row // 3}") for row in range(30)])
    assert (
        run("evaluate sorted.csv --prune none --json").json["results"]["tree"]["accuracy"]["mean"]
        == 1
    )
    assert "shuffled with seed 7" in run("evaluate sorted.csv --prune none --seed 7").out


def test_predictions_report_each_row(run, load):
    finished = run(f"{QUICK} --predictions p.csv --json")
    lines = load("p.csv")
    assert list(lines[0]) == ["row", "actual", "predicted", "correct", "split"]
    assert [int(line["row"]) for line in lines] == list(range(1, 345))
    assert [line["actual"] for line in lines] == [row["species"] for row in load("penguins.csv")]
    assert all(line["correct"] == str(line["actual"] == line["predicted"]) for line in lines)
    first = [line["correct"] == "True" for line in lines if line["split"] == "1"]
    assert np.mean(first) == pytest.approx(accuracies(finished)[0])


def test_groups_stay_whole_and_are_no_feature(run, load):
    finished = run(f"{QUICK} --group ISLAND --folds 3 --predictions p.csv --json")
    pairs = zip(load("penguins.csv"), load("p.csv"), strict=True)
    assert len({(row["island"], line["split"]) for row, line in pairs}) == 3
    assert "island" not in [feature["name"] for feature in finished.json["features"]]


def test_long_ids_are_groups_of_their_own(run, save):
    save("t.csv", "user,x,y", [(10**18 + n % 20, n / 7, "ab"[n % 2]) for n in range(100)])
    assert "20 groups" in run("evaluate t.csv --group user --folds 2 --json").json["method"]


def test_entities_and_dates_need_no_flag(run, save):
    rng = np.random.default_rng(0)
    patients = [(f"P{n}", rng.normal(), "ab"[rng.integers(2)]) for n in range(40)] * 8
    save("t.csv", "patient_id,x,y", [(p, x + rng.normal() / 99, y) for p, x, y in patients])
    assert "each 'patient_id' kept together" in run("evaluate t.csv --prune none --folds 3").out
    assert "together" not in run("evaluate t.csv --prune none --folds 3 --independent").out
    assert "excludes" in run("evaluate t.csv --independent --group patient_id", status=2).err
    save("t.csv", "day,y", [(np.datetime64("2024-01-01") + n, "ab"[n % 2]) for n in range(60)])
    assert "A stricter test, on later rows" in run("evaluate t.csv --prune none --folds 3").out
    assert "2024-02-29" in run("evaluate t.csv --time day --keep day --folds 2").out


def test_json_fits_no_tree_that_it_does_not_show(run, monkeypatch):
    fits, fit_rows = [], ft.DecisionTreeClassifier.fit_rows
    monkeypatch.setattr(
        ft.DecisionTreeClassifier, "fit_rows", lambda *given: fits.append(1) or fit_rows(*given)
    )
    run(f"{QUICK} --folds 3 --json")
    assert len(fits) == 3
    run(f"{QUICK} --folds 3 --report r.html")
    assert len(fits) == 3 + 4


def test_poisson_takes_small_counts_as_numbers(run, save):
    save("t.csv", "x,claims", [(n % 2, n % 2 * 3 + n % 3) for n in range(60)])
    printed = run("evaluate t.csv --criterion poisson --metric poisson_deviance --json").json
    assert (printed["task"], printed["details"]["tree"]["beats_baseline"]) == ("regression", True)


def test_time_orders_the_rows(run, save, load):
    days = np.random.default_rng(0).permutation(30)
    save("t.csv", "day,x,y", [(f"2024-01-{d + 1:02}", d % 4, "ab"[d % 2]) for d in days])
    run("evaluate t.csv --time day --folds 2 --predictions p.csv")
    tested = {days[int(line["row"]) - 1]: line["split"] for line in load("p.csv")}
    assert tested == {day: str(day // 10) for day in range(10, 30)}


def test_weights_reach_the_score(run, save):
    save("w.csv", "x,w,y", [(1, 9, "a"), (1, 1, "b")] * 4)
    finished = run("evaluate w.csv --weight w --folds 2 --json")
    assert accuracies(finished, "zero_rule") == pytest.approx([0.9, 0.9])


def test_metrics_and_the_positive_class(run):
    flags = "--target sex --prune none --metric f1,recall --metric roc_auc --positive female"
    printed = run(f"evaluate penguins.csv {flags} --json").json
    assert list(printed["results"]["tree"]) == ["f1", "recall", "roc_auc"]
    assert printed["positive"] == "female"


def test_a_warning_is_printed_once_and_apart_from_the_result(run, save):
    save("rare.csv", "x,y", [(row / 7, "ab"[row % 2]) for row in range(40)] + [(0.01, "c")])
    finished = run("evaluate rare.csv --prune none")
    assert (finished.out.count("never finds"), finished.err.count("never finds")) == (0, 1)


def test_a_long_set_of_levels_is_cut_to_fit_the_screen(run, save):
    save("t.csv", "town,y", [(f"town {n}", "ab"[n % 2]) for n in range(200)] * 3)
    out = run("evaluate t.csv --prune none").out
    assert "town in {town 0, town 10, town 100, town 102, town 104, and 95 more} -> a (" in out
    assert "Target 'y' (the last column)" in out


def test_the_report(run):
    run(f"{QUICK} --report r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("penguins.csv", "Read 344 rows", "better than Zero Rule"))


def test_text_from_a_file_cannot_steer_the_terminal(run, save):
    save(
        "t.csv",
        "[bold]x\x1b[2J,y",
        [(row % 2, "\x1b[31ma" if row % 2 else "b") for row in range(40)],
    )
    finished = run("evaluate t.csv")
    assert "\x1b" not in finished.out + finished.err
    assert "[bold]x" in finished.out


def test_a_cluster_gives_the_same_scores(run):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        remote = run(f"{QUICK} --json --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert accuracies(remote) == accuracies(run(f"{QUICK} --json"))


def test_hazelnuts_score_the_same_either_way_up(run, data_dir):
    folder = data_dir / "classic"
    by_column = run(f"evaluate '{folder}/hazelnuts.txt' --transpose --drop 1 --json")
    assert accuracies(by_column) == accuracies(
        run(f"evaluate '{folder}/hazelnuts_rows.csv' --json")
    )


def test_json_of_many_classes_is_not_indented(run, save):
    save("many.csv", "x,y", [(i % 7, f"c{i // 3}") for i in range(3003)])
    finished = run("evaluate many.csv --folds 2 --prune none --max-depth 1 --json")
    assert (finished.out.count("\n"), finished.json["rows"]) == (1, 3003)


def test_a_large_tree_is_shown_as_its_subtree_which_fit_saves(run):
    flags = "penguins.csv --target body_mass_g --subtree 5"
    screen = run(f"evaluate {flags} --folds 2").out
    cut = run(f"evaluate {flags} --folds 2 --json").json["details"]["tree"]["subtree"]
    assert "cut to 5 leaves" in run(f"fit {flags} -o cut.json").err
    rules = ft.export.text(ft.load_model("cut.json"))
    assert f"leaves. Its best subtree of 5 leaves:\n{rules}\n" in screen
    assert f"the subtree's rmse is {cut['score']:.4g} (95% interval" in screen
    assert "excludes --forest" in run(f"fit {flags} --forest -o cut.json", 2).err


def test_a_small_tree_is_shown_whole(run):
    screen = run(f"{PENGUINS} --prune none --max-depth 3 --folds 2").out
    assert "The tree fitted on all rows:\n" in screen
    assert screen.count(" -> ") == 7
    assert "subtree" not in screen
