"""A progress bar for long work, on terminals only."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # seconds


@contextmanager
def progress_bar(total: int, wanted: bool | None) -> Iterator[Callable[[], None]]:
    """Gives a function that any thread may call after each of `total` steps."""
    if wanted not in (None, True) or not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    bar = _make_bar()
    task = bar.add_task("Fitting", total=total)
    opening = threading.Timer(0 if wanted else _PATIENCE, bar.start)
    opening.start()
    try:
        if wanted:
            opening.join()
        yield lambda: bar.advance(task)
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
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
