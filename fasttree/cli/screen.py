"""What the commands print. Users' text reaches the terminal as plain text only."""

import re
import sys

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(block: str = "") -> None:
    """Print a result whose lines must stay as they are, on standard output."""
    click.echo(_visible(block))


def say(sentence: str, style: str = "") -> None:
    """Print a result in words, on standard output."""
    _print_words(sentence, style, stderr=False)


def note(sentence: str, style: str = "") -> None:
    """Print a remark on standard error."""
    _print_words(sentence, style, stderr=True)


def _print_words(text: str, style: str, stderr: bool) -> None:
    """A terminal gets styles, and lines wrapped between words; a pipe gets one plain line."""
    if (sys.stderr if stderr else sys.stdout).isatty():
        from rich.console import Console

        console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
        console.print(_visible(text), style=style)
    else:
        click.echo(_visible(text), err=stderr)


def _visible(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
