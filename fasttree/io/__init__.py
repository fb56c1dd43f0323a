"""Files to typed columns: a library parses each format, and rules decide what each column is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fasttree.io.addresses import is_address
    from fasttree.io.formats import is_database, label_of
    from fasttree.io.parts import list_parts
    from fasttree.io.plan import estimate_memory, plan_table
    from fasttree.io.reading import RowBatch, read_batches, read_table
    from fasttree.io.table import Table

__all__ = [
    "RowBatch",
    "Table",
    "estimate_memory",
    "is_address",
    "is_database",
    "label_of",
    "list_parts",
    "plan_table",
    "read_batches",
    "read_table",
]

# Each is imported when it is first used, so that a program that reads no table loads no pyarrow.
_HOMES = {
    "addresses": "is_address",
    "formats": "is_database label_of",
    "parts": "list_parts",
    "plan": "estimate_memory plan_table",
    "reading": "RowBatch read_batches read_table",
    "table": "Table",
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
