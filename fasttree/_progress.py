"""Progress on a terminal: a bar for steps that can be counted, and a spinner for other work."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

_PATIENCE = 0.7  # seconds


class Steps:
    """Any thread may call `advance`, after each step."""

    def __init__(self, bar: "Progress | None" = None) -> None:
        self._task = None if bar is None else (bar, bar.add_task("Fitting", total=None))

    def expect(self, total: int) -> None:
        if self._task:
            self._task[0].update(self._task[1], total=total)

    def advance(self) -> None:
        if self._task:
            self._task[0].advance(self._task[1])


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Steps]:
    """None waits to see whether the work is long. The bar can show before the steps are known."""
    if wanted not in (None, True) or not _is_terminal():
        yield Steps()
        return
    from rich import progress

    bar = _display(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    steps = Steps(bar)
    opening = threading.Timer(0 if wanted else _PATIENCE, bar.start)
    opening.start()
    try:
        if wanted:
            opening.join()
        yield steps
    finally:
        opening.cancel()
        opening.join()
        if bar.live.is_started:
            bar.stop()


@contextmanager
def spinner(doing: str, wanted: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the words."""
    if not (wanted and _is_terminal()):
        yield lambda _: None
        return
    from rich.progress import SpinnerColumn, TimeElapsedColumn

    display = _display(SpinnerColumn(), "{task.description}", TimeElapsedColumn())
    task = display.add_task(doing, total=None)
    with display:
        yield lambda words: display.update(task, description=words)


def _is_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def _display(*columns: "str | ProgressColumn") -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
