"""The report's file, and the display in a notebook."""

import base64
import sys
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder, fromstring

import numpy as np
import pytest

import fasttree as ft
from fasttree.export import spelling
from fasttree.report import write_report
from tests.export.tables import AWKWARD, deep_model, one_column

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

MARKUP = '"><script>alert(1)</script>&amp;'


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()
        self.handle_data = self.builder.data

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag in ("meta", "img"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag


def parsed(html):
    parser = _Parser()
    parser.feed(html)
    return parser.builder.close()


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def picture_at(link):
    return fromstring(base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")))


def lines_of(page, kind):
    return [[text_of(cell) for cell in line] for line in page.findall(f".//*[@class='{kind}']//tr")]


def section(page, name):
    return page.find(f".//section[@id='{name}']")


@pytest.fixture
def report(tmp_path):
    def write(result, **more):
        write_report(tmp_path / "report.html", result, **more)
        return parsed((tmp_path / "report.html").read_text("utf-8"))

    return write


def two_mistakes(resampling=None):
    """Rows 3 and 31 have the other side's label."""
    X = {"size": np.repeat([0.5, 2.0], 20), "kind": [None] * 4 + ["oak"] * 36}
    X["day"] = np.full(40, np.datetime64("2020-02-29T12:30"))
    y = np.repeat(["small", "large"], 20)
    y[[2, 30]] = "large", "small"
    model = ft.DecisionTreeClassifier(max_depth=1)
    return ft.evaluate(model, X, y, resampling=resampling or ft.KFold(5)), model.fit(X, y), X


def test_the_report_holds_every_part_and_needs_no_other_file(report):
    evaluation, model, X = two_mistakes()
    page = report(evaluation, model=model, X=X, title="trees.csv", notes=["A note."])
    for part in ("trees.csv", evaluation.verdict, evaluation.method, "A note.", "size <= 1"):
        assert part in text_of(page)
    assert lines_of(page, "ft-scores")[1][2] == "95.00%"
    assert lines_of(page, "ft-scores")[2][1:3] == ["Zero Rule", "50.00%"]
    assert lines_of(page, "ft-mistakes") == [
        ["Row", "Actual", "Predicted", "size", "kind", "day"],
        ["3", "large", "small", "0.5", "", "2020-02-29 12:30"],
        ["31", "small", "large", "2", "oak", "2020-02-29 12:30"],
    ]
    links = [v for each in page.iter() for k, v in each.items() if k in ("src", "href")]
    assert len(links) == 6
    for link in links:
        assert picture_at(link).tag.endswith("svg")


def test_a_row_that_repeats_test_is_listed_once_under_its_number_in_the_file(report):
    page = report(two_mistakes(ft.KFold(5, repeats=3))[0], rows=np.arange(40) + 100)
    assert lines_of(page, "ft-mistakes")[1:] == [
        ["103", "large", "small", "3 of 3"],
        ["131", "small", "large", "3 of 3"],
    ]


def test_a_regression_lists_its_largest_errors_first(report):
    X, y = np.arange(300.0)[:, None], np.arange(300.0)
    y[[7, 250]] = 9000.5, -3000
    page = report(ft.evaluate(ft.ZeroRuleRegressor(), X, y), X=X)
    lines = lines_of(page, "ft-mistakes")[1:]
    assert [line[:2] for line in lines[:2]] == [["8", "9000.5"], ["251", "-3000"]]
    assert len(lines) == 200
    assert "The worst 200 of 300 tested rows." in text_of(page)


def test_no_row_is_shown_unless_it_is_asked_for(report):
    X, y = np.arange(300.0)[:, None], np.arange(300.0)
    y[7] = 9000.5
    result = ft.evaluate(ft.ZeroRuleRegressor(), X, y)
    page = report(result)
    assert not lines_of(page, "ft-mistakes")
    assert "9000.5" not in text_of(page)
    picture = picture_at(page.findall(".//img")[1].get("src"))
    assert len(picture.findall(".//{*}use")) < 50  # the ticks, and no mark for each row


def test_the_scores_are_the_headlines(report):
    site = np.repeat(np.arange(11), [400] + [10] * 10)
    X, y = np.zeros((500, 1)), np.where(site, 0, np.arange(500) % 2)
    result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, groups=site)
    page = report(result, by=("all", np.zeros(500)))
    assert (
        lines_of(page, "ft-scores")[1][2]
        == lines_of(section(page, "scores"), "ft-numbers")[1][2]
        == "60.00%"
    )


def test_a_stricter_test_stands_beside_the_shuffled_one(report):
    X, y = np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1)
    result = ft.evaluate(ft.DecisionTreeRegressor(), np.c_[X, np.arange(400)], y, metrics="mae")
    for page in (report(result), parsed(result._repr_html_())):
        lines = lines_of(page, "ft-scores")
        for each, (header, own) in ((result, lines[:2]), (result.stricter, lines[3:5])):
            assert (header[2], own[2]) == (f"Score {each.tested_on}", each.format(each.score()))


def test_a_perfect_score_lists_no_rows(report):
    X, y = np.repeat([[0], [1]], 20, axis=0), np.repeat([0, 1], 20)
    page = report(ft.evaluate(ft.DecisionTreeClassifier(), X, y), X=X)
    assert "0 of 40 tested rows." in text_of(page)
    assert not lines_of(page, "ft-mistakes")


@pytest.mark.filterwarnings("error:Glyph")
def test_users_text_stays_text(report):
    rng, labels = np.random.default_rng(0), [*AWKWARD, MARKUP]
    X, y = {MARKUP: rng.choice(labels, 200)}, rng.choice(labels, 200)
    model = ft.DecisionTreeClassifier()
    comparison = ft.compare({MARKUP: model}, X, y, resampling=ft.KFold(3))
    model.fit(X, y)
    page = report(comparison[MARKUP], model=model, X=X, title=MARKUP, notes=[MARKUP])
    assert text_of(page.find(".//h1")) == text_of(page.find(".//li")) == MARKUP
    for name in "answer", "rules":
        assert MARKUP in text_of(section(page, name))
    assert {line[3] for line in lines_of(page, "ft-mistakes")} == set(map(spelling.plain, labels))
    assert "é 木 </script>" in text_of(picture_at(page.findall(".//img")[2].get("src")))
    for shown in (page, parsed(model._repr_html_()), parsed(comparison._repr_html_())):
        assert shown.find(".//script") is None
        assert MARKUP in text_of(shown)


def pictures_of(page):
    return [image.get("alt") for image in page.findall(".//img")]


def test_the_verdicts_colour_follows_beats_baseline():
    evaluation, model, X = two_mistakes()
    assert evaluation.beats_baseline
    assert "ft-win" in evaluation._repr_html_().split("</style>")[1]
    noise = ft.evaluate(model, X, np.arange(40) % 2)
    assert not noise.beats_baseline
    assert "ft-no-win" in noise._repr_html_().split("</style>")[1]


def test_settings_costs_groups_and_permutation_importance(report):
    _, model, X = two_mistakes()
    y, costs = model.predict(X), {("large", "small"): 5}
    model = ft.DecisionTreeClassifier(prune="auto", costs=costs, max_depth=3)
    evaluation = ft.evaluate(model, X, y, resampling=ft.KFold(4), importance=True, refit=True)
    page = report(evaluation, by=("kind", X["kind"]))
    settings = lines_of(page, "ft-settings")
    assert ["leaves", "2", "self-tuning"] in settings
    assert ["prune_metric", "cost", "self-tuning"] in settings
    assert ["max_depth", "3", "given"] in settings
    assert ["criterion", "entropy", "default"] in settings
    assert "Costs: 5 for predicting small when it is large" in text_of(page)
    assert [line[:2] for line in lines_of(section(page, "scores"), "ft-numbers")[1:]] == [
        ["oak", "36"],
        ["(missing)", "4"],
    ]
    assert [alt[:11] for alt in pictures_of(page) if "importance" in alt] == ["Permutation"]


def test_a_forest_and_the_size_curve(report):
    X, y = {"x": np.arange(60.0)}, np.arange(60.0) ** 2
    tree, forest = ft.DecisionTreeRegressor(), ft.RandomForestRegressor(3)
    curve = ft.size_curve(tree, X, y, n_leaves=(2, 4), forest=forest, resampling=ft.KFold(2))
    comparison = ft.compare({"tree": tree, "forest": forest}, X, y, resampling=ft.KFold(2))
    page = report(
        comparison["forest"], model=forest.fit(X, y), size_curve=curve, comparison=comparison
    )
    assert "A RandomForestRegressor of 3 trees" in text_of(page)
    assert page.find(".//details") is None
    assert [line[1] for line in lines_of(page, "ft-scores")[1:4]] == ["tree", "forest", "Zero Rule"]
    assert lines_of(page, "ft-numbers")[2] == [
        "4",
        *map(curve.format, (curve.greedy[1], curve.searched[1])),
    ]
    assert pictures_of(page)[0] == "The columns' importances"
    assert "Measuring it on held-out rows takes importance=True" in text_of(page)
    assert pictures_of(page)[-1] == "Held-out score by size"
    assert "too many rules" in text_of(section(page, "rules"))


def test_thousands_of_classes_need_no_dense_table(report):
    X, y = {"x": np.arange(8000)}, np.arange(8000) // 4
    evaluation = ft.evaluate(ft.DecisionTreeClassifier(), X, y, resampling=ft.KFold(2), refit=True)
    assert len(pictures_of(report(evaluation, X=X))) == 2
    assert "confusion" not in vars(evaluation)
    assert "value" not in vars(evaluation.model.tree_)


def test_a_comparison_gives_every_verdict(report):
    _, model, X = two_mistakes()
    y = model.predict(X)
    comparison = ft.compare({"stump": model, "full": ft.DecisionTreeClassifier()}, X, y)
    for page in (report(comparison), parsed(comparison._repr_html_())):
        assert comparison.verdict("stump", "full") in text_of(page)
        assert comparison["full"].verdict in text_of(page)


def test_without_matplotlib_the_report_names_the_install_command(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.warns(UserWarning, match="no pictures"):
        page = report(two_mistakes()[0])
    assert 'pip install ".[plot]"' in text_of(page)
    assert page.find(".//img") is None


def test_a_failure_leaves_the_earlier_report(tmp_path):
    (path := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ValueError, match="40 rows were evaluated, but X has 1"):
        write_report(path, two_mistakes()[0], X=[[1]])
    assert path.read_text() == "earlier"


def test_the_folding_tree_nests_as_the_model_does():
    root = parsed(one_column(range(64), range(64))._repr_html_()).find(".//details")
    assert len(root.findall("./" + "details/" * 5 + "div")) == 64
    assert len([each for each in root.iter("details") if "open" in each.attrib]) == 7
    assert [text_of(each) for each in root.findall("./details/summary/b")] == [
        "x <= 31.5",
        "x > 31.5",
    ]


def test_a_deep_tree_is_cut_and_says_so():
    assert "Cut at depth 40 of 1,499" in deep_model()._repr_html_()


def test_a_model_that_is_not_fitted_shows_its_repr():
    assert ft.DecisionTreeClassifier()._repr_html_() is None


def test_a_tree_with_formulas_and_its_size_curve(report):
    X = {"area": np.arange(20.0, 201)}
    y, options = 12.5 + 0.3 * X["area"], {"resampling": ft.KFold(2), "independent": True}
    tree = ft.DecisionTreeRegressor(leaf_columns=1, prune="auto")
    curve = ft.size_curve(tree, X, y, n_leaves=[2], forest=False, **options)
    page = report(ft.evaluate(tree, X, y, refit=True, **options), size_curve=curve)
    assert "12.5 + 0.3 * area (181 rows" in text_of(page)
    assert lines_of(page, "rules formulas")[1] == [
        "45.5",
        "12.5 + 0.3 * area",
        "181 (100%)",
        "always",
    ]
    assert "a missing value counts as: area 110" in text_of(page)
    settings = {name: rest for name, *rest in lines_of(page, "ft-settings")}
    assert settings["leaf_columns"] == ["1", "given"]
    assert "shrinkage" not in settings
    assert [line[-1] for line in lines_of(page, "ft-numbers")] == [
        "With sums",
        curve.format(curve.sums[0]),
    ]
