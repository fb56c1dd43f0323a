from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score

import fasttree as ft

HALVES = [(np.arange(100), np.arange(100, 200))]
WEIGHTS = [None, np.random.default_rng(1).integers(0, 5, 200) / 3]


def fitted(model, X, y, weights):
    """The model on the first half, and the second half's weights as a keyword."""
    train, test = (None, None) if weights is None else (weights[:100], weights[100:])
    return model.fit(X[:100], y[:100], sample_weight=train), {"sample_weight": test}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("positive", ["yes", "no", None])
def test_classification_metrics_equal_scikit_learns(table, weights, positive):
    X, y = table
    X = X.round()  # ties among the probabilities
    y = y if positive else np.where(X[:, 2] > 0, "maybe", y)
    model, weighted = fitted(LogisticRegression(), X, y, weights)
    actual, predicted, shares = y[100:], model.predict(X[100:]), model.predict_proba(X[100:])
    average = {"pos_label": positive} if positive else {"average": "macro"}
    functions = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "precision": partial(sk.precision_score, **average),
        "recall": partial(sk.recall_score, **average),
        "f1": partial(sk.f1_score, **average),
        "kappa": sk.cohen_kappa_score,
        "mcc": sk.matthews_corrcoef,
    }
    expected = {name: score(actual, predicted, **weighted) for name, score in functions.items()}
    expected["log_loss"] = sk.log_loss(actual, shares, **weighted)
    ranked = shares[:, 1] if positive else shares
    expected["roc_auc"] = sk.roc_auc_score(actual, ranked, multi_class="ovr", **weighted)
    keywords = {"metrics": list(expected), "positive": positive, "sample_weight": weights}
    result = ft.evaluate(LogisticRegression(), X, y, resampling=HALVES, **keywords)
    assert {name: result.mean(name) for name in expected} == pytest.approx(expected, rel=1e-12)
    matrix = sk.confusion_matrix(actual, predicted, **weighted)
    np.testing.assert_allclose(result.confusion, matrix)
    assert list(result.class_recall.values()) == pytest.approx(matrix.diagonal() / matrix.sum(1))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_regression_metrics_equal_scikit_learns(table, weights):
    X, y = table[0][:, :3], table[0].sum(axis=1)
    model, weighted = fitted(LinearRegression(), X, y, weights)
    functions = {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
    }
    keywords = {"resampling": HALVES, "metrics": list(functions), "sample_weight": weights}
    result = ft.evaluate(LinearRegression(), X, y, **keywords)
    for name, score in functions.items():
        assert result.mean(name) == pytest.approx(
            score(y[100:], model.predict(X[100:]), **weighted)
        )


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_regression_results_follow_the_targets_scale(table, scale):
    X, y = table[0][:, :3], table[0].sum(axis=1)
    plain, scaled = (ft.evaluate(LinearRegression(), X, y * unit) for unit in (1, scale))
    assert scaled.std() / scale == pytest.approx(plain.std())
    assert scaled.mean("r2") == pytest.approx(plain.mean("r2"))
    assert scaled.versus_baseline.p_value == pytest.approx(plain.versus_baseline.p_value)


def test_weights_reach_the_fit_and_the_score():
    splits = [([2, 3], [0, 1]), ([0, 1], [2, 3])]
    for weights in ([9, 1, 9, 1], [1, 9, 1, 9]):
        keywords = {"resampling": splits, "sample_weight": weights}
        result = ft.evaluate(ft.ZeroRuleClassifier(), [[0]] * 4, [0, 1, 0, 1], **keywords)
        assert result.scores["accuracy"].tolist() == [0.9, 0.9]


def test_own_metrics_get_labels_probabilities_and_weights(table):
    def found(actual, predicted, sample_weight):
        return sk.recall_score(actual, predicted, pos_label="no", sample_weight=sample_weight)

    def area(actual, shares, sample_weight):
        return sk.roc_auc_score(actual == "no", shares, sample_weight=sample_weight)

    metrics = [found, ft.Metric(area, name="auc", needs_proba=True), "recall", "roc_auc"]
    keywords = {"metrics": metrics, "positive": "no", "sample_weight": WEIGHTS[1]}
    result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=2), *table, **keywords)
    assert result.metric == "found"
    assert result.scores["found"] == pytest.approx(result.scores["recall"])
    assert result.scores["auc"] == pytest.approx(result.scores["roc_auc"])
    assert "positive class 'no'" in repr(result)


def test_a_lower_loss_is_better(table):
    loss = ft.Metric(sk.zero_one_loss, greater_is_better=False)
    result = ft.evaluate(LogisticRegression(), *table, metrics=[loss])
    assert result.versus_baseline.high < 0
    assert "is better than Zero Rule" in result.verdict


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "kappa", "mcc", "roc_auc"])
def test_a_fold_without_a_score_leaves_the_headline_defined(metric):
    X, y = [[0], [1], [0], [1], [0], [0]], list("ababaa")
    splits = [([0, 1], [2, 3]), ([0, 1], [4, 5])]
    result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, resampling=splits, metrics=[metric])
    np.testing.assert_equal(result.scores[metric], [1, np.nan])
    assert result.mean() == result.score() == 1
    assert not any("undefined" in note for note in result.notes)


def test_a_headline_that_is_undefined_has_a_note(table):
    tree = ft.DecisionTreeClassifier(min_samples_leaf=200)
    result = ft.evaluate(tree, *table, metrics="precision", positive="yes")
    assert np.isnan(result.score())
    assert "precision is undefined (NaN) for tree, as no row is predicted positive." in result.notes


def test_single_rows_have_no_r2_but_can_be_pooled():
    X, y = np.arange(8.0)[:, None], np.arange(8.0) * 1.5
    result = ft.evaluate(LinearRegression(), X, y, resampling=ft.LeaveOneOut(), metrics=["r2"])
    assert np.isnan(result.mean())
    assert result.pooled() == pytest.approx(1)


def test_a_class_absent_from_training_has_probability_zero():
    X, y = [[0], [1], [0], [1], [2]], list("acacb")
    algorithms = {"ours": ft.DecisionTreeClassifier(), "theirs": LogisticRegression()}
    metric = ft.Metric(lambda _, shares: shares[:, 1].sum(), needs_proba=True)
    run = ft.compare(algorithms, X, y, resampling=[([0, 1, 2, 3], [4])], metrics=[metric])
    assert [each.mean() for each in run.values()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metrics": ["rmse"]}, "'rmse' is not a metric for classification; use accuracy"),
        ({"metrics": []}, "metrics is empty"),
        ({"metrics": ["f1", "f1"]}, "two metrics are called 'f1'"),
        ({"positive": "maybe"}, "'maybe' is not one of 'no', 'yes'"),
        ({"metrics": [lambda a, p: 0], "sample_weight": np.ones(200)}, "takes no sample_weight"),
        ({"metrics": [lambda a, p: 1 / 0]}, "split 1 of 10: the metric '<lambda>' raised Zero"),
    ],
)
def test_bad_metrics_are_refused(table, keywords, message):
    with pytest.raises(ValueError, match=message):
        ft.evaluate(ft.ZeroRuleClassifier(), *table, **keywords)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("positive", ["yes", "no", None])
def test_metrics_of_probabilities_equal_scikit_learns(table, weights, positive):
    X, y = table[0].round(), table[1]
    y = y if positive else np.where(X[:, 2] > 0, "maybe", y)
    functions = [sk.average_precision_score, sk.brier_score_loss, sk.roc_auc_score, sk.log_loss]
    names = ["average_precision", "brier", "roc_auc", "log_loss"]
    keywords = {
        "metrics": names
        + [ft.Metric(f, name=f"their {n}") for n, f in zip(names, functions, strict=True)],
        "positive": positive,
        "sample_weight": weights,
    }
    result = ft.evaluate(LogisticRegression(), X, y, resampling=HALVES, **keywords)
    for name in names:
        assert result.mean(name) == pytest.approx(result.mean(f"their {name}"), rel=1e-12)
        assert result.greater_is_better(name) == result.greater_is_better(f"their {name}")


@pytest.mark.parametrize("weights", WEIGHTS)
def test_metrics_of_amounts_equal_scikit_learns(table, weights):
    X, y = table[0], np.random.default_rng(0).poisson(np.exp(1 + table[0][:, 0])) + 1.0
    functions = [sk.mean_absolute_percentage_error, sk.mean_poisson_deviance]
    keywords = {"metrics": ["mape", "poisson_deviance", *functions], "sample_weight": weights}
    result = ft.evaluate(ft.DecisionTreeRegressor(max_depth=2), X, y, **keywords)
    ours, theirs = np.split(np.array(list(result.scores.values())), 2)
    np.testing.assert_allclose(ours, theirs)


def test_an_impossible_rate_has_infinite_deviance(table):
    X, y = table[0], np.arange(200.0)
    assert (
        ft.evaluate(lambda X, y, T: T[:, 0] * 0, X, y, metrics="poisson_deviance").mean() == np.inf
    )
    with pytest.raises(ValueError, match="counts and rates, but y goes down to -1"):
        ft.evaluate(LinearRegression(), X, y - 1, metrics="poisson_deviance")


def test_cost_is_the_mean_over_the_rows(table):
    costs = {("yes", "no"): 5, ("yes", "yes"): 0.5}
    result = ft.evaluate(LogisticRegression(), *table, costs=costs)
    assert list(result.scores) == ["cost", "accuracy"]
    assert result.pooled() == pytest.approx((result.confusion * [[0, 1], [5, 0.5]]).sum() / 200)
    assert ft.evaluate(ft.DecisionTreeClassifier(costs=costs, max_depth=1), *table).costs == costs
    trees = {str(n): ft.DecisionTreeClassifier(costs={("yes", "no"): n}) for n in (2, 3)}
    with pytest.raises(ValueError, match="different costs; say which"):
        ft.compare(trees, *table, metrics="cost")


@pytest.mark.parametrize(
    ("costs", "message"),
    [({("yes", "nope"): 2}, "'nope', which is not one of"), ({("yes", "no"): -1}, "not negative")],
)
def test_bad_costs_are_refused(costs, message, table):
    with pytest.raises(ValueError, match=message):
        ft.evaluate(ft.ZeroRuleClassifier(), *table, costs=costs)
    with pytest.raises(ValueError, match="the task is regression"):
        ft.evaluate(ft.ZeroRuleRegressor(), table[0], table[0][:, 0], costs=costs)


@pytest.mark.parametrize(
    "metric",
    [
        sk.mean_absolute_error,
        sk.max_error,
        sk.r2_score,
        partial(sk.mean_pinball_loss, alpha=0.7),
        ft.Metric(sk.mean_squared_error, name="mine"),
    ],
)
def test_scikit_learns_functions_get_their_direction(metric, table):
    X, y = table[0], table[0].sum(axis=1) + np.arange(200) / 999
    assert ft.evaluate(
        LinearRegression(), X, y, metrics=metric, resampling=ft.KFold(5)
    ).beats_baseline


@pytest.mark.parametrize(
    "name", ["f1_macro", "roc_auc", "neg_log_loss", "neg_brier_score", "neg_mean_absolute_error"]
)
def test_scikit_learns_scorers_give_their_own_values(name, table):
    model, X, y = LogisticRegression(), table[0], (table[1] == "yes") * 1
    if "error" in name:
        model, y = LinearRegression(), X.sum(axis=1) + np.arange(200) / 999
    result = ft.evaluate(model, X, y, metrics=sk.get_scorer(name), resampling=ft.KFold(4))
    expected = cross_val_score(model, X, y, scoring=name, cv=ft.KFold(4))
    assert result.scores[result.metric] == pytest.approx(expected)
    assert result.beats_baseline


def test_another_function_named_as_a_loss_must_say_its_direction(table):
    def my_error(actual, predicted):
        return np.mean(actual != predicted)

    model = LogisticRegression()
    with pytest.raises(ValueError, match=r"ft\.Metric\(my_error, greater_is_better=False\)"):
        ft.evaluate(model, *table, metrics=my_error)
    assert "Higher my_error counts" in ft.evaluate(model, *table, metrics=["f1", my_error]).notes[0]
    assert ft.evaluate(
        model, *table, metrics=ft.Metric(my_error, greater_is_better=False)
    ).beats_baseline
