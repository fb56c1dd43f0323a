"""Text, rules, the nested dict, DOT and explanations."""

import datetime as dt
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft
from fasttree.export import spelling
from fasttree.export.outline import TreeOutline
from tests.export.tables import AWKWARD, deep_model, mixed_model, mixed_probes, one_column

READABLE = [ft.export.text, ft.export.rules, ft.export.dot, ft.export.nested_dict]


def test_text_shows_conditions_labels_counts_and_shares():
    model = one_column([1, 2, 8, 9, 9, 9, np.nan], list("aabbbaa"), max_depth=1)
    assert ft.export.text(model).splitlines() == [
        "x <= 5 or missing -> a (3 rows, 100%)",
        "x > 5 -> b (4 rows, 75%)",
    ]


@pytest.mark.parametrize("export", READABLE)
def test_every_view_shows_where_missing_values_go(export):
    assert "x <= 5 or missing" in str(export(one_column([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 0])))
    alone = str(export(one_column([7, 7, np.nan, np.nan], [0, 0, 1, 1])))
    assert "missing" in alone
    assert "inf" not in alone


def test_a_boolean_is_printed_as_true_or_false():
    model = ft.DecisionTreeClassifier().fit({"x": [True, False, False, None]}, list("abbc"))
    assert ft.export.rules(model).splitlines() == [
        "if x = False then b (2 rows, 100%)",
        "if x = True then a (1 row, 100%)",
        "if x is missing then c (1 row, 100%)",
    ]
    assert ft.explain(model, {"x": [True]})[0].conditions == ["x = True"]


def test_a_split_on_missing_values_alone_is_printed_as_is_missing():
    text = ft.export.text(one_column([7, 7, np.nan, np.nan], [0, 0, 1, 1]))
    assert text == "x is not missing -> 0 (2 rows, 100%)\nx is missing -> 1 (2 rows, 100%)"


@pytest.mark.parametrize(
    ("x", "exact", "compact"),
    [
        ([0.001, 0.003], "0.002", "0.002"),
        ([6849, 7262], "7055.5", "7055.5"),
        ([0.1, 0.2], "0.15000000000000002", "0.15"),
        ([1.8e9 + 10, 1.8e9 + 23], "1800000016.5", "1800000020"),
        ([0.1, np.nextafter(0.1, 1)], "0.1", "0.1"),
        ([-np.inf, 1], "-inf", "-inf"),
        ([3, np.inf], "3", "3"),
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 2)], "2020-01-01 12:00", "2020-01-01"),
        ([dt.datetime(1960, 1, 1, 9), dt.datetime(1960, 1, 1, 10)], *["1960-01-01 09:30"] * 2),
    ],
)
def test_a_threshold_is_exact_unless_the_view_says_that_it_rounds(x, exact, compact):
    model = one_column(x, ["no", "yes"])
    assert ft.export.nested_dict(model) == {f"x <= {exact}": ["no", "yes"]}
    assert ft.export.rules(model).startswith(f"if x <= {exact} then no")
    assert ft.explain(model, {"x": x})[1].conditions == [f"x > {exact}"]
    for view in (ft.export.text(model), ft.export.dot(model), model._repr_html_()):
        assert re.search(rf"x (<|&lt;)= {compact}[ \"<]", view)
        assert ("Thresholds are rounded" in view) == (compact != exact)


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_rules_and_sql_give_one_threshold_and_a_rounded_one_still_separates(pair):
    model = one_column(pair, [0, 1])
    assert float(ft.export.rules(model).split()[3]) == model.tree_.threshold[0]
    if np.isfinite(model.tree_.threshold[0]):
        assert float(ft.export.sql(model).split()[-6]) == model.tree_.threshold[0]
    assert pair[0] <= float(ft.export.text(model).split()[2]) < pair[1]


def test_rules_join_the_conditions_on_a_column():
    model = ft.DecisionTreeClassifier().fit({"age": [1, 2, 3, 4, 7, 8, 9, 9]}, list("aaabbccc"))
    assert "if 3.5 < age <= 7.5 then b (2 rows, 100%)" in ft.export.rules(model).splitlines()


def meets(condition, row):
    """Read a printed condition as a person would."""
    name = re.search(r"size|age|tree", condition)[0]
    if row[name] is None or row[name] == "new":
        return condition.endswith(("or missing", "is missing"))
    if condition.endswith(("is missing", "is not missing")):
        return condition.endswith("is not missing")
    code = condition.removesuffix(" or missing").replace(" = ", " == ")
    return eval(code, {level: level for level in "abcdefg"} | row)


def random_rows(n, seed, levels):
    rng = np.random.default_rng(seed)
    choices = {"size": rng.normal(size=40).tolist(), "age": range(9), "tree": levels}
    return {
        name: [None if rng.random() < 0.1 else values[rng.integers(len(values))] for _ in range(n)]
        for name, values in choices.items()
    }


def as_dicts(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("seed", range(3))
def test_each_row_meets_exactly_the_rule_of_its_leaf(seed):
    X = random_rows(100, seed, "abcdefg")
    model = ft.DecisionTreeClassifier().fit(X, np.random.default_rng(seed).integers(0, 3, 100))
    X = random_rows(100, seed + 10, [*"abcdefg", "new"])
    rules = [line[3:].split(" then ")[0] for line in ft.export.rules(model).splitlines()]
    leaves = np.flatnonzero(model.tree_.children_left < 0)
    for row, leaf in zip(as_dicts(X), model.apply(X), strict=True):
        met = [all(meets(part.strip("()"), row) for part in rule.split(" and ")) for rule in rules]
        assert leaves[met].tolist() == [leaf]


def test_explanations_are_true_of_rows_never_seen():
    y = np.random.default_rng(0).integers(0, 3, 150)
    model = ft.DecisionTreeClassifier().fit(random_rows(150, 0, "abcdefg"), y)
    X = random_rows(300, 1, [*"abcdefg", "new"])
    explanations = ft.explain(model, X)
    assert [one.prediction for one in explanations] == model.predict(X).tolist()
    for row, one in zip(as_dicts(X), explanations, strict=True):
        assert all(meets(condition.removesuffix(" or new"), row) for condition in one.conditions)
        assert sum(one.counts.values()) == one.n_rows


def test_an_explanation_holds_its_leafs_counts():
    (one,) = ft.explain(one_column([3, 4, 4, 4], list("abba")), {"x": [3.4]})
    assert str(one) == "x <= 3.5 -> a (1 row, 100%)"
    assert (one.counts, one.n_rows, one.probability) == ({"a": 1, "b": 0}, 1, 1)


def test_explaining_one_row_reads_only_the_splits_on_its_path(monkeypatch):
    model = ft.DecisionTreeRegressor().fit({"x": np.arange(4096)}, np.arange(4096))
    read, sides = [], TreeOutline.sides
    monkeypatch.setattr(TreeOutline, "sides", lambda *args: read.append(args[1]) or sides(*args))
    assert str(*ft.explain(model, {"x": [77]})) == "76.5 < x <= 77.5 -> 77 (1 row, <1% of all)"
    assert len(read) == 12


def test_views_of_thousands_of_classes_never_make_the_dense_shares():
    model = one_column(np.arange(6000), np.arange(6000) // 2)
    (one,) = ft.explain(model, {"x": [5]})
    assert (dict(one.counts), one.counts[6]) == ({2: 2}, 0)
    assert len(ft.export.rules(model).splitlines()) == 3000
    assert len(model._repr_html_()) < 300_000
    assert ft.export.sql(model, output="probability").count("1.0e0") == 1
    assert "value" not in vars(model.tree_)


def test_levels_are_named_and_quoted_where_they_could_mislead():
    text = ft.export.text(one_column(["oak", "elm", "a, b", "missing"], [0, 1, 1, 0]))
    assert "x in {'a, b', elm} -> 1" in text
    assert "x in {'missing', oak} -> 0" in text


def test_a_blank_name_level_or_label_is_visible():
    model = ft.DecisionTreeClassifier().fit({"": ["", "a"]}, [" ", "b"])
    assert ft.export.text(model).startswith("'' = '' -> ' ' (1 row")


def test_a_large_tree_is_cut_and_says_so():
    model = one_column(np.arange(512.0), np.arange(512))
    assert "Cut at depth 7 of 9; the whole tree has 512 leaves." in ft.export.text(model)
    assert ft.export.text(model, max_depth=1).count("256 leaves not shown") == 2
    assert ft.export.text(model, max_depth=None).count("->") == 512
    assert len(ft.export.rules(model, max_depth=2).splitlines()) == 4 + 1


def test_depth_1499():
    model = deep_model()
    assert ft.export.text(model, max_depth=None).count("->") == 1500
    assert len(ft.export.rules(model).splitlines()) == 1500
    assert ft.export.dot(model, max_depth=None).count(" -> ") == 2998
    assert ft.explain(model, {"x": [1]})[0].conditions == ["0.5 < x <= 1.5"]
    branch, depth = ft.export.nested_dict(model), 0
    while isinstance(branch, dict):
        branch, depth = next(iter(branch.values()))[0], depth + 1
    assert depth == 1499


def test_a_single_leaf():
    model = ft.DecisionTreeRegressor().fit([[1], [2]], [1.5, 1.5])
    assert ft.export.text(model) == "all rows -> 1.5 (2 rows, 100% of all)"
    assert ft.export.rules(model) == "always 1.5 (2 rows, 100% of all)"
    assert ft.export.nested_dict(model) == 1.5


def test_close_means_are_told_apart():
    model = ft.DecisionTreeRegressor().fit([[1], [2]], [1e9 + 0.25, 1e9 + 0.5])
    assert "1000000000.25 (1 row" in ft.export.text(model)


def test_awkward_text_stays_on_its_line():
    model = mixed_model()
    assert len(ft.export.rules(model).splitlines()) == model.get_n_leaves()
    assert all(len(str(one).splitlines()) == 1 for one in ft.explain(model, mixed_probes()))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_awkward_text_as_it_is():
    def drawn(model):
        source = ft.export.dot(model).encode()
        done = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, check=True)
        assert not done.stderr
        graph = json.loads(done.stdout)
        assert len(graph["objects"]) == model.tree_.node_count
        parts = graph["objects"] + graph["edges"]
        return {step["text"] for part in parts for step in part["_ldraw_"] if step["op"] == "T"}

    labels = [*AWKWARD, r"\N \G \l"]
    model = ft.DecisionTreeClassifier().fit({"R&D<5": range(len(labels))}, labels)
    assert drawn(model) >= {*map(spelling.plain, labels), "R&D<5 <= 0.5"}
    assert drawn(one_column([f"level {k}" for k in range(6000)], np.arange(6000) % 2))


@pytest.mark.parametrize("export", [*READABLE, ft.export.sql, ft.export.python, ft.export.onnx])
def test_only_a_fitted_tree_is_exported(export):
    with pytest.raises(ValueError, match="not fitted"):
        export(ft.DecisionTreeClassifier())
    with pytest.raises(TypeError, match="not ZeroRuleClassifier"):
        export(ft.ZeroRuleClassifier().fit([[0]], [0]))


@pytest.mark.parametrize("depth", [-1, 1.5, "all"])
def test_a_bad_depth_is_refused(depth):
    with pytest.raises(ValueError, match="max_depth"):
        ft.export.text(one_column([0, 1], [0, 1]), max_depth=depth)


@pytest.mark.parametrize(
    ("view", "package", "extra"),
    [(ft.export.onnx, "onnx", "onnx"), (ft.plot.tree, "matplotlib", "plot")],
)
def test_a_missing_extra_names_the_install_command(monkeypatch, view, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=re.escape(f'pip install ".[{extra}]"')):
        view(one_column([0, 1], [0, 1]))
