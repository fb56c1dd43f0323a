"""A table or a query of a SQLite or DuckDB file, which is opened read-only."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from fasttree._extras import require
from fasttree._wording import listed, option, option_list, quoted
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.names import match
from fasttree.io.options import Options
from fasttree.io.records import Records, by_position
from fasttree.io.source import Source
from fasttree.io.spool import Spool

_BATCH_CELLS = 2**21
_MOST_LISTED = 30
_POLL_SECONDS = 0.2
_SQLITE_TABLES = """
    SELECT 'main', name, 1 FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
_DUCKDB_TABLES = """
    SELECT table_schema, table_name, table_schema = 'main' FROM information_schema.tables
    WHERE table_catalog = current_database() ORDER BY ALL"""


class DatabaseError(Exception):
    """What a database said of a file, an address or a query."""


def open_sqlite(file: Path, options: Options, folder: Path) -> Source:
    import sqlite3

    address = f"{file.as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as connection:
            if file.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
                raise DatabaseError("it is cut short")  # SQLite would take the rest for zeros
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO would write a file
            return stoppable(
                lambda: _read_sqlite(connection, options, folder), connection.interrupt
            )
    except sqlite3.Error as error:
        raise DatabaseError(error) from None


def _read_sqlite(connection: Any, options: Options, folder: Path) -> Source:
    if (query := options.query) is None:
        table = choose_table(connection.execute(_SQLITE_TABLES), options.table)
        query = f"SELECT * FROM {table} NOT INDEXED"  # an index has an order of its own
    cursor = connection.execute(query)
    if cursor.description is None:
        raise not_a_select()
    names = dict(enumerate(column[0] for column in cursor.description))
    return Records(by_position(cursor), folder).source(names, options)


def open_duckdb(file: Path, options: Options, folder: Path) -> Source:
    duckdb = require("duckdb", "duckdb")
    try:
        with duckdb.connect(file, read_only=True) as connection:
            return stoppable(
                lambda: _read_duckdb(connection, options, folder), connection.interrupt
            )
    except duckdb.Error as error:
        raise DatabaseError(error) from None


def _read_duckdb(connection: Any, options: Options, folder: Path) -> Source:
    connection.execute("SET enable_progress_bar = false")  # it writes to standard output
    connection.execute("SET python_enable_replacements = false")
    if (query := options.query) is None:
        tables = connection.execute(_DUCKDB_TABLES).fetchall()
        query = f"SELECT * FROM {choose_table(tables, options.table)}"
    # Read-only, it would still run COPY TO and ATTACH.
    if [one.type.name for one in connection.extract_statements(query)] != ["SELECT"]:
        raise not_a_select()
    result = connection.sql(query)
    batches = result.to_arrow_reader(max(1, _BATCH_CELLS // len(result.columns)))
    return spooled(batches.schema, batches, options, folder)


def stoppable(read: Callable[[], Source], cancel: Callable[[], object]) -> Source:
    """Reads in a thread, since a driver that waits for rows does not hear Ctrl-C."""
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read)
        try:
            while not reading.done():  # once polars is loaded, Ctrl-C does not end a plain wait
                wait([reading], _POLL_SECONDS)
            return reading.result()
        finally:
            while not reading.done():  # a cancelling that comes between two statements is lost
                cancel()
                wait([reading], _POLL_SECONDS)


def choose_table(tables: Iterable[Sequence[str]], wanted: str | None) -> str:
    """A table's name as SQL. Each comes as its schema, its name, and whether that name suffices."""
    short, full = {}, {}
    for schema, name, is_visible in tables:
        spelled = f"{identifier(schema)}.{identifier(name)}"
        short[name if is_visible else f"{schema}.{name}"] = full[f"{schema}.{name}"] = spelled
    if not short:
        raise ValueError("the database has no tables")
    if wanted is None and len(short) == 1:
        return short.popitem()[1]
    names = listed(short, _MOST_LISTED)
    if wanted is None:
        raise ValueError(
            f"the database has the tables {names}; choose with "
            f"{option_list('table', 'query', last='or')}"
        )
    if (index := match(wanted, list(either := full | short))) is None:
        raise ValueError(f"there is no table {quoted(wanted)}; {option('table')} takes {names}")
    return list(either.values())[index]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def not_a_select() -> ValueError:
    return ValueError(f"{option('query')} takes one SELECT statement; a database is only read")


def spooled(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], options: Options, folder: Path
) -> Source:
    spool = Spool(batches, folder)
    return ArrowSource(schema, lambda indexes: (batch.select(indexes) for batch in spool), options)
