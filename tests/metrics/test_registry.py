"""Each metric's two forms agree, and its undefined cases are settled once."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from sklearn import metrics as sk

import fasttree as ft
from fasttree.metrics.formulas import Answers
from fasttree.metrics.pruning import HeldOut
from fasttree.metrics.registry import BY_TASK, CLASSIFICATION, METRICS
from fasttree.models.node_values import NodeValues
from fasttree.models.settings import FittedSettings
from fasttree.schema.target import make_target
from fasttree.tree.pruning import Subtrees, best_at, impurity_gains
from tests.tree.problems import seeds


def as_pruning_error(name, answers):
    """The harness's score, on the scale of the error that pruning minimises."""
    scorer = METRICS[name]
    score = scorer(answers)
    if name == "r2":
        return (1 - score) * np.cov(answers.actual, aweights=answers.weights, ddof=0)
    if name == "mcc" and np.isnan(score):
        return 1.0
    return 1 - score if scorer.greater_is_better else score ** (1 / scorer.loss_power)


@pytest.mark.parametrize("name", METRICS)
@settings(max_examples=25)
@given(seed=seeds)
def test_pruning_scores_each_size_as_the_harness_scores_that_tree(name, seed):
    rng = np.random.default_rng(seed)
    n_test, n_classes = rng.choice([3, 10, 80]), rng.integers(2, 6)
    X = rng.integers(6, size=(100 + n_test, 3))
    y = X[:, 0] + rng.uniform(1, 6, len(X))
    weights = rng.uniform(0.1, 1, len(X)) if rng.integers(2) else np.ones(len(X))
    if name in CLASSIFICATION:
        y, model = (
            np.unique(y * n_classes // 12, return_inverse=True)[1],
            ft.DecisionTreeClassifier(),
        )
        positive = int(rng.integers(2)) if y.max() == 1 else None
        target = make_target(y, model.task, positive, weights, {(0, 1): 4, (1, 1): 0.5})
        form = METRICS[name].pruning.for_classes(positive, target.costs)
    else:
        model, target = ft.DecisionTreeRegressor(), make_target(y, "regression", None, weights)
        form = METRICS[name].pruning.for_numbers(y)
    tree, test = model.fit_rows(model.prepare(X, y), np.arange(100)).tree_, np.arange(100, len(X))
    fitted = FittedSettings(shrinkage=rng.choice([0.0, 3.0]))
    subtrees = Subtrees(tree, impurity_gains(tree))
    alphas = np.append(subtrees.alphas[::4], np.inf)
    held_out = HeldOut(subtrees, alphas, tree.apply(X[test]), target.values[test], weights[test])
    errors = form.errors(form.sums(held_out, NodeValues(tree, fitted, model.task)))

    expected = []
    for index in best_at(subtrees.alphas, alphas):
        pruned = subtrees.subtree(index)
        values, leaves = NodeValues(pruned, fitted, model.task), pruned.apply(X[test])
        answers = Answers.about(
            target, test, values.predictions[leaves], values.probabilities(leaves)
        )
        expected.append(as_pruning_error(name, answers))
    assert_allclose(np.ldexp(errors, form.degree * form.unit_exponent), expected, atol=1e-9)


def test_an_undefined_mcc_is_reported_so_and_is_pruned_for_as_no_skill():
    X, y = np.arange(60.0)[:, np.newaxis], np.arange(60) % 5 == 0
    assert np.isnan(ft.score(ft.ZeroRuleClassifier().fit(X, y), X, y, metrics="mcc").score())
    curve = ft.DecisionTreeClassifier(prune="cv", prune_metric="mcc").fit(X, y).pruning_curve_
    assert (curve.n_leaves[-1], curve.errors[-1]) == (1, 1)


@pytest.mark.parametrize(("tested", "expected"), [(2.0, 1), (3.0, 0)])
def test_the_r2_of_a_constant_is_undefined_but_for_an_estimators_score(tested, expected):
    X, y = np.arange(20.0)[:, np.newaxis], np.full(20, tested)
    model = ft.RandomForestRegressor(30, oob_score=True).fit(X, np.full(20, 2.0))
    assert model.score(X, y) == sk.r2_score(y, model.predict(X)) == expected
    assert model.oob_score_ == 1
    assert np.isnan(ft.score(model, X, y, metrics="r2").score())


@pytest.mark.parametrize("scale", [1e-300, 1, 1e307])
def test_an_estimators_score_is_the_harnesss_r2_at_any_scale(scale):
    X = np.arange(40.0)[:, np.newaxis]
    model = ft.DecisionTreeRegressor(max_depth=2).fit(X, y := X[:, 0] / 4 * scale)
    r2 = METRICS["r2"](Answers(make_target(y, "regression"), y, model.predict(X)))
    assert model.score(X, y) == r2 == pytest.approx(1 - 99 / 1599)


@pytest.mark.parametrize("function", [sk.mean_absolute_error, sk.mean_squared_error, sk.r2_score])
def test_a_function_of_numbers_can_score_numbered_classes(function):
    rng = np.random.default_rng(0)
    X = rng.random((200, 1))
    stars = 10 * np.round(3 * X[:, 0] + rng.random(200)).astype(int)
    tree, halves = ft.DecisionTreeClassifier(max_depth=3), [(range(100), range(100, 200))]
    result = ft.evaluate(tree, X, stars, metrics=function, resampling=halves)
    expected = function(stars[100:], tree.fit(X[:100], stars[:100]).predict(X[100:]))
    low, high = result.interval()
    assert low < result.score() == pytest.approx(expected)
    assert expected < high
    assert result.beats_baseline


@pytest.mark.parametrize("metrics", BY_TASK.values(), ids=BY_TASK)
def test_each_entry_is_complete_and_can_be_sent_to_a_worker(metrics):
    for scorer in pickle.loads(pickle.dumps(metrics)).values():
        assert scorer.error_name
        assert scorer.threshold_for in ("", *metrics)
        assert all(hasattr(sk, name) for name in scorer.sklearn_names)
