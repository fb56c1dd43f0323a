"""Ordinal columns read as comparisons, and the exports that run give `predict`'s answers."""

import datetime as dt
import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fasttree as ft
from tests.export.runtimes import in_duckdb, in_onnx, in_postgres, in_python, in_sqlite
from tests.export.tables import AWKWARD

ORDER = ["I1", "SI2", "SI1", "VS2", "VS1", "IF"]


def ranked(ranks, order=ORDER):
    return pd.DataFrame({"clarity": pd.Categorical.from_codes(ranks, order, True)})


@pytest.fixture
def model():
    return ft.DecisionTreeClassifier().fit(ranked([0, 2, 2, 4, 4, 4]), list("abbccc"))


def test_conditions_name_the_last_level_on_the_left(model):
    order = "The order of clarity is I1, SI2, SI1, VS2, VS1, IF."
    assert ft.export.rules(model).splitlines() == [
        "if clarity <= SI2 then a (1 row, 100%)",
        "if SI2 < clarity <= VS2 then b (2 rows, 100%)",
        "if clarity > VS2 or missing then c (3 rows, 100%)",
        order,
    ]
    lines = ft.export.text(model).splitlines()
    assert lines[:2] == ["clarity <= VS2", "|   clarity <= SI2 -> a (1 row, 100%)"]
    assert (lines[4], lines[-1]) == (order, "New levels count as missing.")
    assert ft.export.nested_dict(model) == {"clarity <= VS2": [{"clarity <= SI2": ["a", "b"]}, "c"]}
    reasons = [why.conditions for why in ft.explain(model, {"clarity": ["VS2", "new"]})]
    assert reasons == [["SI2 < clarity <= VS2"], ["clarity is missing or new"]]


def test_rare_wordings():
    model = ft.DecisionTreeClassifier().fit(ranked([0, 1, -1, -1], ["<5", "5+"]), list("abcc"))
    assert ft.export.nested_dict(model) == {
        "clarity is not missing": [{"clarity <= '<5'": ["a", "b"]}, "c"]
    }
    long = ft.DecisionTreeClassifier().fit(ranked([0, 99], range(100)), list("ab"))
    assert " 13, 14, ..., 85, 86, " in ft.export.rules(long)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_the_conditions(model):
    source = ft.export.dot(model).encode()
    drawn = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True)
    assert b"clarity &lt;= VS2" in drawn.stdout


def test_pictures_and_the_report_name_the_levels(model, tmp_path):
    assert any("<= VS2" in text.get_text() for text in ft.plot.tree(model).texts)
    X, y = ranked([0, 2, 4] * 10).assign(size=1.0), list("aab" * 7 + "bab" * 2 + "aaa")
    ax = ft.plot.scatter(X, y, regions=True)
    assert [label.get_text() for label in ax.get_xticklabels()] == ORDER
    edges = {x for path in ax.collections[-1].get_paths() for x in path.vertices[:, 0]}
    assert edges > {-0.5, 5.5}
    assert {edge % 1 for edge in edges} == {0.5}
    result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, refit=True, independent=True)
    ft.report.write_report(tmp_path / "report.html", result, X=X)
    page = (tmp_path / "report.html").read_text()
    assert "clarity &lt;= VS2" in page
    assert ">I1</td>" in page


ORDERS = {
    "text": (AWKWARD, "new"),
    "numbers": ([5, 3, 9, 1, 0, 7, -2, 8], 4),
    "text of numbers": (["5", "3", "10", "1", "0", "7", "more", "8"], "4"),
    "dates": (
        [dt.date(2024, month, 1) for month in (9, 10, 11, 12, 1, 2, 3, 4)],
        dt.date(2020, 1, 1),
    ),
}


@pytest.mark.parametrize("levels", ORDERS)
@pytest.mark.parametrize("trained", [[0, 2, 3, 6], [-1, 1, 2, 5, 7]], ids=["complete", "gaps"])
def test_exports_agree_on_seen_unseen_new_and_missing_levels(postgres, levels, trained):
    (order, new), rng = ORDERS[levels], np.random.default_rng(0)
    X = ranked(rng.choice(trained, 80), order).assign(size=rng.integers(0, 6, 80) / 2)
    y, cells = rng.normal(size=80), [*order, new, None]
    probes = pa.table({"clarity": cells * 6, "size": np.arange(6).repeat(len(cells)) / 2})
    in_databases = in_duckdb, in_sqlite, partial(in_postgres, postgres)
    for model, runs in [
        (ft.DecisionTreeRegressor(), in_databases),
        (ft.DecisionTreeRegressor(splitter="random", random_state=0), in_databases),
        (ft.RandomForestRegressor(n_estimators=3), ()),
    ]:
        expected = model.fit(X, y).apply(probes).tolist()
        for run in *runs, in_python, in_onnx:
            assert run(model, probes, output="leaf") == expected, run


def test_exports_take_the_cells_of_a_file(postgres, tmp_path):
    cells = ["NA", " Po", "TA ", "1.0", ""]
    lines = [f"{cell},{label}" for cell, label in zip(cells, "abcde", strict=True)] * 3
    (path := tmp_path / "table.csv").write_text("\n".join(["x,y", *lines]))
    table = ft.read_table(path, ordered={"x": ["NA", "Po", "TA", "1"]})
    model = ft.DecisionTreeClassifier().fit(table.X, table.y)
    assert model.predict({"x": cells}).tolist() == list("abcde")
    for run in in_duckdb, in_sqlite, partial(in_postgres, postgres), in_python, in_onnx:
        assert run(model, pa.table({"x": cells})) == list("abcde"), run
