"""A spinner and a clock for a step that cannot be counted, on terminals only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def spinner(doing: str, wanted: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the words."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    display = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    task = display.add_task(doing, total=None)
    with display:
        yield lambda words: display.update(task, description=words)
