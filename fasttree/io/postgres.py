"""A table or a query of a PostgreSQL server, read through ADBC in a read-only transaction."""

import os
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from fasttree._extras import require
from fasttree.io.addresses import passwords_of
from fasttree.io.databases import (
    DatabaseError,
    choose_table,
    identifier,
    not_a_select,
    spooled,
    stoppable,
)
from fasttree.io.options import Options
from fasttree.io.source import Source

_CONNECT_SECONDS = 10  # libpq would wait for ever, deaf to Ctrl-C
_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
    ORDER BY 1, 2"""
_PRIMARY_KEY = """
    SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid
    WHERE conrelid = $1::regclass AND contype = 'p' AND attnum = ANY(conkey)
    ORDER BY array_position(conkey, attnum)"""
_DRIVERS_WORDS = r"^(?:[A-Z_]+: )?(?:\[libpq\] )?(?:Failed to \w+(?: query)?: )?(?:.*ERROR: +)?"


def open_postgres(address: str, options: Options, folder: Path) -> Source:
    passwords = passwords_of(address)
    adbc = require("adbc_driver_postgresql.dbapi", "postgres")
    if "connect_timeout=" not in address and "PGCONNECT_TIMEOUT" not in os.environ:
        server, _, parameters = address.partition("?")
        address = f"{server}?connect_timeout={_CONNECT_SECONDS}&{parameters}"
    try:
        with adbc.connect(address) as connection, connection.cursor() as cursor:
            return stoppable(lambda: _read(cursor, options, folder), cursor.adbc_cancel)
    except (require("adbc_driver_manager", "postgres").Error, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):  # not the server's
            raise
        cause = re.sub(_DRIVERS_WORDS, "", str(error).partition("\n")[0])
    # Outside the handler, so that no traceback holds the driver's own message.
    cause = re.sub("(URI query parameter).*", r"\1", cause)  # which may follow an & in a password
    for password in sorted(passwords, key=len, reverse=True):
        cause = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", cause)
    raise DatabaseError(cause)


def _read(cursor: Any, options: Options, folder: Path) -> Source:
    cursor.execute("SET TRANSACTION READ ONLY")
    cursor.execute("SET LOCAL client_encoding = 'UTF8'")
    query = _whole_table(cursor, options) if options.query is None else options.query
    query = query.rstrip("; \t\r\n")
    # This prepares it, which runs nothing, and fails for several statements.
    if not query or not len(given := cursor.adbc_execute_schema(query)):
        raise not_a_select()
    names = [f"c{index}" for index in range(len(given))]
    columns = ", ".join(map(_readable, names, given))
    cursor.execute(f"WITH given({', '.join(names)}) AS ({query}\n) SELECT {columns} FROM given")
    batches = cursor.fetch_record_batch()
    schema = pa.schema(zip(given.names, batches.schema.types, strict=True))
    return spooled(schema, batches, options, folder)


def _whole_table(cursor: Any, options: Options) -> str:
    """A query for it that gives the rows in the same order each time."""
    cursor.execute(_TABLES)
    table = choose_table(cursor.fetchall(), options.table)
    cursor.execute(_PRIMARY_KEY, [table])
    if key := ", ".join(identifier(name) for (name,) in cursor.fetchall()):
        return f"SELECT * FROM {table} ORDER BY {key}"
    cursor.execute("SET LOCAL synchronize_seqscans = off")  # or it joins another scan halfway
    cursor.execute("SET LOCAL max_parallel_workers_per_gather = 0")
    return f"SELECT * FROM {table}"


def _readable(name: str, field: pa.Field) -> str:
    """A column as SQL, cast where the driver would give raw bytes or a wrong value."""
    type_name = field.metadata[b"POSTGRESQL:type"]
    if type_name == b"money":  # it would come in cents
        return f"{name}::numeric"
    if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        return f"CASE WHEN isfinite({name}) THEN {name} END"  # infinity would overflow
    is_raw = isinstance(field.type, pa.OpaqueType) and type_name != b"numeric"
    return f"{name}::text" if is_raw or type_name == b"uuid" else name
