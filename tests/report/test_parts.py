"""What a reader meets first: the answer, the rules and the thresholds."""

import datetime
import re

import numpy as np
import pytest
from sklearn import metrics

import fasttree as ft
from fasttree.metrics.registry import METRICS
from fasttree.report.digits import score_speller
from tests.report.test_page import MARKUP, lines_of, parsed, section, text_of

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

rng = np.random.default_rng(0)
X = {"debt": rng.integers(0, 100, 1000), "years": rng.integers(0, 20, 1000)}
Y = np.where(rng.random(1000) < 0.05 + X["debt"] ** 2 / 16_000, "bad", "good")
PRICE = 1000.0 * X["debt"] + rng.normal(0, 5000, 1000)
COSTS = {("bad", "good"): 5}
THREE_FOLDS = {"resampling": ft.KFold(3), "refit": True}
Classifier, Regressor = ft.DecisionTreeClassifier, ft.DecisionTreeRegressor


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr("fasttree.report.page.render", lambda *_: b"")  # pictures are slow

    def write(result, **more):
        ft.report.write_report(tmp_path / "report.html", result, **more)
        return parsed((tmp_path / "report.html").read_text("utf-8"))

    return write


def answer_on(page):
    return text_of(section(page, "answer").find(".//p"))


def test_the_parts_come_in_order_and_the_best_constant_is_the_rival(report):
    result = ft.evaluate(Classifier(max_depth=2), X, Y, costs=COSTS, **THREE_FOLDS)
    result.model.target_name_ = "outcome"
    page, refusing = report(result), np.mean(Y == "good")
    assert [each.get("id") for each in page.iter("section")] == [
        *("answer", "rules", "thresholds", "pictures", "scores", "tree", "method")
    ]
    assert answer_on(page) == (
        "The tree predicts “outcome” better than always answering “bad”. On rows that it had not "
        f"seen, its mistakes cost {result.score():.3f} a row, against {refusing:.3f}."
    )
    assert lines_of(page, "rivals")[2:] == [
        ["Best constant: always “bad”", f"{refusing:.3f}"],
        ["Zero Rule: always “good”", f"{5 * (1 - refusing):.2f}"],
    ]
    written = re.search(r"Written on (.*) by fasttree (.*)\.$", text_of(page))
    assert (datetime.date.today() - datetime.date.fromisoformat(written[1])).days in (0, 1)
    assert written[2] == ft.__version__


def test_a_lead_that_the_stricter_test_denies_is_not_claimed(report):
    x, y = np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1)
    result = ft.evaluate(Regressor(), np.c_[x, np.arange(400)], y)
    assert result.versus_baseline.is_clear
    assert not result.beats_baseline
    page, where = report(result), result.stricter.tested_on
    assert answer_on(page).startswith(f"{where.capitalize()}, the tree is not shown to predict")
    assert (
        f"stricter test, {where}, its typical error (rmse) is {result.stricter.score():#.3g}"
        in (answer_on(page))
    )
    assert "On held-out rows like these, its" in answer_on(page)
    assert section(page, "answer").find(".//*[@class='ft-verdict ft-no-win']") is not None


def worst(X_train, y_train, X_test):
    return ["bad"] * len(X_test["debt"])


@pytest.mark.parametrize(
    ("algorithm", "resampling", "words"),
    [
        (worst, ft.KFold(3), "^worst predicts worse than always answering “good”"),
        (Classifier(max_depth=1), ft.KFold(3), "^The tree is not shown to predict better"),
        (Classifier(), ft.Bootstrap(3), "not shown to .* no test is possible, because "),
        (Classifier(max_depth=1), ft.TimeSplit(3), r"\. On later rows, it is right"),
        (ft.ZeroRuleClassifier(), ft.KFold(3), "^Zero Rule is the baseline"),
    ],
)
def test_the_answer_claims_no_more_than_the_test(report, algorithm, resampling, words):
    assert re.search(words, answer_on(report(ft.evaluate(algorithm, X, Y, resampling=resampling))))


@pytest.mark.parametrize("metric", METRICS)
def test_the_answer_follows_beats_baseline_on_every_metric(report, metric):
    model, y = (
        (Regressor, PRICE + 1e5) if metric in ft.metrics.registry.REGRESSION else (Classifier, Y)
    )
    costs = COSTS if metric == "cost" else None
    result = ft.evaluate(model(max_depth=2), X, y, metrics=metric, costs=costs, **THREE_FOLDS)
    assert answer_on(report(result)).startswith("The tree predicts better") == result.beats_baseline


def test_a_fitted_model_is_not_said_to_have_missed_its_test_rows(report):
    page = report(ft.score(Classifier().fit(X, Y), X, Y, importance=True))
    assert "On the test rows, it is right" in answer_on(page)
    assert not re.search("not seen|held-out", text_of(page))


def test_a_comparison_answers_for_the_best_and_gives_a_trees_rules(report):
    algorithms = {"stump": Regressor(max_depth=1), "forest": ft.RandomForestRegressor(5)}
    page = report(ft.compare(algorithms, X, PRICE, **THREE_FOLDS))
    assert re.match("The forest predicts better .* It is clearly ahead of stump", answer_on(page))
    assert text_of(section(page, "rules")).startswith("The rules of stump The tree has 2 rules")


def test_a_warning_stands_beside_the_answer(report):
    result = ft.evaluate(Classifier(), X | {"copy": Y}, Y, **THREE_FOLDS)
    assert result.notes[0] in text_of(section(report(result), "answer"))


@pytest.mark.parametrize(
    ("metric", "scores", "spelled"),
    [
        ("rmse", (54868.2, 115393.0), ["54,900", "115,000"]),
        ("rmse", (10004.0, 10012.0), ["10,000", "10,010"]),
        ("cost", (0.0, 0.7), ["0", "0.700"]),
        ("mse", (1e300, np.inf), ["1e+300", "inf"]),
        ("accuracy", (0.99996, 0.5), ["99.996%", "50.0%"]),
        ("accuracy", (0.76071, 0.76074), ["76.071%", "76.074%"]),
        ("precision", (1.0, np.nan), ["100.0%", "undefined"]),
        ("r2", (0.7739, -3e-6), ["0.774", "0.000"]),
        ("roc_auc", (0.99996, 0.5), ["0.999", "0.500"]),
    ],
)
def test_scores_have_three_digits_or_enough_to_differ(metric, scores, spelled):
    assert list(map(score_speller(METRICS[metric], [scores]), scores)) == spelled


def rows_that_meet(rule):
    conditions = rule.split(" and ")
    return np.array(
        [
            all(eval(each, {}, {"debt": a, "years": b}) for each in conditions)
            for a, b in zip(*X.values(), strict=True)
        ]
    )


@pytest.mark.parametrize(
    ("settings", "positive"), [({}, "bad"), ({}, "good"), ({"class_weight": "balanced"}, "bad")]
)
def test_the_rules_are_the_subtrees_in_the_order_of_risk(report, settings, positive):
    result = ft.evaluate(Classifier(**settings), X, Y, positive=positive, subtree=6, **THREE_FOLDS)
    page, predicted = report(result), result.subtree.model.predict(X)
    lines = lines_of(page, "rules")[1:]
    met = [rows_that_meet(line[3]) for line in lines]
    assert (len(met), set(sum(met))) == (6, {1})
    risks = [np.mean(Y[rows] == positive) for rows in met]
    assert risks == sorted(risks, reverse=True)
    for (risk, answer, count, _), rows, own in zip(lines, met, risks, strict=True):
        assert float(risk.strip("%")) == pytest.approx(100 * own, abs=0.51)
        assert ({answer}, count.split()[0]) == (set(predicted[rows]), str(rows.sum()))
    assert lines_of(page, "rivals")[2][0] == "subtree: the rules below"
    assert lines_of(page, "rivals")[2][1].startswith(f"{result.subtree.score():.1%} (")


def test_rules_for_numbers_fall_and_an_untested_subtree_says_so(report):
    result = ft.evaluate(Regressor(), X, PRICE, **THREE_FOLDS)
    page = report(result)
    shown = [float(line[0].replace(",", "")) for line in lines_of(page, "rules")[1:]]
    assert shown == pytest.approx(np.unique(result.model.subtree().predict(X))[::-1], rel=1e-3)
    assert "The scores are the whole tree's; subtree=12" in text_of(section(page, "rules"))
    assert section(page, "thresholds") is None


def test_a_condition_with_missing_values_is_in_brackets(report):
    table = {"a": [0, 0, 1, 1, np.nan, np.nan] * 9, "b": [0, 1] * 27}
    y = [0, 0, 0, 1, 0, 1] * 9
    page = report(ft.evaluate(Classifier(), table, y, independent=True, **THREE_FOLDS))
    assert lines_of(page, "rules")[1][3] == "b > 0.5 and (a > 0.5 or missing)"


@pytest.mark.parametrize("weights", [None, rng.integers(0, 4, 1000)], ids=["plain", "weighted"])
def test_thresholds_are_scored_on_the_held_out_probabilities(report, weights):
    model = Classifier(max_depth=4, shrinkage=20, costs=COSTS)
    result = ft.evaluate(model, X, Y, sample_weight=weights, **THREE_FOLDS)
    header, *lines = lines_of(section(report(result), "thresholds"), "ft-numbers")
    assert header[1:] == ["Flagged", "Precision", "Recall", "Lift", "Cost"]
    assert (lines[0][0], lines[-1][0], 8 <= len(lines) <= 13) == ("flag none", "flag all", True)
    is_bad, weights = result.predictions["actual"] == "bad", result.weights
    for label, *cells in lines[1:]:
        if label == "as it decides":
            flagged = result.predictions["predicted"] == "bad"
        else:
            threshold = -1 if label == "flag all" else float(label.strip("over %")) / 100
            flagged = result.probabilities[:, 0] > threshold
        precision, recall = (
            score(is_bad, flagged, sample_weight=weights)
            for score in (metrics.precision_score, metrics.recall_score)
        )
        assert cells == [
            *(f"{share:.1%}" for share in (np.average(flagged, None, weights), precision, recall)),
            f"{precision / np.average(is_bad, None, weights):.1f}",
            f"{np.average(np.where(is_bad, 5 * ~flagged, flagged), None, weights):.3f}",
        ]


def test_a_trees_thresholds_lie_between_the_risks_of_its_rules(report):
    page = report(ft.evaluate(Classifier(max_leaf_nodes=3), X, Y, refit=True))
    risks = [float(line[0].strip("%")) for line in lines_of(page, "rules")[1:]]
    labels = [line[0] for line in lines_of(section(page, "thresholds"), "ft-numbers")]
    high, low = (float(label.strip("over %")) for label in labels if label.startswith("over"))
    assert risks[0] > high > risks[1] > low > risks[2]


@pytest.mark.parametrize(
    ("settings", "weights", "sentence", "parts"),
    [
        ({}, np.tile([0.5, 1.5], 500), "Rows count by their weights", "answer rules thresholds"),
        ({"costs": {("bad", "good"): 3.7}}, None, "weights", ""),
        ({"class_weight": "balanced"}, None, "Class weights distort", "thresholds"),
        ({"max_depth": 9}, None, "That is the whole tree", "thresholds"),
        ({}, None, "That is the whole tree", ""),
    ],
)
def test_each_part_says_what_its_figures_count(report, settings, weights, sentence, parts):
    model = Classifier(**{"max_depth": 3} | settings)
    page = report(ft.evaluate(model, X, Y, sample_weight=weights, **THREE_FOLDS))
    first = "answer", "rules", "thresholds"
    assert [name for name in first if sentence in text_of(section(page, name))] == parts.split()


def test_thresholds_need_probabilities(report):
    page = report(ft.evaluate(Classifier(), X, Y, probabilities=False, **THREE_FOLDS))
    assert "no probabilities of the tree were kept" in text_of(section(page, "thresholds"))


def test_a_test_table_without_the_positive_class_has_no_recall(report):
    good = {name: cells[Y == "good"] for name, cells in X.items()}
    page = report(ft.score(Classifier(max_depth=3).fit(X, Y), good, Y[Y == "good"]))
    assert {line[3] for line in lines_of(page, "ft-numbers")[1:]} == {"-"}


def test_a_class_named_in_markup_stays_text(report):
    page = report(ft.evaluate(Classifier(), X, np.where(Y == "bad", MARKUP, "ok"), **THREE_FOLDS))
    assert page.find(".//script") is None
    assert MARKUP in text_of(section(page, "thresholds"))
