"""The DATA argument and the reading flags, shared by every command that reads a table."""

import csv

import click

from fasttree.cli.flags import Command, count, flag, gathered


def _read_orders(texts: tuple[str, ...]) -> dict[str, list[str]]:
    """The levels are a line of CSV, so one that holds a comma goes in double quotes."""
    orders: dict[str, list[str]] = {}
    for text in texts:
        column, _, line = " ".join(text.splitlines()).partition("=")
        if not (column and line):
            raise click.BadParameter(f"give COL=poor,fair,good, not {text!r}")
        levels = next(csv.reader([line], skipinitialspace=True))
        if orders.setdefault(column, levels) != levels:
            raise click.BadParameter(f"it gives two orders for {column!r}")
    return orders


_flags = gathered(
    "reading",
    "Reading DATA",
    flag("--target COL", "The column to predict: a name, or a number from 1.  [default: the last]"),
    flag(
        "--drop COL",
        "Leave out columns; repeat the flag, or separate them with commas.",
        multiple=True,
    ),
    flag("--keep COL", "Keep columns that look like ids.", multiple=True),
    flag(
        "--categorical COL", "Read columns as categories, even if they hold numbers.", multiple=True
    ),
    flag(
        "--ordered COL=A,B,...",
        "Read a column as levels in this order, from the lowest up; repeatable.",
        _read_orders,
        multiple=True,
    ),
    flag("--names A,B,...", "Name the columns."),
    flag("--transpose", "The file has one sample per column."),
    flag("--header/--no-header", "Whether the first row holds names."),
    flag("--sep CHAR", "The separator, or 'tab' or 'whitespace'."),
    flag("--quote CHAR", 'The quote character.  [default: "]'),
    flag("--escape CHAR", "What stands before a quote inside a quoted cell."),
    flag("--decimal", "The decimal mark.", type=click.Choice([".", ","])),
    flag("--date-format FORMAT", "How dates are spelled, such as %d/%m/%Y."),
    count("--skip N", 0, "Skip lines at the top of the file."),
    count("--skip-after-header N", 0, "Skip rows of units or descriptions under the header."),
    flag("--encoding NAME", "Such as cp1252.  [default: utf-8]"),
    flag(
        "--missing TEXT",
        "What marks a missing value, in place of NA, ?, null and the like; repeatable.",
        multiple=True,
    ),
    flag("--sheet NAME", "A workbook's sheet.  [default: the first]"),
    flag("--table NAME", "A database's table or view, or a file in a ZIP archive."),
    flag("--query SQL", "One SELECT statement, in place of --table."),
    flag("--force", "Go on where a column looks wrong, such as an empty one that the model needs."),
)


def reading_options(command: Command) -> Command:
    """Give a command `data`, a path or "-", and `reading`, the keywords for `read_table`."""
    return click.argument("data")(_flags(command))
