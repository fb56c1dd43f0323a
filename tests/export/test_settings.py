"""Class weights, costs, shrinkage and rare levels reach every view."""

import numpy as np
import pytest

import fasttree as ft
from tests.export.tables import one_column

X, Y = [0] * 10 + [1] * 10, ["bad"] * 4 + ["good"] * 16


def views(model):
    return [ft.export.text(model), ft.export.rules(model), model._repr_html_()]


@pytest.mark.parametrize(
    ("weights", "named"), [({"bad": 5}, "bad=5, good=1"), ("balanced", "bad=2.5, good=0.625")]
)
def test_class_weights_are_named_and_leaves_show_true_shares(tmp_path, weights, named):
    ft.save_model(one_column(X, Y, class_weight=weights), tmp_path / "model.json")
    model = ft.load_model(tmp_path / "model.json")
    for view in views(model):
        assert "bad (10 rows, 40%)" in view
        assert named in view
    assert "10 rows, 40%" in ft.export.dot(model)
    assert ft.explain(model, {"x": [0]})[0].counts == {"bad": 4, "good": 6}


def test_costs_decide_the_label_and_are_named():
    model = one_column(X, Y, costs={("bad", "good"): 5})
    for view in views(model):
        assert "bad (10 rows, 40%)" in view
        assert "5 for predicting good when it is bad" in view
    assert ft.export.nested_dict(model) == {"x <= 0.5": ["bad", "good"]}


def test_a_shrunk_probability_stands_beside_the_share():
    model = one_column(X, Y, shrinkage=20.0)
    for view in views(model):
        assert "good (10 rows, 100%) p = 0.90" in view
        assert "shrinkage 20" in view
    assert ft.explain(model, {"x": [1]})[0].probability == model.predict_proba({"x": [1]})[0, 1]


def test_a_shrunk_mean_is_what_is_shown():
    model = ft.DecisionTreeRegressor(shrinkage=20.0).fit({"x": X}, np.multiply(X, 8.0))
    assert "x > 0.5 -> 6 (10 rows" in ft.export.text(model)
    assert list(*ft.export.nested_dict(model).values()) == [2, 6]


def test_a_rare_level_goes_with_the_missing_values():
    x, y = ["oak"] * 12 + ["elm"] * 9 + ["yew"], list("a" * 12 + "b" * 9 + "a")
    model = one_column(x, y, min_level_rows=5)
    assert "fewer than 5 training rows" in ft.export.text(model)
    assert "x in {oak, yew} or missing then a" in ft.export.rules(model)
    assert "yew" not in ft.export.sql(model)
