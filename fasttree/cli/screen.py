"""What the commands print. Users' text reaches the terminal as plain text only."""

import re
import shutil
import sys
import textwrap

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def visible(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def show(text: str = "") -> None:
    """Print a result on standard output."""
    click.echo(visible(text))


def note(text: str) -> None:
    """Print a remark on standard error, wrapped between words on a terminal."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        text = textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)
    click.echo(visible(text), err=True)
