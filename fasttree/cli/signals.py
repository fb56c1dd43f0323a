"""Ctrl-C and SIGTERM as an exception, so that unwinding removes temporary files and drafts."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.3


class Stopped(KeyboardInterrupt):
    """A signal ended the work. Libraries clean up after it as they do after Ctrl-C."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """After Ctrl-C or SIGTERM, the block ends with `Stopped`.

    Python drops an exception that is raised in a finalizer, and some libraries drop one too. So
    the signal is repeated until the block is left, though not into the cleaning up.
    """
    received: list[int] = []
    timers: list[threading.Timer] = []

    def stop(signal_number: int, _frame: object) -> None:
        is_cleaning_up = bool(received) and sys.exception() is not None
        received.append(signal_number)
        timers.append(threading.Timer(_REPEAT_SECONDS, signal.raise_signal, [signal_number]))
        timers[-1].start()
        if not is_cleaning_up:
            raise Stopped(signal_number)

    earlier_handlers = {
        number: signal.signal(number, stop)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not signal.SIG_IGN  # a background job ignores Ctrl-C
    }
    try:
        yield
        if received:
            raise Stopped(received[0])
    except KeyboardInterrupt:
        raise Stopped(received[0] if received else signal.SIGINT) from None
    except Exception:
        if received:  # DuckDB, for one, raises an error of its own in place of ours
            raise Stopped(received[0]) from None
        raise
    finally:
        while timers:
            timer = timers.pop()
            timer.cancel()
            timer.join()
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
