"""On any saved table, `fasttree predict`, `model.predict` and the exports give the same answers.

The file is loaded as DuckDB and pandas load it by default.
"""

import csv
import datetime as dt
from contextlib import contextmanager
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from fasttree.cli import main
from fasttree.schema.levels import typed_value
from tests.export import runtimes

N_ROWS = 48
DAY, NOON = dt.date(2024, 2, 27), dt.datetime(2024, 2, 28, 12)
ZONE = dt.timezone(dt.timedelta(hours=2))

# The values that each kind of column is drawn from. A "code" is read with --categorical.
KINDS = {
    "float": [-2.5, 0.1, 0.2, 1 / 3, 1e-7, 12345.678, 3e20],
    "integer": [-3, 0, 1, 2, 70000],
    "boolean": [True, False],
    "yes_no": ["yes", "no"],
    "capital_Yes": ["Yes", "No"],
    "T_F": ["T", "F"],
    "Y_N": ["Y", "N"],
    "TRUE_FALSE": ["TRUE", "FALSE"],
    "text": ["oak", "Oak", "it's", "a, b", "é 木", "1"],
    "padded": [" oak", " elm", " ash "],
    "quoted": ["'oak'", "'elm'", "cafe\u0301", "ash"],
    "marked": [1.5, 2.5, 4, "NA", "?"],
    "percent": ["5%", "12.3%", "57%", "100%"],
    "money": ["$1,250.50", "$7.10", "$999", "($4.50)"],
    "brackets": ["1.50", "(2.25)", "(10.00)", "7.00"],
    "date": [DAY + dt.timedelta(k) for k in range(5)],
    "day_first": ["31/01/2024", "01/02/2024", "13/02/2024", "25/12/2023"],
    "moment": [NOON + dt.timedelta(seconds=k) for k in (0, 1, 2, 3600, 90000)],
    "zoned": [NOON.replace(tzinfo=ZONE) + dt.timedelta(hours=k) for k in range(5)],
    "time": [dt.time(9, 5), dt.time(9, 5, 1), dt.time(12, 20), dt.time(23, 59, 59)],
    "duration": [dt.timedelta(seconds=k) for k in (1, 2, 900, 90000)],
    "decimal": [Decimal("1.10"), Decimal("2.00"), Decimal("-0.35")],
    "integer_code": [7, 10, 200, -1],
    "float_code": [1.0, 2.5, 3.0, 0.1],
    "float32_code": list(np.float32([0.1, 2.5, 3.3])),
    "padded_code": ["007", "010", "200"],
    "alike_code": ["1", "01", "001", "2"],
    "boolean_code": [True, False],
    "date_code": [DAY + dt.timedelta(k) for k in range(4)],
    "moment_code": [NOON + dt.timedelta(minutes=k) for k in range(4)],
    "time_code": [dt.time(9, 5), dt.time(12), dt.time(23, 59, 59)],
    "decimal_code": [Decimal("1.10"), Decimal("2.00"), Decimal("-0.35")],
}
# Where a loader loses what tells the rows apart. Nothing else may be refused.
REFUSED = {"sql": {"duration"}, "python": {"alike_code"}, "onnx": set()}
TEXT_OF_NUMBERS = {"percent", "money", "brackets", "day_first"}
NOT_IN = {
    "csv": set(),
    "parquet": {"marked"},
    "xlsx": {"zoned", "duration", "alike_code", "float32_code"},
}


def random_table(kinds, seed, missing_share):
    rng, columns = np.random.default_rng(seed), {}
    for kind in kinds:
        values = [
            *KINDS[kind],
            *(KINDS[kind][k] for k in rng.integers(len(KINDS[kind]), size=N_ROWS)),
        ]
        is_missing = rng.random(N_ROWS) < missing_share
        is_missing[: len(KINDS[kind])] = False
        columns[kind] = [
            None if is_missing[row] else values[row] for row in rng.permutation(N_ROWS)
        ]
    frame = pd.DataFrame(columns | {"target": rng.choice(["a", "b", "c"], N_ROWS)})
    return frame.astype({kind: np.float32 for kind in kinds if kind == "float32_code"})


def save_and_load(frame, path):
    """The table as pandas loads it again."""
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
        return pd.read_csv(path)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
        return pd.read_parquet(path)
    frame.to_excel(path, index=False)
    return pd.read_excel(path, engine="openpyxl")


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert not stop.value.code


@contextmanager
def unless_refused(export, model, kinds):
    """Gives whether the export exists. A refusal must name a column that may be refused."""
    try:
        getattr(ft.export, export)(model)
    except ValueError as refusal:
        named = [kind for kind in REFUSED[export] & set(kinds) if repr(kind) in str(refusal)]
        if not named:
            raise
        yield False
    else:
        yield True


def onnx_inputs(model, frame):
    """Each column in the form that the manual gives for ONNX."""

    def number(cell, column):
        text = str(cell).strip()
        if pd.isna(cell) or text in column.missing_text:
            return np.nan
        if isinstance(cell, dt.timedelta):
            return cell.total_seconds()
        return float(typed_value(text)[1])

    return {
        column.name: np.array(
            ["" if pd.isna(cell) else str(cell) for cell in frame[column.name]], object
        )
        if any(isinstance(level, str) for level in column.levels)
        else np.array([number(cell, column) for cell in frame[column.name]])
        for column in model.columns_
    }


def assert_all_agree(folder, kinds, suffix, seed=0, missing_share=0.15):
    kinds = [kind for kind in kinds if kind not in NOT_IN[suffix]] or ["float"]
    path, saved, out = folder / f"table.{suffix}", folder / "model.json", folder / "out.csv"
    frame = save_and_load(random_table(kinds, seed, missing_share), path)
    codes = [flag for kind in kinds if kind.endswith("code") for flag in ("--categorical", kind)]
    command("fit", path, "-o", saved, "--prune", "none", *codes)
    command("predict", saved, path, "-o", out)
    expected = [row["predicted"] for row in csv.DictReader(out.read_text().splitlines())]
    model = ft.load_model(saved)
    assert model.predict(ft.read_table(path, categorical=codes[1::2]).X).tolist() == expected

    loaded = [] if "alike_code" in kinds and suffix == "csv" else [frame]
    if suffix != "xlsx":  # DuckDB needs an extension for workbooks
        with duckdb.connect() as database:
            database.execute(f"SET TimeZone = 'Asia/Tokyo'; CREATE TABLE t AS FROM '{path}'")
            with unless_refused("sql", model, kinds) as exists:
                for source in ("t", f"'{path}'") if exists else ():
                    answers = database.execute(f"SELECT {ft.export.sql(model)} FROM {source}")
                    assert [answer for (answer,) in answers.fetchall()] == expected
            if not ("duration" in kinds and suffix == "parquet"):  # it loads those as ticks
                loaded.append(database.execute("FROM t").df())
    for each in loaded:
        assert model.predict(each).tolist() == expected
        with unless_refused("python", model, kinds) as exists:
            if exists:
                predict = runtimes.python_function(model)
                assert list(map(predict, each.to_dict("records"))) == expected
    if loaded and not TEXT_OF_NUMBERS & set(kinds):  # ONNX takes only numbers
        assert (
            runtimes.run_onnx(ft.export.onnx(model), onnx_inputs(model, loaded[0]))[0].tolist()
            == expected
        )
    return model


@pytest.mark.parametrize("suffix", NOT_IN)
@pytest.mark.parametrize(
    "kinds",
    [
        "float integer boolean decimal marked",
        "yes_no capital_Yes T_F Y_N TRUE_FALSE",
        "text padded quoted boolean_code float32_code",
        "date moment zoned time",
        "percent money brackets day_first",
        "integer_code float_code padded_code decimal_code",
        "date_code moment_code time_code",
        "duration",
        "alike_code",
    ],
)
def test_each_kind(tmp_path, kinds, suffix):
    model = assert_all_agree(tmp_path, kinds.split(), suffix)
    assert model.feature_importances_.all()


@settings(max_examples=10)
@given(
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5, unique=True),
    suffix=st.sampled_from(list(NOT_IN)),
    seed=st.integers(0, 2**16),
    missing_share=st.sampled_from([0, 0.15]),
)
def test_random_tables(tmp_path_factory, kinds, suffix, seed, missing_share):
    assert_all_agree(tmp_path_factory.mktemp("table"), kinds, suffix, seed, missing_share)
