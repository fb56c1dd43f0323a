"""The best constant, and the sentences that results are told in."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import mean_pinball_loss

import fasttree as ft

COSTS = {("yes", "no"): 5}


def always(answer):
    return lambda X_train, y_train, X_test: np.full(len(X_test), answer)


def by_sum(*columns):
    return lambda X, y, X_test: np.where(X_test[:, list(columns)].sum(axis=1) > 0.4, "yes", "no")


def test_beating_a_zero_rule_that_picks_each_folds_minority_is_no_win():
    def contrary(X_train, y_train, X_test):
        return np.full(len(X_test), np.bincount(y_train).argmin())

    result = ft.evaluate(contrary, np.zeros((30, 1)), np.arange(30) % 2)
    assert result.baseline.mean() == pytest.approx(1 / 3)
    assert result.best_constant.mean == pytest.approx(1 / 2)
    coin = ft.evaluate(always(0), np.zeros((70, 1)), np.arange(70) % 2, resampling=ft.KFold(10))
    assert not coin.beats_baseline
    assert "no clear difference between algorithm and the best constant (always" in coin.verdict


def test_noise_in_small_even_classes_is_seldom_a_win():
    tree, y = ft.DecisionTreeClassifier(max_depth=1), np.arange(30) % 2
    results = [
        ft.evaluate(tree, np.random.default_rng(seed).normal(size=(30, 5)), y) for seed in range(60)
    ]
    assert sum(each.versus_baseline.is_clear for each in results) > 6
    assert sum(each.beats_baseline for each in results) <= 3
    assert all(("is better than" in each.verdict) == each.beats_baseline for each in results)


def test_a_real_effect_beats_both(table):
    result = ft.evaluate(by_sum(0, 1), *table)
    assert result.beats_baseline
    assert result.verdict.startswith("algorithm is better than Zero Rule: accuracy +")
    assert not result.baseline.beats_baseline
    details = json.loads(json.dumps(result.to_dict(), allow_nan=False))["details"]
    assert [each["beats_baseline"] for each in details.values()] == [True, False]


@pytest.mark.parametrize(
    "keywords", [{"costs": COSTS}, {"metrics": "f1"}, {"metrics": "recall"}], ids=str
)
def test_always_naming_the_rare_class_is_no_win(keywords, table):
    result = ft.evaluate(always("yes"), *table, **keywords)
    assert result.versus_baseline.is_clear
    assert not result.beats_baseline
    assert result.best_constant.mean == result.mean()
    assert "the best constant (always 'yes')" in result.verdict


def test_a_win_names_the_stronger_constant(table):
    result = ft.evaluate(
        lambda X, y, T: np.where(T[:, :2].sum(1) > -0.3, "yes", "no"), *table, costs=COSTS
    )
    assert result.metric == "cost"
    assert result.best_constant.mean == pytest.approx((table[1] == "no").mean())
    assert result.beats_baseline
    assert "better than Zero Rule and than the best constant (always 'yes')" in result.verdict


@pytest.mark.parametrize(("metric", "n_classes"), [("average_precision", 2), ("f1", 3), ("mcc", 2)])
def test_random_guessing_is_the_rival_where_it_beats_every_constant(metric, n_classes):
    y = np.arange(2000) % n_classes
    X = np.random.default_rng(0).dirichlet(np.ones(n_classes), 2000)

    class Guesser:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return X.argmax(axis=1)

        def predict_proba(self, X):
            return X

    result = ft.evaluate(Guesser(), X, y, metrics=metric, resampling=ft.KFold(50))
    assert result.best_constant.mean == pytest.approx(result.mean(), abs=0.03)
    assert not result.beats_baseline
    assert "random guessing" in result.verdict


@pytest.mark.parametrize("metric", ["precision", "mcc"])
def test_where_zero_rule_has_no_score_the_constant_decides(metric, table):
    result = ft.evaluate(by_sum(0, 1), *table, metrics=metric)
    assert result.beats_baseline
    assert result.verdict.endswith(f"Zero Rule, which has no {metric}.")


def upper_pinball(actual, predicted):
    return -mean_pinball_loss(actual, predicted, alpha=0.9)


@pytest.mark.parametrize("metric", ["mae", "mape", "mse", "poisson_deviance", upper_pinball])
def test_no_constant_scores_better_than_the_best_one(metric):
    y = np.random.default_rng(0).lognormal(size=100)
    constants = {str(each): always(each) for each in np.quantile(y, np.linspace(0.1, 0.9, 5))}
    run = ft.compare(constants, y[:, None], y, metrics=[metric], resampling=ft.KFold(4))
    sign = 1 if run["zero_rule"].greater_is_better() else -1
    best = sign * run["zero_rule"].best_constant.mean
    assert all(sign * each.mean() <= best + 1e-3 for each in run.values())
    assert not any(each.beats_baseline for each in run.values())


def test_an_interval_that_excludes_zero_is_explained_and_the_algorithms_are_ranked(table):
    subsets = [(0, 1), (0,), (1,), (0, 1, 2), (0, 1, 3), (0, 1, 2, 3)]
    run = ft.compare({str(each): by_sum(*each) for each in subsets}, *table)
    puzzling = [
        each
        for each in run.to_dict()["differences"]
        if each["p_value"] < 0.05 <= each["adjusted_p_value"]
    ]
    assert puzzling
    assert all("among several comparisons" in each["verdict"] for each in puzzling)
    assert run.ranking() == sorted(run, key=lambda name: -run[name].mean())
    assert len(run.verdicts()) == len(subsets) + 1
    assert "\n1     (0, 1) " in repr(run)


def test_the_verdict_says_what_a_tree_gives_up_to_a_forest(table):
    forest = RandomForestClassifier(10, random_state=0)
    algorithms = {"tree": ft.DecisionTreeClassifier(max_depth=1), "forest": forest}
    run = ft.compare(algorithms, *table, resampling=ft.KFold(5))
    size = 100 * (run["forest"].mean() - run["tree"].mean())
    assert "tree gives up " in run["tree"].verdict
    assert f" {size:.2f} points in accuracy" in run["tree"].verdict
    assert repr(run).count("gives up") == 1
    assert "\n          forest " in repr(run["tree"])


def test_a_tree_can_tie_with_a_forest():
    X = np.arange(40)[:, None] % 2
    algorithms = {"tree": ft.DecisionTreeClassifier(), "forest": ft.RandomForestClassifier(3)}
    verdict = ft.compare(algorithms, X, X[:, 0], resampling=ft.KFold(2))["tree"].verdict
    assert "gives up nothing to forest: it ties in accuracy" in verdict


def test_time_splits_report_their_periods(table):
    days = pd.date_range("2024-01-01", periods=200)
    X = pd.DataFrame(table[0]).assign(day=days)
    tree = ft.DecisionTreeClassifier(max_depth=2)
    result = ft.evaluate(tree, X, table[1], resampling=ft.TimeSplit(3))
    won = (result.scores["accuracy"] > result.baseline.scores["accuracy"]).tolist()
    assert result.periods[-1] == {"first": "2024-05-30", "last": "2024-07-18", "won": won[-1]}
    assert f"It won {sum(won)} of 3 periods" in result.verdict
    assert "2024-05-30 to 2024-07-18" in repr(result)
    assert result.notes == []

    def last_period(**keywords):
        return ft.evaluate(tree, *table, resampling=ft.TimeSplit(3), **keywords).periods[-1][
            "first"
        ]

    assert last_period(times=days) == "2024-05-30"
    assert repr(last_period(times=np.arange(1000.0, 1200))) == "1150"
    assert last_period(times=np.arange(200) / 4) == 37.5
    assert last_period() == "row 151"
    assert last_period(times=days[::-1]) == "2024-05-30"


@pytest.mark.parametrize(("label", "spelled"), [("a\nb", r"a\nb"), ("\x1b[2J\t", r"\x1b[2J\t")])
def test_control_characters_are_spelled_out(label, spelled, table):
    y = np.where(table[1] == "yes", label, "no")
    run = ft.compare({label: ft.DecisionTreeClassifier(max_depth=1)}, table[0], y)
    for text in (repr(run), repr(run[label])):
        assert spelled in text
        assert label not in text


def json_details(n_classes):
    y = np.arange(2 * n_classes) % n_classes
    result = ft.evaluate(ft.ZeroRuleClassifier(), y[:, None], y, resampling=ft.KFold(2))
    return result.to_dict()["details"]["zero_rule"]


def test_json_of_many_classes_keeps_the_matrix():
    assert json_details(1200)["confusion"] == [[2] + [0] * 1199] * 1200


def test_json_of_very_many_classes_lists_the_filled_cells():
    details = json_details(5001)
    assert details["confusion"] is None
    assert details["confusion_cells"] == [[code, 0, 2] for code in range(5001)]
