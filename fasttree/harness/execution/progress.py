"""A progress bar for long work, on terminals only."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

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
    """The bar can show before the number of steps is known."""
    if wanted not in (None, True) or not (sys.stderr and sys.stderr.isatty()):
        yield Steps()
        return
    bar = _make_bar()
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


def _make_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
