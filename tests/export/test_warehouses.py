"""SQL for MySQL, Spark, SQL Server, BigQuery and Snowflake gives predict's answers, or stops.

A query costs Spark a second, so each runs several models, with a column for each.
"""

import datetime as dt
import sys
from contextlib import suppress
from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from sqlglot import exp

import fasttree as ft
from fasttree.export.dialects.warehouses import SqlServer
from fasttree.export.outline import Outline
from tests.export import test_level_spellings as spellings
from tests.export.engines import Transpiled, storable
from tests.export.tables import (
    AWKWARD,
    around_thresholds,
    deep_model,
    mixed_model,
    mixed_probes,
    mixed_table,
    one_column,
)
from tests.export.test_ordinals import ORDERS, ranked
from tests.export.test_sums import random_model, stump

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
real = pytest.mark.parametrize("engine", ["mysql", "spark"], indirect=True)

ALIKE = ["oak", "Oak", "óak", "oak ", "oak  ", " oak", "oak\t", "ß", "ss", "😀", "😁", "\u200boak"]
ESCAPES = ["\\", "'", "\\'", "a\\\nb", "ab", "a\r\nb", "a\nb", "\\n", "${env:x}", "$$", "a]|", "%_"]


@pytest.fixture
def seed():
    return 0


def answers(model, table, output="label"):
    if output == "probability":
        return model.predict_proba(table)[:, -1].tolist()
    return (model.apply if output == "leaf" else model.predict)(table).tolist()


def assert_agree(engine, table, *exports):
    """Each export is a model, or a model and an output."""
    table = storable(table, engine.dialect)
    exports = [each if isinstance(each, tuple) else (each, "label") for each in exports]
    expressions = [ft.export.sql(model, engine.dialect, output) for model, output in exports]
    for (model, output), found in zip(exports, engine.select(table, expressions), strict=True):
        assert found == answers(model, table.select(model.columns_.names), output)


def assert_each_agrees(engine, cases):
    """Each case is the cells to fit on and to run on, and perhaps settings."""
    n_rows, columns, models = max(len(cells) for _, cells, *_ in cases), {}, []
    for k, (trained, cells, *settings) in enumerate(cases):
        model = ft.DecisionTreeClassifier(**dict(*settings))
        models.append(model.fit(pa.table({f"x{k}": trained}), np.arange(len(trained))))
        columns[f"x{k}"] = pa.array(cells).take(np.arange(n_rows) % len(cells))
    assert_agree(engine, pa.table(columns), *models)


def fitted_on_file(folder, columns, **reading):
    """For each column, a tree that gives each cell its row's number."""
    rows = zip(*columns.values(), strict=True)
    lines = [";".join([*(f'"{cell}"' for cell in row), str(n)]) for n, row in enumerate(rows)]
    models = []
    for name in columns:
        header = ";".join([*columns, "y"])
        (path := folder / "table.csv").write_text("\n".join([header, *lines * 3]), encoding="utf-8")
        table = ft.read_table(path, drop=[other for other in columns if other != name], **reading)
        models.append(ft.DecisionTreeClassifier().fit(table.X, table.y))
    return models


@cache
def mixed_models(seed):
    X, rng = mixed_table(90, seed), np.random.default_rng(seed)
    tree, y = ft.DecisionTreeClassifier, rng.choice(list("abc"), 90)
    shrunk = tree(max_depth=3, shrinkage=7.0, costs={("a", "c"): 6}, min_level_rows=9).fit(X, y)
    return [
        mixed_model(n=150, seed=seed),
        *(mixed_model(labels, 40, seed) for labels in ([-3, 0, 2**60 + 1], [False, True], None)),
        *((shrunk, output) for output in ("label", "probability", "leaf")),
    ]


def test_every_type_of_column_label_and_output(engine, seed):
    assert len(Outline(mixed_models(seed)[0]).used_features) == len(AWKWARD)
    assert_agree(engine, mixed_probes(150, seed), *mixed_models(seed))


def test_values_at_and_beside_thresholds_of_every_size(engine, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=150) * 10.0 ** rng.choice([*range(-323, 308, 9), *[0] * 40], 150)
    x = np.unique([*x, -np.inf, np.inf, -3e-310, -1e-310, 1e-310, 3e-310])
    models = one_column(x, np.arange(len(x))), one_column([7, 7, np.nan, np.nan], [0, 0, 1, 1])
    edges = pa.table({"x": [-np.inf, np.inf, -sys.float_info.min, sys.float_info.min]})
    assert_agree(engine, pa.concat_tables([around_thresholds(models[0]), edges]), *models)


def test_text_stays_text_and_no_collation_merges_it(engine):
    levels = [*ALIKE, *ESCAPES]
    tidy = [level for level in levels if level == level.strip()]
    table = pa.table({"x": [*levels, "OAK", None]})
    assert_agree(engine, table, one_column([*levels, None], [*levels, "new"]))
    model, cells = spellings.with_twins(ft.DecisionTreeClassifier())
    others = one_column([*tidy, None], [*tidy, ""])
    assert_agree(engine, pa.table({"x": [*tidy, "OAK", *cells]}), others, model)


def test_each_type_of_value(engine):
    singles = np.float32(0.1) + np.arange(6, dtype=np.float32) * np.spacing(np.float32(0.1))
    zoned = pa.array(1_700_000_000_999_000 + np.arange(4), pa.timestamp("us", "+05:30"))
    clocks = [dt.time(0), dt.time(9, 5), dt.time(9, 5, 0, 7), dt.time(23, 59, 59), None]
    days = [dt.date(1583, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(9999, 1, 1)]
    night = [dt.datetime(2024, 3, 10, 2, 30, 0, k) for k in range(3)]
    decimals = [Decimal("1.10"), Decimal("2.00"), Decimal("0.35"), None]
    levels = {"categorical_features": [True]}
    cases = [(x, x) for x in (singles, zoned, clocks, days, night, decimals)]
    cases += [(x, x, levels) for x in (days, decimals, [2**60, 2**60 + 1, 5], [True, False, None])]
    cases += [
        ([0.1, 2.5, np.inf, None], [0.1, 2.5, 2.75, None], levels),
        ([0, 1], [True, False, None]),
        ([0, 1], [0.5, np.nextafter(0.5, 1), -1.0, np.nan, None]),
        ([1.0], [1.0, None]),
    ]
    assert_each_agrees(engine, cases)


def test_levels_as_text_or_as_the_values_that_they_spell(engine):
    days, long = ["2020-01-01", "2020-01-02"], [str(10**20), str(10**20 + 1), "9" * 40]
    cases = [
        (["yes", "no", None], ["yes", "no", "YES", "maybe", None]),
        (["yes", "no", None], [True, False, None]),
        (["007", "0", "30", None], ["007", "7", "0", "zero", "30", None]),
        (["007", "0", "30", None], [7, 0, 30, 8, None]),
        ([*days, None], [*days, "soon"]),
        ([*days, None], list(map(dt.date.fromisoformat, days))),
        ([*long, None], [*long, "1"]),
    ]
    assert_each_agrees(engine, cases)


def test_ordinal_columns(engine, seed):
    rng, columns, models = np.random.default_rng(seed), {}, []
    for name, (order, new) in ORDERS.items():
        X = ranked(rng.choice([-1, 1, 2, 5, 7], 40), order).set_axis([name], axis=1)
        models.append((ft.DecisionTreeRegressor().fit(X, rng.normal(size=40)), "leaf"))
        columns[name] = [*order, new, None]
    assert_agree(engine, pa.table(columns), *models)


def test_untidy_levels(engine, tmp_path):
    cells = spellings.CLEAN | spellings.COMMON | spellings.MIXED | spellings.RARE
    cells |= {"\tParis ": "b", "'Paris'": "b"}
    expression = ft.export.sql(spellings.fit(tmp_path, cells), engine.dialect)
    assert engine.select(pa.table({"x": list(cells)}), [expression]) == [list(cells.values())]


def test_plain_text_and_marks_of_a_missing_value(engine, tmp_path):
    columns = {
        "number": ["-1", " 0", "2.5e3", "NA"],
        "coded": ["1", "2", "3", "-200"],
        "moment": ["2024-02-29", "2024-02-29 00:00:00.000001", "2024-02-29T00:00:01", ""],
        "clock": ["00:00:00", "09:05:00", "09:05:00.5", "NA"],
    }
    models = fitted_on_file(tmp_path, columns, missing=["NA", "", "-200"])
    expressions = [ft.export.sql(model, engine.dialect, "leaf") for model in models]
    expected = [model.tree_.leaf_nodes.tolist() for model in models]
    found = engine.select(pa.table(columns), expressions)
    assert list(map(sorted, found)) == expected
    assert found == [
        answers(model, {n: columns[n]}, "leaf") for n, model in zip(columns, models, strict=True)
    ]


@pytest.mark.parametrize(
    ("cells", "cell"),
    [
        (["1", "12", "30"], "12 kg"),
        (["1", "12", "30"], ""),
        (["1.250", "1,5", "2,25"], "1.250"),
        (["13/02/2024", "01/02/2024"], "01/02/2024"),
    ],
)
def test_text_that_would_be_misread_stops_the_query(engine, tmp_path, cells, cell):
    (model,) = fitted_on_file(tmp_path, {"x": cells})
    expression = ft.export.sql(model, engine.dialect)
    by_its_cast = "|Conversion Error" * isinstance(engine, Transpiled)
    with pytest.raises(engine.error, match=f"column x cannot be read{by_its_cast}"):
        engine.select(pa.table({"x": [cell]}), [expression])


def test_levels_that_spell_one_value_stop_the_query_unless_they_are_text(engine):
    model = one_column(["1", "01", "2"], list("abc"))
    assert_agree(engine, pa.table({"x": ["01", "1"]}), model)
    with pytest.raises(engine.error, match="as text"):
        assert_agree(engine, pa.table({"x": [1]}), model)


def test_sums_and_formulas(engine, seed):
    arguments = {"split_columns": 3, "leaf_columns": 3}
    model, table = random_model(seed, ft.DecisionTreeRegressor, arguments)
    if engine.dialect in ("mysql", "sqlserver"):  # they would stop where a sum overflows
        table = table.take(np.flatnonzero(~np.isinf([table[0], table[1]]).any(axis=0)))
    assert_agree(engine, table, model)
    b, c = np.random.default_rng(seed).normal(size=(2, 300)) * [[3], [500]]
    model = stump({"a": [0, 1], "b": [0, 1], "c": [0, 1]}, [1, -0.8, 0.007], 3.1)
    assert_agree(engine, pa.table({"a": 3.1 + 0.8 * b - 0.007 * c, "b": b, "c": c}), model)


@cache
def forests(seed):
    X, rng = mixed_table(40, seed), np.random.default_rng(seed)
    size, y = {"n_estimators": 4, "max_leaf_nodes": 5}, rng.choice(AWKWARD[:3], 40)
    three = ft.RandomForestClassifier(**size).fit(X, y)
    return [
        three,
        (three, "probability"),
        ft.RandomForestClassifier(**size, costs={(False, True): 2}).fit(X, y == y[0]),
        ft.ExtraTreesRegressor(**size).fit(X, rng.normal(size=40)),
        ft.RandomForestRegressor(1, max_depth=1).fit(X, rng.normal(size=40)),
    ]


def test_forests(engine, seed):
    assert_agree(engine, mixed_probes(100, seed), *forests(seed))


@real
def test_the_longest_chain_and_sum(engine):
    forest = ft.RandomForestRegressor(200).fit({"x": [0, 700, 1500]}, [0.1, 0.2, 0.7])
    assert_agree(engine, pa.table({"x": np.arange(-1, 1501, 37.5)}), deep_model(), forest)


def test_mysql_does_not_depend_on_the_sessions_settings(mysql):
    levels = [*ALIKE, *ESCAPES]
    table, model = pa.table({"x": levels}), one_column(levels, levels)
    try:
        mysql.cursor.execute("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL'")
        mysql.cursor.execute("SET NAMES utf8mb4 COLLATE utf8mb4_turkish_ci")
        assert_agree(mysql, table, model)
    finally:
        mysql.cursor.execute("SET sql_mode = DEFAULT, NAMES utf8mb4")


def test_mysql_reads_enums_bits_and_other_character_sets(mysql):
    columns = {"a": ["30", "10"], "b": [1, 0], "c": ["é", "e"]}
    fitted = columns | {"a": [30, 10]}
    models = [ft.DecisionTreeClassifier().fit({name: fitted[name]}, [5, 6]) for name in columns]
    types = "ENUM('10', '30')", "BIT(1)", "CHAR(9) CHARACTER SET latin1"
    expressions = [ft.export.sql(model, "mysql") for model in models]
    assert mysql.select(pa.table(columns), expressions, types) == [[5, 6]] * 3


def test_spark_does_not_depend_on_a_collation_or_the_sessions_settings(spark):
    levels, settings = (
        [*ALIKE, *ESCAPES],
        {"ansi.enabled": False, "parser.escapedStringLiterals": True},
    )
    try:
        for name, value in settings.items():
            spark.session.conf.set(f"spark.sql.{name}", value)
        expression = ft.export.sql(one_column(levels, levels), "spark")
        source = "(SELECT x COLLATE UNICODE_CI_AI AS x FROM t)"
        assert spark.select(pa.table({"x": levels}), [expression], source) == [levels]
    finally:
        for name in settings:
            spark.session.conf.unset(f"spark.sql.{name}")


def nesting(node):
    own = isinstance(node, exp.Case | exp.Nullif | exp.Coalesce) or (
        isinstance(node, exp.If) and node.arg_key != "ifs"
    )
    return own + max(map(nesting, node.iter_expressions()), default=0)


def test_sql_server_nests_at_most_10_deep():
    engine, x = Transpiled("sqlserver"), np.arange(2.0**11)
    expression = ft.export.sql(ft.DecisionTreeRegressor().fit({"x": x}, x), "sqlserver")
    assert 8 <= nesting(engine.parse(expression)) <= 10


@pytest.mark.parametrize(
    "cells", [["1.5", "2", "NA"], ["true", "false", "NA"], ["yes", "no", "NA"], ["oak", "elm", ""]]
)
@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeRegressor(),
        ft.DecisionTreeRegressor(split_columns=3, leaf_columns=3),
        ft.RandomForestClassifier(1),
    ],
)
def test_sql_server_counts_the_nesting_within_a_test(monkeypatch, tmp_path, cells, model):
    """With the least room that is not refused, the SQL is as far below 10 as that room is."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (200, 3))
    lines = [",".join([*np.take(cells, row), str(int(row @ [1, 2, 3] > 4))]) for row in codes]
    (path := tmp_path / "table.csv").write_text("\n".join(["a,b,c,y", *lines]))
    table = ft.read_table(path, missing=["NA", "", "-200"])
    model.fit(table.X, np.array(table.y, int))
    for less in reversed(range(most := SqlServer.max_nesting)):
        monkeypatch.setattr(SqlServer, "max_nesting", most - less)
        with suppress(ValueError):
            expression = ft.export.sql(model, "sqlserver")
            break
    assert nesting(Transpiled("sqlserver").parse(expression)) <= 10 - less


@pytest.mark.parametrize(
    ("dialect", "limit"),
    [("sqlserver", "names and constants"), ("bigquery", "980,000 bytes"), ("snowflake", "bytes")],
)
def test_a_statement_that_would_be_too_long_is_refused(dialect, limit):
    levels = [f"a level with the number {k}" for k in range(65_000)]
    model = one_column([*levels, None], [0] * len(levels) + [1])
    with pytest.raises(ValueError, match=f"{limit} that a query for {dialect}.*max_leaf_nodes="):
        ft.export.sql(model, dialect)


@pytest.mark.parametrize(
    ("dialect", "X", "y", "cause"),
    [
        *((each, {"É": [0, 1], "é": [0, 1]}, [0, 1], "cannot tell") for each in ("mysql", "spark")),
        ("sqlserver", {"a": [0, 1], "a ": [0, 1]}, [0, 1], "cannot tell"),
        ("bigquery", {"a": ["b\0c", "d\0e"]}, [0, 1], "NUL"),
        ("spark", {"${x}": [0, 1]}, [0, 1], "for a variable"),
        ("sqlserver", {"a": [0, 1]}, [1e-310, 1], "1e-310, which the database cannot hold"),
    ],
)
def test_what_a_dialect_cannot_say_is_refused(dialect, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        ft.export.sql(ft.DecisionTreeRegressor().fit(X, y), dialect)
