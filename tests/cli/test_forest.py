"""--forest, --lookahead and --size-curve: what a small tree gives up."""

import re
from pathlib import Path

import pytest

import fasttree as ft

PENGUINS = "penguins.csv --target species"
FOREST = f"{PENGUINS} --folds 3 --max-depth 1 --forest --trees 5"
FIT = f"{PENGUINS} --forest --trees 3 -o m.json"


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_the_forest_is_a_row_that_the_trees_limits_leave_alone(run, load, command):
    results = run(f"{command} {FOREST} --json --predictions p.csv").json["results"]
    assert list(results) == ["tree", "forest", "zero_rule"]
    assert results["tree"]["accuracy"]["mean"] < 0.8 < 0.9 < results["forest"]["accuracy"]["mean"]
    assert sum(line["algorithm"] == "forest" for line in load("p.csv")) == 344
    assert re.search(r"\n +forest +9\d\.\d\d%", run(f"{command} {FOREST}").out)


def test_fit_saves_a_forest_that_can_be_scored(run):
    finished = run(f"fit {PENGUINS} --forest --trees 3 --max-depth 2 --seed 5 -o m.json")
    assert "Saved a forest of 3 trees" in finished.err
    table = ft.read_table("penguins.csv", target="species")
    expected = ft.RandomForestClassifier(3, max_depth=2, random_state=5).fit(table.X, table.y)
    results = run("score m.json penguins.csv --json").json["results"]
    assert results["forest"]["accuracy"]["mean"] == expected.score(table.X, table.y)


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_the_screen_says_which_forest_is_tested(run, command):
    assert "The forest has 5 trees with no limit" in run(f"{command} {FOREST}").out
    limited = run(f"{command} {FOREST} --forest-with max-leaf-nodes=2,max-features=none").out
    assert "The forest has 5 trees with max-leaf-nodes=2,max-features=none." in limited
    assert re.search(r"\n +forest +[78]\d\.\d\d%", limited)


def test_fit_says_which_forest_it_saves(run):
    own = "max-depth=2,max-features=0.5"
    errors = run(f"fit {PENGUINS} --forest-with {own} --trees 3 --max-depth 1 -o m.json").err
    assert f"The forest has 3 trees with {own}." in errors
    expected = ft.RandomForestClassifier(3, max_depth=2, max_features=0.5)
    assert ft.load_model("m.json").get_params() == expected.get_params()
    assert "compare --forest-with max-depth=1." in run(f"fit {FIT} --max-depth 1").err
    errors = run(f"fit {FIT} --max-depth 1 --forest-with max-features=2", 2).err
    assert "--forest-with max-features=2,max-depth=1" in errors
    assert "--forest-with: max_depth must be" in run(f"fit {FIT} --forest-with max-depth=0", 2).err


def test_extra_trees_are_a_kind_of_forest(run):
    screen = run(f"evaluate {FOREST} --forest-with kind=extra").out
    assert "The forest has 5 trees with kind=extra." in screen
    run(f"fit {FIT} --forest-with kind=extra,max-depth=2")
    assert (type(model := ft.load_model("m.json")), model.max_depth) == (ft.ExtraTreesClassifier, 2)
    assert "kind must be one of random, extra" in run(f"fit {FIT} --forest-with kind=dark", 2).err


def test_an_oblique_forest_is_a_kind_of_forest(run):
    screen = run(f"evaluate {FOREST} --forest-with kind=oblique").out
    assert "The forest has 5 trees with kind=oblique." in screen
    assert "kind=oblique" in run(f"compare {FOREST} --forest-with kind=oblique").out
    errors = run(f"fit {FIT} --forest-with kind=oblique,max-depth=2").err
    assert "it splits nodes of" in errors
    assert "Saved an oblique forest of" in errors
    assert type(ft.load_model("m.json")) is ft.ObliqueForestClassifier
    assert "It exports to Python." in run("show m.json").out
    errors = run(f"fit {FIT} --forest-with kind=oblique,max-samples=0.5", 2).err
    assert "kind=oblique has no max-samples; it has n-estimators" in errors


def test_a_forest_is_not_pruned(run):
    errors = run(f"fit {PENGUINS} --forest --prune cv -o m.json", status=2).err
    assert "--prune is for a single tree" in errors


def test_lookahead_finds_what_greedy_growth_misses(run, save):
    rows = [
        (a, b, int(a != b) ^ (n < 3), a != b) for a in (0, 1) for b in (0, 1) for n in range(10)
    ]
    save("t.csv", "a,b,hint,y", rows * 3)
    flags = "--max-depth 2 --prune none --folds 3 --tree lookahead=1 --json"
    results = run(f"compare t.csv {flags}").json["results"]
    assert results["tree"]["accuracy"]["mean"] < 0.8
    assert results["tree(lookahead=1)"]["accuracy"]["mean"] == 1


def test_the_size_curve(run):
    command = (
        f"evaluate {PENGUINS} --drop 2,4,6,7,8 --test-size 0.7 --size-curve --forest --trees 3"
    )
    printed = run(f"{command} --json").json
    curve = printed["size_curve"]
    assert curve["forest"] == printed["results"]["forest"]["accuracy"]["score"]
    assert curve["n_leaves"][0] == 2
    assert curve["greedy"][0] < 0.85 < curve["greedy"][2]
    assert re.search(r"leaves +greedy", run(f"{command} --report r.html").out)
    assert "leaves" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate --forest --folds 2 --json",
        "evaluate --size-curve --test-size 0.8 --drop 2,4,6,8",
        "compare --forest --trees 90 --test penguins.csv",
        "fit --forest -o m.json",
    ],
)
def test_a_forest_too_large_is_refused_with_flags_that_help(run, command, monkeypatch):
    monkeypatch.setattr("fasttree.harness.backends.free_memory", lambda: 20_000)
    command += " penguins.csv --target sex"
    refusal = run(command, 1).err.splitlines()[-1]
    assert refusal.startswith("Error: forest would take about")
    advice = re.findall(r"with (--[^,]+)", refusal)
    assert len(advice) == 2
    for flags in advice:
        run(f"{command} {flags}")
