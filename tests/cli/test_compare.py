import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

COMPARE = "compare penguins.csv --target species --folds 3 --prune none"
OWN = """
def first_label(X_train, y_train, X_test):
    return [y_train[0]] * len(X_test)

def broken(X_train, y_train, X_test):
    raise KeyError("no luck")
"""


@pytest.fixture
def own_module(run, monkeypatch):
    Path("own_algorithms.py").write_text(OWN)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield "own_algorithms"
    sys.modules.pop("own_algorithms", None)


def test_tree_settings_change_only_what_they_name(run):
    results = run(f"{COMPARE} --criterion gini --tree max_depth=1 --json").json["results"]
    assert list(results) == ["tree", "tree(max_depth=1)", "zero_rule"]
    alone = run(f"{COMPARE} --criterion gini --max-depth 1 --json").json["results"]
    assert results["tree(max_depth=1)"] == alone["tree"] != results["tree"]


def test_estimators_of_other_libraries_are_seeded(run):
    pytest.importorskip("sklearn")
    flags = (
        "--drop island,sex --algorithm 'sklearn.ensemble:RandomForestClassifier(n_estimators=3)'"
    )
    first, second = (run(f"{COMPARE} {flags} --json").json["results"] for _ in range(2))
    assert first == second
    assert first["RandomForestClassifier(n_estimators=3)"]["accuracy"]["mean"] > 0.9


def test_a_function_in_the_current_folder(run, own_module, load):
    finished = run(
        f"{COMPARE} --algorithm {own_module}:first_label --predictions p.csv --report r.html"
    )
    assert "tree is better than first_label" in finished.out
    mine = [line["predicted"] for line in load("p.csv") if line["algorithm"] == "first_label"]
    assert mine == ["Adelie"] * 344
    assert "first_label" in Path("r.html").read_text(encoding="utf-8")


def test_a_clusters_workers_need_no_copy_of_the_module(run, own_module, tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with contextlib.chdir(tmp_path_factory.mktemp("elsewhere")):
        cluster = distributed.LocalCluster(n_workers=1, **local)
    with cluster:
        flags = f"--algorithm {own_module}:first_label --scheduler {cluster.scheduler_address}"
        results = run(f"{COMPARE} {flags} --json").json["results"]
    assert results["first_label"] == results["zero_rule"]


def test_a_failure_names_the_algorithm(run, own_module):
    last = run(f"{COMPARE} --algorithm {own_module}:broken", status=1).err.splitlines()[-1]
    assert all(text in last for text in ("Error:", "broken", "split", "no luck"))


def test_any_algorithm_is_tested_on_a_test_table(run, own_module):
    pytest.importorskip("sklearn")
    flags = f"--algorithm {own_module}:first_label --algorithm sklearn.tree:DecisionTreeClassifier"
    printed = run(f"compare penguins.csv --target species --test penguins.csv {flags} --json").json
    assert printed["results"]["first_label"]["accuracy"]["score"] == 152 / 344
    assert printed["results"]["DecisionTreeClassifier"]["accuracy"]["score"] == 1
    assert any("100% of the test rows have an exact duplicate" in note for note in printed["notes"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_another_librarys_warning_is_printed_once(run, jobs):
    pytest.importorskip("sklearn")
    flags = f"--algorithm sklearn.linear_model:LogisticRegression(max_iter=1) --jobs {jobs}"
    command = [sys.executable, "-m", "fasttree", *f"{COMPARE} {flags}".split()]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert errors.count("failed to converge") == 1
    assert errors.startswith("Warning: lbfgs")
