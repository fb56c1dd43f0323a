"""Every export that runs gives predict's answers."""

import ast
import contextlib
import datetime as dt
import sqlite3
from decimal import Decimal
from functools import partial

import duckdb
import numpy as np
import onnx
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

import fasttree as ft
from fasttree.export.chains import steps
from fasttree.export.outline import Outline
from tests.export import runtimes
from tests.export.tables import (
    AWKWARD,
    around_thresholds,
    deep_model,
    mixed_model,
    mixed_probes,
    mixed_table,
    one_column,
)


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "python", "onnx"])
def run_export(request):
    run = getattr(runtimes, f"in_{request.param}")
    return partial(run, request.getfixturevalue("postgres")) if request.param == "postgres" else run


@pytest.fixture
def agrees(run_export):
    def check(model, table):
        assert run_export(model, table) == model.predict(table).tolist()

    return check


@pytest.mark.parametrize(
    "labels", [AWKWARD, [-3, 0, 2**40], [False, True], None], ids=["text", "int", "bool", "mean"]
)
def test_every_type_of_column_with_missing_values_new_levels_and_awkward_text(agrees, labels):
    model = mixed_model(labels)
    assert len(Outline(model).used_features) == len(AWKWARD)
    agrees(model, mixed_probes())


def test_values_at_and_beside_thresholds_of_every_size(agrees):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600) * 10.0 ** rng.choice([*range(-323, 308, 9), *[0] * 70], 600)
    x = np.unique([*x, -np.inf, np.inf])
    model = one_column(x, np.arange(len(x)))
    agrees(model, around_thresholds(model))


def test_a_float32_column_is_compared_as_float64(agrees):
    x = np.float32(0.1) + np.arange(40, dtype=np.float32) * np.spacing(np.float32(0.1))
    agrees(one_column(x, np.arange(40) % 3), pa.table({"x": x}))
    agrees(one_column([0.05, 0.15], [0, 1]), pa.table({"x": x}))


def test_a_split_between_0_and_1_serves_booleans_and_numbers(agrees):
    model = one_column([0, 1, 1], [0, 1, 1])
    agrees(model, pa.table({"x": [True, False, None]}))
    agrees(model, pa.table({"x": [0.4, 0.5, 0.6, -1.0, np.inf, np.nan, None]}))


def test_moments_with_a_time_zone(agrees):
    moments = 1_700_000_000_999_000 + np.arange(30) * 400
    table = pa.table({"x": pa.array(moments, pa.timestamp("us", "+05:30"))})
    agrees(ft.DecisionTreeClassifier().fit(table, np.arange(30)), table)


@pytest.mark.parametrize("levels", [[0.1, 2.5, 3.0, -7.25], [True, False], [40, -1, 2, 1000]])
def test_levels_that_are_not_text(agrees, levels):
    x = [*levels, None]
    model = one_column(x, np.arange(len(x)) % 2, categorical_features=["x"])
    agrees(model, pa.table({"x": [*x, type(levels[0])(2.75)]}))


def test_many_splits_on_large_sets_of_levels(agrees):
    rng = np.random.default_rng(0)
    table = pa.table({name: rng.integers(0, 40, 1500).astype(str) for name in "abc"})
    agrees(ft.DecisionTreeClassifier().fit(table, rng.integers(0, 2, 1500)), table)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 0]),
        ([7, 7, np.nan, np.nan], [0, 0, 1, 1]),
        ([1.0], ["a"]),
    ],
    ids=["missing left", "missing alone", "one leaf"],
)
def test_small_cases(agrees, x, y):
    agrees(one_column(x, y), pa.table({"x": [*x, np.inf, -np.inf, None]}))


@pytest.mark.parametrize("name", ["titanic", "horse_colic", "german_credit"])
def test_real_rows_that_the_tree_never_saw(agrees, data_dir, name):
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    table = pyarrow.csv.read_csv(data_dir / "suite" / f"{name}.csv", convert_options=nulls)
    X, y = table.drop_columns(table.column_names[-1]), table.column(-1).to_numpy()
    agrees(ft.DecisionTreeClassifier().fit(X[:200], y[:200]), X[200:500])


def test_depth_1499(agrees):
    model = deep_model()
    assert model.get_depth() == 1499
    assert max(step.level for step in steps(*Outline(model).trees())) == 0
    agrees(model, pa.table({"x": np.arange(-1, 1501, 0.5)}))


def test_sqlite_parses_a_tree_that_would_nest_too_deeply():
    def balanced(depth):  # dates have the most deeply nested tests
        table = pa.table({"x": pa.array(np.arange(2**depth) * 10**6, pa.timestamp("us"))})
        return ft.DecisionTreeRegressor().fit(table, np.arange(2.0**depth)), table[::50]

    model, table = balanced(13)
    assert runtimes.in_sqlite(model, table) == model.predict(table).tolist()


def test_sqlite_reports_a_column_that_the_table_lacks():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        runtimes.in_sqlite(one_column([1, 2], [0, 1]), pa.table({"other": [1]}))


@pytest.mark.parametrize(
    ("names", "dialect", "cause"),
    [
        (["age", "Age"], "duckdb", "cannot tell"),
        (["age", "Age"], "sqlite", "cannot tell"),
        (["a" * 63 + "1", "a" * 63 + "2"], "postgres", "cannot tell"),
        (["a", "b\0"], "postgres", "NUL"),
        (["a", ""], "duckdb", "empty name"),
        (["a", "b"], "oracle", "dialect must be"),
    ],
)
def test_sql_refuses_what_it_cannot_say(names, dialect, cause):
    model = ft.DecisionTreeClassifier().fit({name: [0, 1] for name in names}, [0, 1])
    with pytest.raises(ValueError, match=cause):
        ft.export.sql(model, dialect)


def test_python_imports_nothing_and_takes_rows_of_any_kind():
    frame = pd.DataFrame(
        {
            "size": np.float32([0.1, 0.2, 0.3, np.nan] * 3),
            "count": pd.array([1, None, 3] * 4, "Int64"),
            "day": pd.to_datetime(["2020-02-29", None, "1900-03-01", "2020-03-01", None, None] * 2),
            "kind": pd.array(["a"] * 5 + [None] * 7, "string"),
        }
    )
    model = ft.DecisionTreeClassifier().fit(frame, np.arange(12))
    nodes = ast.walk(ast.parse(ft.export.python(model)))
    assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
    predict, expected = runtimes.python_function(model), model.predict(frame).tolist()
    assert [predict(row) for _, row in frame.iterrows()] == expected
    assert [predict(row) for row in frame.itertuples(index=False)] == expected
    assert [predict(list(row)) for row in frame.to_records(index=False)] == expected
    with pytest.raises(ValueError, match="expected 4 values"):
        predict([1])


def test_python_reads_every_spelling_of_a_moment():
    noon = dt.datetime(2024, 2, 29, 12)
    predict = runtimes.python_function(
        one_column([noon + dt.timedelta(microseconds=k) for k in (-1, 0, 1)], [0, 1, 2])
    )
    for same in (noon, np.datetime64(noon, "h"), "2024-02-29T12:00Z", "2024-02-29 06:30:00-05:30"):
        assert predict([same]) == 1


def test_onnx_gives_the_probabilities():
    model, table = mixed_model(), mixed_probes()
    np.testing.assert_array_equal(
        runtimes.onnx_outputs(model, table)[1], model.predict_proba(table)
    )


def test_onnx_refuses_levels_that_are_one_float():
    model = one_column([2**53, 2**53 + 1], [0, 1], categorical_features=["x"])
    with pytest.raises(ValueError, match="cannot tell some levels of 'x' apart"):
        ft.export.onnx(model)


@pytest.mark.parametrize(
    "settings",
    [
        {"shrinkage": 7.0},
        {"costs": {("a", "c"): 6}, "min_level_rows": 9},
        {"class_weight": {"b": 4}},
    ],
    ids=["shrinkage", "costs and rare levels", "class weights"],
)
def test_labels_probabilities_and_leaves_follow_the_settings(run_export, settings):
    X, y = mixed_table(90, 0), np.random.default_rng(0).choice(list("abc"), 90)
    model = ft.DecisionTreeClassifier(max_depth=4, **settings).fit(X, y)
    run = partial(run_export, model, X)
    assert run() == model.predict(X).tolist()
    assert run(output="probability") == model.predict_proba(X)[:, -1].tolist()
    assert run(output="probability", positive="a") == model.predict_proba(X)[:, 0].tolist()
    assert run(output="leaf") == model.apply(X).tolist()


def test_the_probability_is_that_of_the_models_positive_class(run_export):
    X = pa.table({"x": [0.0, 0.0, 0.0, 1.0]})
    model = ft.DecisionTreeClassifier(positive="bad").fit(X, ["bad", "good", "good", "bad"])
    assert run_export(model, X, output="probability") == [1 / 3, 1 / 3, 1 / 3, 1]


def test_shrunk_means(agrees):
    X = pa.table({"x": np.arange(40.0)})
    agrees(ft.DecisionTreeRegressor(shrinkage=5.0).fit(X, np.arange(40.0) ** 2), X)


@pytest.mark.parametrize("export", [ft.export.sql, ft.export.python, ft.export.onnx])
@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (["a", "b"], {"output": "score"}, "output must be"),
        (["a", "b"], {"output": "probability", "positive": "c"}, "the classes are 'a', 'b'"),
        (["a", "b"], {"positive": "a"}, "for output='probability'"),
        ([0.5, 1.5], {"output": "probability"}, "needs classes"),
    ],
)
def test_a_bad_output_is_refused(export, y, options, cause):
    kind = ft.DecisionTreeClassifier if isinstance(y[0], str) else ft.DecisionTreeRegressor
    with pytest.raises(ValueError, match=cause):
        export(kind().fit([[0], [1]], y), **options)


@pytest.mark.parametrize(
    ("x", "as_levels"),
    [
        ([dt.date(2020, 1, k) for k in (1, 2, 3, 4)], True),
        ([dt.datetime(2020, 1, 1, 10, k) for k in (0, 1, 2, 3)], True),
        ([Decimal("1.10"), Decimal("2.00"), Decimal("0.35"), Decimal("3.50")], True),
        ([dt.time(9, 5), dt.time(9, 5, 0, 7), dt.time(12), dt.time(23, 59, 59)], False),
    ],
    ids=["dates", "moments", "decimals", "times of day"],
)
def test_values_that_training_converted(agrees, x, as_levels):
    table = pa.table({"x": [*x, None]})
    model = ft.DecisionTreeClassifier(categorical_features=[as_levels]).fit(table, list("ababc"))
    assert model.predict(table).tolist() == list("ababc")
    agrees(model, table)


@pytest.mark.parametrize(
    ("levels", "loaded"),
    [
        (["yes", "no"], [True, False]),
        (["F", "T"], [False, True]),
        (["1", "2", "30"], [1.0, 2.0, 30.0]),
        (["2020-01-01", "2020-01-02"], [dt.date(2020, 1, 1), dt.date(2020, 1, 2)]),
    ],
)
def test_text_levels_that_were_loaded_as_values(run_export, levels, loaded):
    if run_export is runtimes.in_sqlite and isinstance(loaded[0], dt.date):
        loaded = levels  # it has no type for dates
    labels = list(range(len(levels) + 1))
    model = one_column([*levels, None], labels)
    for x in (levels, loaded):
        assert run_export(model, pa.table({"x": [*x, None]})) == labels


def test_levels_that_spell_one_value_are_matched_only_as_text():
    model = one_column(["1", "01", "2"], list("abc"))
    for run, error in (runtimes.in_python, ValueError), (runtimes.in_duckdb, duckdb.Error):
        assert run(model, pa.table({"x": ["01", "1"]})) == ["b", "a"]
        with pytest.raises(error, match="as text"):
            run(model, pa.table({"x": [1]}))


@pytest.mark.parametrize("run", [runtimes.in_duckdb, runtimes.in_sqlite, runtimes.in_python])
def test_long_codes_stay_exact(run):
    table = pa.table({"x": [2**60, 2**60 + 1, 2**60 + 2, 5]})
    model = ft.DecisionTreeClassifier(categorical_features=["x"]).fit(table, list("abca"))
    assert run(model, table) == list("abca")


@pytest.mark.parametrize("export", [ft.export.sql, ft.export.python, ft.export.onnx])
def test_levels_that_were_objects_are_refused(export):
    bins = pd.DataFrame({"age": pd.cut([5, 25, 45, np.nan], [0, 20, 40, 60])})
    with pytest.raises(ValueError, match=r"'age'.*astype"):
        export(ft.DecisionTreeClassifier().fit(bins, list("abca")))
    assert export(ft.DecisionTreeClassifier().fit(bins.astype(str), list("abca")))


@pytest.mark.parametrize("as_levels", [False, True])
def test_durations_are_seconds_in_python_and_refused_in_sql(as_levels):
    frame = pd.DataFrame({"wait": pd.to_timedelta([-0.5, 1.5, 90, 90000, None], unit="s")})
    model = ft.DecisionTreeClassifier(categorical_features=[as_levels]).fit(frame, list("abcde"))
    predict = runtimes.python_function(model)
    for cells in (frame["wait"], frame["wait"].to_numpy(), frame["wait"].astype(str)):
        assert [predict([cell]) for cell in cells] == list("abcde")
    with pytest.raises(ValueError, match="'wait' holds durations"):
        ft.export.sql(model)


def test_sqlite_reads_every_spelling_of_a_zone():
    noon = dt.datetime(2024, 1, 1, 12)
    model = one_column([noon + dt.timedelta(microseconds=k) for k in (-1, 0, 1)], [0, 1, 2])
    clocks = ["12:00", "12:00:00Z", "14:00:00+02", "14:00+02", "17:30:00.000+0530", "08:30-03:30"]
    table = pa.table({"x": [f"2024-01-01 {clock}" for clock in [*clocks, "12:00:00 UTC"]]})
    assert runtimes.in_sqlite(model, table) == runtimes.in_python(model, table) == [1] * 7


@pytest.mark.parametrize(("dialect", "library"), [("sqlite", sqlite3), ("duckdb", duckdb)])
def test_a_columns_collation_does_not_merge_levels(dialect, library):
    model = one_column(["oak", "Oak", "OAK"], list("abc"))
    with contextlib.closing(library.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (x TEXT COLLATE NOCASE)")
        database.execute("INSERT INTO t VALUES ('oak'), ('Oak'), ('OAK')")
        answers = database.execute(f"SELECT {ft.export.sql(model, dialect)} FROM t").fetchall()
    assert answers == [("a",), ("b",), ("c",)]


def test_an_empty_cell_that_sqlite_imported_is_missing():
    model = one_column([-1.0, 5.0, np.nan], list("abb"))
    assert runtimes.in_sqlite(model, pa.table({"x": ["", "-1"]})) == ["b", "a"]


def test_onnx_shapes_and_indexes_have_64_bits():
    tensors = [a.t for node in ft.export.onnx(mixed_model()).graph.node for a in node.attribute]
    assert onnx.TensorProto.INT32 not in {tensor.data_type for tensor in tensors}
