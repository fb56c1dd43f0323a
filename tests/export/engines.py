"""The databases that share `test_warehouses.py`. Each runs expressions on an Arrow table."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pymysql
import pytest
import sqlglot
from sqlglot import exp

from tests.postgres import LOOPBACK

# A zone other than UTC shows that the exports do not depend on it.
ZONE = "Asia/Tokyo"


def storable(table, dialect):
    """With the nearest numbers that the database's columns can hold."""
    for index, field in enumerate(table.schema):
        if pa.types.is_floating(field.type) and dialect in ("mysql", "sqlserver"):
            x = table[index].to_numpy()
            x = x.clip(np.finfo(x.dtype).min, np.finfo(x.dtype).max)
            if dialect == "sqlserver":
                x[abs(x) < sys.float_info.min] = 0
            table = table.set_column(index, field, pa.array(x, from_pandas=True))
    return table


def columns_of(rows):
    return [list(column) for column in zip(*rows, strict=True)]


class MariaDB:
    """Its text ignores case, accents and trailing spaces, as by default."""

    dialect, error = "mysql", pymysql.Error

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def select(self, table, expressions, types=()):
        types = types or [self._type(field.type) for field in table.schema]
        # No column's name can end in a space of any kind.
        names = ["`" + name.rstrip("\r").replace("`", "``") + "`" for name in table.column_names]
        expressions = [each.replace("\r`", "`") for each in expressions]
        columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
        self.cursor.execute(f"CREATE TEMPORARY TABLE t (n INT PRIMARY KEY, {columns})")
        try:
            plain = [
                pa.timestamp("us") if pa.types.is_timestamp(t) else t for t in table.schema.types
            ]
            table = table.cast(pa.schema(zip(table.column_names, plain, strict=True)))
            rows = [(n, *row.values()) for n, row in enumerate(table.to_pylist())]
            self.cursor.executemany(f"INSERT INTO t VALUES (%s{', %s' * len(names)})", rows)
            self.cursor.execute(f"SELECT {', '.join(expressions)} FROM t ORDER BY n")
            return columns_of(self.cursor.fetchall())
        finally:
            self.cursor.execute("DROP TABLE t")

    def _type(self, arrow):
        kind = str(arrow).partition("[")[0]
        return {
            "int64": "BIGINT",
            "string": "TEXT COLLATE utf8mb4_unicode_ci",
            "time64": "TIME(6)",
            "date32": "DATE",
            "timestamp": "DATETIME(6)",
        }.get(kind, kind.replace("decimal128", "DECIMAL"))


@contextmanager
def running_mariadb():
    """A throwaway server, which listens only on a socket in a private folder."""
    server = shutil.which("mariadbd", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
    if server is None:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = "--no-defaults --skip-networking --skip-grant-tables --skip-innodb"
        options += " --default-storage-engine=MyISAM --default-time-zone=+09:00"
        options += " --user=root" * (os.geteuid() == 0)
        command = [server, *options.split(), f"--datadir={folder}", f"--socket={socket}"]
        with subprocess.Popen(command) as process:
            try:
                deadline = time.monotonic() + 60
                while not socket.exists() and process.poll() is None:
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                with pymysql.connect(unix_socket=str(socket), user="root") as connection:
                    connection.cursor().execute("CREATE DATABASE d")
                    connection.select_db("d")
                    yield MariaDB(connection)
            finally:
                process.kill()


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        from pyspark.errors import PySparkException

        self.session, self.folder, self.error = session, Path(folder), PySparkException
        self.n_tables = 0

    def select(self, table, expressions, source="t"):
        self.n_tables += 1
        plain = [pa.string() if pa.types.is_time(t) else t for t in table.schema.types]
        table = table.cast(pa.schema(zip(table.column_names, plain, strict=True)))
        pyarrow.parquet.write_table(table, path := self.folder / f"{self.n_tables}.parquet")
        named = ", ".join(f"{each} AS c{k}" for k, each in enumerate(expressions))
        query = f"WITH t AS (SELECT * FROM parquet.`{path}`) SELECT {named} FROM {source}"
        return columns_of(self.session.sql(query).collect())


@contextmanager
def running_spark():
    if shutil.which("java") is None:
        pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        settings = {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
            # For a few rows, compiling takes longer than all the rest.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        }
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            signal.signal(signal.SIGINT, on_ctrl_c)  # its own handler would outlive the session
            session.sparkContext.setLogLevel("OFF")
            yield Spark(session, folder)


class Transpiled:
    """No engine of these runs here, so sqlglot parses the dialect, and DuckDB runs the result.

    `_standing_in` does what sqlglot leaves out, as each product's manual describes it.
    """

    error = duckdb.Error

    def __init__(self, dialect):
        self.dialect = dialect

    def parse(self, expression):
        return sqlglot.parse_one(expression, self.dialect.replace("sqlserver", "tsql"))

    def select(self, table, expressions):
        written = ", ".join(self._for_duckdb(each) for each in expressions)
        collated = ", ".join(
            "{0}{1} AS {0}".format(
                exp.to_identifier(field.name, quoted=True).sql("duckdb"),
                " COLLATE NOCASE.NOACCENT" * pa.types.is_string(field.type),
            )
            for field in table.schema
        )
        with duckdb.connect() as database:
            database.register("source", table)
            database.execute(
                f"SET TimeZone = 'UTC'; CREATE TABLE t AS SELECT {collated} FROM source"
            )
            return columns_of(database.execute(f"SELECT {written} FROM t").fetchall())

    def _for_duckdb(self, expression):
        root = exp.paren(self.parse(expression), copy=False)
        for node in reversed(list(root.walk())):
            if (other := self._standing_in(node)) is not node:
                node.replace(other)
        return root.sql("duckdb", copy=False)

    def _standing_in(self, node):
        match node:
            case exp.Collate(expression=name) if name.name in ("", "Latin1_General_100_BIN2"):
                return _duckdb('(:x COLLATE "C")', node.this)
            case exp.Typeof() | exp.Anonymous(name="SYSTEM$TYPEOF"):
                text = "STRING" if self.dialect == "bigquery" else "VARCHAR(9)[LOB]"
                names = (
                    f"WHEN 'VARCHAR' THEN '{text}' WHEN 'TIMESTAMP WITH TIME ZONE' THEN 'TIMESTAMP'"
                )
                return _duckdb(f"CASE typeof(:x) {names} ELSE 'OTHER' END", node.find(exp.Column))
            case exp.DateAdd():
                return _duckdb("CAST(:x AS TIMESTAMPTZ)", node.this)
            case exp.TimeDiff() | exp.DateDiff() if clock := _time_in(node.this):
                return _duckdb("epoch_us(:x)", clock)
        return self._for_sql_server(node) if self.dialect == "sqlserver" else node

    def _for_sql_server(self, node):
        match node:
            case exp.National():
                return exp.Literal.string(re.sub(r"\\\r?\n", "", node.name))
            case exp.Anonymous(name="NCHAR"):
                return _duckdb("chr(:x)", node.expressions[0])
            case exp.Anonymous(name="SWITCHOFFSET"):
                return node.expressions[0]
            case exp.Add() if node.expression.is_string:
                return exp.DPipe(this=node.this, expression=node.expression)
            case exp.In() if node.expressions[0].is_string:
                padded = [_duckdb("rtrim(:x)", each) for each in (node.this, *node.expressions)]
                return exp.In(this=padded[0], expressions=padded[1:])
            case exp.Cast() if _is_cast(node, "varbinary"):
                return _duckdb("(typeof(:x) || :x)", node.this)
            case exp.Cast() if _is_cast(node, "boolean", "bit"):
                return _duckdb("(:x = 1)", node.this)
        return node


def _time_in(node):
    return next((cast for cast in node.find_all(exp.Cast) if _is_cast(cast, "time")), None)


def _is_cast(node, *types):
    return isinstance(node, exp.Cast) and node.to.is_type(*types)


_parsed = cache(partial(sqlglot.parse_one, dialect="duckdb"))


def _duckdb(template, x):
    filled = _parsed(template.replace(":x", "x")).copy()
    for column in list(filled.find_all(exp.Column)):
        if column.name == "x":
            column.replace(x.copy())
    return filled
