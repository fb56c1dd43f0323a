"""Weights set the chance of being drawn, and count in the out-of-bag score."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import fasttree as ft
from fasttree.models.bootstrap import BootstrapSamples
from tests.models.test_forests import KINDS, mixed_table, outputs


def rare_class(n_rows, seed=0):
    """5% of the rows are of class 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, (X[:, 0] + X[:, 1] + rng.normal(size=n_rows) * 0.7 > 2.6).astype(int)


def test_rows_are_drawn_in_proportion_to_their_weights():
    prepared, weights = ft.RandomForestClassifier().prepare(*mixed_table()), np.ones(120)
    weights[:10], weights[10:20] = 9.5, 0.3
    samples = BootstrapSamples(prepared, np.arange(100), weights, None, 1)
    counts = np.array([samples.counts(seed, seed) for seed in range(4000)])
    assert (counts.sum(axis=1) == 100).all()
    assert not counts[:, 100:].any()
    assert_allclose(counts[:, :100].mean(axis=0), weights[:100] / 1.78, rtol=0.05, atol=0.03)
    assert (counts[:10, :10] == 0).any(axis=0).all()


@pytest.mark.parametrize("weights", [[1e300, 1e-300, 1e-300], [1e300, 1, 1], [1e-320, 2e-320, 0]])
@pytest.mark.filterwarnings("ignore:sample_weight is extremely uneven")
def test_extreme_weights_still_give_each_tree_a_sample(weights):
    forest = ft.RandomForestRegressor(30, max_samples=50).fit([[0], [1], [2]], [0, 1, 2], weights)
    assert {len(rows) for rows in forest.estimators_samples_} == {50}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_samples", [None, 0.5])
def test_only_the_ratios_of_the_weights_matter(kind, max_samples):
    X, y = mixed_table()

    def predicted(weights):
        return outputs(getattr(ft, kind)(5, max_samples=max_samples).fit(X, y, weights), X)

    uneven = 1 + np.arange(120) % 3
    for factor in 0.01, 4:
        assert_array_equal(predicted(np.full(120, factor)), predicted(None))
        assert_array_equal(predicted(uneven * factor), predicted(uneven))


def test_weight_on_a_rare_class_raises_its_recall():
    (X, y), (new_X, new_y) = rare_class(2000), rare_class(10_000, seed=1)

    def recall(weights=None, **arguments):
        forest = ft.RandomForestClassifier(30, **arguments).fit(X, y, weights)
        return forest.predict(new_X[new_y == 1]).mean()

    weighted = recall(np.where(y, 20.5, 1))
    assert weighted == recall(class_weight={1: 20.5})
    balanced = [recall(class_weight=name) for name in ("balanced", "balanced_subsample")]
    assert min(weighted, *balanced) > recall() + 0.05


def test_heavy_rows_have_an_out_of_bag_score_too():
    X, y = rare_class(1000)
    scores = []
    for weight in 9, 9.01, 1000:
        weights = np.where(y, weight, 1)
        forest = ft.RandomForestClassifier(oob_score=True).fit(X, y, weights)
        assert np.isfinite(forest.oob_decision_function_).all()
        is_right = forest.oob_decision_function_.round(9).argmax(axis=1) == y
        assert forest.oob_score_ == pytest.approx(np.average(is_right, weights=weights))
        scores.append(forest.oob_score_)
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize("metric", [True, metrics.r2_score])
def test_the_out_of_bag_r2_is_weighted(metric):
    (X, y), weights = mixed_table(), np.arange(120) % 4
    forest = ft.RandomForestRegressor(60, oob_score=metric).fit(X, y, weights)
    expected = metrics.r2_score(y, forest.oob_prediction_, sample_weight=weights)
    assert forest.oob_score_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "n_classes", "column"),
    [
        (metrics.roc_auc_score, 2, 1),
        (metrics.brier_score_loss, 2, 1),
        (metrics.average_precision_score, 2, 0),  # it speaks of the class 1, here the first
        (partial(metrics.average_precision_score, pos_label=2), 2, 1),
        (metrics.log_loss, 3, slice(None)),
        (partial(metrics.roc_auc_score, multi_class="ovr"), 3, slice(None)),
    ],
)
def test_a_metric_of_probabilities_gets_them(metric, n_classes, column):
    (X, y), weights = mixed_table(n_classes=n_classes), 1 + np.arange(120) % 2
    forest = ft.RandomForestClassifier(40, oob_score=metric).fit(X, y + 1, weights)
    expected = metric(y + 1, forest.oob_decision_function_[:, column], sample_weight=weights)
    assert forest.oob_score_ == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("arguments", [{}, {"splitter": "random"}, {"bootstrap": False}])
@pytest.mark.parametrize("weights", [np.ones(120), 1.5 + np.arange(120) % 7])
def test_a_row_of_weight_0_changes_nothing(kind, arguments, weights):
    X, y = mixed_table()
    X["town"] = np.array([f"town {i % 40}" for i in range(120)])
    row = {"a": 9.0, "b": np.nan, "c": 0.0, "text": "a new first level", "town": "new"}
    longer = {name: np.concatenate([[row[name]], column]) for name, column in X.items()}
    plain = getattr(ft, kind)(4, **arguments).fit(X, y, weights)
    padded = getattr(ft, kind)(4, **arguments).fit(longer, np.r_[-1, y], np.r_[0, weights])
    expected = outputs(plain, longer).reshape(121, -1)
    assert_allclose(outputs(padded, longer).reshape(121, -1)[:, -expected.shape[1] :], expected)
