"""Ctrl-C and SIGTERM as an exception, so that unwinding removes temporary files and drafts."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class Stopped(KeyboardInterrupt):
    """A signal ended the work. Libraries clean up after it as they do after Ctrl-C."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """After Ctrl-C or SIGTERM, the block ends with `Stopped`."""
    received: list[int] = []

    def stop(signal_number: int, _frame: object) -> None:
        received.append(signal_number)
        raise Stopped(signal_number)

    earlier_handlers = {
        number: signal.signal(number, stop)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not signal.SIG_IGN  # a background job ignores Ctrl-C
    }
    try:
        yield
    except KeyboardInterrupt:
        raise Stopped(received[0] if received else signal.SIGINT) from None
    except Exception:
        if received:  # DuckDB, for one, raises an error of its own in place of ours
            raise Stopped(received[0]) from None
        raise
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
