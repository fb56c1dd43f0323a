"""Each function runs a model's export on an Arrow table, in the real thing."""

import contextlib
import datetime as dt
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
import onnx
import onnxruntime
import pyarrow as pa

import fasttree as ft

POSTGRES_TYPES = {
    "double": "double precision",
    "float": "real",
    "int64": "bigint",
    "bool": "boolean",
    "string": "text",
    "time64[us]": "time",
    "decimal128(3, 2)": "numeric",
    "date32[day]": "date",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=+05:30]": "timestamptz",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def rows_of(table):
    """Numbered rows, with dates as ISO text."""
    return [
        [
            number,
            *(
                str(cell) if isinstance(cell, dt.date | dt.time | Decimal) else cell
                for cell in row.values()
            ),
        ]
        for number, row in enumerate(table.to_pylist())
    ]


def in_duckdb(model, table, **options):
    with duckdb.connect() as database:
        database.register("source", table)
        database.execute("CREATE TABLE t AS FROM source")
        query = f"SELECT {ft.export.sql(model, **options)} FROM t"
        return [row[0] for row in database.execute(query).fetchall()]


def in_sqlite(model, table, **options):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t (n, {', '.join(map(quoted, table.column_names))})")
        database.executemany(f"INSERT INTO t VALUES (?{', ?' * table.num_columns})", rows_of(table))
        query = f"SELECT {ft.export.sql(model, 'sqlite', **options)} FROM t ORDER BY n"
        return [row[0] for row in database.execute(query)]


def in_postgres(connection, model, table, **options):
    cursor, rows = connection.cursor(), rows_of(table)
    columns = ", ".join(f"{quoted(f.name)} {POSTGRES_TYPES[str(f.type)]}" for f in table.schema)
    cursor.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (n int, {columns})")
    places = ", ".join([f"(%s{', %s' * table.num_columns})"] * len(rows))
    cursor.execute(f"INSERT INTO t VALUES {places}", [cell for row in rows for cell in row])
    cursor.execute(f"SELECT {ft.export.sql(model, 'postgres', **options)} FROM t ORDER BY n")
    return [row[0] for row in cursor.fetchall()]


def python_function(model, **options):
    namespace = {}
    exec(compile(ft.export.python(model, **options).encode(), "tree.py", "exec"), namespace)
    return namespace["predict"]


def in_python(model, table, **options):
    return list(map(python_function(model, **options), table.to_pylist()))


def run_onnx(graph, vectors):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if [value.name for value in session.get_inputs()] == ["X"]:
        vectors = {"X": np.column_stack(list(vectors.values()))}
    return session.run(None, vectors)


def onnx_outputs(model, table, **options):
    vectors = {
        column.name: _onnx_vector(table[column.name], any(type(x) is str for x in column.levels))
        for column in model.columns_
    }
    return run_onnx(ft.export.onnx(model, **options), vectors)


def _onnx_vector(column, as_text):
    if as_text:
        return np.array(["" if cell is None else str(cell) for cell in column.to_pylist()], object)
    if pa.types.is_time(column.type):
        return column.cast(pa.int64()).to_numpy() / 3.6e9
    if pa.types.is_decimal(column.type):
        return np.array(column.to_pylist(), np.float64)
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.timestamp("us")).cast(pa.int64())
    return column.cast(pa.float64(), safe=False).to_numpy()


def in_onnx(model, table, **options):
    return onnx_outputs(model, table, **options)[0].tolist()
