"""Ctrl-C and SIGTERM as exceptions, so that unwinding removes temporary files and drafts."""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

_TERMINATED = 143  # as a shell reports SIGTERM


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """In the block, Ctrl-C raises KeyboardInterrupt and SIGTERM raises SystemExit."""
    earlier_hook = sys.unraisablehook
    sys.unraisablehook = partial(_raise_again, earlier_hook)
    earlier_handlers = {
        number: signal.signal(number, _stop)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not signal.SIG_IGN  # a background job ignores Ctrl-C
    }
    try:
        yield
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        sys.unraisablehook = earlier_hook


def _stop(number: int, frame: FrameType | None) -> None:
    """Raise now, or as the running import ends; a second signal does not wait.

    A library that is loading may swallow the exception, change it, or abort the process.
    """
    stop = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(_TERMINATED)
    imports = [
        caller
        for caller, _ in traceback.walk_stack(frame)
        if caller.f_globals.get("__name__") == "importlib._bootstrap"
    ]
    if imports and sys.getprofile() is None:
        _raise_in(lambda current, event: event == "return" and current is imports[-1], stop)
    else:
        sys.setprofile(None)
        raise stop


def _raise_again(earlier_hook: Callable[[Any], object], lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in a finalizer, and a signal can land in one."""
    if isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
        _raise_in(lambda current, _: current.f_globals is not globals(), lost.exc_value)
    else:
        earlier_hook(lost)


def _raise_in(is_place: Callable[[FrameType, str], bool], stop: BaseException) -> None:
    """Raise at the first call or return that `is_place` accepts."""

    def watch(frame: FrameType, event: str, _: object) -> None:
        if is_place(frame, event):
            raise stop  # which also ends the watching

    sys.setprofile(watch)
