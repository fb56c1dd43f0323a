"""DuckDB, which parses and writes the files: its connection, its literals and its errors."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fasttree._core.data.arrow import StreamError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MAX_THREADS = 4  # each holds a batch in memory, and one thread of ours takes them all


def connect(n_threads: int | None = None) -> "DuckDBPyConnection":
    """A database in memory that never uses the network, and keeps no file in its cache."""
    import duckdb

    settings: Any = dict.fromkeys(
        ["autoinstall_known_extensions", "autoload_known_extensions", "enable_external_file_cache"],
        False,
    )
    database = duckdb.connect(config=settings)
    database.execute(f"SET threads = {min(n_threads_of(database), n_threads or _MAX_THREADS)}")
    database.execute("SET enable_progress_bar = false")
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


def n_threads_of(database: "DuckDBPyConnection") -> int:
    return database.execute("SELECT current_setting('threads')").fetchall()[0][0]


def literal(value: str | int | bool | dict[str, str]) -> str:
    """A value in SQL. A query that streams its result cannot take parameters."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def path_literal(path: Path) -> str:
    """A pattern that matches this file alone."""
    return literal(glob.escape(str(path)))


@contextmanager
def plain_errors(failure: str) -> Iterator[None]:
    """Raise DuckDB's errors as Python's own, with `failure` before their cause."""
    import duckdb

    try:
        yield
    except (duckdb.Error, StreamError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        if "Query interrupted" in cause or "INTERRUPT" in cause:  # all that is left of a Ctrl-C
            raise KeyboardInterrupt from None
        if isinstance(error, RuntimeError):
            raise
        if "Out of Memory" in cause:
            raise MemoryError(failure) from error
        if "sniffing" in cause or "state machine" in cause:
            cause = "its lines do not form a table; see --sep, --quote, --skip and --encoding"
        elif "Maximum line size" in str(error):
            cause = "a row is longer than 2 MB; if a quote is left open, mend it or set --quote"
        raise ValueError(f"{failure}: {cause}") from error
