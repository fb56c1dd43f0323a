"""`interval=` in `evaluate`, `compare` and `score`, and what shows its results."""

import json
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import fasttree as ft
from fasttree.harness import fit_all_rows

TREE, FOREST = ft.DecisionTreeRegressor(prune="auto"), ft.RandomForestRegressor(30)
RNG = np.random.default_rng(0)
X = RNG.random((1500, 2))
Y = 10 * X[:, 0] + 3 * X[:, 0] ** 2 * RNG.normal(size=1500)
TRAIN, TEST = np.arange(1000), np.arange(1000, 1500)


@pytest.mark.parametrize("model", [TREE, FOREST], ids=["tree", "forest"])
def test_the_scores_are_those_of_the_model_s_own_intervals(model):
    weights = np.arange(1500) % 3.0
    result = ft.evaluate(
        model, X, Y, resampling=[(TRAIN, TEST)], sample_weight=weights, interval=0.8
    )
    fitted = type(model)(**model.get_params()).fit(X[TRAIN], Y[TRAIN], weights[TRAIN])
    low, high = fitted.predict_interval(X[TEST], 0.8).T
    assert_allclose([result.predictions["low"], result.predictions["high"]], [low, high])
    scores, y, own = result.prediction_intervals, Y[TEST], weights[TEST]
    assert scores.asked == 0.8
    assert scores.coverage == pytest.approx(np.average((low <= y) & (y <= high), weights=own))
    assert scores.mean_width == pytest.approx(np.average(high - low, weights=own))
    is_within = abs(y - fitted.predict(X[TEST])) <= scores.one_width / 2
    assert np.average(is_within, weights=own) == pytest.approx(scores.coverage, abs=0.01)
    assert np.mean(scores.coverage_by_fifth) == pytest.approx(scores.coverage, abs=0.01)
    constant = np.quantile(Y[TRAIN].repeat(weights[TRAIN].astype(int)), [0.1, 0.9])
    baseline = result.baseline.prediction_intervals
    assert baseline.mean_width == pytest.approx(np.ptp(constant), rel=0.02)


@pytest.fixture(scope="module")
def comparison():
    algorithms = {"tree": TREE, "ridge": Ridge()}
    return ft.compare(algorithms, X, Y, resampling=ft.KFold(3), interval=0.9)


def test_text_and_json_put_them_beside_one_width_and_one_constant_interval(comparison):
    tree, constant = (comparison[name].prediction_intervals for name in ("tree", "zero_rule"))
    assert tree.mean_width < tree.one_width < constant.mean_width
    assert [tree.coverage, constant.coverage] == pytest.approx([0.9, 0.9], abs=0.025)
    assert not comparison.notes
    for text in str(comparison), str(comparison["tree"]), comparison._repr_html_():
        for part in "90% prediction intervals", "one constant interval", f"{tree.mean_width:.4g}":
            assert part in text
    details = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["details"]
    assert details["tree"]["prediction_intervals"]["coverage"] == tree.coverage
    assert details["ridge"]["prediction_intervals"] is None


def test_parts_of_the_rows_have_their_own(comparison):
    parts = comparison["tree"].by(np.where(np.arange(1500) < 2, "few", X[:, 0] > 0.5))
    calm, noisy, few = (parts[name].prediction_intervals for name in ("False", "True", "few"))
    assert noisy.mean_width > 2 * calm.mean_width
    assert np.isnan(few.coverage_by_fifth).sum() == 3
    assert ft.plot.intervals(parts["few"], ax=Figure().add_subplot()).get_ylim()[0] < 0


def test_the_picture_shows_the_widths_the_errors_and_each_fifth_s_coverage(comparison, tmp_path):
    scores = comparison["tree"].prediction_intervals
    ax = ft.plot.intervals(comparison["tree"], ax=Figure().add_subplot())
    high, _, low = ax.patches[0].get_data()
    assert np.mean(high - low) == pytest.approx(scores.mean_width)
    assert_allclose(ax.lines[0].get_ydata(), np.append(low, high), rtol=0.3, atol=0.3)
    assert ax.get_xticklabels()[0].get_text() == f"Lowest: {scores.coverage_by_fifth[0]:.1%}"
    with pytest.raises(ValueError, match=r"evaluate with interval=0\.9"):
        ft.plot.intervals(comparison["ridge"])
    ft.report.write_report(path := tmp_path / "report.html", comparison)
    assert path.read_text("utf-8").count('alt="Prediction intervals of') == 1


def test_a_test_table_and_a_fitted_model_agree_and_warn_of_narrow_intervals():
    test = X[TEST], Y[TEST] + RNG.normal(size=500)
    with pytest.warns(ft.EvaluationWarning, match="tree's 90% intervals are too narrow: they"):
        result = ft.evaluate(TREE, X[TRAIN], Y[TRAIN], test=test, interval=0.9)
    with warnings.catch_warnings(action="ignore"):
        scored = ft.score(result.model, *test, interval=0.9)
    assert scored.prediction_intervals == result.prediction_intervals
    assert scored.baseline.prediction_intervals.coverage == pytest.approx(0.9, abs=0.005)


def test_unasked_they_are_not_tested_but_the_model_of_all_rows_has_them():
    result = ft.evaluate(TREE, X, Y, resampling=ft.KFold(2), refit=True)
    assert result.prediction_intervals is None
    assert "low" not in result.predictions
    expected = ft.DecisionTreeRegressor(prune="auto").fit(X, Y).predict_interval(X)
    assert_array_equal(result.model.predict_interval(X), expected)


def test_copies_of_rows_do_not_narrow_the_intervals_of_a_forest_of_all_rows():
    forest = fit_all_rows(FOREST, X[TRAIN].repeat(5, axis=0), Y[TRAIN].repeat(5))
    assert ft.score(forest, X[TEST], Y[TEST], interval=0.9).prediction_intervals.coverage > 0.86


@pytest.mark.parametrize(
    ("model", "y", "interval", "message"),
    [
        (TREE, Y, 90, "interval must be above 0 and below 1"),
        (ft.DecisionTreeClassifier(), Y > 5, 0.9, "interval needs numbers"),
        (Ridge(), Y, 0.9, "interval needs a regression tree or forest"),
        (ft.DecisionTreeRegressor(), Y, 0.9, "^intervals .* fit it with prune='auto'"),
        (TREE, Y, 0.9999, "split 1 of 10: .* supports only quantiles from"),
    ],
)
def test_what_cannot_be_tested_is_refused(model, y, interval, message):
    with pytest.raises(ValueError, match=message):
        ft.evaluate(model, X, y, interval=interval)
