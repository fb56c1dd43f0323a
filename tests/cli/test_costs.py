"""--cost, --threshold, and the flags that shape probabilities."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree as ft

LOANS = "loans.csv --min-samples-leaf 20"


@pytest.fixture
def loans(save):
    """A third of the loans of grade 1 go bad, and a twentieth of the others."""

    def loans(bad="bad", good="good"):
        rows = [(1, bad)] * 40 + [(1, good)] * 80 + [(0, bad)] * 10 + [(0, good)] * 190
        save("loans.csv", "grade,outcome", rows)

    loans()
    return loans


def saved_costs(run, flags):
    run(f"fit {LOANS} {flags} -o m.json")
    return ft.load_model("m.json").costs


def test_costs_change_the_answer_and_keep_the_probability(run, loans):
    run(f"fit {LOANS} --prune none -o plain.json")
    finished = run(f"fit {LOANS} --prune none --cost bad:good=5 -o costly.json")
    assert "Costs: 5 for predicting good when it is bad" in finished.err
    plain, costly = (ft.load_model(f"{name}.json") for name in ("plain", "costly"))
    assert plain.predict([[0], [1]]).tolist() == ["good", "good"]
    assert costly.predict([[0], [1]]).tolist() == ["good", "bad"]
    assert costly.predict_proba([[1]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_the_verdict_is_in_cost(run, loans):
    printed = run(f"evaluate {LOANS} --cost bad:good=8 --json").json
    assert printed["metric"] == "cost"
    assert printed["results"]["tree"]["cost"]["mean"] == pytest.approx((10 * 8 + 80) / 320)
    assert printed["details"]["tree"]["beats_baseline"] is True


@pytest.mark.parametrize(
    ("flags", "costs"),
    [
        ("--threshold 0.2 --positive good", {("good", "bad"): 4}),
        ("--threshold 0.8", {("bad", "good"): 0.25}),
        ("--cost bad:good=5,good:bad=0.5", {("bad", "good"): 5, ("good", "bad"): 0.5}),
    ],
)
def test_spellings_of_costs(run, loans, flags, costs):
    assert saved_costs(run, flags) == costs


@pytest.mark.parametrize(
    ("bad", "good"), [("<=50K", ">50K"), ("12:30", "a:b=c"), ("a, b", "c"), (1, 0), (-1, 1)]
)
def test_a_cost_names_any_class(run, loans, bad, good):
    loans(bad, good)
    assert saved_costs(run, f"--cost='{bad}:{good}=5'") == {(bad, good): 5}


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--cost Adelie:Emperor=2", 1, "'Emperor' is not one of the classes"),
        ("--cost Adelie:Gentoo=-2", 2, "cannot be negative"),
        ("--cost Adelie=2", 2, "ACTUAL:PREDICTED=X"),
        ("--cost Adelie:Gentoo=nan", 2, "ACTUAL:PREDICTED=X"),
        ("--cost Adelie:Gentoo=2 --cost Adelie:Gentoo=3", 1, "two costs"),
        ("--threshold 0.3", 1, "needs two classes, but there are 3"),
        ("--threshold 1", 2, "between 0 and 1"),
        ("--threshold nan", 2, "between 0 and 1"),
        ("--threshold 0.3 --cost a:b=1", 2, "exclude each other"),
        ("--target body_mass_g --threshold 0.3", 1, "the task is regression"),
        ("--shrinkage -1", 2, "not negative"),
        ("--monotonic year=sideways", 2, "COL=up or COL=down"),
        ("--target sex --monotonic yaer=up", 1, "did you mean 'year'"),
        ("--target sex --monotonic year=up,year=down", 1, "both up and down"),
        ("--monotonic year=up", 1, "two classes, but there are 3"),
        ("--target sex --monotonic island=up", 1, "'island' holds categories"),
        ("--lookahead 1", 2, "--lookahead needs --max-depth or --max-leaf-nodes"),
        ("--cost Adelie:Gentoo=2 --class-weight balanced", 2, "their effects would multiply"),
        ("--forest-with depth=2", 2, "'depth' is not one of the forest's own settings"),
        ("--forest-with max-depth", 2, "NAME=VALUE"),
        ("--forest-with trees=2 --trees 3", 2, "both give the number of trees"),
        ("--trees 5", 2, "--trees needs --forest"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate", "fit -o m.json"])
def test_one_line_names_the_cause(run, command, flags, status, cause):
    errors = run(f"{command} penguins.csv --target species {flags}", status).err
    assert re.fullmatch(f"Error: .*{re.escape(cause)}.*", errors.splitlines()[-1])


def test_fit_tunes_for_the_metric(run, loans):
    finished = run(f"fit {LOANS} --metric roc_auc -o m.json")
    assert re.search(r"Tuned for roc_auc on \d+ inner folds: 2 leaves", finished.err)
    assert ft.load_model("m.json").settings_.prune_metric == "roc_auc"
    run(f"fit {LOANS} --metric f1 --prune cv -o m.json")  # evaluate's flags give the tree it tested
    assert ft.load_model("m.json").settings_.prune_metric == "accuracy"


def test_recall_is_tuned_as_f1_with_a_threshold(run, loans):
    words = "bad is predicted where its probability is above 0."
    finished = run(f"evaluate {LOANS} --metric recall --report r.html")
    for view in finished.out, Path("r.html").read_text(encoding="utf-8"):
        assert words in view
        assert re.search(r"f1 \(.* recall alone\)", view)
    assert words in run(f"fit {LOANS} --metric recall -o m.json").err
    assert ft.load_model("m.json").predict([[0], [1]]).tolist() == ["good", "bad"]


def test_risk_rises_where_it_is_told_to(run, loans):
    words = "probability of bad never falls as grade rises"
    flags = "--monotonic grade=up --prune none"
    assert words in run(f"fit {LOANS} {flags} -o m.json").err
    assert np.diff(ft.load_model("m.json").predict_proba([[0], [1]])[:, 0]) > 0.2
    assert words in run("show m.json").out
    assert words in run(f"evaluate {LOANS} {flags} --report r.html").out
    assert words in Path("r.html").read_text(encoding="utf-8")


def test_the_rarer_class_is_that_of_less_weight(run, save):
    save("t.csv", "x,n,y", [(x % 3, 1, "spam") for x in range(30)] + [(3, 50, "ham")] * 10)
    assert "positive class 'spam'" in run("evaluate t.csv --weight n --folds 2").out


def test_score_and_export_speak_of_the_model_s_class(run, loans):
    run(f"fit {LOANS} --positive good --threshold 0.8 -o m.json")
    assert "positive class 'good'" in run("score m.json loans.csv --threshold 0.8").out
    assert "POSITIVE = 'good'" in run("export m.json --format python --output-kind probability").out
    assert "give --threshold to fit" in run("score m.json loans.csv --threshold 0.5", 2).err


@pytest.mark.parametrize("bad", ["bad", "worse"])
def test_a_probability_at_the_threshold_is_not_positive(run, loans, bad):
    loans(bad)
    run(f"fit {LOANS} --threshold 0.05 --prune none -o m.json")
    assert ft.load_model("m.json").predict([[0], [1]]).tolist() == ["good", bad]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_monotonic_speaks_of_the_positive_class(run, save, positive):
    rng = np.random.default_rng(0)
    x = rng.random(300)
    other = "no" if positive == "yes" else "yes"
    save("t.csv", "x,y", zip(x, np.where(rng.random(300) < x, positive, other), strict=True))
    run(f"fit t.csv --monotonic X=up --positive {positive} --prune none -o m.json")
    model = ft.load_model("m.json")
    shares = model.predict_proba(np.sort(x)[:, None])[:, model.classes_.tolist().index(positive)]
    assert (np.diff(shares) >= 0).all()
    assert shares[-1] - shares[0] > 0.5


def test_class_weights_are_named_and_shares_stay_true(run, loans):
    out = run(f"evaluate {LOANS} --class-weight bad=5,good=1 --prune none").out
    assert "-> bad (120 rows, 33%)" in out
    assert re.search(r"(?i)weight.*bad.*5", out)


@pytest.mark.parametrize(("mistake", "kind"), [("true:false", bool), ("1.0:0.0", float)])
def test_a_class_may_be_typed_in_another_spelling_of_its_value(run, mistake, kind):
    x = np.arange(30) / 2
    pd.DataFrame({"x": x, "y": (x > 10).astype(kind)}).to_parquet("t.parquet")
    run(f"fit t.parquet --cost {mistake}=4 --prune none -o m.json")
    assert ft.load_model("m.json").costs == {(1, 0): 4}


def test_a_threshold_and_an_exported_probability_name_their_class(run, save):
    save("t.csv", "x,y", [(x / 2, "bad" if x > 20 else "good") for x in range(30)])
    fitted = run("fit t.csv --threshold 0.2 --prune none -o m.json")
    assert "'bad', is predicted where its probability is above 0.2" in fitted.err
    exported = run("export m.json --format sql --output-kind probability")
    assert "the probability of 'bad'" in exported.err
    assert "between 0 and 1" in run("fit t.csv --threshold 1e-320 -o m.json", status=2).err
