"""What the commands print. Users' text reaches the terminal as plain text only."""

import re
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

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


def busy(doing: str) -> AbstractContextManager[Any]:
    """Show a spinner and a clock during a step that cannot be counted, on a terminal only."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich import progress

    display = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeElapsedColumn(),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.add_task(_visible(doing), total=None)
    return display


def show_trees_grown(display: Any, n_grown: int, n_trees: int) -> None:
    """Tell a forest's progress on the display that `busy` gave."""
    if display is not None:
        display.update(display.task_ids[0], description=f"Grown {n_grown:,} of {n_trees:,} trees")


def _print_words(text: str, style: str, stderr: bool) -> None:
    """A terminal gets styles, and lines wrapped between words; a pipe gets one plain line."""
    if (sys.stderr if stderr else sys.stdout).isatty():
        _console(stderr).print(_visible(text), style=style)
    else:
        click.echo(_visible(text), err=stderr)


def _console(stderr: bool) -> Any:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _visible(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
