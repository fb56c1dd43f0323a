"""One positive class: how it is chosen, that the model keeps it, and all that speaks of it."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import fasttree as ft
from tests.export import runtimes

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
KINDS = [ft.DecisionTreeClassifier, ft.RandomForestClassifier, ft.ZeroRuleClassifier]
RUNTIMES = [runtimes.in_duckdb, runtimes.in_python, runtimes.in_onnx]


def risks(rare="bad", common="good", n_rows=2000, seed=0):
    """The rare class grows likelier with `x`, but is nowhere the likelier one."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 5, n_rows)
    y = np.where(rng.random(n_rows) < np.array([0.01, 0.02, 0.04, 0.3, 0.4])[x], rare, common)
    return pa.table({"x": x * 1.0}), y


GRID = pa.table({"x": np.arange(5.0)})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("y", "weights", "positive"),
    [
        (["bad", "good", "good"], None, "bad"),
        (["ok", "ok", "spam"], None, "spam"),
        (["bad", "good", "good"], [9, 1, 1], "good"),
        (["bad", "good", "good"], [0.1 + 0.2, 0.15, 0.15], "bad"),
        ([0, 1, 1], None, 1),
        ([False, True, True], None, True),
        (["No", "YES", "YES"], None, "YES"),
        ([1, 2, 2], None, 1),
        (["a", "b", "c"], None, None),
        (["a", "a", "a"], None, None),
    ],
)
def test_the_default_is_the_yes_or_the_rarer_class(kind, y, weights, positive):
    assert kind().fit([[0], [1], [2]], y, weights).positive_ == positive


@pytest.mark.parametrize(
    ("positive", "y", "cause"),
    [("c", "aab", "not one of"), ("a", "abc", "exactly two"), (["a"], "aab", "None or a class")],
)
def test_an_impossible_class_is_refused(positive, y, cause):
    with pytest.raises(ValueError, match=cause):
        ft.DecisionTreeClassifier(positive=positive).fit([[0], [1], [2]], list(y))


@pytest.mark.parametrize(("given", "index"), [(None, 0), ("bad", 0), ("good", 1)])
def test_a_saved_model_exports_the_probability_of_its_own_class(given, index, tmp_path):
    model = ft.DecisionTreeClassifier(positive=given).fit(*risks())
    ft.save_model(model, tmp_path / "m.json")
    for again in ft.load_model(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert again.positive_ == ["bad", "good"][index]
        for run in RUNTIMES:
            expected = model.predict_proba(GRID)[:, index]
            assert run(again, GRID, output="probability") == pytest.approx(expected)


def test_every_fit_in_the_harness_has_the_harness_s_class():
    X, y = risks()
    for model in ft.DecisionTreeClassifier(), ft.RandomForestClassifier(2):
        assert ft.evaluate(model, X, y).positive == "bad"
        assert ft.harness.fit_all_rows(model, X, y, positive="good").positive_ == "good"


def test_the_trees_of_a_forest_agree_where_their_samples_do_not():
    forest = ft.RandomForestClassifier(20).fit(np.arange(21)[:, None], ["a"] * 10 + ["b"] * 11)
    assert {tree.positive_ for tree in forest} == {forest.positive_} == {"a"}


@pytest.mark.parametrize(
    ("positive", "direction", "words"),
    [
        ("bad", 1, "probability of bad never falls as x rises"),
        ("good", -1, "probability of good never rises as x rises"),
        (None, -1, "probability of bad never falls as x rises"),  # of the second class
    ],
)
def test_a_monotonic_limit_is_about_the_given_class(positive, direction, words):
    model = ft.DecisionTreeClassifier(positive=positive, monotonic_cst=[direction]).fit(*risks())
    risk = model.predict_proba(GRID)[:, 0]
    assert (np.diff(risk) >= 0).all()
    assert risk[-1] > 0.3
    assert words in ft.export.text(model)


def test_a_forest_keeps_the_class_of_its_limit(tmp_path):
    forest = ft.RandomForestClassifier(3, positive="bad", monotonic_cst=[1]).fit(*risks())
    ft.save_model(forest, tmp_path / "m.json")
    risk = runtimes.in_python(ft.load_model(tmp_path / "m.json"), GRID, output="probability")
    assert risk == sorted(risk)
    assert risk[0] < 0.1 < 0.3 < risk[-1]


@pytest.mark.parametrize("positive", ["a", "z"])
@pytest.mark.parametrize(
    ("model", "runs"),
    [
        (ft.DecisionTreeClassifier(), RUNTIMES),
        (ft.RandomForestClassifier(3, bootstrap=False), RUNTIMES[1:]),
    ],
)
def test_a_probability_at_the_threshold_is_not_positive(positive, model, runs):
    X, y = pa.table({"x": [0.0] * 5 + [1.0] * 5}), [positive] + ["m"] * 7 + [positive] * 2
    model.set_params(costs={(positive, "m"): 4}).fit(X, y)
    expected = ["m"] * 5 + [positive] * 5
    assert model.predict(X).tolist() == expected
    assert all(run(model, X) == expected for run in runs)


@pytest.mark.parametrize("metric", ["f1", "mcc", "kappa", "balanced_accuracy"])
@pytest.mark.parametrize(
    ("rare", "more"),
    [("bad", {}), ("spam", {"shrinkage": 0}), ("bad", {"class_weight": {"bad": 30}})],
)
def test_tuning_finds_the_threshold_that_the_metric_needs(metric, rare, more):
    model = ft.DecisionTreeClassifier(prune="auto", prune_metric=metric, **more).fit(*risks(rare))
    flagged = model.predict(GRID) == rare
    assert flagged.tolist() == [False, False, False, True, True]
    probabilities = model.predict_proba(GRID)[:, model.classes_.tolist().index(rare)]
    assert (flagged == (probabilities > model.settings_.threshold)).all()


def test_a_tuned_threshold_is_saved_exported_and_shown(tmp_path):
    X, y = risks()
    model = ft.DecisionTreeClassifier(prune="auto", prune_metric="f1").fit(X, y)
    ft.save_model(model, tmp_path / "m.json")
    again = ft.load_model(tmp_path / "m.json")
    assert all(run(again, GRID) == ["good"] * 3 + ["bad"] * 2 for run in RUNTIMES)
    words = f"bad is predicted where its probability is above {model.settings_.threshold}"
    assert all(words in view(again) for view in (ft.export.text, ft.export.rules, ft.export.dot))
    flagged, curve = model.predict(X) == "bad", model.pruning_curve_
    f1 = 2 * (flagged & (y == "bad")).sum() / (flagged.sum() + (y == "bad").sum())
    assert curve.errors[curve.chosen] == pytest.approx(1 - f1, abs=0.01)


@pytest.mark.parametrize("metric", ["recall", "precision"])
@pytest.mark.parametrize(("costs", "aim"), [(None, "f1"), ({("bad", "good"): 5}, "cost")])
def test_what_a_constant_can_win_is_not_tuned_for(metric, costs, aim):
    model = ft.DecisionTreeClassifier(prune="auto", costs=costs)
    model = ft.harness.fit_all_rows(model, *risks(), metrics=metric)
    assert (model.settings_.asked_metric, model.settings_.prune_metric) == (metric, aim)
    assert model.predict(GRID).tolist() == ["good"] * 3 + ["bad"] * 2


@pytest.mark.parametrize("more", [{"prune": "cv"}, {"costs": {("bad", "good"): 2}}])
def test_only_auto_without_costs_moves_the_threshold(more):
    model = ft.DecisionTreeClassifier(**{"prune": "auto", "prune_metric": "f1"} | more)
    assert model.fit(*risks()).settings_.threshold is None


def test_the_positive_class_of_an_evaluation_reaches_the_monotonic_limit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    y = np.where(X[:, 0] + rng.normal(size=600) > 1, "bad", "good")
    tree = ft.DecisionTreeClassifier(max_depth=2, monotonic_cst=[1])
    assert ft.evaluate(tree, X, y, positive="bad", metrics="roc_auc").score() > 0.75
    assert tree.positive is None
