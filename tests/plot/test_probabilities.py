"""The ROC, precision-recall and calibration pictures hold scikit-learn's numbers."""

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import fasttree as ft
from tests.plot.test_pictures import CLASSES, LABELS, NUMBERS, X, assert_tidy

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::fasttree.EvaluationWarning")

PICTURES = [ft.plot.roc, ft.plot.precision_recall, ft.plot.calibration]
TREE, TWO = ft.DecisionTreeClassifier(max_depth=3), np.where(NUMBERS > 1, "yes", "no")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("positive", [None, "no"])
def test_the_curves_are_those_of_the_weighted_held_out_rows(positive):
    weights = np.random.default_rng(0).integers(1, 4, len(TWO))
    result = ft.evaluate(TREE, X, TWO, sample_weight=weights)
    actual = result.predictions["actual"] == (positive or "yes")
    scores = result.probabilities[:, 0 if positive else 1]
    weighted = {"sample_weight": weights[result.predictions["row"]]}

    ax = ft.plot.roc(result, positive=positive)
    expected = metrics.roc_curve(actual, scores, drop_intermediate=False, **weighted)[:2]
    np.testing.assert_allclose(ax.lines[0].get_data(), expected)
    assert legend(ax)[0].endswith(f"{metrics.roc_auc_score(actual, scores, **weighted):.3f}")

    ax = ft.plot.precision_recall(result, positive=positive)
    precision, recall, _ = metrics.precision_recall_curve(actual, scores, **weighted)
    np.testing.assert_allclose(ax.lines[0].get_xydata()[:0:-1].T, [recall[:-1], precision[:-1]])
    area = metrics.average_precision_score(actual, scores, **weighted)
    assert legend(ax)[0].endswith(f"{area:.3f}")

    one_bin = ft.plot.calibration(result, positive=positive, n_bins=1).lines[0].get_xydata()
    means = [np.average(each, weights=weighted["sample_weight"]) for each in (scores, actual)]
    np.testing.assert_allclose(one_bin, [means])


def test_calibration_keeps_the_rows_of_one_probability_together():
    x = np.repeat([[0], [1]], 10, axis=0)
    model = ft.DecisionTreeClassifier().fit(x, [1] * 2 + [0] * 8 + [1] * 9 + [0])
    result = ft.score(model, x, [1] * 5 + [0] * 5 + [1] * 7 + [0] * 3)
    points = ft.plot.calibration(result).lines[0].get_xydata()
    np.testing.assert_allclose(points, [[0.9, 0.7], [0.2, 0.5]])


@pytest.mark.parametrize("picture", PICTURES)
def test_a_curve_for_each_class_or_each_algorithm(picture):
    comparison = ft.compare({"_a": TREE, LABELS[3]: TREE}, X, CLASSES, resampling=ft.KFold(3))
    for result, n_curves in (comparison["_a"], len(LABELS)), (comparison, 2):
        ax = picture(result)
        assert_tidy(ax)
        assert (
            len([text for text in legend(ax) if not text.startswith(("Guess", "Perf"))]) == n_curves
        )


def test_a_curve_of_many_rows_is_thinned_and_keeps_its_area():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 1))
    y = x[:, 0] + rng.normal(size=20_000) > 1
    result = ft.score(LogisticRegression().fit(x, y), x, y, metrics="roc_auc")
    points = ft.plot.roc(result).lines[0].get_data()
    assert len(points[0]) <= 2_000
    assert metrics.auc(*points) == pytest.approx(result.mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: ft.plot.roc(ft.evaluate(ft.ZeroRuleRegressor(), X, NUMBERS)), "regression"),
        (lambda: ft.plot.roc(ft.evaluate(TREE, X, TWO, probabilities=False)), "no probabilities"),
        (lambda: ft.plot.roc(ft.evaluate(TREE, X, TWO), positive="maybe"), "'maybe'"),
        (lambda: ft.plot.calibration(ft.evaluate(TREE, X, TWO), n_bins=0), "n_bins"),
        (lambda: ft.plot.precision_recall(TREE), "not DecisionTreeClassifier"),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_no_figure(draw, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        draw()
    assert not pyplot.get_fignums()
