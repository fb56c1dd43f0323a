"""An oblique forest exports to Python, and the other views say that it cannot."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from tests.export.runtimes import in_python
from tests.export.test_sums import random_model
from tests.models.test_oblique_forests import KINDS, each_kind, problem


@each_kind
@settings(max_examples=12)
@given(seed=st.integers(0, 2**16), size=st.sampled_from([2, 30, 1000]))
def test_the_python_export_equals_predict_on_random_tables(kind, seed, size):
    arguments = {"n_estimators": 3, "min_samples_split": size, "random_state": seed}
    model, table = random_model(seed, kind, arguments)
    assert in_python(model, table) == model.predict(table).tolist()
    assert in_python(model, table, output="leaf") == model.apply(table).tolist()
    if kind.task == "classification":
        expected = model.predict_proba(table)[:, -1].tolist()
        assert in_python(model, table, output="probability") == expected


@each_kind
@pytest.mark.parametrize("view", ["onnx", "sql", "text", "rules", "dot"])
def test_other_exports_refuse_it_by_name(kind, view):
    with pytest.raises(ValueError, match=r"an oblique forest(?!.* or ONNX)"):
        getattr(ft.export, view)(kind(2).fit(*problem(kind, 50)))


def test_the_report_names_it_and_the_size_that_it_chose(tmp_path):
    result = ft.evaluate(KINDS[1](4), *problem(KINDS[1]), resampling=ft.KFold(2), refit=True)
    ft.report.write_report(tmp_path / "report.html", result, model=result.model)
    page = (tmp_path / "report.html").read_text()
    assert "An ObliqueForestRegressor of 4 trees" in page
    words = re.sub(r"(<[^>]*>|\s)+", " ", page)
    assert f"min_samples_split {result.model.min_samples_split_} self-tuning" in words


def test_a_tree_of_classes_is_shown_and_one_with_slopes_is_refused():
    X, y = problem(KINDS[0])
    tree = KINDS[0](1, max_depth=3).fit(X, y)[0]
    assert " * " in ft.export.text(tree)
    assert [why.prediction for why in ft.explain(tree, X)] == tree.predict(X).tolist()
    tree = KINDS[1](1).fit(*problem(KINDS[1]))[0]
    views = [getattr(ft.export, view) for view in ("python", "onnx", "sql", "text", "rules", "dot")]
    for view in *views, lambda tree: ft.explain(tree, X):
        with pytest.raises(ValueError, match="its splits add slopes"):
            view(tree)
    assert tree._repr_html_() is None
