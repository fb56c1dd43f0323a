"""Each picture shows the right numbers, and its text neither overlaps nor leaves the figure."""

import datetime as dt
import itertools
from functools import partial

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

import fasttree as ft
from fasttree.export import palette
from fasttree.plot.canvas import render
from fasttree.plot.of_results import predicted_against_actual
from tests.export.tables import deep_model, one_column
from tests.models.test_sums import houses

pyplot.switch_backend("agg")
# matplotlib only warns when a layout collapses.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::fasttree.EvaluationWarning")

LABELS = ["$\\frac{$ and $", "_hidden", "two\nlines", "a very long name " * 9]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def table(n=200):
    rng = np.random.default_rng(0)
    X = {LABELS[0]: rng.normal(size=n), LABELS[3]: rng.choice(LABELS, n), "z": rng.random(n)}
    return X, X[LABELS[0]] + X["z"] + (X[LABELS[3]] == LABELS[1]) + rng.normal(size=n) / 3


X, NUMBERS = table()
CLASSES = np.array(LABELS)[np.digitize(NUMBERS, [0, 0.7, 1.5])]


@pytest.fixture(scope="module", params=["classification", "regression"])
def fitted(request):
    kind, y = (
        (ft.DecisionTreeClassifier, CLASSES)
        if request.param == "classification"
        else (ft.DecisionTreeRegressor, NUMBERS)
    )
    return kind(prune="cv").fit(X, y), ft.evaluate(kind(max_depth=3), X, y), y


def drawn_texts(ax):
    """The text that drawing the figure puts on it, and where."""
    texts, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts[text] = text.get_window_extent(renderer)

    ax.figure.canvas.draw()  # settles the layout
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        ax.figure.canvas.draw()
    return texts


def assert_tidy(ax):
    texts, page = drawn_texts(ax), ax.figure.bbox.padded(1)
    assert texts
    for text, box in texts.items():
        assert page.contains(*box.min), text
        assert page.contains(*box.max), text
    upright = [text for text in texts if text.get_rotation() % 90 == 0]
    for a, b in itertools.combinations(upright, 2):
        assert not texts[a].padded(-1).overlaps(texts[b].padded(-1)), (a, b)


def assert_all_tidy(model, evaluation, X, y):
    assert_tidy(ft.plot.tree(model))
    errors = predicted_against_actual if evaluation.classes is None else ft.plot.confusion
    for ax in (
        ft.plot.importances(model),
        ft.plot.pruning(model),
        ft.plot.scores(evaluation),
        errors(evaluation),
        ft.plot.scatter(X, y, 1, 0, regions=True),
    ):
        assert_tidy(ax)
        assert ax.get_xlabel()
        assert ax.get_ylabel()


def test_every_picture_is_tidy_with_awkward_text(fitted):
    model, evaluation, y = fitted
    assert_all_tidy(model, evaluation, X, y)


@pytest.mark.parametrize(
    "name", ["classic/hazelnuts_rows.csv", "suite/adult.csv", "suite/auto_mpg.csv"]
)
def test_every_picture_is_tidy_on_real_data(data_dir, name):
    data = ft.read_table(data_dir / name)
    kind = ft.DecisionTreeRegressor if data.task == "regression" else ft.DecisionTreeClassifier
    evaluation = ft.evaluate(kind(max_depth=4), data.X, data.y)
    assert_all_tidy(kind(prune="cv").fit(data.X, data.y), evaluation, data.X, data.y)


def test_a_users_axes_are_drawn_on_and_keep_their_size(fitted):
    model, evaluation, y = fitted
    for draw in (
        partial(ft.plot.tree, model),
        partial(ft.plot.importances, model),
        partial(ft.plot.pruning, model),
        partial(ft.plot.scores, evaluation),
        partial(ft.plot.scatter, X, y),
    ):
        ax = Figure((3, 2)).add_subplot()
        assert draw(ax=ax) is ax
        assert ax.has_data()
        assert ax.figure.get_size_inches().tolist() == [3, 2]
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("size", [(5, 4), (20, 12)])
def test_the_trees_text_stays_in_its_boxes_at_any_size(fitted, size):
    ax = ft.plot.tree(fitted[0], 2, ax=FigureCanvasAgg(Figure(size)).figure.add_subplot())
    texts = drawn_texts(ax)
    boxes = [each.get_window_extent() for each in ax.patches if isinstance(each, FancyBboxPatch)]
    assert len(boxes) == (fitted[0].tree_.depths <= 2).sum()
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for box in boxes:
        inside = [extent for extent in texts.values() if extent.overlaps(box)]
        assert len(inside) >= 2
        assert all(box.contains(*each.min) and box.contains(*each.max) for each in inside)


def test_the_tree_shows_conditions_missing_values_and_shares():
    model = one_column([1, 2, 8, 9, 9, 9, np.nan], list("aabbbaa"), max_depth=1)
    ax = ft.plot.tree(model)
    assert {"x <= 5 or missing", "b (4 rows, 75%)"} <= {t.get_text() for t in drawn_texts(ax)}
    a, b = (np.ptp(path.vertices[:, 0]) for path in ax.collections[-1].get_paths())
    assert b / a == pytest.approx(3)


def test_a_large_tree_is_cut_and_says_so_or_is_refused():
    model = deep_model()
    assert "Cut at depth" in " ".join(text.get_text() for text in drawn_texts(ft.plot.tree(model)))
    with pytest.raises(ValueError, match="1,500 leaves are too many"):
        ft.plot.tree(model, None)


def test_a_single_leaf_is_drawn():
    model = one_column([1], ["a"], prune="cv")
    for picture in (ft.plot.tree, ft.plot.importances, ft.plot.pruning):
        assert_tidy(picture(model))


def test_importances_are_sorted_bars(fitted):
    ax = ft.plot.importances(fitted[0], top=2)
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == sorted(fitted[0].feature_importances_, reverse=True)[:2]
    assert "top 2 of 3" in ax.get_title("left")


def test_importances_have_no_bar_of_nothing():
    columns = {"idle": np.zeros(200), "noise": X["z"], "signal": NUMBERS}
    model = ft.DecisionTreeClassifier(max_depth=1)
    evaluation = ft.evaluate(model, columns, NUMBERS > 1, importance=True)
    for shown, width in (
        (model.fit(columns, NUMBERS > 1), 1),
        (evaluation, evaluation.importances["signal"]),
    ):
        ax = ft.plot.importances(shown)
        assert_tidy(ax)
        assert [label.get_text() for label in ax.get_yticklabels()] == ["signal"]
        assert [bar.get_width() for bar in ax.patches] == [width]


def test_the_size_curve_has_both_trees_and_the_forests_line():
    forest = ft.RandomForestClassifier(5)
    settings = {"n_leaves": (2, 4), "forest": forest, "resampling": ft.KFold(2)}
    curve = ft.size_curve(ft.DecisionTreeClassifier(), X, CLASSES, **settings)
    ax = ft.plot.size_curve(curve)
    assert_tidy(ax)
    greedy, searched, level = (list(line.get_ydata()) for line in ax.lines[:3])
    assert (greedy, searched, level[0]) == (list(curve.greedy), list(curve.searched), curve.forest)


def test_the_pruning_curve_marks_the_fitted_size(fitted):
    curve, chosen = ft.plot.pruning(fitted[0]).lines
    np.testing.assert_array_equal(curve.get_ydata(), fitted[0].pruning_curve_.errors)
    assert chosen.get_xdata()[0] == fitted[0].get_n_leaves()


def test_scores_stand_beside_zero_rules():
    trees = {f"depth {depth}": ft.DecisionTreeClassifier(max_depth=depth) for depth in (1, 3)}
    comparison = ft.compare(trees, X, CLASSES, metrics=["accuracy", "kappa"])
    ax = ft.plot.scores(comparison, "kappa")
    assert_tidy(ax)
    for marks, each in zip(ax.lines[::2], comparison.values(), strict=True):
        np.testing.assert_array_equal(marks.get_ydata(), each.scores["kappa"])
    assert ax.get_legend().get_texts()[-1].get_text() == "Zero Rule: 0 overall"


def test_the_confusion_matrix_has_actual_classes_down():
    evaluation = ft.evaluate(ft.ZeroRuleClassifier(), np.zeros((50, 1)), ["a"] * 30 + ["b"] * 20)
    cells = {text.get_position(): text.get_text() for text in ft.plot.confusion(evaluation).texts}
    assert cells == {(0, 0): "30", (0, 1): "20"}


def test_regions_are_what_a_tree_on_the_two_columns_predicts():
    pair = {"z": X["z"], LABELS[0]: X[LABELS[0]]}
    model = ft.DecisionTreeClassifier(max_depth=4)
    shading = ft.plot.scatter(X, CLASSES, *pair, regions=model).collections[-1]
    assert not hasattr(model, "tree_")
    centres = np.array([path.vertices[:4].mean(axis=0) for path in shading.get_paths()])
    model.fit(pair, CLASSES)
    assert len(centres) == model.get_n_leaves()
    found = np.searchsorted(model.classes_, model.predict(dict(zip(pair, centres.T, strict=True))))
    expected = [to_rgb(palette.tint(palette.class_colour(k), 0.2)) for k in found]
    np.testing.assert_allclose(shading.get_facecolor()[:, :3], expected)


@pytest.mark.parametrize("second", ["age", "town", "state", "lift", "sold"])
def test_regions_of_sums_and_formulas_are_what_the_tree_predicts(second):
    X, y = houses(300)
    X, y = X[["area", second]], y + 0.5 * (X.sold - X.sold.min()).dt.days.to_numpy()
    model = ft.DecisionTreeRegressor(split_columns=2, leaf_columns=2, max_leaf_nodes=6)
    ax = ft.plot.scatter(X, y, regions=model)
    image, places = ax.images[0].get_array(), ax.collections[0].get_offsets()
    across, up = (ax.transLimits.transform(places) * len(image)).astype(int).T
    shaded = image[up, across]
    predicted = model.fit(X, y).predict(X.dropna())
    expected = pyplot.get_cmap("viridis")((predicted - y.min()) / np.ptp(y), alpha=0.3)
    assert (abs(shaded - expected).max(axis=1) < 0.02).mean() > 0.95  # the rest are on borders


def test_a_slanted_region_has_its_class_colour():
    X = np.random.default_rng(0).random((500, 2))
    model = ft.DecisionTreeClassifier(split_columns=2, max_depth=1)
    image = ft.plot.scatter(X, X[:, 0] > X[:, 1], regions=model).images[0].get_array()
    for k, side in enumerate([np.tril_indices(len(image), -20), np.triu_indices(len(image), 20)]):
        assert np.allclose(image[side][:, :3], to_rgb(palette.tint(palette.class_colour(k), 0.2)))


def test_the_tree_shows_each_term_of_long_sums_and_formulas():
    X = np.random.default_rng(0).normal(size=(2000, 12))
    y = X.sum(axis=1) + 30 * (X.sum(axis=1) > 0)
    model = ft.DecisionTreeRegressor(split_columns=12, leaf_columns=12, max_depth=1)
    model.fit({f"a rather long name {j}": column for j, column in enumerate(X.T)}, y)
    ((condition, formulas),) = ft.export.nested_dict(model).items()
    ax = ft.plot.tree(model)
    drawn = " ".join(text.get_text() for text in ax.texts)
    assert len(condition) > 200
    assert all(each in drawn for each in (condition.partition(" <= ")[0], *formulas))
    assert_tidy(ax)


def test_rows_that_cannot_be_placed_are_counted():
    ax = ft.plot.scatter({"a": [1, 2, np.inf, 4], "b": ["u", "v", "v", None]}, [0, 1, 0, 1])
    assert ax.get_title("left") == "2 rows\n(not drawn: 2 rows with a missing or infinite value)"


def test_dates_are_placed_on_a_date_axis():
    days = [dt.date(2020, 1, 1) + dt.timedelta(40 * k) for k in range(20)]
    ax = ft.plot.scatter({"day": days, "b": range(20)}, [0] * 10 + [1] * 10, regions=True)
    assert "2021" in {text.get_text() for text in drawn_texts(ax)}
    assert_tidy(ax)


def test_the_ends_of_the_calendar_are_drawn():
    assert_tidy(ft.plot.scatter({"day": [dt.date.min, dt.date.max], "b": [0, 1]}, [0, 1]))


def test_many_rows_on_few_values_become_marks_sized_by_their_count():
    points = np.repeat([[0, 0], [1, 5]], [20_000, 3], axis=0)
    (marks,) = ft.plot.scatter(points, points[:, 0]).collections
    assert marks.get_offsets().tolist() == [[0, 0], [1, 5]]
    assert marks.get_sizes()[0] > 5 * marks.get_sizes()[1]


def test_classes_that_overlap_look_mixed_however_many_rows_there_are():
    points = np.random.default_rng(0).random((500_000, 2))
    cells = ft.plot.scatter(points, np.arange(500_000) % 5 == 0).images[0].get_array()
    is_orange = np.isclose(cells[cells[..., 3] > 0][:, :3], to_rgb(palette.ORANGE)).all(axis=1)
    assert is_orange.mean() == pytest.approx(0.2, abs=0.01)


def test_a_million_rows_become_one_image_in_which_a_lone_row_shows():
    points, y = np.random.default_rng(0).random((1_000_000, 2)), np.zeros(1_000_000, int)
    points[0], y[0] = 3, 1
    ax = ft.plot.scatter(points, y)
    assert not ax.collections
    corner = ax.images[0].get_array()[120:, 120:]
    np.testing.assert_allclose(corner[corner[..., 3] > 0][:, :3], [to_rgb(palette.ORANGE)])


@pytest.mark.parametrize(
    ("form", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%P")]
)
def test_files_are_rendered_without_pyplot(form, start):
    assert render(partial(ft.plot.tree, one_column([0, 1], LABELS[:2])), form).startswith(start)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: ft.plot.scatter(X, CLASSES, "z", "nothing"), "no column 'nothing'"),
        (lambda: ft.plot.scatter(X, CLASSES, "z", 2), "two different columns"),
        (lambda: ft.plot.scatter(X, CLASSES[:5]), "but y has 5"),
        (lambda: ft.plot.scatter(X, CLASSES, task="ranking"), "task must be"),
        (lambda: ft.plot.scatter(X, CLASSES, regions="yes"), "regions must be"),
        (lambda: ft.plot.scatter(X, NUMBERS.astype(str)), "200 classes are too many"),
        (lambda: ft.plot.scatter([[np.nan, 1]], [0]), "no row has"),
        (lambda: ft.plot.scatter([[-1.7e308, 0], [0, 1]], [0, 1]), "too large for an axis"),
        (lambda: ft.plot.pruning(one_column([0, 1], [0, 1])), "no pruning curve"),
        (lambda: ft.plot.importances(one_column([0, 1], [0, 1]), top=0), "top must be"),
        (lambda: ft.plot.confusion(ft.evaluate(ft.ZeroRuleRegressor(), X, NUMBERS)), "regression"),
        (lambda: ft.plot.confusion(np.eye(2)), "not ndarray"),
        (lambda: ft.plot.scores([0.5]), "not list"),
        (lambda: ft.plot.size_curve([0.5]), "not list"),
        (
            lambda: ft.plot.importances(ft.evaluate(ft.ZeroRuleRegressor(), X, NUMBERS)),
            "importance=",
        ),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_no_figure(draw, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        draw()
    assert not pyplot.get_fignums()
