"""Small pieces of the harness's sentences, and the warning that carries its notes."""

import shlex
import sys
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from fasttree.data.wording import listed

BASELINE = "zero_rule"


class EvaluationWarning(UserWarning):
    """A reason to doubt a result. The same text is in the result's `notes`."""


def warn(notes: Iterable[str]) -> None:
    """Each warning points at the line that called the harness."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, EvaluationWarning, stacklevel=level)


def printable(text: object) -> str:
    """Line breaks and other control characters spelled out, so that a table stays whole."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def title(name: str) -> str:
    return "Zero Rule" if name == BASELINE else printable(name)


def name_of(thing: Any) -> str:
    """What to call a function or an object that came without a name."""
    thing = thing.func if isinstance(thing, partial) else thing
    return getattr(thing, "__name__", type(thing).__name__)


def flag_value(value: object) -> str:
    """A column's name or a label, as it is typed after a flag."""
    return shlex.quote(printable(value))


def named(items: Sequence[Any], one: str, many: str) -> str:
    """Such as "class 'a'" or "classes 'a', 'b'"."""
    return f"{one if len(items) == 1 else many} {listed(items)}"
