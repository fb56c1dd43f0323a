"""Trees with `split_columns` and `leaf_columns` can be read, and their exports run."""

import contextlib
import math
import re
import shutil
import sqlite3
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pg8000.dbapi
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from fasttree.export import spelling
from fasttree.export.dialects.sqlite import SQLite
from fasttree.tree.linear import Terms
from tests.export import runtimes
from tests.export.tables import AWKWARD, with_missing
from tests.models.test_sums import KINDS, fitted, houses

RUNTIMES = ["duckdb", "sqlite", "postgres", "python", "onnx"]
NAMES = [*AWKWARD, "-1", "a + b"]
RANKS = ["low", "it's fair", "high, or so"]


@pytest.fixture(scope="module", params=RUNTIMES)
def run_export(request):
    run = getattr(runtimes, f"in_{request.param}")
    return partial(run, request.getfixturevalue("postgres")) if request.param == "postgres" else run


def random_table(n, rng, scales, is_new=False):
    """A column of each type, and the numbers that a target can depend on."""
    doubles, singles = rng.normal(size=(2, n)), rng.normal(size=n).astype(np.float32)
    small, large, flags = rng.integers(-4, 5, n), rng.integers(-9, 9, n), rng.random(n) < 0.5
    words, codes, ranks = rng.integers(0, 3 + is_new, (3, n))
    days = rng.integers(-400, 400, n).astype(np.int32)
    signals = [*doubles, singles, small / 3, large / 5, flags, words == 1, codes == 2, ranks == 1]
    doubles = doubles * scales[:, None]
    doubles[rng.random((2, n)) < 0.03] = np.nan
    for way in -np.inf, np.inf:
        doubles[rng.random((2, n)) < (0.1 if is_new else 0.01)] = way
    columns = [
        *doubles,
        singles,
        small,
        large * (2**55 + 1),  # no float holds these, and no integer their products
        flags,
        np.array([*AWKWARD[5:], "never seen"])[words],
        codes * 7,
        np.array([*RANKS, "LOW"])[ranks],
    ]
    columns = [*(with_missing(each, rng) for each in columns), with_missing(days, rng, pa.date32())]
    return pa.table(columns, names=NAMES), np.array([*signals, days > 0], float)


def random_model(seed, kind, arguments):
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.choice([-30, -3, 0, 0, 4, 30], 2)
    table, signals = random_table(400, rng, scales)
    first, second = rng.normal(size=(2, len(signals))) * np.repeat([1, 3], 5) @ signals
    jump = 4 * first.std() * (first > np.median(first))  # only a split on a sum can follow it
    y = first + jump + abs(second) + rng.normal(0, 0.3, len(first))
    if kind.task == "classification":
        y = np.array(AWKWARD)[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    ranks = pd.Categorical(table[8].to_pylist(), RANKS, ordered=True)
    limit = {"max_leaf_nodes": 12} if kind.kind == "tree" else {}
    model = kind(**arguments, **limit, categorical_features=[NAMES[7]])
    model.fit(table.set_column(8, NAMES[8], pa.array(ranks)), y)
    return model, pa.concat_tables([table[:60], random_table(120, rng, scales, is_new=True)[0]])


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**16), size=st.integers(2, 10))
def test_exports_equal_predict_on_random_tables(run_export, kind, arguments, seed, size):
    model, table = random_model(seed, kind, dict.fromkeys(arguments, size))
    assert run_export(model, table) == model.predict(table).tolist()
    if kind.task == "classification":
        expected = model.predict_proba(table)[:, -1].tolist()
        assert run_export(model, table, output="probability") == expected
    else:
        assert run_export(model, table, output="leaf") == model.apply(table).tolist()


def test_each_type_of_column_as_a_term_of_splits_and_of_leaves(run_export):
    model, table = random_model(
        13, ft.DecisionTreeRegressor, {"split_columns": 9, "leaf_columns": 9}
    )
    assert [column.kind for column in model.columns_][8:] == ["ordinal", "date"]
    assert {8, 9} <= set(model.tree_.feature)
    for terms in model.tree_.sums, model.tree_.formulas.terms:
        assert set(terms.feature) == set(range(8))
    assert run_export(model, table) == model.predict(table).tolist()


def stump(X, weights, threshold, levels=None):
    """A classifier whose one split is this sum of X's columns. It answers whether it is above."""
    model = ft.DecisionTreeClassifier(split_columns=2).fit(X, [False, True])
    n, tree = len(weights), model.tree_
    terms = np.arange(n, dtype=np.int32), np.int32(levels or [-1] * n), np.float64(weights)
    model.tree_ = tree.replace(
        sums=Terms(np.array([0, n, n, n]), *terms, np.ones(n, np.float32)),
        **{name: [threshold] for name in ("threshold", "value_below")},
        **{"feature": [n], "value_above": [np.inf], "missing_go_to_left": [False]},
        **{"n_levels": [0], "level_codes": [], "level_goes_left": []},
    )
    return model


def test_sums_at_and_beside_a_threshold_round_as_they_do_in_predict(run_export):
    model = stump({"a": [0, 1], "b": [0, 1], "c": [0, 1]}, [1, -0.8, 0.007], 3.1)
    b, c = np.random.default_rng(0).normal(size=(2, 300)) * [[3], [500]]
    table = pa.table({"a": 3.1 + 0.8 * b - 0.007 * c, "b": b, "c": c})
    expected = model.predict(table)
    assert 0.1 < expected.mean() < 0.9
    assert run_export(model, table) == expected.tolist()


@pytest.mark.parametrize(
    ("cells", "levels"), [([0, 1], None), ([False, True], None), (["no way", "sure"], [1, 1])]
)
def test_weights_are_floats_and_not_decimals(run_export, cells, levels):
    table = pa.table({"a": cells, "b": cells})
    assert run_export(stump(table, [0.1, 0.2], 0.3, levels), table) == [False, True]


def test_opposite_infinities_go_right(run_export):
    model = stump({"a": [0, 1], "b": [0, 1]}, [-1, 2], 5)
    table = pa.table({"a": [np.inf, np.inf, -np.inf], "b": [np.inf, 1, -np.inf]})
    assert run_export(model, table) == model.predict(table).tolist() == [True, False, True]


def test_a_sum_that_overflows_is_infinite_or_stops_postgres(run_export):
    model, table = stump({"a": [0, 1], "b": [0, 1]}, [1, 9], 5), pa.table({"a": [1], "b": [-1e308]})
    if getattr(run_export, "func", None) is runtimes.in_postgres:
        with pytest.raises(pg8000.dbapi.DatabaseError, match="overflow"):
            run_export(model, table)
    else:
        assert run_export(model, table) == [False]


def line(y=lambda x: 12.5 + 0.3 * x):
    area = np.arange(20.0, 201)
    return ft.DecisionTreeRegressor(leaf_columns=1).fit({"area": area}, y(area))


@pytest.mark.parametrize(
    "y",
    [lambda x: 12.5 + 0.3 * x, np.negative, lambda x: 0 * x + 7, lambda x: np.maximum(x, 110)],
    ids=["one formula", "no intercept", "no terms", "terms in one leaf"],
)
def test_small_formulas(run_export, y):
    model, table = line(y), pa.table({"area": [-np.inf, 0, 33.3, 150, 1e308, np.nan, None]})
    assert run_export(model, table) == model.predict(table).tolist()


def test_onnx_takes_no_rows():
    model, table = random_model(0, *KINDS[-1])
    assert runtimes.in_onnx(model, table[:0]) == []


def test_sqlite_stops_on_text_that_only_a_formula_reads():
    with pytest.raises(sqlite3.OperationalError, match="column area cannot be read: 12 m"):
        runtimes.in_sqlite(line(), pa.table({"area": ["12 m"]}))


@pytest.mark.parametrize("has_formula", [False, True])
def test_sqlite_parses_the_deepest_sum_that_is_not_refused(monkeypatch, has_formula):
    flags = {"area": [False, True], "b": [False, True]}
    model, room = line() if has_formula else stump(flags, [2, 3], 1), SQLite.max_nesting
    expression = ft.export.sql(model, "sqlite")
    with pytest.raises(ValueError, match="nested expressions"):  # noqa: PT012
        for spare in range(room + 1):
            monkeypatch.setattr(SQLite, "max_nesting", room - spare)
            ft.export.sql(model, "sqlite")
    nested = "CASE WHEN 0 THEN 0 WHEN 1 THEN " * (spare - 1) + expression + " END" * (spare - 1)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        (answer,) = database.execute(f"SELECT {nested} FROM (SELECT 1 area, 1 b)").fetchone()
    assert answer == model.predict({"area": [1], "b": [1]})[0]


def test_terms_read_a_files_text_as_predict_does(tmp_path):
    rng = np.random.default_rng(0)
    price, share, count, kind = rng.integers(1, [[3000], [100], [9], [4]], (4, 300))
    cells = {
        "price": [f"${each:,}.10" for each in price],
        "share": [f"{each}.3%" for each in share],
        "count": np.where(rng.random(300) < 0.1, rng.choice(["NA", "-200"], 300), count),
        "kind": [f" 00{each}" for each in kind],
    }
    y = price / 900 + share / 30 + count / 3 + 3 * (kind == 2)
    pd.DataFrame(cells | {"y": y}).to_csv(tmp_path / "table.csv", index=False)
    table = ft.read_table(tmp_path / "table.csv", missing=["NA", "-200"], categorical=["kind"])
    model = ft.DecisionTreeRegressor(split_columns=4, leaf_columns=4).fit(table.X, table.y)
    assert len(model.tree_.formulas.terms.of(0)) == 4
    for run in runtimes.in_duckdb, runtimes.in_sqlite, runtimes.in_python:
        assert run(model, pa.table(cells)) == model.predict(table.X).tolist()


def test_a_sum_reads_as_arithmetic():
    model = stump(
        {"age": [30, 50], "town": ["a", "b"], "lift": [True, True]}, [1, 12, -1], 40, [-1, 1, -1]
    )
    notes = [
        "In a sum, a missing value counts as: age 30, lift 1.",
        "A term like (town = b) is 1 if true, and 0 if false or missing.",
        "True counts as 1, and False as 0.",
    ]
    assert ft.export.text(model).splitlines() == [
        "age + 12 * (town = b) - lift <= 40 -> False (1 row, 100%)",
        "age + 12 * (town = b) - lift > 40 -> True (1 row, 100%)",
        *notes,
    ]
    assert ft.export.rules(model).splitlines()[1:] == [
        "if age + 12 * (town = b) - lift > 40 then True (1 row, 100%)",
        *notes,
        "A sum of opposite infinities counts as above every threshold.",
    ]
    assert ft.export.nested_dict(model) == {"age + 12 * (town = b) - lift <= 40": [False, True]}
    rows = {"age": [None, 7.5], "town": ["b", "new"], "lift": [False, True]}
    assert [why.conditions[0].partition(" 40 ")[2] for why in ft.explain(model, rows)] == [
        "(it is 42 for age = 30 in place of missing, town = b, lift = 0)",
        "(it is 6.5 for age = 7.5, town = missing or new, lift = 1)",
    ]


def test_an_explained_sum_has_the_digits_that_its_condition_needs():
    model = stump({"a": [0, 1], "b": [0, 1]}, [0.1, 0.2], 0.3)
    explained = ft.explain(model, {"a": [1, 1, np.inf], "b": [1, 3, -np.inf]})
    values = [re.search(r"> 0.3 \(it is (\S+)", str(why))[1] for why in explained]
    assert values == ["0.30000000000000004", "0.7", "undefined"]


def test_a_formula_reads_as_arithmetic():
    model, support = line(), "(181 rows, 100% of all)"
    fill = "In a formula, a missing value counts as: area 110."
    assert ft.export.text(model).splitlines() == [
        f"all rows -> 12.5 + 0.3 * area {support}",
        fill,
        "A formula's columns and result are held to the ranges that its leaf saw; "
        "the rules give them.",
    ]
    assert ft.export.rules(model).splitlines() == [
        f"always 12.5 + 0.3 * area {support}, with area held to [20, 200] "
        "and the result to [18.5, 72.5]",
        fill,
    ]
    assert ft.export.nested_dict(model) == "12.5 + 0.3 * area"
    assert str(*ft.explain(model, {"area": [250]})) == (
        f"all rows -> 72.5 {support}: 12.5 + 0.3 * area is 72.5 for area = 200 in place of 250"
    )
    assert ft.export.nested_dict(line(np.negative)) == "-area"


def test_an_explanation_says_where_a_result_is_held():
    x = np.random.default_rng(0).integers(0, 11, (900, 2))
    x = x[x.sum(axis=1) <= 10]
    model = ft.DecisionTreeRegressor(leaf_columns=2).fit(x, x.sum(axis=1))
    (why,) = ft.explain(model, [[9, 8]])
    assert why.prediction == 10
    assert re.search(r" is 17 for .*, and is held to 10$", str(why))


def test_a_cut_branch_above_formulas_shows_its_mean():
    text = ft.export.text(line(lambda x: abs(x - 110)), max_depth=0)
    assert text.startswith("all rows -> mean 45.249 (181 rows, 100% of all) ... ")
    assert "formula" not in text


def test_equal_sums_on_a_path_join():
    X = np.random.default_rng(0).uniform(0, 1, (900, 2))
    model = ft.DecisionTreeClassifier(split_columns=2, max_leaf_nodes=3)
    tree = model.fit(X, np.digitize(X @ [1, 0.5], [0.5, 1])).tree_
    model.tree_ = tree.replace(sums=tree.sums._replace(weight=np.tile([1, 0.5], 2)))
    assert re.search(r"^if \S+ < x0 \+ 0.5 \* x1 <= \S+ then 1 ", ft.export.rules(model), re.M)


def test_a_compact_view_rounds_and_counts_fills_that_the_rules_give_in_full():
    X = np.random.default_rng(0).normal(size=(600, 15))
    model = ft.DecisionTreeRegressor(leaf_columns=15).fit(X, X.sum(axis=1))
    fills = model.tree_.fills.tolist()
    assert f"x11 about {fills[11]:.6g}, and 3 more that the rules give." in ft.export.text(model)
    assert f"x14 {fills[14]!r}." in ft.export.rules(model)


@pytest.mark.parametrize("name", ["a - b", "a*b", "-a", "a+", "2", "1e-5", 7, "age>60", " a"])
def test_a_name_is_quoted_where_it_could_pass_for_arithmetic(name):
    assert spelling.operand(name) == repr(str(name))


@pytest.mark.parametrize("name", ["education-num", "width (cm)", "2nd floor", "木"])
def test_other_names_are_not(name):
    assert spelling.operand(name) == name


def by_the_rules(rules, row):
    """Works out a regression's answer from the printed rules alone, as a reader would."""
    fills = dict(re.findall(r"(\w+) ([-\d.]+)[,.]", re.search("counts as: (.*)", rules)[1] + " "))
    cells = {name: None if pd.isna(cell) else cell for name, cell in row.items()}
    filled = cells | {name: float(fills[name]) for name in fills if cells[name] is None}
    words = {word: word for word in ["a", "b", "c"]}

    def work_out(text, values):
        return eval(text.replace(" = ", " == "), words | values)

    def meets(part):
        if re.search(" [-+] ", part):
            return work_out(part, filled)
        part = part.strip("()")
        if cells[re.search("area|age|town|lift", part)[0]] is None:
            return part.endswith(("or missing", "is missing"))
        return work_out(re.sub(" or missing| is not missing", "", part), cells) is not False

    found = re.findall(r"^if (.*) then (.*) \(\d+ rows, .*? of all\)(.*)", rules, re.M)
    ((formula, ranges),) = (rest for start, *rest in found if all(map(meets, start.split(" and "))))
    ends = {name: eval(pair) for name, pair in re.findall(r"(\w+)(?: held)? to (\[.*?\])", ranges)}
    result = ends.pop("result", (-math.inf, math.inf))
    held = {name: np.clip(filled[name], *pair) for name, pair in ends.items()}
    return np.clip(work_out(formula, filled | held), *result)


def test_a_reader_can_work_out_each_prediction_from_the_rules():
    X, y = houses()
    X, y = X[["area", "age", "town", "lift"]], y + 3000 * (X.area + 2 * X.age.fillna(45) > 200)
    model = ft.DecisionTreeRegressor(split_columns=3, leaf_columns=3, max_leaf_nodes=4)
    model.fit(X, y.to_numpy())
    assert len(model.tree_.sums.weight)
    X = houses(150, 1)[0][X.columns].eval("area = area * 2 - 100")
    rules = ft.export.rules(model)
    assert [by_the_rules(rules, row) for row in X.to_dict("records")] == model.predict(X).tolist()


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
def test_explanations_give_what_predict_does(kind, arguments):
    model, table = random_model(1, kind, arguments)
    explained = ft.explain(model, table)
    assert [why.prediction for why in explained] == model.predict(table).tolist()
    assert not any("\n" in str(why) for why in explained)


@pytest.mark.parametrize(("kind", "arguments"), KINDS)
def test_dot_and_the_notebook_show_the_sums(kind, arguments):
    model = fitted(kind, arguments, max_leaf_nodes=5)
    views = [model._repr_html_()]
    if shutil.which("dot"):
        source = ft.export.dot(model)
        views.append(subprocess.check_output(["dot", "-Tsvg"], input=source, encoding="utf-8"))
    for view in views:
        assert re.search(r" \* (age|area)", view)
        assert "a missing value counts as" in re.sub(r"</text>\s*<text.*?>", " ", view)
