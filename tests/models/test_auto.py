"""`prune="auto"`, and tuning for other metrics than the default."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import fasttree as ft
from fasttree.metrics.pruning import HeldOut
from fasttree.metrics.registry import CLASSIFICATION, METRICS, REGRESSION
from fasttree.models.node_values import NodeValues
from fasttree.models.protocol import FitContext
from fasttree.models.settings import FittedSettings
from fasttree.schema.costs import Costs
from fasttree.schema.target import Target
from fasttree.splits import inner_folds
from fasttree.splits.rules import FoldRules
from fasttree.tree.pruning import Subtrees, best_at, impurity_gains

COSTS = {(0, 1): 4.0, (1, 1): 0.5}


def rare_events(n=3000, seed=0):
    """No region has a majority of events, but their rate varies tenfold."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, rng.random(n) < 0.03 + 0.3 * (X[:, 0] > 0.7)


def error_by_scikit_learn(name, y, values, leaves, weights):
    predicted = values.predictions[leaves]
    if values.task == "regression":
        spelled = {"mae": "absolute_error", "mape": "absolute_percentage_error"}
        spelled |= {"poisson_deviance": name}
        loss = getattr(metrics, "mean_" + spelled.get(name, "squared_error"))
        return loss(y, predicted, sample_weight=weights)
    given, is_binary = values.probabilities(leaves), values.tree.n_values == 2
    if name == "cost":
        costs = [COSTS.get((a, p), a != p) for a, p in zip(y, predicted, strict=True)]
        return np.average(costs, weights=weights)
    if name in ("log_loss", "brier"):
        loss = metrics.log_loss if name == "log_loss" else metrics.brier_score_loss
        return loss(y, given, sample_weight=weights)
    score = getattr(metrics, {"kappa": "cohen_kappa"}.get(name, name) + "_score", None)
    score = partial(score or metrics.matthews_corrcoef, sample_weight=weights)
    if name in ("roc_auc", "average_precision"):
        codes = [1] if is_binary else range(values.tree.n_values)
        return 1 - np.mean([score(y == code, given[:, code]) for code in codes])
    if name in ("precision", "recall", "f1"):
        return 1 - score(
            y, predicted, average="binary" if is_binary else "macro", zero_division=np.nan
        )
    return 1 - score(y, predicted)


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [(name, k) for name in CLASSIFICATION for k in (2, 3)] + [(name, 0) for name in REGRESSION],
)
def test_each_size_is_scored_as_scikit_learn_scores_that_tree(name, n_classes):
    rng = np.random.default_rng(1)
    X, weights = rng.integers(6, size=(300, 3)), rng.uniform(0.2, 1, 150)
    y = X[:, 0] + rng.uniform(1, 6, 300)
    if n_classes:
        y, model = (y * n_classes / 12).astype(np.uint8), ft.DecisionTreeClassifier()
        costs = Costs.from_labels(COSTS, np.arange(n_classes))
        metric = METRICS[name].pruning.for_classes(1 if n_classes == 2 else None, costs)
    else:
        model, metric = ft.DecisionTreeRegressor(), METRICS[name].pruning.for_numbers(y)
    tree = model.fit(X[150:], y[150:]).tree_
    subtrees, settings = Subtrees(tree, impurity_gains(tree)), FittedSettings(shrinkage=3.0)
    alphas = np.append(subtrees.alphas[::8], np.inf)
    held_out = HeldOut(subtrees, alphas, tree.apply(X[:150]), y[:150], weights)
    errors = metric.errors(metric.sums(held_out, NodeValues(tree, settings, model.task)))
    expected = []
    for index in best_at(subtrees.alphas, alphas):
        pruned = subtrees.subtree(index)
        values = NodeValues(pruned, settings, model.task)
        expected.append(
            error_by_scikit_learn(name, y[:150], values, pruned.apply(X[:150]), weights)
        )
    assert_allclose(np.ldexp(errors, metric.degree * metric.unit_exponent), expected, atol=1e-9)


@pytest.mark.parametrize("prune", ["auto", "cv", "1se"])
@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "log_loss", "brier"])
def test_a_metric_of_probabilities_keeps_a_split_that_changes_no_label(metric, prune):
    model = ft.DecisionTreeClassifier(prune=prune, prune_metric=metric, max_depth=5)
    low, high = model.fit(*rare_events()).predict_proba([[0.3, 0.5, 0.5], [0.85, 0.5, 0.5]])[:, 1]
    assert (low, high) == pytest.approx((0.03, 0.33), abs=0.07)
    assert model.settings_.prune_metric == metric


@pytest.mark.parametrize(
    ("arguments", "main", "expected"),
    [
        ({"prune": "auto"}, "roc_auc", "roc_auc"),
        ({"prune": "auto"}, "my_own", "accuracy"),
        ({"prune": "cv"}, "roc_auc", "accuracy"),
        ({"prune": "auto", "prune_metric": "f1"}, "roc_auc", "f1"),
        ({"prune": "auto", "costs": {(True, False): 5}}, "accuracy", "cost"),
        ({"prune": "cv", "costs": {(True, False): 5}}, None, "cost"),
    ],
)
def test_which_metric_is_tuned_for(arguments, main, expected):
    model = ft.DecisionTreeClassifier(**arguments)
    model.fit_rows(model.prepare(*rare_events(60)), None, FitContext(metric=main))
    assert model.settings_.prune_metric == expected


def test_given_settings_are_not_tuned():
    X, y = rare_events(200)
    model = ft.DecisionTreeClassifier(prune="auto", shrinkage=7, min_level_rows=2).fit(X, y)
    assert (model.settings_.shrinkage, model.settings_.min_level_rows) == (7, 2)


@pytest.mark.parametrize(
    ("n_rows", "minority", "n_folds"),
    [(5, 0.5, 5), (5_000, 0.5, 10), (30_000, 0.5, 4), (400_000, 0.5, 1), (400_000, 0.001, 8)],
)
def test_only_as_many_folds_as_the_rows_need(n_rows, minority, n_folds):
    rows, target = np.arange(n_rows), (np.arange(n_rows) < minority * n_rows).astype(np.uint8)
    folds = inner_folds.enough_folds(rows, Target(target, np.arange(2)), 0, FoldRules())
    assert len(folds) == n_folds
    train, test = folds[0].train(), folds[0].test
    assert len(test)
    assert not np.isin(test, train, kind="table").any()


def test_a_large_table_is_tuned_on_a_sample():
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(120_000, 2))
    y = (X[:, 0] > 19) ^ (rng.random(len(X)) < 0.3)
    model = ft.DecisionTreeClassifier(prune="auto").fit(X, y)
    assert (model.settings_.n_inner_folds, model.get_n_leaves()) == (1, 2)
    assert model.tree_.n_node_samples[0] == len(X)
    assert model.pruning_curve_.errors[model.pruning_curve_.chosen] == pytest.approx(0.3, abs=0.01)


def test_folds_in_time_are_taken_from_the_latest():
    rows, rules = np.arange(55_000), FoldRules(is_forward=True)
    folds = inner_folds.enough_folds(rows, Target(np.zeros(len(rows))), 0, rules)
    assert [(fold.test[0], fold.n_test) for fold in folds] == [(45_000, 5000), (50_000, 5000)]


@pytest.mark.parametrize("prune", ["auto", "cv"])
def test_groups_keep_a_tree_from_memorising_them(prune):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 6)
    X, y = rng.random((80, 3))[groups], rng.random(80)[groups]
    model = ft.DecisionTreeRegressor(prune=prune, shrinkage=0)
    assert model.fit(X, y).get_n_leaves() > 50
    assert model.fit(X, y, groups=groups).get_n_leaves() < 5
    with pytest.raises(ValueError, match="groups has 3 values"):
        model.fit(X, y, groups=[1, 2, 3])


def codes_and_signal(is_informative):
    rng = np.random.default_rng(0)
    code, signal = np.repeat(np.arange(150), 4), rng.random(600)
    y = code % 2 if is_informative else (signal > 0.5) ^ (rng.random(600) < 0.2)
    return pd.DataFrame({"code": code.astype(str), "signal": signal}), y


@pytest.mark.parametrize(("is_informative", "min_rows", "column"), [(False, 5, 1), (True, 1, 0)])
def test_rare_levels_are_set_aside_unless_they_predict(is_informative, min_rows, column):
    model = ft.DecisionTreeClassifier(prune="auto").fit(*codes_and_signal(is_informative))
    assert (model.settings_.min_level_rows, model.tree_.feature[0]) == (min_rows, column)


def test_a_rare_level_is_a_missing_value_in_training_and_in_prediction():
    levels = np.array([*"aaaabbbbccdddd", None, None], object)
    y, weights = np.arange(16.0) ** 2, np.r_[np.ones(12), 0, 0, 1, 1]
    blanked = np.where(np.isin(levels, ["c", "d"]), None, levels)
    model = ft.DecisionTreeRegressor(min_level_rows=3).fit({"k": levels}, y, weights)
    plain = ft.DecisionTreeRegressor().fit({"k": blanked}, y, weights)
    assert_array_equal(model.predict({"k": levels}), plain.predict({"k": blanked}))


@pytest.mark.parametrize("kind", [ft.DecisionTreeClassifier, ft.DecisionTreeRegressor])
def test_neither_threads_nor_the_scale_of_the_weights_change_the_result(kind):
    X, y = rare_events(400)
    one = kind(prune="auto", n_jobs=1).fit(X, y | (X[:, 1] > 0.7))
    other = kind(prune="auto", n_jobs=3).fit(X, y | (X[:, 1] > 0.7), np.full(400, 1 / 64))
    assert one.settings_.shrinkage == 64 * other.settings_.shrinkage > 0
    assert_allclose(one.predict(X), other.predict(X))


@pytest.mark.parametrize("metric", CLASSIFICATION)
@pytest.mark.parametrize("y", [[0], [0, 0, 0], [0, 1], [0, 1, 2, 2, 0]], ids=str)
def test_too_few_rows_for_a_metric_still_give_a_tree(metric, y):
    X = np.arange(len(y))[:, np.newaxis]
    for prune in "auto", "1se":
        model = ft.DecisionTreeClassifier(prune=prune, prune_metric=metric).fit(X, y)
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(("is_parity", "lookahead"), [(True, 1), (False, 0)])
def test_lookahead_is_kept_only_where_it_finds_more_than_noise(is_parity, lookahead):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 8))
    signal = X[:, 0] ^ X[:, 1] if is_parity else X[:, 0]
    y = signal ^ (rng.random(400) < 0.15)
    model = ft.DecisionTreeClassifier(prune="auto", max_depth=2, lookahead=1).fit(X, y)
    assert model.settings_.lookahead == lookahead
    assert_array_equal(model.predict(X), signal)
