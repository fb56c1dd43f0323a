import io
import re

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib import pyplot
from matplotlib.figure import Figure

import fasttree as ft
from fasttree.plot import diagram
from fasttree.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    export_graphviz,
    export_text,
    plot_tree,
)
from tests.models.test_forests import mixed_table

X, Y = [[1, 0], [2, 0], [3, 0], [4, 0], [5, 0], [6, 0]], [0, 0, 0, 1, 2, 2]


def drawn(model, **arguments):
    texts = plot_tree(model, ax=Figure().add_subplot(), **arguments)
    return "\n".join(text.get_text() for text in texts)


each_view = pytest.mark.parametrize("view", [export_text, export_graphviz, drawn])


@pytest.fixture
def tree():
    return DecisionTreeClassifier().fit(X, Y)


def test_without_details_they_are_our_views():
    tree = DecisionTreeClassifier(max_depth=5).fit(*mixed_table())
    assert export_text(tree) == ft.export.text(tree) + "\n"
    assert export_graphviz(tree, impurity=False, fontname="Helvetica") == ft.export.dot(tree)


@each_view
def test_columns_and_classes_take_the_given_names_and_the_tree_keeps_its_own(view, tree):
    shown = view(tree, feature_names=pd.Index(["age", "z"]), class_names=np.array(list("cba")))
    assert "age <= 3.5" in shown
    assert re.search(r"c\W.{0,8}3 rows", shown)
    assert re.search(r"a\W.{0,8}2 rows", shown)
    assert "x0 <= 3.5" in view(tree, class_names=True)
    assert tree.predict(X).tolist() == Y


@each_view
@pytest.mark.parametrize(
    "arguments",
    [
        {"feature_names": ["age"]},
        {"feature_names": "ab"},
        {"class_names": list("abcd")},
        {"max_depth": -1},
        {"max_depth": 1.5},
    ],
)
def test_a_wrong_argument_is_refused_by_name(view, tree, arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must"):
        view(tree, **arguments)


@each_view
def test_only_a_fitted_tree_of_ours_is_shown(view):
    with pytest.raises(ValueError, match="not fitted"):
        view(DecisionTreeClassifier())
    with pytest.raises(ValueError, match="take one tree from its estimators_"):
        view(forest := RandomForestClassifier(2).fit(X, Y))
    assert "rows" in view(forest.estimators_[0], feature_names=["a", "b"])
    with pytest.raises(TypeError, match="expected a fasttree tree"):
        view(sklearn.tree.DecisionTreeClassifier().fit(X, Y))


@each_view
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_depth_shows_the_splits_that_scikit_learn_shows(view, depth):
    X, y = np.arange(16)[:, np.newaxis], np.arange(16)
    ours, theirs = (home.DecisionTreeRegressor().fit(X, y) for home in (ft.sklearn, sklearn.tree))
    peer = sklearn.tree.export_text if view is export_text else sklearn.tree.export_graphviz
    texts = view(ours, max_depth=depth), peer(theirs, max_depth=depth)
    found, expected = (sorted(map(float, re.findall(r"<= ([\d.]+)", text))) for text in texts)
    assert found == expected


def test_text_has_the_given_spacing_decimals_and_weights():
    tree = DecisionTreeClassifier().fit(X, Y, [1 / 3] * 6)
    lines = export_text(tree, spacing=1, decimals=3, show_weights=True).splitlines()
    assert lines[3] == "| x0 > 4.5 -> 2 (2 rows, 100%; weights [0, 0, 0.667])"
    mean = DecisionTreeRegressor().fit([[0]] * 3, [1, 0, 0])
    assert export_text(mean, decimals=6, class_names=["a"]).startswith("all rows -> 0.333333 (")


@pytest.mark.parametrize("view", [export_graphviz, drawn])
def test_a_node_shows_the_details_that_are_asked_for(view, tree):
    shown = view(tree, node_ids=True, proportion=True, precision=2)
    assert "3 rows, 67%; 50% of all; gini = 0.44; node 2" in shown
    assert "gini" not in view(tree, impurity=False)
    assert view(tree, filled=True, rounded=True, label="none") == view(tree)


def test_dot_is_laid_out_and_written_as_asked(tree, tmp_path):
    source = export_graphviz(tree, rotate=True, leaves_parallel=True, fontname='A "font"')
    assert source.endswith("  rankdir=LR;\n  {rank=same; 1; 3; 4};\n}\n")
    assert source.count(r'fontname="A \"font\""') == 3
    stream, names = io.StringIO(), {"feature_names": ["größe", "z"]}
    for place in stream, tmp_path / "a.dot", str(tmp_path / "b.dot"):
        assert export_graphviz(tree, place, **names) is None
    written = {stream.getvalue(), *(file.read_text("utf-8") for file in tmp_path.iterdir())}
    assert written == {export_graphviz(tree, **names)}


def test_the_picture_replaces_what_the_current_axes_hold(tree):
    figure = pyplot.figure(figsize=(9, 4))
    n_lines = len(plot_tree(tree))
    assert len(plot_tree(tree)) == len(figure.axes[0].texts) == n_lines
    assert figure.get_size_inches().tolist() == [9, 4]
    pyplot.close(figure)


def test_a_tree_that_is_too_large_to_draw_is_cut(monkeypatch):
    monkeypatch.setattr(diagram, "MAX_ENDS", 4)
    tree = DecisionTreeRegressor().fit(np.arange(16)[:, np.newaxis], np.arange(16))
    assert "Cut at depth 2 of 4" in drawn(tree)
    assert "all rows" in drawn(DecisionTreeRegressor().fit([[0]], [1]))
