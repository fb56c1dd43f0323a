"""The DATA argument and the reading flags, shared by every command that reads a table."""

from collections.abc import Callable
from typing import Any

import click

from fasttree.cli.flags import Command, gathered


def _columns(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="COL", multiple=True, help=text)


_flags = gathered(
    "reading",
    "Reading DATA",
    click.option(
        "--target",
        metavar="COL",
        help="The column to predict: a name, or a number from 1.  [default: the last]",
    ),
    _columns("--drop", "Leave out columns; repeat the flag, or separate them with commas."),
    _columns("--keep", "Keep columns that look like ids."),
    _columns("--categorical", "Read columns as categories, even if they hold numbers."),
    click.option("--names", metavar="A,B,...", help="Name the columns."),
    click.option("--transpose", is_flag=True, help="The file has one sample per column."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--sep", metavar="CHAR", help="The separator, or 'tab' or 'whitespace'."),
    click.option("--quote", metavar="CHAR", help='The quote character.  [default: "]'),
    click.option(
        "--escape", metavar="CHAR", help="What stands before a quote inside a quoted cell."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--date-format", metavar="FORMAT", help="How dates are spelled, such as %d/%m/%Y."
    ),
    click.option(
        "--skip", metavar="N", type=click.IntRange(0), help="Skip lines at the top of the file."
    ),
    click.option(
        "--skip-after-header",
        metavar="N",
        type=click.IntRange(0),
        help="Skip rows of units or descriptions under the header.",
    ),
    click.option("--encoding", metavar="NAME", help="Such as cp1252.  [default: utf-8]"),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="What marks a missing value, in place of NA, ?, null and the like; repeatable.",
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet.  [default: the first]"),
    click.option(
        "--force",
        is_flag=True,
        help="Go on where a column looks wrong, such as an empty one that the model needs.",
    ),
)


def reading_options(command: Command) -> Command:
    """Give a command `data`, a path or "-", and `reading`, the keywords for `read_table`."""
    return click.argument("data")(_flags(command))
