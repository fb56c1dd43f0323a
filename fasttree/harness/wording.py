"""Small pieces of the harness's sentences, and the warning that carries its notes."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

_MOST_LISTED = 6


class EvaluationWarning(UserWarning):
    """A reason to doubt a result. The same text is in the result's `notes`."""


def warn(notes: Iterable[str], stacklevel: int) -> None:
    for note in notes:
        warnings.warn(note, EvaluationWarning, stacklevel=stacklevel + 1)


def listed(items: Sequence[Any]) -> str:
    shown = ", ".join(repr(item) for item in items[:_MOST_LISTED])
    more = len(items) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def named(items: Sequence[Any], one: str, many: str) -> str:
    """Such as "class 'a'" or "classes 'a', 'b'"."""
    return f"{one if len(items) == 1 else many} {listed(items)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
